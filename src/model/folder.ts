import { lstatSync, readdirSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';

export function newestFirst(dir: string): { path: string; stats: Stats }[] {
  const files = readdirSync(dir).map((name) => ({ path: join(dir, name), stats: lstatSync(join(dir, name)) }));
  return files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
}

/** Removes the folder's oldest files until the rest, and `extraBytes` more, are within the limits. */
export function trimFolder(dir: string, limits: { bytes?: number; files?: number }, extraBytes = 0): void {
  let bytes = extraBytes;
  for (const [index, { path, stats }] of newestFirst(dir).entries()) {
    bytes += stats.size;
    if (bytes > (limits.bytes ?? Infinity) || index >= (limits.files ?? Infinity)) rmSync(path);
  }
}
