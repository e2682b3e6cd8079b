/** Finds a session's workspace by reading git's files. Running git as root would run what its config names. */
import { constants } from 'node:fs';
import { open, readdir, readlink, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { followLinks } from '../model/follow-links';
import { OWN_VIEW, type View } from '../model/view';

const POINTER_LIMIT = 4200;
/** Each takes one of the kernel's roots, and a copy for undo. */
const MOST_WORKTREES = 8;

/** The path with its links resolved, or as given if it does not exist. */
export async function resolved(path: string, view: View = OWN_VIEW): Promise<string> {
  if (view === OWN_VIEW) return realpath(path).catch(() => resolve(path));
  const steps = followLinks(resolve(path));
  let step = steps.next();
  while (!step.done) step = steps.next(await readlink(view + step.value).catch(() => undefined));
  return step.value ?? resolve(path);
}

async function kindOf(view: View, path: string): Promise<'file' | 'directory' | undefined> {
  const stats = await stat(view + (await resolved(path, view))).catch(() => undefined);
  if (stats?.isFile()) return 'file';
  return stats?.isDirectory() ? 'directory' : undefined;
}

/** The place that a one-line file of git's names. The file is the user's, so it may be a pipe, or huge. */
async function follow(view: View, file: string, prefix: string = ''): Promise<string | undefined> {
  if ((await kindOf(view, file)) !== 'file') return undefined;
  const handle = await open(view + (await resolved(file, view)), constants.O_RDONLY | constants.O_NONBLOCK).catch(
    () => undefined,
  );
  if (!handle) return undefined;
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(POINTER_LIMIT));
    const line = buffer.toString('utf8', 0, bytesRead).trim();
    return line.startsWith(prefix)
      ? await resolved(resolve(dirname(file), line.slice(prefix.length)), view)
      : undefined;
  } finally {
    await handle.close();
  }
}

async function isRepository(view: View, directory: string): Promise<boolean> {
  const [head, objects] = await Promise.all([
    kindOf(view, join(directory, 'HEAD')),
    kindOf(view, join(directory, 'objects')),
  ]);
  return head === 'file' && objects === 'directory';
}

/**
 * The repository behind a worktree's or a submodule's `.git` file. A session can write that file, so it is believed
 * only if the repository agrees: a worktree must be registered there, and a submodule's lies in a `modules` folder.
 */
async function linkedRepository(view: View, dotGit: string): Promise<string | undefined> {
  const gitDir = await follow(view, dotGit, 'gitdir: ');
  if (!gitDir) return undefined;
  const common = await follow(view, join(gitDir, 'commondir'));
  const agreed = common
    ? dirname(gitDir) === join(common, 'worktrees') && (await follow(view, join(gitDir, 'gitdir'))) === dotGit
    : /\/\.git\/(.*\/)?modules\//.test(gitDir);
  return agreed && (await isRepository(view, common ?? gitDir)) ? (common ?? gitDir) : undefined;
}

/** The top level at `directory` and its repository if that lies elsewhere; undefined if it is no top level. */
async function checkoutAt(view: View, directory: string): Promise<string[] | undefined> {
  const dotGit = join(directory, '.git');
  const kind = await kindOf(view, dotGit);
  if (kind === 'directory') return (await isRepository(view, dotGit)) ? [directory] : undefined;
  if (kind !== 'file') return undefined;
  const repository = await linkedRepository(view, dotGit);
  return repository ? [directory, repository] : [directory];
}

async function enclosingCheckout(view: View, directory: string): Promise<string[] | undefined> {
  const checkout = await checkoutAt(view, directory);
  return checkout ?? (directory === '/' ? undefined : enclosingCheckout(view, dirname(directory)));
}

export interface Workspace {
  /** The workspace, then its git directory if that lies elsewhere. Empty if the session has no workspace. */
  directories: string[];
  warning?: string;
}

/** `start` is where the session started, `named` the user's own choice, and `homes` are resolved. */
export async function findWorkspace(
  place: { start?: string; named?: string; view?: View },
  homes: string[],
): Promise<Workspace> {
  const given = place.named ?? place.start;
  if (given === undefined) return { directories: [], warning: 'the session has no workspace: its start is unknown' };
  const { view = OWN_VIEW } = place;
  const directory = await resolved(given, view);
  const directories = (await (place.named ? checkoutAt : enclosingCheckout)(view, directory)) ?? [directory];
  const tooWide = directories.find((candidate) => candidate === '/' || homes.includes(candidate));
  if (tooWide === undefined) return { directories };
  return {
    directories: [],
    warning: `the session has no workspace, because ${tooWide} cannot be one: start the agent in a project folder`,
  };
}

/** A workspace's `directories` with its repository's other worktrees, each of which must name that repository too. */
export async function withWorktrees(directories: string[], homes: string[], view: View = OWN_VIEW): Promise<string[]> {
  const [top] = directories;
  if (top === undefined) return [];
  const repository = directories[1] ?? join(top, '.git');
  const names = await readdir(view + join(repository, 'worktrees')).catch(() => []);
  const others = basename(repository) === '.git' ? [dirname(repository)] : [];
  for (const name of names.slice(0, 4 * MOST_WORKTREES)) {
    const dotGit = await follow(view, join(repository, 'worktrees', name, 'gitdir'));
    if (dotGit && (await linkedRepository(view, dotGit)) === repository) others.push(dirname(dotGit));
  }
  const usable = others.filter((other) => other !== top && other !== '/' && !homes.includes(other));
  const all = [...directories, ...usable.slice(0, MOST_WORKTREES)];
  return all.filter((inner) => inner === top || !all.some((outer) => inner.startsWith(`${outer}/`)));
}
