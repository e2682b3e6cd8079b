/** The subset construction: from patterns to an automaton that takes one step for each byte. */
import { buildGraph, type Edge, type Node, type Pattern } from './graph';
import type { Label } from './labels';
import { SLASH } from './steps';

/** A state's number has 16 bits in the kernel. */
export const MAX_STATES = 65_535;
/** Bounds the time and memory that go on states which each follow very many patterns. */
const MAX_WORK = 20_000_000;

export interface State {
  /** Where a byte leads if no run in `next` holds it. */
  otherwise: number;
  next: { low: number; high: number; to: number }[];
  passing: Label[];
  final: Label[];
  below: Label[];
  /** On the first state of a part: the first state of the next part to walk over the same text. */
  nextPart?: number;
  /** On the first state of a part: the text is mirrored after this part's walk. */
  mirrors?: boolean;
}

export interface Automaton {
  /** State 0 is dead. */
  states: State[];
  /** The state for each start that has a pattern. */
  starts: Map<number, number>;
}

/** The automaton, or undefined if it would have more states than `limit`. */
export function buildAutomaton(patterns: Pattern[], limit = MAX_STATES): Automaton | undefined {
  const subsets = new Subsets();
  const starts = new Map([...buildGraph(patterns)].map(([start, root]) => [start, subsets.numberOf([root])]));
  const afterSlash = new Set<number>();
  const states: State[] = [];
  // The list grows while it is being read.
  for (const nodes of subsets.all) {
    const state = stateOf(nodes, subsets);
    afterSlash.add(state.next.find(({ low }) => low === SLASH)?.to ?? 0);
    states.push(state);
    if (subsets.all.length > limit || subsets.work > MAX_WORK) return undefined;
  }
  for (const [number, state] of states.entries()) {
    if (afterSlash.has(number)) state.below = subsets.all[number]?.flatMap((node) => node.below) ?? [];
  }
  return { states, starts };
}

function stateOf(nodes: Node[], subsets: Subsets): State {
  const looping = nodes.filter((node) => node.loop);
  const state: State = { otherwise: subsets.numberOf(looping), next: [], passing: [], final: [], below: [] };
  const edges: Edge[] = [];
  for (const node of nodes) {
    for (const edge of node.edges) edges.push(edge);
    for (const label of node.passing) state.passing.push(label);
    for (const label of node.final) state.final.push(label);
  }
  for (const { low, high, open } of runs(edges)) {
    const reached = looping.filter((node) => low !== SLASH || node.loop === 'anything');
    for (const { to } of open) reached.push(to);
    const to = subsets.numberOf(reached);
    if (to !== 0 || state.otherwise !== 0) state.next.push({ low, high, to });
  }
  return state;
}

/** Cuts the bytes that the edges hold into runs that all take the same edges. The slash is always a run of its own. */
function runs(edges: Edge[]): { low: number; high: number; open: Edge[] }[] {
  const waiting = edges.sort((a, b) => b.low - a.low);
  const found = [];
  let open: Edge[] = [];
  for (let low = 0, high; low < 256; low = high + 1) {
    if (open.length > 0) open = open.filter((edge) => edge.high >= low);
    for (let edge = waiting.at(-1); edge?.low === low; edge = waiting.at(-1)) {
      open.push(edge);
      waiting.pop();
    }
    high = (waiting.at(-1)?.low ?? 256) - 1;
    if (low <= SLASH && high >= SLASH) high = low === SLASH ? SLASH : SLASH - 1;
    for (const edge of open) if (edge.high < high) high = edge.high;
    if (open.length > 0 || low === SLASH) found.push({ low, high, open: open.slice() });
  }
  return found;
}

/** Numbers the sets of nodes that can be live together. */
class Subsets {
  readonly all: Node[][] = [[]];
  work = 0;
  private readonly numbers = new Map<number | string, number>();

  numberOf(reached: Node[]): number {
    if (reached.length === 0) return 0;
    const nodes = closure(reached);
    this.work += nodes.length;
    const key = (nodes.length === 1 ? nodes[0]?.id : undefined) ?? nodes.map((node) => node.id).join();
    const known = this.numbers.get(key);
    if (known !== undefined) return known;
    this.numbers.set(key, this.all.length);
    return this.all.push(nodes) - 1;
  }
}

/** The nodes that are live once these have been reached, in order. */
function closure(reached: Node[]): Node[] {
  const live = reached.slice();
  for (const node of live) for (const free of node.free) live.push(free);
  return live.sort((a, b) => a.id - b.id).filter((node, at) => node !== live[at + 1] && matters(node));
}

/** A node that only leads on for free does not tell one state from another. */
function matters(node: Node): boolean {
  return node.loop !== undefined || node.edges.length + node.passing.length + node.final.length > 0;
}
