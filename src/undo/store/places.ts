/** Where each user's stores lie: in the daemon's state directory, or for a plain `run` with the user's other runs. */
import { chmodSync, lchownSync, mkdirSync, readdirSync, realpathSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { orUndefined } from '../../model/or-undefined';
import { USERS_DIR } from '../../model/user-store';
import { foldersAbove, isWithin } from '../paths';
import type { User } from '../rights';

export interface UserFolder {
  uid: number;
  folder: string;
}

export const undoDirIn = (stateDir: string): string => join(stateDir, 'undo');
export const folderAmongRuns = (uid: number | '*'): string => join(USERS_DIR, String(uid), 'undo');

/** Makes a folder that every user can enter, and any that are missing above it. */
function makeOpen(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false })) return;
  makeOpen(dirname(folder));
  if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
}

function makePrivate(folder: string, uid: number): string {
  makeOpen(dirname(folder));
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) lchownSync(folder, uid, -1);
  return realpathSync(folder);
}

function canReach({ uid, gids }: User, path: string): boolean {
  return [...foldersAbove(path)].every((folder) => {
    const stats = statSync(folder);
    return uid === 0 || stats.mode & (stats.uid === uid ? 0o100 : gids.includes(stats.gid) ? 0o010 : 0o001);
  });
}

/** For the daemon. A state directory that is closed to the user gets a link to their folder among the runs. */
export function makeUserFolder(stateDir: string, user: User): string {
  const { uid } = user;
  if (isWithin(stateDir, USERS_DIR)) return makePrivate(folderAmongRuns(uid), uid);
  makeOpen(undoDirIn(stateDir));
  const folder = join(realpathSync(undoDirIn(stateDir)), String(uid));
  if (canReach(user, folder)) return makePrivate(folder, uid);
  orUndefined(() => symlinkSync(folderAmongRuns(uid), folder));
  return makePrivate(folderAmongRuns(uid), uid);
}

/** The folders that there are in these state directories, and with `amongRuns` among the runs too. */
export function userFolders(stateDirs: string[], amongRuns: boolean): UserFolder[] {
  const usersIn = (dir: string): number[] =>
    (orUndefined(() => readdirSync(dir)) ?? []).filter((name) => /^\d+$/.test(name)).map(Number);
  const named = [
    ...stateDirs.map(undoDirIn).flatMap((dir) => usersIn(dir).map((uid) => [join(dir, String(uid)), uid] as const)),
    ...(amongRuns ? usersIn(USERS_DIR).map((uid) => [folderAmongRuns(uid), uid] as const) : []),
  ];
  const real = new Map(named.map(([folder, uid]) => [orUndefined(() => realpathSync(folder)), uid]));
  return [...real].flatMap(([folder, uid]) => (folder ? { uid, folder } : []));
}
