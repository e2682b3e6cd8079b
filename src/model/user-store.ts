/**
 * Where `agentknox run` keeps what it remembers for each user. A built-in rule closes it to every session.
 */
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { orUndefined } from './or-undefined';

export const USERS_DIR = '/var/lib/agentknox-users';
/** In a run's state directory: its log is closed, and its user can read it. */
export const ENDED_FILE = 'ended';

export interface UserStore {
  /** Holds a state directory for each run. Their names sort by the time of the start. */
  runs: string;
  /** Holds the key that signs the user's grants. Only root can enter it. */
  keys: string;
  /** The grants that are remembered for a workspace. The user owns it, so revoking one needs no daemon. */
  grants: string;
  /** Lasting exceptions. The user owns it, so making or ending one needs no daemon. */
  exceptions: string;
}

export function userStore(uid: number): UserStore {
  const part = (name: keyof UserStore): string => join(USERS_DIR, String(uid), name);
  return { runs: part('runs'), keys: part('keys'), grants: part('grants'), exceptions: part('exceptions') };
}

/** The state directories of a user's runs, newest first. */
export function runsOf(uid: number): string[] {
  const { runs } = userStore(uid);
  const names = orUndefined(() => readdirSync(runs)) ?? [];
  return names.map((name) => join(runs, name)).sort((a, b) => (a < b ? 1 : -1));
}

/** The users whose stores this process may look at: its own, or for root, all. */
export function visibleUsers(): number[] {
  const uid = process.getuid?.() ?? 0;
  if (uid !== 0) return [uid];
  return (orUndefined(() => readdirSync(USERS_DIR)) ?? []).filter((name) => /^\d+$/.test(name)).map(Number);
}

export function hasEnded(run: string): boolean {
  return existsSync(join(run, ENDED_FILE));
}

/** The ended runs that this process may read, newest first. */
export function endedRuns(): string[] {
  const runs = visibleUsers().flatMap(runsOf).filter(hasEnded);
  return runs.sort((a, b) => (basename(a) < basename(b) ? 1 : -1));
}
