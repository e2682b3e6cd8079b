/**
 * The workspace grants of a user's runs: one signed file each, in a folder of that user's. A file is written once, and
 * removing it revokes the grant, so runs that share the folder never write over each other.
 */
import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import { orUndefined } from '../model/or-undefined';

/** Well above the longest action that can be granted. */
const TOKEN_BYTES = 1024 * 1024;

export interface Remembered {
  ids(): string[];
  token(id: string): string;
  add(id: string, token: string): void;
  remove(id: string): void;
}

export function openRemembered(folder: string): Remembered {
  const fileOf = (id: string): string => join(folder, `${id}.grant`);
  return {
    ids: () => (orUndefined(() => readdirSync(folder)) ?? []).flatMap((name) => /^(\w+)\.grant$/.exec(name)?.[1] ?? []),
    token(id) {
      const fd = openSync(fileOf(id), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        const stats = fstatSync(fd);
        if (!stats.isFile() || stats.size > TOKEN_BYTES) throw new Error('the file is not a grant');
        return readFileSync(fd, 'utf8');
      } finally {
        closeSync(fd);
      }
    },
    add: (id, token) => writeAtomicSync(fileOf(id), token, { mode: 0o644, flush: true }),
    remove: (id) => rmSync(fileOf(id), { force: true }),
  };
}
