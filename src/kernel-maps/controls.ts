/** Writes the part of each session's kernel state that its actor owns. */
import type { BpfObject } from '../../native/binding';
import { addressBytes } from '../model/address';
import type { Control, Endpoint, SessionKey } from '../model/kernel';
import { CONTROL, ENDPOINT, HOME_LINK, LIMIT } from '../model/generated/bpf';
import type { HomeLink } from '../model/root';
import { encodeSet, SET_BYTES } from '../model/tables';
import { mapOf } from './bpf-map';
import { hashText } from './hash';
import { encodeRoots } from './roots';

const { at } = CONTROL;

export interface Controls {
  arm(session: SessionKey, generation: number, rules: number[]): void;
  control(session: SessionKey, control: Control): void;
  setGated(session: SessionKey): void;
  /** Has the session's open sockets judged again. */
  touch: (session: SessionKey) => void;
  isKilled(session: SessionKey): boolean;
  isGated(session: SessionKey): boolean;
}

export function openControls(object: BpfObject, seed: bigint): Controls {
  const map = mapOf(object, 'controls');

  /** The kernel may read an entry while it is being copied in, so what makes a part count is written after it. */
  function edit(session: SessionKey, change: (entry: Buffer) => void, enable?: (entry: Buffer) => void): void {
    const stored = map.at(session.slot);
    const entry = stored.readUInt32LE(at.serial) === session.serial ? stored : Buffer.alloc(CONTROL.size);
    change(entry);
    map.set(session.slot, entry);
    enable?.(entry);
    entry.writeUInt32LE(session.serial, at.serial);
    entry.writeUInt32LE((entry.readUInt32LE(at.epoch) + 1) >>> 0, at.epoch);
    map.set(session.slot, entry);
  }

  function isSet(session: SessionKey, flag: number): boolean {
    const entry = map.at(session.slot);
    return entry.readUInt32LE(at.serial) === session.serial && entry.readUInt8(flag) !== 0;
  }

  /** A name that does not fit is left out, and paths through it are then judged as written. */
  function writeHomeLink({ serial }: SessionKey, link: HomeLink): void {
    const [written, real] = [Buffer.from(`${link.written}/`), Buffer.from(link.real)];
    if (written.length > HOME_LINK.sizes.written || real.length >= HOME_LINK.sizes.real) return;
    const entry = Buffer.alloc(HOME_LINK.size);
    entry.writeUInt32LE(written.copy(entry, HOME_LINK.at.written), HOME_LINK.at.written_size);
    entry.writeUInt32LE(real.copy(entry, HOME_LINK.at.real), HOME_LINK.at.real_size);
    mapOf(object, 'home_links').set(serial, entry);
  }

  function encodeEndpoint(endpoint: Endpoint): Buffer {
    const bytes = Buffer.alloc(ENDPOINT.size);
    if ('host' in endpoint) {
      bytes.writeBigUInt64LE(hashText(seed, Buffer.from(endpoint.host.toLowerCase())), ENDPOINT.at.host);
    } else {
      bytes.set(addressBytes(endpoint.address), ENDPOINT.at.address);
      bytes.writeUInt32LE(endpoint.port, ENDPOINT.at.port);
    }
    return bytes;
  }

  return {
    arm(session, generation, rules): void {
      const half = generation & 1;
      edit(
        session,
        (entry) => entry.set(encodeSet(rules), at.armed + half * SET_BYTES),
        (entry) => entry.writeUInt32LE(generation, at.armed_for + half * 4),
      );
    },
    control(session, { roots, endpoints, homeLink, killed }): void {
      if (homeLink) writeHomeLink(session, homeLink);
      const encoded = encodeRoots(seed, roots);
      edit(
        session,
        (entry) => {
          entry.set(Buffer.concat(encoded, CONTROL.sizes.root), at.root);
          entry.set(
            Buffer.concat(endpoints.slice(0, LIMIT.ENDPOINT_SLOTS).map(encodeEndpoint), CONTROL.sizes.endpoint),
            at.endpoint,
          );
          entry.writeUInt8(encoded.length, at.root_count);
          entry.writeUInt8(Number(killed), at.killed);
        },
        (entry) => entry.writeUInt8(1, at.has_roots),
      );
    },
    setGated: (session) => edit(session, (entry) => entry.writeUInt8(1, at.gated)),
    touch: (session) => edit(session, () => {}),
    isKilled: (session) => isSet(session, at.killed),
    isGated: (session) => isSet(session, at.gated),
  };
}
