/** A chart's states and transitions, from what was written to a tree in which every target is a whole path. */
import { isActive, type ChartNode, type ChartTransition } from '../../model/chart';
import { quote, unknown, type Place } from './diagnostic';
import { parseDuration } from './duration';
import { defined } from './predicates';
import type { ChartState, WrittenTransition } from './schema';

const NAME = /^[A-Za-z][\w-]{0,63}$/;
/** Nested and parallel ones included. It bounds the work of flattening. */
const MAX_STATES = 512;
const SHORTEST_TIMER_MS = 10;

interface Written {
  node: ChartNode;
  parent?: ChartNode;
  state: ChartState;
  place: Place;
}

export function checkName(what: string, name: string, place: Place): boolean {
  const valid = NAME.test(name);
  if (!valid) {
    place.report(
      'error',
      `${quote(name)} cannot name a ${what}: use a letter, then up to 63 letters, digits, "-" or "_"`,
    );
  }
  return valid;
}

/** The tree, and where each of its states was written. Undefined if there is an error in it. */
export function readStates(
  chart: string,
  spec: ChartState,
  events: string[],
  top: Place,
): { root: ChartNode; places: Map<string, Place> } | undefined {
  const all: Written[] = [];
  let sound = true;
  const refuse = (place: Place, message: string): undefined => {
    sound = false;
    place.report('error', message);
  };

  function read(name: string, state: ChartState, place: Place, parent?: ChartNode): ChartNode {
    const node: ChartNode = { name, path: parent ? `${parent.path}.${name}` : name, states: [], transitions: [] };
    all.push({ node, parent, state, place });
    for (const [child, inner = {}] of Object.entries(state.states ?? {})) {
      if (checkName('state', child, place.at('states', child).key())) {
        node.states.push(read(child, inner, place.at('states', child), node));
      } else sound = false;
    }
    const names = node.states.map((child) => child.name);
    if (names.length === 0) {
      if (!parent || state.initial || state.type === 'parallel') refuse(place, `${quote(node.path)} has no states`);
    } else if (state.type === 'parallel') {
      node.parallel = true;
      if (state.initial) place.at('initial').report('mistake', '"initial" is ignored: parallel states all start');
    } else if (!state.initial) refuse(place.key(), `${quote(node.path)} needs "initial", or "type: parallel"`);
    else if (!names.includes(state.initial)) refuse(place.at('initial'), unknown('state', state.initial, names));
    else node.initial = `${node.path}.${state.initial}`;
    return node;
  }

  /** As in xstate: `name` is a sibling, `.name` a child, and `#chart.name` starts from the top. */
  function resolve({ node, parent = node }: Written, target: string, place: Place): string | undefined {
    const [mark, base] = target.startsWith('#')
      ? ['#', '']
      : target.startsWith('.')
        ? ['.', `${node.path}.`]
        : ['', `${parent.path}.`];
    const valid = all
      .slice(1)
      .flatMap(({ node: { path } }) => (path.startsWith(base) ? mark + path.slice(base.length) : []));
    return valid.includes(target) ? base + target.slice(mark.length) : refuse(place, unknown('state', target, valid));
  }

  function transitionOf(from: Written, event: string, written: WrittenTransition, place: Place): ChartTransition {
    const target = written.target && resolve(from, written.target.trim(), place.at('target'));
    return defined({ event, target, reenter: written.reenter || undefined });
  }

  function timerOf(from: Written, delay: string, written: WrittenTransition, place: Place): ChartTransition {
    const afterMs = /^\d+$/.test(delay) ? Number(delay) : (parseDuration(delay) ?? 0) / 1e6;
    if (afterMs < SHORTEST_TIMER_MS || !Number.isFinite(afterMs)) {
      refuse(
        place.key(),
        `${quote(delay)} is not a duration of ${SHORTEST_TIMER_MS}ms or more, such as 500ms or 1h30m`,
      );
    }
    const timer = { ...transitionOf(from, `after ${delay}`, written, place), afterMs };
    if (
      !written.target ||
      (timer.target && isActive(from.node.path, [timer.target]) && !(timer.reenter && from.parent))
    ) {
      refuse(place, 'a timer must leave its state, or have "reenter: true"');
    }
    return timer;
  }

  const root = read(chart, spec, top);
  if (all.length - 1 > MAX_STATES)
    return refuse(top.at('states').key(), `the chart has ${all.length - 1} states; the limit is ${MAX_STATES}`);
  for (const from of all) {
    const { node, state, place } = from;
    for (const [event, written] of Object.entries(state.on ?? {})) {
      if (events.includes(event)) node.transitions.push(transitionOf(from, event, written, place.at('on', event)));
      else
        place
          .at('on', event)
          .key()
          .report('error', unknown('event', event, events));
    }
    for (const [delay, written] of Object.entries(state.after ?? {})) {
      node.transitions.push(timerOf(from, delay, written, place.at('after', delay)));
    }
  }
  return sound ? { root, places: new Map(all.map(({ node, place }) => [node.path, place])) } : undefined;
}
