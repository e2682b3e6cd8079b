import { matchGlob, splitRoot } from '../../model/glob';
import type { Root } from '../../model/root';

/** Whether any of the patterns matches the path, with `~` and `${workspace}` standing for any root of that kind. */
export function matchesPath(patterns: string[], path: string, roots: Root[]): boolean {
  return patterns.some((pattern) => {
    const split = splitRoot(pattern);
    if (!split) return false;
    if (split.root === 'absolute' || split.root === 'floating') return matchGlob(pattern, path);
    return roots.some(
      (root) =>
        root.kind === split.root &&
        `${path}/`.startsWith(`${root.path}/`) &&
        matchGlob(split.rest, (root.as ?? '') + path.slice(root.path.length)),
    );
  });
}

/** The roots that no link led to. A session can make links, so only these may grant anything. */
export function ownRoots(roots: Root[]): Root[] {
  return roots.filter((root) => root.as === undefined);
}
