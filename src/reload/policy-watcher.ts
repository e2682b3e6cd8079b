import { statSync } from 'node:fs';
import { filesAt } from '../policy/load/listing';

const POLL_MS = 500;
const DEBOUNCE_MS = 500;

function stampOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true });
    return `${path} ${stats.ino} ${stats.size} ${stats.ctimeNs}`;
  } catch (error) {
    return `${path} ${(error as NodeJS.ErrnoException).code}`;
  }
}

/** Text that changes whenever the policy files at these paths do. */
export function fingerprint(paths: string[]): string {
  return paths
    .flatMap((path) => filesAt(path))
    .map(stampOf)
    .join('\n');
}

/**
 * Calls `onChange` once the files differ from `loaded()` and have been still for 500 ms. Returns the way to stop.
 *
 * It polls, because inotify follows an inode: it would miss a directory that is created later or swapped for another,
 * and an edit behind a link.
 */
export function watchPolicies(paths: string[], loaded: () => string, onChange: () => void): () => void {
  let seen = loaded();
  let debounce: NodeJS.Timeout | undefined;
  const poll = setInterval(() => {
    const now = fingerprint(paths);
    if (now === seen) return;
    seen = now;
    clearTimeout(debounce);
    debounce = setTimeout(() => {
      if (seen === fingerprint(paths) && seen !== loaded()) onChange();
    }, DEBOUNCE_MS);
  }, POLL_MS);
  return () => {
    clearInterval(poll);
    clearTimeout(debounce);
  };
}
