/** Writes grants, and reads how often the kernel has used them. */
import { randomBytes } from 'node:crypto';
import { uptime } from 'node:os';
import type { BpfObject } from '../../native/binding';
import type { GrantTable } from '../model/kernel';
import { GRANT, GRANT_KEY } from '../model/generated/bpf';
import { readWide } from '../model/wire';
import { mapOf } from './bpf-map';
import type { Controls } from './controls';
import { fingerprintOf } from './fingerprint';

export function openGrantTable(object: BpfObject, controls: Pick<Controls, 'touch'>): GrantTable {
  const grants = mapOf(object, 'grants');
  const secrets = mapOf(object, 'grant_secret');
  // An earlier daemon's grants are known by fingerprints under its key.
  if (!secrets.at(0).some(Boolean)) secrets.set(0, randomBytes(16));
  const secret = secrets.at(0);
  const idOf = (entry: Buffer): string => entry.toString('hex', GRANT.at.id, GRANT.at.id + 8);
  const serialOf = (key: Buffer): number => readWide(key, GRANT_KEY.at.serial);

  return {
    put({ serial }, rule, { id, action, uses, expires }): void {
      const key = Buffer.alloc(GRANT_KEY.size);
      key.writeBigUInt64LE(rule, GRANT_KEY.at.rule);
      key.writeBigUInt64LE(fingerprintOf(secret, action), GRANT_KEY.at.fingerprint);
      key.writeUInt32LE(serial, GRANT_KEY.at.serial);
      const present = grants.get(key);
      if (present && idOf(present) === id) return;
      const expiresMs = Math.max(0, Math.floor(uptime() * 1000 + Date.parse(expires) - Date.now()));
      const entry = Buffer.alloc(GRANT.size);
      entry.write(id, GRANT.at.id, 'hex');
      entry.writeBigUInt64LE(BigInt(expiresMs) * 1_000_000n, GRANT.at.expires_ns);
      entry.writeBigUInt64LE(BigInt(uses ?? Number.MAX_SAFE_INTEGER), GRANT.at.uses);
      entry.writeUInt32LE(action.uid ?? 0, GRANT.at.uid);
      entry.writeUInt32LE(Number(action.also_reads ?? false), GRANT.at.reads);
      grants.set(key, entry);
    },
    entries: () =>
      grants.entries().map(({ key, value }) => ({
        id: idOf(value),
        serial: serialOf(key),
        used: Math.min(readWide(value, GRANT.at.used), readWide(value, GRANT.at.uses)),
      })),
    remove(picks): void {
      for (const { key, value } of grants.entries()) if (picks(idOf(value), serialOf(key))) grants.delete(key);
    },
    rejudge: controls.touch,
  };
}
