/** The files of one workspace's store, in its user's folder. All their names begin with the same hash. */
import { closeSync, constants, openSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { native } from '../../../native/binding';
import { orUndefined } from '../../model/or-undefined';
import { sha256Hex } from '../../model/sha256';
import { STORE_SUFFIX } from '../../model/undo';
import { MIB } from '../limits';

export const storeFile = (folder: string, workspace: string): string =>
  join(folder, sha256Hex(workspace).slice(0, 24) + STORE_SUFFIX);

export function storesIn(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => (name.endsWith(STORE_SUFFIX) ? join(folder, name) : []));
}

/** The database and all that goes with it. */
export function partsOf(store: string): string[] {
  const folder = dirname(store);
  return readdirSync(folder).flatMap((name) => (name.startsWith(basename(store)) ? join(folder, name) : []));
}

/** Locked by whoever follows the workspace with this mirror, or by whoever is undoing. */
export const lockFile = (store: string, holder: number | 'undo'): string => `${store}.${holder}.lock`;

/** Returns what unlocks it, or undefined if another holds it. A process's death unlocks it too. */
export function tryLock(file: string): (() => void) | undefined {
  const fd = openSync(file, constants.O_RDONLY | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
  if (native.tryLock(fd)) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}

const RESERVE_BYTES = 2 * MIB;

/** Sets room aside, so that what a session did can still be recorded once the disk is full. */
export function reserveRoom(store: string): void {
  const file = `${store}.reserve`;
  if (statSync(file, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
  orUndefined(() => writeFileSync(file, Buffer.alloc(RESERVE_BYTES, 1), { mode: 0o600 }));
}

export function releaseRoom(store: string): void {
  rmSync(`${store}.reserve`, { force: true });
}
