/** Checks that this code was built for the BPF object that it loads. */
import type { BpfObject } from '../../native/binding';
import { DB_ENGINES } from '../model/attachment';
import { CHANNELS, DIRECTIONS, RECORD_TYPES } from '../model/capture-wire';
import * as generated from '../model/generated/bpf';
import { GUARDS } from '../model/kernel';
import { ACTIONS, FACTS, MARKERS } from '../model/operation';
import { CONVENTIONS } from '../model/probes';
import { WORD_KINDS } from '../model/query-words';
import { SIGNALS } from '../model/rule';
import { CONTENTS, FATES } from '../model/secrets';
import { EFFECTS } from '../model/verdict';
import { EVENT_TYPES, FORMS, OUTCOMES } from '../model/wire';
import { mirrorsOf } from './mirrors';

function numbered(words: readonly string[], valueOf = (index: number): number => index): Record<string, number> {
  return Object.fromEntries(words.map((word, index) => [word.toUpperCase().replaceAll('-', '_'), valueOf(index)]));
}

/** The lists of words that policies and events use, in which a word's place is its value in a C enum. */
const wordLists = (): object => ({
  ACTION: numbered([...ACTIONS, 'count']),
  CHANNEL: numbered(CHANNELS),
  CONTENT: numbered([...CONTENTS, 'count']),
  CONVENTION: numbered(CONVENTIONS),
  DIRECTION: numbered(DIRECTIONS),
  EFFECT: numbered(EFFECTS),
  ENGINE: numbered(['none', ...DB_ENGINES]),
  EVENT_TYPE: numbered(EVENT_TYPES),
  FACT: numbered(FACTS, (bit) => 1 << bit),
  FATE: numbered(FATES),
  FORM: numbered(FORMS),
  GUARD: numbered(['none', ...GUARDS]),
  OUTCOME: numbered(OUTCOMES),
  RECORD_TYPE: numbered(RECORD_TYPES),
  SIGNAL: numbered(SIGNALS, (bit) => 1 << bit),
  TABLE_LIMIT: { ...generated.TABLE_LIMIT, MARKER_COUNT: MARKERS.length, FACT_COMBINATIONS: 1 << FACTS.length },
  WORD: numbered(WORD_KINDS),
});

function differences(path: string[], inC: unknown, here: unknown): string[] {
  if (typeof inC !== 'object' && typeof here !== 'object') {
    return inC === here ? [] : [`${path.join('.')} is ${inC ?? 'missing'} in C and ${here ?? 'missing'} in TypeScript`];
  }
  const [ours, theirs] = [here, inC] as (Record<string, unknown> | undefined)[];
  return Object.keys({ ...theirs, ...ours }).flatMap((key) => differences([...path, key], theirs?.[key], ours?.[key]));
}

/** Every way in which the generated mirrors, or the lists of words, differ from the object's types. */
export function layoutDifferences(object: Pick<BpfObject, 'typeOf'>): string[] {
  const inC = mirrorsOf(object);
  const all = [generated, { ...generated, ...wordLists() }].flatMap((here) => differences([], inC, here));
  return [...new Set(all)];
}
