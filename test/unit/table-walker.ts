/** Reads compiled tables the way bpf/shared/tables.h says, with no kernel. */
import type { Tables } from '../../src/model/rule';
import { MARK, PLANE, POLICY, STATE } from '../../src/model/generated/bpf';
import { ROW_SIZE, RULE_SLOTS } from '../../src/model/tables';

export interface Walk {
  /** Where the walk ended, in the first part and in all of them. */
  state: number;
  states: number[];
  /** The bits of each plane, in order. */
  planes: number[][];
}

export function readSet(bytes: Uint8Array, at: number): number[] {
  const bits = [];
  for (let bit = 0; bit < RULE_SLOTS; bit++) if (bytes[at + (bit >> 3)]! & (1 << (bit & 7))) bits.push(bit);
  return bits;
}

/** Applies the `passing` marks on the way, and the last state's mark of the kind `ending`. */
export function walk(
  tables: Tables,
  start: number,
  text: string | Uint8Array,
  ending: 'final' | 'below' = 'final',
): Walk {
  const rows = new DataView(tables.rows.buffer, tables.rows.byteOffset, tables.rows.length);
  const field = (row: number, at: number) => rows.getUint32(row * ROW_SIZE + at, true);
  const planes = Array.from({ length: PLANE.COUNT }, () => new Set<number>());
  const apply = (mark: number) => {
    for (let row = mark; row !== 0; row = field(row, MARK.at.more)) {
      for (const bit of readSet(tables.rows, row * ROW_SIZE)) planes[field(row, MARK.at.plane)]!.add(bit);
    }
  };

  const half = (row: number, at: number) => rows.getUint16(row * ROW_SIZE + at, true);
  const states = [];
  let bytes = Buffer.from(text);
  let part = Buffer.from(tables.policy).readUInt32LE(POLICY.at.start + start * 4);
  do {
    let state = part;
    apply(field(state, STATE.at.passing));
    for (const byte of bytes) {
      state = half(state, STATE.at.next + byte * 2);
      apply(field(state, STATE.at.passing));
    }
    apply(field(state, STATE.at[ending]));
    states.push(state);
    if (half(part, STATE.at.mirrors)) bytes = mirror(bytes);
  } while ((part = half(part, STATE.at.next_part)));
  expect(bytes).toEqual(Buffer.from(text));
  return { state: states[0], states, planes: planes.map((bits) => [...bits].sort((a, b) => a - b)) };
}

export function mirror(bytes: Buffer): Buffer {
  const components = bytes.toString('latin1').split('/');
  return Buffer.from(components.map((component) => [...component].reverse().join('')).join('/'), 'latin1');
}
