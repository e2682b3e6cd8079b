import { homedir, userInfo } from 'node:os';
import { orUndefined } from '../model/or-undefined';
import { resolved } from '../sensors/workspace';
import type { Whereabouts } from '../sessions/local-folders';
import { workspaceHere } from './workspace';

/** Those of a session that the caller would start here. `$HOME` is the last of the homes. */
export async function ownWhereabouts(): Promise<Whereabouts> {
  const named = [orUndefined(() => userInfo().homedir), homedir()].filter((home) => home !== undefined);
  return {
    uid: process.getuid?.() ?? 0,
    gids: process.getgroups?.() ?? [],
    homes: [...new Set(await Promise.all(named.map((path) => resolved(path))))],
    workspace: await workspaceHere(),
  };
}
