/** Which changed files a summary only counts, and how it writes the paths of the others. */
import { findAgent } from '../../agents/catalog';
import type { SessionView } from '../../model/events';
import { matchGlob } from '../../model/glob';
import type { FileChange, FoldedFiles } from '../../model/summary';
import { gitIgnores } from './git-ignores';

const SCRATCH = ['/tmp/', '/var/tmp/', '/dev/shm/', '~/.cache/', '~/.npm/'];

/** Takes a path outside the workspace. The agent's hooks are not folded, except for what it keeps up to date among them. */
function scratchOf(path: string, agent: string): string | undefined {
  const { state = [], hooks = [], settings = [], downloads = [] } = findAgent(agent) ?? {};
  const isIn = (globs: string[]): boolean => globs.some((glob) => matchGlob(glob, path));
  const scratch = SCRATCH.find((folder) => path.startsWith(folder));
  if (scratch || !isIn(state) || (isIn(hooks) && !isIn([...settings, ...downloads]))) return scratch;
  return /^~?\/(\.config\/|\.local\/\w+\/)?[^/]+\/?/.exec(path)?.[0];
}

export async function fold(
  changes: FileChange[],
  { workspace, uid, agent }: SessionView,
  home: string | undefined,
): Promise<{ files: FileChange[]; folded: FoldedFiles[] }> {
  const below = (root: string | undefined, path: string): string | undefined =>
    root && path.startsWith(`${root}/`) ? path.slice(root.length + 1) : undefined;
  const outsideName = (path: string): string => (below(home, path) ? `~/${below(home, path)}` : path);
  const named = changes.flatMap(({ path, from = path }) => [path, from]);
  const ignored = await gitIgnores(workspace ?? '/', uid, [
    ...new Set(named.flatMap((path) => below(workspace, path) ?? [])),
  ]);
  const foldOf = (path: string): string | undefined => {
    const relative = below(workspace, path);
    return relative ? ignored.get(relative) : scratchOf(outsideName(path), agent);
  };
  const nameOf = (path: string): string => below(workspace, path) ?? outsideName(path);

  const [inside, outside]: [FileChange[], FileChange[]] = [[], []];
  const counts = new Map<string, number>();
  for (const { path, change, from } of changes.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const top = foldOf(path);
    // A file that is moved out of sight is still missed where it was.
    if (top && (from === undefined || foldOf(from))) counts.set(top, (counts.get(top) ?? 0) + 1);
    else (below(workspace, path) ? inside : outside).push({ path: nameOf(path), change, from: from && nameOf(from) });
  }
  const folded = [...counts].map(([path, files]) => ({ path, files })).sort((a, b) => b.files - a.files);
  return { files: [...inside, ...outside], folded };
}
