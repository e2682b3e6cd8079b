/** The mirror of bpf/shared/tables.h, which says what each field means. */
import { ACTIONS, FACTS, MARKERS } from './operation';
import { SIGNALS } from './rule';
import { array, enumeration, enumerators, flags, struct, u16, u32, u64, u8, type Struct } from './struct';
import { EFFECTS } from './verdict';

export const RULE_SLOTS = 1088;
export const ARG_TERMS = 8;
const AGENT_SLOTS = 16;
export const FACT_COMBINATIONS = 1 << FACTS.length;
export const MARKER_SLOTS = 32;
export const NO_RULE = 0xffff;
export const RATED_SLOTS = 64;
export const CHART_SLOTS = 16;
export const FLAT_STATES = 256;
export const CHART_EVENTS = 128;
const SET_WORDS = RULE_SLOTS / 64;

const planes = enumeration([
  'PATH',
  'PATH_EXCEPT',
  'BELOW',
  'BELOW_EXCEPT',
  'BY',
  'BY_EXCEPT',
  'ADDRESS',
  'PORT',
  'HOST',
  'PROGRAM',
  'SUBCOMMAND',
  'ARG',
]);
export const PLANE = { ...planes, VALUE: planes.ARG + ARG_TERMS, COUNT: planes.ARG + ARG_TERMS + 1 };

export const START = enumeration([
  'PATH_FLOATING',
  'PATH_ABSOLUTE',
  'PATH_HOME',
  'PATH_WORKSPACE',
  'BY_FLOATING',
  'BY_ABSOLUTE',
  'BY_HOME',
  'BY_WORKSPACE',
  'ADDRESS',
  'PORT',
  'HOST',
  'PROGRAM',
  'SUBCOMMAND',
  'ARG',
  'CLUSTER',
  'OPTION',
  'SIGNATURE',
  'SCRIPT_SIGNATURE',
  'KIND',
  'EXIT_CODE',
  'COUNT',
]);

export const KIND = flags(['INTERPRETER', 'AGENT_HOST', 'LOADER', 'ENV']);
export const RULE_FLAG = flags(['SHADOW', 'QUIET']);

export const SET = struct('set', { word: array(u64, SET_WORDS) });
export const STATE = struct('state', { next: array(u16, 256), passing: u32, final: u32, below: u32, unused: u32 });
export const MARK = struct('mark', { rules: SET, plane: u32, more: u32 });
export const RULE = struct('rule', {
  effect: u8,
  signal: u8,
  flags: u8,
  verdicts: u8,
  after: u32,
  within_ns: u64,
  command: u32,
  chart: u16,
  event: u16,
  id: u64,
  rate_count: u32,
  rate_ms: u32,
});
export const FLAT_STATE = struct('flat_state', { barred: SET, id: u32, next: array(u16, CHART_EVENTS) });
export const CHART = struct('chart', { id: u32, first: u32, rows: u32 });
export const POLICY = struct('policy', {
  start: array(u32, START.COUNT),
  action: array(SET, ACTIONS.length),
  facts: array(SET, FACT_COMBINATIONS),
  unconstrained: array(SET, PLANE.COUNT),
  path_only: SET,
  template: array(SET, AGENT_SLOTS),
  allowing: SET,
  refusing: SET,
  signals: SET,
  events: SET,
  names_command: SET,
  names_actor: SET,
  names_provenance: SET,
  rule: array(RULE, RULE_SLOTS),
  chart: array(CHART, CHART_SLOTS),
});

export const SET_BYTES = SET.size;
/** The size of `union row`. */
export const ROW_SIZE = Math.max(STATE.size, MARK.size, FLAT_STATE.size);

export const TABLE_STRUCTS: Struct[] = [SET, STATE, MARK, RULE, FLAT_STATE, CHART, POLICY];

/** Every enumerator of bpf/shared/tables.h, by its name in C. */
export const TABLE_CONSTANTS: Record<string, number> = {
  RULE_SLOTS,
  SET_WORDS,
  ARG_TERMS,
  AGENT_SLOTS,
  FACT_COMBINATIONS,
  MARKER_SLOTS,
  MARKER_COUNT: MARKERS.length,
  NO_RULE,
  RATED_SLOTS,
  CHART_SLOTS,
  FLAT_STATES,
  CHART_EVENTS,
  ...enumeration(enumerators('EFFECT', EFFECTS)),
  ...enumeration(enumerators('ACTION', [...ACTIONS, 'count'])),
  ...flags(enumerators('FACT', FACTS)),
  ...flags(enumerators('SIGNAL', SIGNALS)),
  ...prefixed('KIND', KIND),
  ...prefixed('PLANE', PLANE),
  ...prefixed('START', START),
  ...prefixed('RULE', RULE_FLAG),
};

/** A `struct set` that holds these rules. Throws a RangeError for a rule that has no slot. */
export function encodeSet(rules: readonly number[]): Buffer {
  const set = Buffer.alloc(SET_BYTES);
  for (const rule of rules) set.writeUInt8(set.readUInt8(rule >> 3) | (1 << (rule & 7)), rule >> 3);
  return set;
}

function prefixed(prefix: string, values: Record<string, number>): Record<string, number> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`${prefix}_${name}`, value]));
}
