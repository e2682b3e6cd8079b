import type { IntentClass } from '../../model/events';
import { INTENT_CLASSES, isKnownTool, toolClasses } from '../../agents/tools';
import type { Call } from '../../model/semantic';
import type { Fields } from '../protocols/json';
import { innerCalls } from './program';

/** A program has the classes of the tools that it calls, and `exec` for one that has none. */
export function callOf(name: string, input: Fields = {}): Call {
  const inner = [...new Set(innerCalls(name, input)?.map((call) => call.name))];
  const classes = inner.length > 0 ? inner.map((tool) => toolClasses().get(tool) ?? 'exec') : [toolClasses().get(name)];
  const intents = INTENT_CLASSES.filter((intent) => classes.includes(intent)).reverse();
  const known = (inner.length > 0 ? inner : [name]).every(isKnownTool);
  return { tools: [name, ...inner], intents, ...(!known && { unclassified: true }) };
}

export function intentOf(name: string, input: Fields): IntentClass | undefined {
  return callOf(name, input).intents[0];
}
