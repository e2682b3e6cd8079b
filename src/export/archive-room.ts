/** Keeps the script archive within its bound. Calls must not overlap. */
import { lstat, readdir, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const BLOCK = 4096;
export const META = '.meta.json';

export interface ArchiveRoom {
  /** What the session's copies take. */
  heldBy(session: string): number;
  /** Removes copies until `bytes` more fit: each time the oldest of the session that holds most. Returns how many. */
  makeRoom(bytes: number): Promise<number>;
  add(session: string, path: string, bytes: number): void;
  remove(session: string, path: string): Promise<void>;
}

/** A session's copies, oldest first, and what each takes. */
interface Shelf {
  copies: Map<string, number>;
  bytes: number;
}

/** What a copy and its metadata take on disk, at most. */
export const diskBytes = (content: number, meta: number): number => content + meta + 2 * BLOCK;

async function copiesIn(folder: string): Promise<{ path: string; bytes: number }[]> {
  const names = new Set(await readdir(folder));
  const copies = [];
  for (const name of names) {
    if (!names.has(name + META)) continue;
    const path = join(folder, name);
    const [content, meta] = [await lstat(path), await lstat(path + META)];
    copies.push({ path, bytes: diskBytes(content.size, meta.size), ms: meta.mtimeMs });
  }
  return copies.sort((a, b) => a.ms - b.ms);
}

/** Reads what is there. Only a file with metadata beside it counts, so nothing else in `dir` is ever removed. */
export async function openArchiveRoom(dir: string, limit: number): Promise<ArchiveRoom> {
  const shelves = new Map<string, Shelf>();
  let total = 0;

  const room: ArchiveRoom = {
    heldBy: (session) => shelves.get(session)?.bytes ?? 0,
    add(session, path, bytes) {
      const shelf = shelves.get(session) ?? { copies: new Map<string, number>(), bytes: 0 };
      shelves.set(session, shelf);
      shelf.copies.set(path, bytes);
      shelf.bytes += bytes;
      total += bytes;
    },
    async remove(session, path) {
      const shelf = shelves.get(session);
      const bytes = shelf?.copies.get(path);
      if (!shelf || bytes === undefined) return;
      for (const file of [path, path + META]) await rm(file, { force: true });
      shelf.copies.delete(path);
      shelf.bytes -= bytes;
      total -= bytes;
      if (shelf.copies.size > 0) return;
      shelves.delete(session);
      // It stays if it holds something else.
      await rmdir(dirname(path)).catch(() => undefined);
    },
    async makeRoom(bytes) {
      let removed = 0;
      for (; total + bytes > limit && shelves.size > 0; removed++) {
        const [session, { copies }] = [...shelves].reduce((most, next) =>
          next[1].bytes > most[1].bytes ? next : most,
        );
        const [oldest = ''] = copies.keys();
        await room.remove(session, oldest);
      }
      return removed;
    },
  };

  const entries = await readdir(dir, { withFileTypes: true }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw error;
  });
  // Ids begin with the time, so among sessions that hold as much the oldest gives way.
  for (const session of entries.flatMap((entry) => (entry.isDirectory() ? entry.name : [])).sort()) {
    for (const { path, bytes } of await copiesIn(join(dir, session))) room.add(session, path, bytes);
  }
  return room;
}
