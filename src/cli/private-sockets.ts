import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PRIVATE_DIR_PREFIX, socketIn } from '../control/address';

/** The sockets of all private daemons. Only a directory of root's counts, since anyone can make one with such a name. */
export function privateSockets(): string[] {
  return [...new Set(['/tmp', tmpdir()])]
    .filter(existsSync)
    .flatMap((parent) =>
      readdirSync(parent).flatMap((name) => (name.startsWith(PRIVATE_DIR_PREFIX) ? [join(parent, name)] : [])),
    )
    .filter((directory) => lstatSync(directory, { throwIfNoEntry: false })?.uid === 0)
    .map(socketIn);
}
