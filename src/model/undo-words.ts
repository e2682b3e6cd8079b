/** An undo in words, for the terminal and the dashboard. */
import { LEFT_OUT_WORDS, type LeftOut, type UndoItem, type UndoPreview } from './undo';

const MOST_LINES = 60;
const MOST_LEFT_OUT = 8;

/** Relative to the session's first workspace, where it lies in that. */
export function shownPath(path: string, [top]: string[]): string {
  if (path === top) return '.';
  return path.startsWith(`${top}/`) ? path.slice(top!.length + 1) : path;
}

const isPlain = ({ action, shared }: UndoItem): boolean => (action === 'restore' || action === 'remove') && !shared;

/** Of git's own files, people know these. */
const isRef = (path: string): boolean => /\.git\/(refs\/.+|HEAD|packed-refs)$/s.test(path);

/** Git's notes of what was done, which no undo needs to put back. */
const isDiary = ({ path, action }: UndoItem): boolean =>
  action === 'conflict' && /\.git\/(logs\/.+|(ORIG|FETCH)_HEAD|COMMIT_EDITMSG)$/s.test(path);

function remarkOn({ action, shared, partly, beside, why, isFolder }: UndoItem, workspaces: string[]): string {
  const earlier = beside ? `; the earlier version goes to ${shownPath(beside, workspaces)}` : '';
  const reason = why && LEFT_OUT_WORDS[why];
  if (action === 'merge') return "others changed it too: only the session's lines are taken out";
  if (action === 'conflict')
    return `others changed it too, so it ${partly ? 'goes back only to their version' : 'stays as it is'}${earlier}`;
  if (action === 'lost') return `it was not kept: ${reason}`;
  if (action === 'stays')
    return `${isFolder && !why ? 'it holds more than the session made' : `it cannot be kept: ${reason}`}${earlier}`;
  return shared ? 'others changed it first: their version comes back' : '';
}

/** One row of action, path and remark for each item. What is in git's directory, or in a folder that is listed, is counted. */
export function undoRows({ items, workspaces }: UndoPreview): [action: string, path: string, remark: string][] {
  const rows = new Map<string, { item: UndoItem; below: number }>();
  const folders = new Set(items.filter((item) => item.isFolder && isPlain(item)).map(({ path }) => path));
  for (const item of items.filter((each) => !isDiary(each))) {
    const above = [...item.path.matchAll(/(?<=.)\//gs)].map(({ index }) => item.path.slice(0, index));
    const holds = (path: string): boolean => folders.has(path) || (path.endsWith('/.git') && !isRef(item.path));
    const holder = isPlain(item) ? above.find(holds) : undefined;
    const row = rows.get(holder ?? item.path) ?? {
      item: holder ? { path: holder, action: 'restore' as const, isFolder: true } : item,
      below: 0,
    };
    if (holder) row.below++;
    rows.set(holder ?? item.path, row);
  }
  // Whatever needs attention is shown, however many there are.
  const all = [...rows.values()];
  const shown = all.filter(({ item }, index) => index < MOST_LINES || !isPlain(item));
  const lines = shown.map(({ item, below }): [string, string, string] => [
    item.action,
    shownPath(item.path, workspaces) + (item.isFolder ? '/' : ''),
    [remarkOn(item, workspaces), below > 0 && `${below} inside`].filter(Boolean).join('; '),
  ]);
  return shown.length < all.length ? [...lines, ['...', `and ${all.length - shown.length} more`, '']] : lines;
}

/** What an undo that has run amounts to, with no full stop. */
export function describeUndone({ items, changes }: UndoPreview): string {
  const left = items.filter((item) => ['conflict', 'lost', 'stays'].includes(item.action) && !isDiary(item)).length;
  if (left === 0) return 'Undone';
  const paths = left === 1 ? '1 path' : `${left} paths`;
  return changes > 0
    ? `Undone in part: ${paths} could not be put back`
    : `Nothing was undone: ${paths} could not be put back`;
}

export function describeLeftOut(leftOut: LeftOut[], workspaces: string[]): string[] {
  const named = leftOut
    .slice(0, MOST_LEFT_OUT)
    .map(({ path, why }) => `${shownPath(path, workspaces)} (${LEFT_OUT_WORDS[why]})`);
  const more = leftOut.length > named.length ? ', and more' : '';
  return named.length > 0 ? [`Not kept: ${named.join(', ')}${more}.`] : [];
}

/** The sentences that follow the rows. */
export function undoRemarks({ others, left_out, notes, workspaces }: UndoPreview): string[] {
  const stay = others === 1 ? '1 path that only others changed stays' : `${others} paths that only others changed stay`;
  return [...(others > 0 ? [`${stay}.`] : []), ...describeLeftOut(left_out, workspaces), ...notes];
}
