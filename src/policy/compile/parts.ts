/**
 * Patterns that remember something multiply each other's states. Where one automaton cannot hold them all, each start
 * gets a chain of smaller ones, its parts, and the kernel walks the text through each in turn.
 */
import { CHAIN, PLANE, START } from '../../model/generated/bpf';
import { buildAutomaton, MAX_STATES, type Automaton, type State } from './automaton';
import { CompileError, type Misfit } from './error';
import type { Pattern } from './graph';
import { bitOf, planeOf } from './labels';
import { mirrored } from './mirror';
import { isWildcard, SLASH, type Step } from './steps';

const { LAST_LONE_START, PART_LIMIT } = CHAIN;
/** A part may have this many states for each that its patterns would need apart. More gives fewer, larger parts. */
const GROWTH = 8;
/** About the states that one `?` takes, since a character has up to four bytes. */
const CHOICE_SIZE = 6;
/** The other starts have patterns that do not multiply, and the kernel walks only their first part. */
const CHAINED_STARTS = [START.PROGRAM, START.SUBCOMMAND, START.ARG];
const STATE_LIMIT = `${MAX_STATES.toLocaleString('en')} automaton states, which is the limit`;

/** Patterns of one start that may share a part. */
interface Group {
  start: number;
  patterns: Pattern[];
  backwards: boolean;
  multiplying: boolean;
  /** It may be cut into several parts. */
  chained: boolean;
}

interface Part extends Group {
  automaton: Automaton;
}

/** One automaton if that fits, and otherwise chains of parts. Throws a `CompileError` if those do not fit either. */
export function buildParts(patterns: Pattern[]): Automaton {
  return buildAutomaton(patterns) ?? chain(pack(groupsOf(patterns)));
}

function sizeOf(patterns: Pattern[]): number {
  const size = (step: Step): number =>
    typeof step === 'object' && step.kind === 'choice' && step.sequences.length > 2 ? CHOICE_SIZE : 1;
  return patterns.reduce((sum, { steps }) => steps.reduce<number>((total, step) => total + size(step), sum + 2), 0);
}

/**
 * Whether the pattern must remember having seen text between two wildcards, while others go on matching. This only
 * sorts patterns into groups: what fits is found by building it.
 */
function multiplies({ steps }: Pattern): boolean {
  let [wildBefore, wildInComponent] = [false, false];
  return steps.some((step, index) => {
    if (step === SLASH) wildInComponent = false;
    if (typeof step === 'number' || !isWildcard(step)) return false;
    if (step.kind === 'anything' && index === steps.length - 1) return false;
    if (step.kind === 'star' ? wildInComponent : wildBefore) return true;
    [wildBefore, wildInComponent] = [true, step.kind !== 'segments'];
    return false;
  });
}

/** The pattern as it is or mirrored, whichever is far smaller. Throws if it fits neither way, even alone. */
function oriented(pattern: Pattern): { patterns: Pattern[]; backwards: boolean } {
  const forwards = { patterns: [pattern], backwards: false };
  const lastChoice = pattern.steps.findLastIndex((step) => typeof step === 'object' && step.kind === 'choice');
  if (lastChoice < 0 || !pattern.steps.slice(0, lastChoice).some(isWildcard)) return forwards;
  const other = mirrored(pattern);
  const ways = other ? [forwards, { patterns: other, backwards: true }] : [forwards];
  const size = sizeOf([pattern]);
  for (const limit of [4 * size, 32 * size, MAX_STATES]) {
    const way = ways.find(({ patterns }) => buildAutomaton(patterns, Math.min(limit, MAX_STATES)));
    if (way) return way;
  }
  throw new CompileError(
    `a pattern needs more than ${STATE_LIMIT}: ${pattern.source}. Use fewer "?" and classes after its "*"`,
    blameOf([[pattern, 1]]),
  );
}

function groupsOf(patterns: Pattern[]): Group[] {
  const groups = new Map<number, Group>();
  for (const pattern of patterns) {
    const { start } = pattern;
    const chained = start <= START.BY_WORKSPACE || CHAINED_STARTS.includes(start);
    const { patterns: own, backwards } = chained ? oriented(pattern) : { patterns: [pattern], backwards: false };
    const multiplying = chained && multiplies(pattern);
    const key = 4 * start + 2 * Number(backwards) + Number(multiplying);
    const group = groups.get(key) ?? { start, patterns: [], backwards, multiplying, chained };
    groups.set(key, group);
    group.patterns.push(...own);
  }
  return [...groups.values()];
}

/** Cuts each group into parts. Every pattern may have an equal share, by its size, of the states that are left. */
function pack(groups: Group[]): Part[] {
  const parts: Part[] = [];
  // Each chain may need an empty first part.
  let room = MAX_STATES - (LAST_LONE_START + 1) - START.COUNT;
  let unplaced = sizeOf(groups.flatMap(({ patterns }) => patterns));
  for (const group of groups.toSorted((a, b) => Number(a.multiplying) - Number(b.multiplying))) {
    let rest = group.patterns;
    let count = group.multiplying ? 1 : rest.length;
    while (rest.length > 0) {
      const growth = Math.max(1, Math.min(GROWTH, room / unplaced));
      const build = (taken: number): Automaton | undefined => {
        const patterns = rest.slice(0, taken);
        const limit = taken === 1 || !group.chained ? room : Math.min(room, growth * sizeOf(patterns));
        return buildAutomaton(patterns, limit);
      };
      const found = mostThatFit(count, rest.length, build);
      if (!found || (!group.chained && found.count < rest.length)) throw refusal(STATE_LIMIT, parts, rest);
      const patterns = rest.slice(0, (count = found.count));
      parts.push({ ...group, patterns, automaton: found.automaton });
      rest = rest.slice(count);
      room -= found.automaton.states.length - 1;
      unplaced -= sizeOf(patterns);
      // One place in the chain is kept for an empty first part.
      if (parts.filter(({ start }) => start === group.start).length >= PART_LIMIT) {
        throw refusal(`${PART_LIMIT} automata for one field, which is the limit`, parts, rest);
      }
    }
  }
  return parts;
}

/** The largest count up to `most` that builds, found in strides from a guess and then by halving. */
function mostThatFit(
  guess: number,
  most: number,
  build: (count: number) => Automaton | undefined,
): { count: number; automaton: Automaton } | undefined {
  let best: { count: number; automaton: Automaton } | undefined;
  let [fits, fails] = [0, most + 1];
  for (let count = Math.min(guess, most), stride = 1; fails - fits > 1; stride *= 2) {
    const automaton = build(count);
    if (automaton) [best, fits] = [{ count, automaton }, count];
    else fails = count;
    count = fails > most ? Math.min(fits + stride, most) : (fits + fails) >> 1;
  }
  return best;
}

function blameOf(costs: [Pattern, number][]): Misfit['blame'] {
  const blame: Misfit['blame'] = {};
  for (const [{ label }, cost] of costs) {
    if (planeOf(label) !== PLANE.VALUE) blame[bitOf(label)] = (blame[bitOf(label)] ?? 0) + cost;
  }
  return blame;
}

function refusal(limit: string, parts: Part[], unplaced: Pattern[]): CompileError {
  const costs = [
    ...parts.flatMap(({ patterns, automaton }) =>
      patterns.map((pattern): [Pattern, number] => [pattern, automaton.states.length / patterns.length]),
    ),
    ...unplaced.map((pattern): [Pattern, number] => [pattern, sizeOf([pattern])]),
  ];
  return new CompileError(
    `the rules' patterns need more than ${limit}. Use fewer patterns, or fewer with text between two wildcards`,
    blameOf(costs),
  );
}

/** Numbers the parts' states as one automaton, and links the parts of each start. The text ends as it began. */
function chain(parts: Part[]): Automaton {
  const empty = (): State => ({ otherwise: 0, next: [], passing: [], final: [], below: [] });
  const states = Array.from({ length: LAST_LONE_START + 1 }, empty);
  const starts = new Map<number, number>();
  for (const start of new Set(parts.map((part) => part.start))) {
    const own = parts.filter((part) => part.start === start).sort((a, b) => Number(a.backwards) - Number(b.backwards));
    let last: { state: State; backwards: boolean } | undefined;
    const append = (added: State[], first: number, backwards: boolean): void => {
      if (last) Object.assign(last.state, { nextPart: states.length + first, mirrors: backwards !== last.backwards });
      else starts.set(start, states.length + first);
      last = { state: Object.assign(added[first] ?? empty(), { mirrors: backwards }), backwards };
      for (const state of added) states.push(state);
    };
    if (own[0]?.backwards) append([empty()], 0, false);
    for (const { automaton, backwards } of own) {
      append(shifted(automaton.states, states.length - 1), (automaton.starts.get(start) ?? 0) - 1, backwards);
    }
  }
  return { states, starts };
}

/** The states without the dead one, numbered higher by `offset`. */
function shifted(states: State[], offset: number): State[] {
  const shift = (number: number): number => number && number + offset;
  return states.slice(1).map((state) => ({
    ...state,
    otherwise: shift(state.otherwise),
    next: state.next.map((run) => ({ ...run, to: shift(run.to) })),
  }));
}
