/** Gives a live session another workspace. */
import type { SessionRef } from '../actors/session/session';
import { Refusal } from '../model/refusal';
import { findWorkspace } from '../sensors/workspace';

/** The kernel has room for 64 roots, and the links that rules name may need 28. */
const MOST_ROOTS = 36;

/** Adds the folder `named`, or the repository that holds `start`. Resolves once the session's rules treat it as a workspace. */
export async function addWorkspace(session: SessionRef, place: { start?: string; named?: string }): Promise<void> {
  const roots = session.snapshot.context.profile?.roots ?? [];
  const homes = roots.flatMap(({ kind, path }) => (kind === 'home' ? path : []));
  const { directories } = await findWorkspace({ ...place, view: session.filesView() }, homes);
  if (directories.length === 0) throw new Refusal('invalid', 'the home and / cannot be a workspace');
  const added = directories.filter((directory) => !roots.some((root) => root.path === directory));
  if (roots.length + added.length > MOST_ROOTS)
    throw new Refusal('conflict', 'the session has no room for another workspace');
  session.send({ type: 'workspaces', paths: added });
  if (!(await session.armed())) throw new Refusal('conflict', 'the session could not be given the workspace');
  await session.undoable();
}
