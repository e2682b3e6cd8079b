import { readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/**
 * The policy files that a path stands for, in the order in which they load. A path that cannot be listed is returned
 * as it is, so that reading it reports the cause, together with those of the `earlier` files that were in it.
 */
export function filesAt(path: string, earlier: string[] = []): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    return readdirSync(path, { withFileTypes: true })
      .filter((entry) => /\.ya?ml$/i.test(entry.name) && !entry.isDirectory())
      .map((entry) => join(path, entry.name))
      .sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  } catch {
    return [path, ...earlier.filter((file) => resolve(dirname(file)) === resolve(path))];
  }
}
