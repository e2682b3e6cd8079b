/** What git ignores in a workspace, by its ignore files as they are now. No git is run: a session may have set it up. */
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { createContext, runInContext } from 'node:vm';
import ignore, { type Ignore } from 'ignore';

const FILE_BYTES = 128 * 1024;
const EXCLUDES = '.git/info/exclude';
/** The patterns become regular expressions, and a session could write some that take for ever. */
const MATCHING_MS = 2000;
/** These decide what git runs later, so they are never folded with the rest of its folder. */
const RUN_BY_GIT = /^(config$|hooks\/(?!.*\.sample$))/;

/** The daemon reads this as root, so only a plain file that the session's user owns is taken. */
async function rulesIn(file: string, uid: number): Promise<Ignore | undefined> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;
  const handle = await open(file, flags).catch(() => undefined);
  try {
    const stats = await handle?.stat();
    if (!handle || !stats?.isFile() || stats.uid !== uid || stats.size > FILE_BYTES) return undefined;
    return ignore({ ignorecase: false, allowRelativePaths: true }).add(await handle.readFile('utf8'));
  } catch {
    return undefined;
  } finally {
    await handle?.close();
  }
}

const fileIn = (folder: string[]): string => join(...folder, '.gitignore');

/** The nearest file that has a say decides. */
function isIgnored(parts: string[], slash: string, rules: Map<string, Ignore | undefined>): boolean {
  for (let depth = parts.length - 1; depth >= -1; depth--) {
    const file = depth < 0 ? EXCLUDES : fileIn(parts.slice(0, depth));
    const result = rules.get(file)?.test(parts.slice(Math.max(depth, 0)).join('/') + slash);
    if (result?.ignored || result?.unignored) return result.ignored;
  }
  return false;
}

/**
 * For each of the relative paths that git ignores or keeps for itself, the topmost part of it that is so. A folder's
 * ends with a slash. What is not matched in time counts as not ignored.
 */
export async function gitIgnores(workspace: string, uid: number, paths: string[]): Promise<Map<string, string>> {
  const rules = new Map<string, Ignore | undefined>();
  const known = new Map<string, boolean>();
  const tops = new Map<string, string>();

  /** Whether the path's first parts decide. */
  function settles(parts: string[], length: number): boolean {
    const [path, above, slash] = [parts.join('/'), parts.slice(0, length), length < parts.length ? '/' : ''];
    const top = above.join('/') + slash;
    const isGits = slash !== '' && above.at(-1) === '.git';
    if (!known.has(top)) known.set(top, isGits || isIgnored(above, slash, rules));
    if (known.get(top) && !(isGits && RUN_BY_GIT.test(path.slice(top.length)))) tops.set(path, top);
    return known.get(top) === true || slash === '';
  }

  // Level by level, so that no file below an ignored folder is read.
  let pending = paths.map((path) => path.split('/'));
  const timed = createContext();
  for (let length = 1, leftMs = MATCHING_MS; pending.length > 0 && leftMs > 0; length++) {
    for (const file of [EXCLUDES, ...pending.map((parts) => fileIn(parts.slice(0, length - 1)))]) {
      if (!rules.has(file)) rules.set(file, await rulesIn(join(workspace, file), uid));
    }
    const start = performance.now();
    timed.match = () => (pending = pending.filter((parts) => !settles(parts, length)));
    try {
      runInContext('match()', timed, { timeout: Math.ceil(leftMs) });
    } catch {
      break;
    }
    leftMs -= performance.now() - start;
  }
  return tops;
}
