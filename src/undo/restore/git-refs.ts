/** Git keeps many refs in one file, and all stashes in another. These merge them ref by ref. Pure. */
import { BESIDE } from '../paths';

const textOf = (bytes?: Buffer): string => bytes?.toString('latin1') ?? '';

/** Each ref's object, and after a line break that of a peeled tag. */
function refsIn(packed?: Buffer): Map<string, string> {
  const lines = textOf(packed).matchAll(/^([0-9a-f]+) (.+)(\n\^[0-9a-f]+)?$/gm);
  return new Map([...lines].map(([, object, name, peeled = '']) => [name!, object + peeled]));
}

/** `now`, less what led from `before` to `after`. A ref that others have changed too gets its old value beside it. */
export function revertPackedRefs(before?: Buffer, after?: Buffer, now?: Buffer): Buffer {
  const [old, changed, refs] = [refsIn(before), refsIn(after), refsIn(now)];
  for (const name of new Set([...old.keys(), ...changed.keys()])) {
    const [was, became, is] = [old.get(name), changed.get(name), refs.get(name)];
    if (was === became || was === is) continue;
    if (was !== undefined) refs.set(is === became ? name : name + BESIDE, was);
    else if (is === became) refs.delete(name);
  }
  const header = /^#.*\n/.exec(textOf(now ?? before))?.[0] ?? '';
  const lines = [...refs.keys()]
    .sort()
    .map((name) => `${refs.get(name)!.replace(/\n|$/, (end) => ` ${name}${end}`)}\n`);
  return Buffer.from(header + lines.join(''), 'latin1');
}

/** The stash's log with the entries that went between `before` and `after`. They come back as the oldest. */
export function revertStashLog(before: Buffer | undefined, after: Buffer | undefined, now: Buffer): Buffer {
  const linesOf = (log?: Buffer): string[] => textOf(log).match(/.*\n/g) ?? [];
  // A line's first word is the entry before it, which changes when that one is dropped.
  const objectOf = (line: string): string | undefined => line.split(' ')[1];
  const present = new Set([...linesOf(after), ...linesOf(now)].map(objectOf));
  const dropped = linesOf(before).filter((line) => !present.has(objectOf(line)));
  return Buffer.concat([Buffer.from(dropped.join(''), 'latin1'), now]);
}

/** The ref that a HEAD file names. */
export function branchIn(head: Buffer): string | undefined {
  return /^ref: (refs\/.+)$/m.exec(textOf(head))?.[1];
}
