/** A private daemon's side of its user's store: making it, closing a run's log, and keeping the whole within bounds. */
import { randomBytes } from 'node:crypto';
import { chownSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { CONTENTS_FILE, writeContents } from '../history/past-runs';
import { type Reader, shareLog } from '../history/share-log';
import { ENDED_FILE, hasEnded, runsOf, type UserStore, userStore } from '../model/user-store';
import { createStateDir, lockStateDir } from './state-lock';

export const RUNS_KEPT = { runs: 200, bytes: 2 * 1024 ** 3, ms: 30 * 24 * 3600_000 };
/** A younger run may be that of a daemon which has not taken its lock yet. */
const STARTING_MS = 60_000;

export function openUserStore(uid: number): UserStore {
  const store = userStore(uid);
  createStateDir(store.runs);
  for (const folder of [store.exceptions, store.grants]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    chownSync(folder, uid, -1);
  }
  return store;
}

/** Makes the state directory of a new run. */
export function beginRun({ runs }: UserStore): string {
  const name = `${new Date().toISOString().replace(/[-:]/g, '')}-${randomBytes(4).toString('hex')}`;
  createStateDir(join(runs, name));
  return join(runs, name);
}

/** From here on the user's commands read this run from its files. Call it once the log is closed. */
export function endRun(run: string, reader: Reader): void {
  shareLog(run, reader);
  writeFileSync(join(run, ENDED_FILE), '');
}

function bytesIn(path: string): number {
  const stats = lstatSync(path);
  return stats.isDirectory() ? readdirSync(path).reduce((sum, name) => sum + bytesIn(join(path, name)), 0) : stats.size;
}

function removeRun(run: string): void {
  // Readers stop seeing it first.
  rmSync(join(run, ENDED_FILE), { force: true });
  rmSync(run, { recursive: true, force: true });
}

/** Removes the oldest of these ended runs, given newest first, until the rest are within the limits. The newest stays. */
export function trimRuns(runs: string[], limits = RUNS_KEPT): void {
  let bytes = 0;
  for (const [index, run] of runs.entries()) {
    const ended = lstatSync(join(run, ENDED_FILE), { throwIfNoEntry: false });
    if (!ended) continue;
    bytes += bytesIn(run);
    const isOld = Date.now() - ended.mtimeMs > limits.ms;
    if (index > 0 && (isOld || index >= limits.runs || bytes > limits.bytes)) removeRun(run);
  }
}

function isAbandoned(run: string): boolean {
  if (hasEnded(run) || Date.now() - lstatSync(run).mtimeMs < STARTING_MS) return false;
  try {
    lockStateDir(run)();
    return true;
  } catch {
    return false;
  }
}

/** Lists what the run holds, or removes it if no session began in it. */
async function catalogue(run: string, reader: Reader): Promise<void> {
  const sessions = existsSync(join(run, 'wal')) ? await writeContents(run) : 0;
  if (sessions === 0) removeRun(run);
  else shareLog(run, reader);
}

/**
 * The work that follows a run, and that its caller does not wait for. It also ends the runs whose daemons could not, as
 * at a power cut. Other runs of the user may be doing the same, so a run can vanish at any step.
 */
export async function tidyAfter(own: string, reader: Reader): Promise<void> {
  const uid = Number(basename(dirname(dirname(own))));
  for (const run of runsOf(uid)) {
    try {
      if (run !== own && !isAbandoned(run)) continue;
      if (!hasEnded(run)) endRun(run, reader);
      if (!existsSync(join(run, CONTENTS_FILE))) await catalogue(run, reader);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
  trimRuns(runsOf(uid).filter(hasEnded));
}
