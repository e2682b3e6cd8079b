/** The name by which the kernel knows one exact operation: see bpf/decision/fingerprint.h. */
import { addressBytes } from '../model/address';
import { destinationOf, type ExactAction } from '../model/approval';
import { ACTIONS, type ActionName } from '../model/operation';
import { FLAG } from '../model/generated/bpf';
import { FORMS } from '../model/wire';

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotated = (word: bigint, bits: bigint): bigint => wrap(word << bits) | (word >> (64n - bits));

/** SipHash-2-4 under a key of 16 bytes. The message's length must be a multiple of 8. */
export function sipHash(key: Buffer, message: Buffer): bigint {
  const [k0, k1] = [key.readBigUInt64LE(0), key.readBigUInt64LE(8)];
  let [v0, v1] = [k0 ^ 0x736f6d6570736575n, k1 ^ 0x646f72616e646f6dn];
  let [v2, v3] = [k0 ^ 0x6c7967656e657261n, k1 ^ 0x7465646279746573n];

  function absorb(word: bigint): void {
    v3 ^= word;
    for (let round = 0; round < 2; round++) {
      [v0, v2] = [wrap(v0 + v1), wrap(v2 + v3)];
      [v1, v3] = [rotated(v1, 13n) ^ v0, rotated(v3, 16n) ^ v2];
      [v0, v2] = [wrap(rotated(v0, 32n) + v3), wrap(v2 + v1)];
      [v1, v3] = [rotated(v1, 17n) ^ v2, rotated(v3, 21n) ^ v0];
      v2 = rotated(v2, 32n);
    }
    v0 ^= word;
  }

  for (let at = 0; at < message.length; at += 8) absorb(message.readBigUInt64LE(at));
  absorb(wrap(BigInt(message.length) << 56n));
  v2 ^= 0xffn;
  absorb(0n);
  absorb(0n);
  return v0 ^ v1 ^ v2 ^ v3;
}

function wide(value: number | bigint): Buffer {
  return Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
}

function framed(text: Uint8Array): Buffer {
  return Buffer.concat([wide(text.length), text], 8 + Math.max(8, Math.ceil(text.length / 8) * 8));
}

/** Only for an action that the kernel judges. */
export function fingerprintOf(key: Buffer, action: ExactAction): bigint {
  const { op, resource, other_path, cwd, argv = [], renames } = action;
  const destination = op === 'connect' || op === 'listen' ? destinationOf(resource) : undefined;
  const form = destination ? 'address' : op === 'connect' ? 'unix' : 'text';
  const subject = destination
    ? addressBytes(destination.address)
    : Buffer.from(form === 'unix' ? resource.slice('unix:'.length) : resource);
  const kind = ACTIONS.indexOf(op as ActionName) | (FORMS.indexOf(form) << 8) | (renames ? FLAG.RENAMES << 16 : 0);
  const texts = [subject, Buffer.from(cwd ?? other_path ?? '')];
  if (op === 'exec') texts.push(Buffer.from(argv.map((argument) => `${argument}\0`).join('')));
  const header = wide(BigInt(kind) | (BigInt(destination?.port ?? 0) << 32n));
  return sipHash(key, Buffer.concat([header, ...texts.map(framed)]));
}
