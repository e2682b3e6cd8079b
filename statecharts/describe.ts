import type { AnyStateNode, AnyTransitionDefinition } from 'xstate';
import type { ChartDescription, ChartNode, ChartTransition } from '../src/model/chart';
import { EFFECTS, sessionMachine } from './session';

/** Every change of state is announced and saved, so saying so on each arrow would only hide the rest. */
const DRAWN = EFFECTS.filter((effect) => effect !== 'announce' && effect !== 'save');

/** As `EVENT / effects`. One that stays in its state is drawn only if it has an effect. */
function arrowsOf({ eventType, target: [target] = [], actions }: AnyTransitionDefinition): ChartTransition[] {
  const effects = [...actions, ...(target?.entry ?? [])].filter((action) => DRAWN.some((name) => name === action));
  const event = effects.length > 0 ? `${eventType} / ${effects.join(', ')}` : eventType;
  return target ? [{ event, target: target.id }] : effects.length > 0 ? [{ event }] : [];
}

function describe(node: AnyStateNode): ChartNode {
  const transitions = [...node.transitions.values()].flat();
  return {
    name: node.key,
    path: node.id,
    ...(node.type === 'parallel' && { parallel: true }),
    ...(node.type === 'compound' && { initial: node.initial.target[0]?.id }),
    states: Object.values(node.states).map(describe),
    transitions: transitions.flatMap(arrowsOf),
  };
}

/** The built-in chart, read off the machine that runs. */
export const SESSION_CHART: ChartDescription = { name: 'session', builtIn: true, root: describe(sessionMachine.root) };
