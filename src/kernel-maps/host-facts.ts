import type { BpfObject } from '../../native/binding';
import { addressBytes } from '../model/address';
import type { HostFacts } from '../model/kernel';
import { HOST_KEY, HOST_NAME, HOST_NAMES, LIMIT } from '../model/generated/bpf';
import { mapOf, replaceEntries, word } from './bpf-map';
import { hashText } from './hash';
import { encodeRoot } from './roots';

const FOREVER = 2n ** 64n - 1n;
/** The maps' sizes. An account past the first gets its home from the actor. */
const ACCOUNTS = 4096;
const ADDRESSES = 1024;
const RESOLVERS = 64;

export function writeHostFacts(object: BpfObject, seed: bigint, { homes, names, resolvers }: HostFacts): void {
  replaceEntries(
    mapOf(object, 'accounts'),
    [...homes].slice(0, ACCOUNTS).map(([uid, path]) => [word(uid), encodeRoot(seed, { kind: 'home', path })]),
  );
  replaceEntries(
    mapOf(object, 'static_hosts'),
    [...names].slice(0, ADDRESSES).map(([address, list]) => [hostKey(address), encodeNames(seed, list)]),
  );
  replaceEntries(
    mapOf(object, 'resolvers'),
    resolvers.slice(0, RESOLVERS).map((address) => [hostKey(address), Uint8Array.of(1)]),
  );
}

export function hostKey(address: string, serial = 0): Buffer {
  const key = Buffer.alloc(HOST_KEY.size);
  key.writeUInt32LE(serial, HOST_KEY.at.serial);
  key.set(addressBytes(address), HOST_KEY.at.address);
  return key;
}

export function encodeNames(seed: bigint, names: string[]): Buffer {
  const encoded = names.slice(0, LIMIT.HOST_SLOTS).map((name) => {
    const bytes = Buffer.alloc(HOST_NAME.size);
    bytes.writeBigUInt64LE(FOREVER, HOST_NAME.at.trusted_until_ns);
    bytes.writeBigUInt64LE(FOREVER, HOST_NAME.at.known_until_ns);
    bytes.writeBigUInt64LE(hashText(seed, Buffer.from(name)), HOST_NAME.at.hash);
    bytes.writeUInt32LE(bytes.write(name, HOST_NAME.at.text, LIMIT.HOST_NAME_SIZE - 1), HOST_NAME.at.length);
    return bytes;
  });
  return Buffer.concat(encoded, HOST_NAMES.size);
}
