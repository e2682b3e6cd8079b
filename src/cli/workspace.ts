/** What a left-out id means: the latest in the workspace that the command is typed in. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { SessionView } from '../model/events';
import { findWorkspace, resolved } from '../sensors/workspace';

/** The workspace that a session would have if it started here. There is none in the home or in `/`. */
export async function workspaceHere(): Promise<string | undefined> {
  return (await findWorkspace({ start: process.cwd() }, [await resolved(homedir())])).directories[0];
}

/**
 * The caller's sessions in this workspace, in the order given. For root, everybody's. A folder that is no session's
 * workspace counts as part of the nearest one above it.
 */
export async function inThisWorkspace<T>(
  items: T[],
  sessionOf: (item: T) => Pick<SessionView, 'uid' | 'workspace'>,
): Promise<T[]> {
  const [uid, here, cwd] = [process.getuid?.(), await workspaceHere(), await resolved('.')];
  const own = items.filter((item) => uid === 0 || sessionOf(item).uid === uid);
  const above = own
    .flatMap((item) => sessionOf(item).workspace ?? [])
    .filter((path) => `${cwd}/`.startsWith(`${path}/`));
  const nearest = above.sort((a, b) => b.length - a.length)[0];
  // A repository inside another workspace is a workspace of its own.
  const isRepository = here !== undefined && existsSync(join(here, '.git'));
  const workspace = nearest && (!isRepository || nearest.length >= here.length) ? nearest : here;
  return own.filter((item) => (sessionOf(item).workspace || undefined) === workspace);
}

export function noneHere(what: string): never {
  throw new Error(`there is no ${what} in this workspace. Give an id, or go to the folder where the agent ran`);
}
