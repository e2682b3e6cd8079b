/** Statecharts as plain data: as they are drawn, and as the kernel steps them. */
import type { Selector } from './selector';
import type { Effect } from './verdict';

export interface ChartTransition {
  /** An event's name, or a timer as in `after 5m`. */
  event: string;
  /** Set for a timer. */
  afterMs?: number;
  /** A state's `path`. With none, the event stays here and does not reach the states above. */
  target?: string;
  /** The state is left and entered again, which restarts its timers. */
  reenter?: true;
}

export interface ChartNode {
  name: string;
  /** `<chart>.<state path>`; at the root, the chart's name. */
  path: string;
  /** All of its `states` are active at once. */
  parallel?: true;
  /** The `path` of the one of its `states` that is entered first. */
  initial?: string;
  states: ChartNode[];
  transitions: ChartTransition[];
}

/** Enough to draw a chart. */
export interface ChartDescription {
  name: string;
  builtIn?: true;
  root: ChartNode;
}

/** One combination of active states. */
export interface FlatState {
  /** A hash of `leaves`, so every generation and every daemon gives it the same id. Never 0. */
  id: number;
  /** The innermost active states' paths. */
  leaves: string[];
  /** For each event or timer that has an effect here, the index of the flat state that it leads to. */
  next: Record<string, number>;
}

export interface Chart extends ChartDescription {
  /** A hash of the name. Never 0. */
  id: number;
  selector: Selector;
  /** The initial one first. */
  flat: FlatState[];
  /** Ids of the previous generation's flat states that are gone, each with the index of the one that takes its place. */
  heirs?: [id: number, index: number][];
}

/** What makes a rule one of a chart's events. The rule's `name` is the event's, and its `policy` is the chart's. */
export interface ChartEvent {
  /** Its place among the chart's events. */
  index: number;
  /** It fires on these verdicts; with none, on whatever goes ahead. */
  verdicts?: Effect[];
}

/** Where the kernel has one session in one chart. */
export interface ChartPosition {
  chart: number;
  /** A flat state's id, and its index when it was written. */
  state: number;
  index: number;
  /** Steps so far, modulo `STEP_MODULUS`. */
  count: number;
}

export const STEP_MODULUS = 1 << 24;

/** What a session's actor keeps of one chart. */
export interface ChartProgress {
  leaves: string[];
  count: number;
  /** Unix time at which each active state that has a timer was entered. */
  enteredMs: Record<string, number>;
}

/** A running chart. */
export interface ChartState extends Omit<ChartProgress, 'count'> {
  chart: Chart;
}

/** One of a chart's events or timers, and the Unix time at which it came. */
export interface ChartStep {
  type: 'step';
  event: string;
  atMs: number;
}

/** The node and everything in it, outermost first. */
export function nodesOf(node: ChartNode): ChartNode[] {
  return [node, ...node.states.flatMap(nodesOf)];
}

/** Whether the state at `path` is one of these innermost states, or holds one. */
export function isActive(path: string, leaves: readonly string[]): boolean {
  return leaves.some((leaf) => leaf === path || leaf.startsWith(`${path}.`));
}

/** The chart that a `<chart>.<state path>` belongs to. */
export function chartOf(path: string): string {
  return path.replace(/\..*/s, '');
}
