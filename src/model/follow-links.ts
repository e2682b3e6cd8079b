import { posix } from 'node:path';

const MAX_LINKS = 40;

/**
 * Resolves an absolute path, whether or not anything is there. It yields each path on the way, and must be given back
 * the text of the link there, or undefined if that is no link. Returns undefined for a loop.
 */
export function* followLinks(path: string): Generator<string, string | undefined, string | undefined> {
  let resolved = '/';
  let pending = path.split('/');
  for (let links = 0, name = pending.shift(); name !== undefined; name = pending.shift()) {
    const next = posix.join(resolved, name);
    const text = yield next;
    if (text === undefined) {
      resolved = next;
      continue;
    }
    if (++links > MAX_LINKS) return undefined;
    pending = [...text.split('/'), ...pending];
    if (text.startsWith('/')) resolved = '/';
  }
  return resolved;
}
