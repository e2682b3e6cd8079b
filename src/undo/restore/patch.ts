/** A change as git would print it. The text has one character for each byte. */
import { structuredPatch } from 'diff';
import type { Contents } from '../store/contents';
import type { Change, Version } from '../version';
import { isText, TEXT_BYTES } from './merge';

const MOST_EDITS = 4000;

type Blob = Extract<Version, { kind: 'file' | 'link' }>;

const blobOf = (version?: Version): Blob | undefined =>
  version?.kind === 'file' || version?.kind === 'link' ? version : undefined;
const modeOf = (blob: Blob): string => (blob.kind === 'link' ? '120000' : (0o100000 | blob.mode).toString(8));
/** Git knows two modes of a file. */
const gitModeOf = (blob: Blob): string => (blob.kind === 'link' ? '120000' : blob.mode & 0o100 ? '100755' : '100644');

function quoted(name: string): string {
  const escaped = name.replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
  return escaped === name ? name : `"${escaped}"`;
}

function textOf(contents: Contents, blob?: Blob): string | undefined {
  if (blob?.kind !== 'file') return blob?.target ?? '';
  const bytes = blob.size <= TEXT_BYTES ? contents.read(blob) : undefined;
  return bytes && isText(bytes) ? bytes.toString('latin1') : undefined;
}

/** All of one side of a hunk. */
function whole(sign: string, text: string): { count: number; lines: string[] } {
  const lines = (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => sign + line.replace(/\n$/, ''));
  return {
    count: lines.length,
    lines: text && !text.endsWith('\n') ? [...lines, '\\ No newline at end of file'] : lines,
  };
}

function hunksOf(old: string, now: string): string[] {
  const head = (oldStart: number, oldLines: number, newStart: number, newLines: number): string =>
    `@@ -${oldLines ? oldStart : oldStart - 1},${oldLines} +${newLines ? newStart : newStart - 1},${newLines} @@`;
  const patch = old && now && structuredPatch('', '', old, now, '', '', { context: 3, maxEditLength: MOST_EDITS });
  if (patch) return patch.hunks.flatMap((h) => [head(h.oldStart, h.oldLines, h.newStart, h.newLines), ...h.lines]);
  const [removed, added] = [whole('-', old), whole('+', now)];
  return [head(1, removed.count, 1, added.count), ...removed.lines, ...added.lines];
}

function linesOf(contents: Contents, name: string, before?: Blob, after?: Blob): string[] {
  if (!before && !after) return [];
  if (before && after && before.kind !== after.kind) {
    return [...linesOf(contents, name, before, undefined), ...linesOf(contents, name, undefined, after)];
  }
  const [a, b] = [quoted(`a/${name}`), quoted(`b/${name}`)];
  const head = [`diff --git ${a} ${b}`];
  if (!before) head.push(`new file mode ${gitModeOf(after!)}`);
  else if (!after) head.push(`deleted file mode ${gitModeOf(before)}`);
  else if (modeOf(before) !== modeOf(after)) head.push(`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`);
  if (before?.kind === 'file' && after?.kind === 'file' && contents.sameBytes(before, after)) return head;
  const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null'];
  const [old, now] = [textOf(contents, before), textOf(contents, after)];
  if (old === undefined || now === undefined) return [...head, `Binary files ${from} and ${to} differ`];
  return old === now ? head : [...head, `--- ${from}`, `+++ ${to}`, ...hunksOf(old, now)];
}

/** Empty for a folder. `name` is the path as the patch should give it. */
export function patchOf(contents: Contents, name: string, { before, after }: Change): string {
  const isUnkept = before?.kind === 'left-out' || after?.kind === 'left-out';
  const lines = isUnkept ? [] : linesOf(contents, name, blobOf(before), blobOf(after));
  return lines.map((line) => `${line}\n`).join('');
}
