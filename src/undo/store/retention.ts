/** Keeps a user's stores within their age and size. */
import { rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Limits } from '../limits';
import type { Database } from './database';
import { partsOf, storesIn, tryLock } from './files';
import { Journal } from './journal';

const DROP_UNUSED_CHUNKS = `
  DELETE FROM chunks WHERE hash NOT IN (
    SELECT value FROM folders, json_each(folders.chunks) UNION SELECT value FROM changes, json_each(changes.chunks))`;

/** Does nothing to a store that is in use. */
function removeStore(store: string): void {
  const parts = partsOf(store);
  const locks = parts.filter((part) => part.endsWith('.lock')).map(tryLock);
  if (locks.every(Boolean)) for (const part of parts) rmSync(part, { force: true });
  for (const unlock of locks) unlock?.();
}

const statsOf = (file: string): { size: number; mtimeMs: number } =>
  statSync(file, { throwIfNoEntry: false }) ?? { size: 0, mtimeMs: 0 };

/** What all the stores beside this one take, with it. */
export function bytesInUse(store: string): number {
  return storesIn(dirname(store)).reduce((sum, each) => sum + statsOf(each).size, 0);
}

/**
 * Removes the oldest first: ended sessions of this workspace, and other workspaces' whole stores. It stops at three
 * quarters of the limit, to leave room for the next session. The session that ended last is removed only for its age.
 */
export async function trim(database: Database, limits: Limits, nowMs = Date.now()): Promise<void> {
  const journal = new Journal(database);
  const dropUnused = async (session?: string): Promise<void> => {
    await database.write(() => {
      if (session) journal.removeSession(session);
      database.run(DROP_UNUSED_CHUNKS);
    });
    database.shrink();
  };
  const ended = journal.sessions().flatMap(({ id, endedMs }) => (endedMs === undefined ? [] : { id, endedMs }));
  const latest = Math.max(...ended.map(({ endedMs }) => endedMs));
  const candidates = [
    ...ended.map(({ id, endedMs }) => ({ usedMs: endedMs, remove: () => dropUnused(id) })),
    ...storesIn(dirname(database.file))
      .filter((store) => store !== database.file)
      .map((store) => ({ usedMs: statsOf(store).mtimeMs, remove: () => removeStore(store) })),
  ].sort((a, b) => a.usedMs - b.usedMs);

  await dropUnused();
  for (const { usedMs, remove } of candidates) {
    const isOld = nowMs - usedMs > limits.ageMs;
    if (!isOld && bytesInUse(database.file) <= limits.storeBytes * 0.75) return;
    if (isOld || usedMs !== latest) await remove();
  }
}
