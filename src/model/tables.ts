/** Sizes and sets of a compiled policy. bpf/shared/tables.h says what each means. */
import { ROW, SET, TABLE_LIMIT } from './generated/bpf';

export const { RULE_SLOTS, ARG_TERMS, FACT_COMBINATIONS, MARKER_SLOTS, NO_RULE } = TABLE_LIMIT;
export const { RATED_SLOTS, CHART_SLOTS, FLAT_STATES, CHART_EVENTS } = TABLE_LIMIT;
export const SET_BYTES = SET.size;
export const ROW_SIZE = ROW.size;

/** A `struct set` that holds these rules. Throws a RangeError for a rule that has no slot. */
export function encodeSet(rules: readonly number[]): Buffer {
  const set = Buffer.alloc(SET_BYTES);
  for (const rule of rules) set.writeUInt8(set.readUInt8(rule >> 3) | (1 << (rule & 7)), rule >> 3);
  return set;
}
