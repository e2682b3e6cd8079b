/** Writes the secret guard's maps. See bpf/secrets/maps.h. */
import { createHmac } from 'node:crypto';
import { constants, open } from 'node:fs/promises';
import { type BpfObject, native } from '../../native/binding';
import {
  ALIAS_KEY,
  FATE,
  FILE_MARK,
  MEMBER,
  MEMBER_FLAG,
  STAMPING,
  VALUE_KEY,
  WATCHED_VALUE,
} from '../model/generated/bpf';
import type { SessionKey } from '../model/kernel';
import type { SecretKernel } from '../model/secret-ports';
import { CONTENTS, type FileStamp } from '../model/secrets';
import { EFFECTS } from '../model/verdict';
import { O_PATH } from './aliases';
import { mapOf, word } from './bpf-map';
import { pushSockets } from './hang-up';
import { signalMembers } from './signals';
import { encodeFilter, randomBits, traceOf, type ValueTrace } from './value-filter';

export interface SecretMaps extends SecretKernel {
  stamp(path: string): Promise<FileStamp>;
}

export interface SecretParts {
  /** Kept across a restart, so that the next daemon arrives at the same fingerprints. */
  seed: bigint;
  living: SessionKey[];
  isLive(session: SessionKey): boolean;
  /** Gives the reason writer a list of keys, and returns its number. */
  listKeys(text: string): number;
  /** Whether any session is watched. */
  onWatching(wanted: boolean): void;
}

interface Watch {
  key: Buffer;
  padding: number[];
  traces: Map<string, ValueTrace>;
}

function keyOf(serial: number, fingerprint: bigint): Buffer {
  return Buffer.from(BigUint64Array.of(fingerprint, BigInt(serial)).buffer);
}

export function openSecretMaps(object: BpfObject, parts: SecretParts): SecretMaps {
  const [filters, values, exposed, awaiting] = [
    mapOf(object, 'value_filters'),
    mapOf(object, 'watched_values'),
    mapOf(object, 'exposed'),
    mapOf(object, 'awaiting_daemon'),
  ];
  const watches = new Map<number, Watch>();
  /** The fingerprints in `watched_values`, by serial. */
  const written = new Map<number, bigint[]>();
  const serialIn = (key: Buffer): number => key.readUInt32LE(VALUE_KEY.at.serial);

  function drop(serial: number): void {
    filters.delete(serial);
    for (const fingerprint of written.get(serial) ?? []) values.delete(keyOf(serial, fingerprint));
    written.delete(serial);
    watches.delete(serial);
  }

  function resume(session: SessionKey, pid: number): void {
    if (awaiting.get(pid)?.readUInt32LE() !== session.serial) return;
    awaiting.delete(pid);
    signalMembers(object, session, 'SIGCONT', (member) => member === pid);
  }

  function held({ serial }: SessionKey): bigint[] {
    const own = exposed
      .entries()
      .filter(({ key, value }) => serialIn(key) === serial && value.readUInt32LE() === FATE.HELD);
    return own.map(({ key }) => key.readBigUInt64LE(VALUE_KEY.at.fingerprint));
  }

  function watchOf(serial: number): Watch {
    const key = createHmac('sha256', String(parts.seed)).update(`secrets ${serial}`).digest().subarray(0, 16);
    const watch = watches.get(serial) ?? { key, padding: randomBits(), traces: new Map() };
    watches.set(serial, watch);
    return watch;
  }

  // Take over what an earlier daemon left.
  for (const { key } of values.entries()) {
    if (!written.has(serialIn(key))) written.set(serialIn(key), []);
    written.get(serialIn(key))?.push(key.readBigUInt64LE(VALUE_KEY.at.fingerprint));
  }
  for (const { key } of filters.entries()) {
    if (!parts.living.some(({ serial }) => serial === key.readUInt32LE())) drop(key.readUInt32LE());
  }
  for (const { key } of awaiting.entries()) for (const session of parts.living) resume(session, key.readUInt32LE());

  return {
    held,
    resume,
    watch(session, generation, wanted): bigint[] {
      const { serial } = session;
      if (!parts.isLive(session)) return [];
      const watch = watchOf(serial);
      const traces = wanted.map(({ value }) => watch.traces.get(value) ?? traceOf(value, watch.key));
      const fingerprints = traces.map(({ fingerprint }) => fingerprint);
      const earlier = written.get(serial) ?? [];
      watch.traces = new Map(wanted.map(({ value }, at) => [value, traces[at]!]));
      written.set(serial, [...earlier, ...fingerprints]);
      for (const [at, { rule, effect }] of wanted.entries()) {
        const entry = Buffer.alloc(WATCHED_VALUE.size);
        entry.writeUInt32LE(generation, WATCHED_VALUE.at.generation);
        entry.writeUInt16LE(rule, WATCHED_VALUE.at.rule);
        entry.writeUInt16LE(EFFECTS.indexOf(effect), WATCHED_VALUE.at.effect);
        values.set(keyOf(serial, fingerprints[at]!), entry);
      }
      filters.set(serial, encodeFilter(watch.key, traces, watch.padding));
      const kept = new Set(fingerprints);
      for (const old of earlier) if (!kept.has(old)) values.delete(keyOf(serial, old));
      written.set(serial, fingerprints);
      parts.onWatching(true);
      return fingerprints;
    },
    async stamp(path): Promise<FileStamp> {
      const file = await open(path, O_PATH | constants.O_NOFOLLOW);
      try {
        const stamping = Buffer.alloc(STAMPING.size);
        stamping.writeUInt32LE(file.fd, STAMPING.at.fd);
        native.run(object.programFd('stamp_file'), stamping);
        return { file: stamping.subarray(0, STAMPING.sizes.file), stamp: stamping.readBigUInt64LE(STAMPING.at.stamp) };
      } finally {
        await file.close();
      }
    },
    mark({ serial }, { file, stamp }, content, keys): void {
      const [key, mark] = [Buffer.alloc(ALIAS_KEY.size), Buffer.alloc(FILE_MARK.size)];
      key.set(file, ALIAS_KEY.at.file);
      key.writeUInt32LE(serial, ALIAS_KEY.at.serial);
      mark.writeBigUInt64LE(stamp, FILE_MARK.at.stamp);
      mark.writeUInt16LE(keys ? parts.listKeys(keys) : 0, FILE_MARK.at.keys);
      mark.writeUInt8(CONTENTS.indexOf(content), FILE_MARK.at.content);
      mapOf(object, 'file_marks').set(key, mark);
    },
    letGo(session, fingerprints): void {
      const { serial } = session;
      // Counted first: a value that comes after this leaves the count higher, and the link held.
      const holds = mapOf(object, 'link_holds').get(serial)?.readUInt32LE();
      for (const fingerprint of fingerprints) exposed.delete(keyOf(serial, fingerprint));
      if (!holds || held(session).length > 0 || !parts.isLive(session)) return;
      mapOf(object, 'link_releases').set(serial, word(holds));
      for (const { key, value } of mapOf(object, 'members').entries()) {
        const flags = value.readUInt32LE(MEMBER.at.flags);
        const isAgent = !(flags & MEMBER_FLAG.CHILD) || flags & MEMBER_FLAG.NESTED;
        if (isAgent && value.readUInt32LE(MEMBER.at.serial) === serial) pushSockets(key.readUInt32LE());
      }
    },
    release({ serial }): void {
      drop(serial);
      parts.onWatching(watches.size > 0);
    },
  };
}
