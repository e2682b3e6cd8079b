/** Takes one side's edits out of a text that another has edited too. Pure. */
import { diffArrays } from 'diff';

/** A larger file is not merged, and a patch only says that it differs. */
export const TEXT_BYTES = 1024 * 1024 - 1;
const MOST_EDITS = 4000;

export const isText = (bytes: Buffer): boolean => !bytes.includes(0);

/** Lines `from` up to `to` of the base give way to `lines`. */
interface Edit {
  from: number;
  to: number;
  lines: string[];
}

const linesOf = (bytes: Buffer): string[] => bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

function editsOf(base: string[], edited: string[]): Edit[] | undefined {
  const parts = diffArrays(base, edited, { maxEditLength: MOST_EDITS });
  if (!parts) return undefined;
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (edits.at(-1)?.to !== at) edits.push({ from: at, to: at, lines: [] });
      if (added) edits.at(-1)!.lines = value;
      else edits.at(-1)!.to += value.length;
    }
    if (!added) at += value.length;
  }
  return edits;
}

/** `base` with the edits of both. Undefined if any is not text, or two edits overlap or adjoin. */
export function mergeTexts(base: Buffer, one: Buffer, other: Buffer): Buffer | undefined {
  if (![base, one, other].every(isText)) return undefined;
  const lines = linesOf(base);
  const [ours, theirs] = [one, other].map((side) => editsOf(lines, linesOf(side)));
  if (!ours || !theirs) return undefined;
  const distinct = new Map([...ours, ...theirs].map((edit) => [JSON.stringify(edit), edit]));
  let merged = '';
  let at: number | undefined;
  for (const edit of [...distinct.values()].sort((a, b) => a.from - b.from)) {
    if (at !== undefined && edit.from <= at) return undefined;
    merged += lines.slice(at, edit.from).join('') + edit.lines.join('');
    at = edit.to;
  }
  return Buffer.from(merged + lines.slice(at).join(''), 'latin1');
}
