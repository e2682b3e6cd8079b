/** What one path should hold once a session's changes to it are taken back. It reads the store, and not the disk. */
import { gitDirOf } from '../paths';
import type { Contents } from '../store/contents';
import type { Change, Version } from '../version';
import { stagedIn } from './git-index';
import { revertPackedRefs, revertStashLog } from './git-refs';
import { mergeTexts, TEXT_BYTES } from './merge';

export interface Reverted {
  target?: Version;
  /** Somebody else has changed the path too. */
  isShared: boolean;
  isMerged: boolean;
  /** Some change could not be taken back. These are the versions from before it and each earlier one, oldest first. */
  conflicts?: (Version | undefined)[];
}

function isSame(contents: Contents, path: string, one?: Version, other?: Version): boolean {
  if (contents.same(one, other)) return true;
  // A version that a full disk had no room for is known by its stamp alone.
  if (one?.kind === 'file' && other?.kind === 'left-out') return one.stamp !== undefined && one.stamp === other.stamp;
  if (one?.kind !== 'file' || other?.kind !== 'file' || !path.endsWith('/index') || !gitDirOf(path)) return false;
  const [staged, otherStaged] = [one, other].map((version) => stagedIn(contents.read(version)));
  return staged !== undefined && otherStaged?.equals(staged) === true;
}

/** Joins one path's changes, oldest first, wherever nobody else changed it in between. */
export function unbrokenRuns(contents: Contents, changes: Change[]): Change[] {
  const runs: Change[] = [];
  for (const { path, before, after } of changes) {
    const last = runs.at(-1);
    if (last && isSame(contents, path, last.after, before)) last.after = after;
    else runs.push({ path, before, after });
  }
  return runs.filter(({ before, after }) => !contents.same(before, after));
}

function mergeRefs(contents: Contents, { path, before, after }: Change, now?: Version): Version | undefined {
  const isStashLog = path.endsWith('/logs/refs/stash');
  if (now?.kind !== 'file' || !gitDirOf(path) || !(isStashLog || path.endsWith('/packed-refs'))) return undefined;
  if ([before, after].some((version) => version && version.kind !== 'file')) return undefined;
  const [old, changed] = [before, after].map((each) => (each?.kind === 'file' ? contents.read(each) : undefined));
  const merged = (isStashLog ? revertStashLog : revertPackedRefs)(old, changed, contents.read(now));
  return merged.length <= TEXT_BYTES ? { kind: 'file', mode: now.mode, ...contents.keep(merged) } : undefined;
}

/** `now` with what led from `before` to `after` taken out, if the other changes to it leave room for that. */
function merge(contents: Contents, { path, before, after }: Change, now?: Version): Version | undefined {
  if (before?.kind !== 'file' || after?.kind !== 'file' || now?.kind !== 'file') return undefined;
  const mode = now.mode === after.mode ? before.mode : now.mode;
  if (contents.sameBytes(before, after)) return { ...now, mode, stamp: undefined };
  if (contents.sameBytes(now, after)) return { ...before, mode, stamp: undefined };
  if (gitDirOf(path) || [before, after, now].some(({ size }) => size > TEXT_BYTES)) return undefined;
  const merged = mergeTexts(contents.read(after), contents.read(now), contents.read(before));
  return merged && merged.length <= TEXT_BYTES ? { kind: 'file', mode, ...contents.keep(merged) } : undefined;
}

export function revert(contents: Contents, changes: Change[], current: Version | undefined): Reverted {
  const runs = unbrokenRuns(contents, changes);
  const reverted: Reverted = { target: current, isShared: runs.length > 1, isMerged: false };
  for (let run = runs.pop(); run; run = runs.pop()) {
    const { path, before, after } = run;
    const { target: now } = reverted;
    // A folder of the session's goes, whatever its mode has become.
    if (isSame(contents, path, now, after) || (now?.kind === 'folder' && after?.kind === 'folder' && !before)) {
      reverted.target = before;
    } else if (!isSame(contents, path, now, before)) {
      const merged = merge(contents, run, now) ?? mergeRefs(contents, run, now);
      reverted.isShared = true;
      if (!merged) return { ...reverted, conflicts: [...runs, run].map((each) => each.before) };
      Object.assign(reverted, { target: merged, isMerged: true });
    }
  }
  return reverted;
}
