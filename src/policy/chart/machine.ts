/** A chart as an xstate machine. Timers are plain events in it, since only the kernel may say that one came in time. */
import { createMachine, type AnyMachineSnapshot, type AnyStateMachine, type StateValue } from 'xstate';
import { nodesOf, type ChartNode, type ChartTransition } from '../../model/chart';

export interface Timer {
  /** The state that it counts in. */
  path: string;
  afterMs: number;
  /** The machine's event. */
  type: string;
}

/** The one action in a chart's machine: a state with timers was entered. Its parameter is the state's path. */
const TIMED = 'timed';

/** The machine's event for a transition. No two states share a timer. */
export function typeOf({ path }: ChartNode, { event, afterMs }: ChartTransition): string {
  return afterMs === undefined ? event : `${event} in ${path}`;
}

export function timersOf(root: ChartNode): Timer[] {
  return nodesOf(root).flatMap((node) =>
    node.transitions.flatMap(({ afterMs, event }) =>
      afterMs === undefined ? [] : [{ path: node.path, afterMs, type: typeOf(node, { event, afterMs }) }],
    ),
  );
}

/** xstate reads a dot in a target as a step down. */
function idOf(path: string): string {
  return path.replaceAll('.', '/');
}

function configOf(node: ChartNode): object {
  const { path, parallel, initial, states, transitions } = node;
  const on = transitions.map((transition) => {
    const { target, reenter } = transition;
    return [typeOf(node, transition), { target: target && `#${idOf(target)}`, reenter }] as const;
  });
  return {
    id: idOf(path),
    ...(parallel && { type: 'parallel' }),
    initial: states.find((state) => state.path === initial)?.name,
    entry: transitions.some(({ afterMs }) => afterMs !== undefined) ? [{ type: TIMED, params: path }] : [],
    on: Object.fromEntries(on),
    states: Object.fromEntries(states.map((state) => [state.name, configOf(state)])),
  };
}

export function machineOf(root: ChartNode): AnyStateMachine {
  return createMachine(configOf(root));
}

/** The paths of a snapshot's innermost active states, sorted. */
export function leavesOf({ machine, value }: Pick<AnyMachineSnapshot, 'machine' | 'value'>): string[] {
  const below = (path: string, inner: StateValue = {}): string[] => {
    if (typeof inner === 'string') return [`${path}.${inner}`];
    const children = Object.entries(inner);
    return children.length === 0 ? [path] : children.flatMap(([name, child]) => below(`${path}.${name}`, child));
  };
  return below((machine as AnyStateMachine).id, value as StateValue).sort();
}

/** The other way round. */
export function snapshotAt(machine: AnyStateMachine, leaves: string[]): AnyMachineSnapshot {
  type Tree = { [name: string]: Tree };
  const value = Object.create(null) as Tree;
  for (const leaf of leaves) {
    let at = value;
    for (const name of leaf.split('.').slice(1)) at = at[name] ??= Object.create(null) as Tree;
  }
  return machine.resolveState({ value, context: {} }) as AnyMachineSnapshot;
}
