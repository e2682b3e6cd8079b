/** Steps a chart, and keeps the times at which its timers began. Pure: it reads no clock. */
import { transition, type AnyStateMachine } from 'xstate';
import { isActive, type Chart, type ChartState, type ChartStep } from '../../model/chart';
import { leavesOf, machineOf, snapshotAt, timersOf, type Timer } from './machine';

/** Sessions share what is built from a chart. */
const built = new WeakMap<Chart, { machine: AnyStateMachine; timers: Timer[] }>();

function partsOf(chart: Chart): { machine: AnyStateMachine; timers: Timer[] } {
  if (!built.has(chart)) built.set(chart, { machine: machineOf(chart.root), timers: timersOf(chart.root) });
  return built.get(chart)!;
}

function timersIn(chart: Chart, leaves: string[]): Timer[] {
  return partsOf(chart).timers.filter(({ path }) => isActive(path, leaves));
}

/** The chart in `leaves`. A timer that `enteredMs` does not date begins at `nowMs`. */
export function chartAt(chart: Chart, leaves: string[], enteredMs: Record<string, number>, nowMs: number): ChartState {
  const known = new Map(Object.entries(enteredMs));
  const dated = timersIn(chart, leaves).map(({ path }) => [path, known.get(path) ?? nowMs] as const);
  return { chart, leaves, enteredMs: Object.fromEntries(dated) };
}

export function stepChart({ chart, leaves, enteredMs }: ChartState, { event, atMs }: ChartStep): ChartState {
  const { machine } = partsOf(chart);
  const [next, entries] = transition(machine, snapshotAt(machine, leaves), { type: event });
  const restarted = Object.fromEntries(entries.map(({ params }) => [String(params), atMs]));
  return chartAt(chart, leavesOf(next), { ...enteredMs, ...restarted }, atMs);
}

/** The first timer of an active state to run out. Each leaves its state, so none runs out twice. */
export function nextTimer({ chart, leaves, enteredMs }: ChartState): { event: string; dueMs: number } | undefined {
  return timersIn(chart, leaves)
    .map(({ type, path, afterMs }) => ({ event: type, dueMs: enteredMs[path]! + afterMs }))
    .sort((a, b) => a.dueMs - b.dueMs)[0];
}
