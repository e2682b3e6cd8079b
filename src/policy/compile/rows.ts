import { MARK, STATE } from '../../model/generated/bpf';
import { encodeSet, ROW_SIZE } from '../../model/tables';
import type { State } from './automaton';
import { bitOf, planeOf, type Label } from './labels';

interface Mark {
  plane: number;
  bits: number[];
  more: number;
}

/** An array of `union row`: the states, then each distinct mark once. */
export function encodeRows(states: State[]): Uint8Array {
  const marks: Mark[] = [];
  const known = new Map<string, number>();

  function markRow(labels: Label[]): number {
    if (labels.length === 0) return 0;
    const sorted = [...new Set(labels)].sort((a, b) => a - b);
    const key = sorted.join();
    let row = known.get(key);
    if (row === undefined) {
      const plane = planeOf(sorted[0] ?? 0);
      const bits = sorted.filter((label) => planeOf(label) === plane).map(bitOf);
      const more = markRow(sorted.slice(bits.length));
      row = states.length + marks.push({ plane, bits, more }) - 1;
      known.set(key, row);
    }
    return row;
  }

  const marked = states.map(({ otherwise, next, passing, final, below, ...links }) => ({
    ...links,
    otherwise,
    next,
    passing: markRow(passing),
    final: markRow(final),
    below: markRow(below),
  }));
  const memory = new ArrayBuffer((states.length + marks.length) * ROW_SIZE);
  const rows = Buffer.from(memory);
  const targets = new Uint16Array(memory);
  for (const [index, state] of marked.entries()) {
    const at = index * ROW_SIZE;
    const first = (at + STATE.at.next) / targets.BYTES_PER_ELEMENT;
    if (state.otherwise !== 0) targets.fill(state.otherwise, first, first + 256);
    for (const { low, high, to } of state.next) for (let byte = low; byte <= high; byte++) targets[first + byte] = to;
    rows.writeUInt32LE(state.passing, at + STATE.at.passing);
    rows.writeUInt32LE(state.final, at + STATE.at.final);
    rows.writeUInt32LE(state.below, at + STATE.at.below);
    rows.writeUInt16LE(state.nextPart ?? 0, at + STATE.at.next_part);
    rows.writeUInt16LE(Number(state.mirrors ?? false), at + STATE.at.mirrors);
  }
  for (const [index, { plane, bits, more }] of marks.entries()) {
    const at = (states.length + index) * ROW_SIZE;
    rows.set(encodeSet(bits), at + MARK.at.rules);
    rows.writeUInt32LE(plane, at + MARK.at.plane);
    rows.writeUInt32LE(more, at + MARK.at.more);
  }
  return rows;
}
