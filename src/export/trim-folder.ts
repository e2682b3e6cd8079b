import { lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** Removes the folder's oldest files until the rest, and `extraBytes` more, are within the limits. */
export function trimFolder(dir: string, limits: { bytes: number; files?: number }, extraBytes = 0): void {
  const files = readdirSync(dir).map((name) => ({ path: join(dir, name), stats: lstatSync(join(dir, name)) }));
  let bytes = extraBytes;
  for (const [index, { path, stats }] of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs).entries()) {
    bytes += stats.size;
    if (bytes > limits.bytes || index >= (limits.files ?? Infinity)) rmSync(path);
  }
}
