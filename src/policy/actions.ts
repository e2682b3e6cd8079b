/** Which operations a rule is about, before any path, address or argument is looked at. */
import { toolClasses } from '../agents/tools';
import { ACTIONS, MARKERS, type ActionName, type Fact, type Marker } from '../model/operation';
import type { Rule } from '../model/rule';
import type { Content } from '../model/secrets';
import { refuses } from '../model/verdict';
import { matchesCall } from './match/message';
import { subjectOf } from './subject';

/** Reported after the fact. No rule stops them, and only a rule that names one covers it. */
export const OBSERVED: readonly ActionName[] = ['exit', 'ptrace', 'kill', 'setuid', 'io_uring', 'persist-exec'];

/** What a rule with no `op` covers. `listen` can be refused too, but only by a rule that names it. */
const PREVENTABLE = ACTIONS.filter((action) => !OBSERVED.includes(action) && action !== 'listen');
const NETWORK: ActionName[] = ['connect', 'resolve'];

/** The `op`s, besides its own name, that cover an action. */
const ALSO_COVERED_BY: Partial<Record<ActionName, string[]>> = {
  read: ['open'],
  write: ['open'],
  mkdir: ['write', 'open'],
  rename: ['delete'],
};

/** The actions that these values of `op` stand for. An unknown value stands for none. */
export function actionsNamed(ops: string[]): ActionName[] {
  return ACTIONS.filter((action) => ops.some((op) => op === action || ALSO_COVERED_BY[action]?.includes(op)));
}

/** The markers that these values of `after` stand for. */
export function markersNamed(after: string[]): Marker[] {
  const actions: Marker[] = actionsNamed(after);
  return MARKERS.filter((marker) => actions.includes(marker) || after.includes(marker));
}

/** What is refused for something that was said. A shell or an editor must read a great deal merely to fail. */
function actionsRefused(rule: Rule): ActionName[] {
  if (!refuses(rule.effect) || rule.shadow) return [];
  if (subjectOf(rule) === 'message' || rule.semantic?.taint) return NETWORK;
  const provider = rule.semantic?.provider?.[0];
  const reads = [...toolClasses()].some(
    ([tool, intent]) => intent === 'read' && matchesCall(rule, { tools: [tool], intents: [intent], provider }),
  );
  return PREVENTABLE.filter((action) => reads || action !== 'read');
}

/** The actions that the rule can match. */
export function actionsOf(rule: Rule): ActionName[] {
  if (['call', 'message'].includes(subjectOf(rule))) return actionsRefused(rule);
  const named = rule.system?.op ? actionsNamed(rule.system.op) : impliedActions(rule);
  const flowOnly = rule.semantic?.taint?.every((label) => label === 'data-flow');
  return flowOnly ? named.filter((action) => NETWORK.includes(action)) : named;
}

/** A label with no `op` is about running the file or sending the secret, not about all that the session does. */
function impliedActions({ system, semantic }: Rule): ActionName[] {
  if (semantic?.provenance) return semantic.provenance.includes('agent-written') ? ['exec'] : ['read', 'exec'];
  const { path, program, subcommand, args, argsPrefix, argCount } = system ?? {};
  if (semantic?.taint && !(path ?? program ?? subcommand ?? args ?? argsPrefix ?? argCount)) return NETWORK;
  return PREVENTABLE;
}

/**
 * Whether the rule's `process`, `preexisting`, `taint` and `provenance` hold for an operation with these facts. A rule
 * that the conversation arms spares the agent's upkeep unless it names paths: the agent must live to report the refusal.
 * So does a rule on `coverage: none`, since every session starts there and leaves only by reaching its model.
 */
export function acceptsFacts(rule: Rule, facts: Fact[]): boolean {
  const { system, semantic } = rule;
  const spares =
    subjectOf(rule) !== 'operation' || (refuses(rule.effect) && rule.condition?.coverage?.includes('none'));
  if (facts.includes('upkeep') && (rule.sparing ?? (!system?.path && spares))) return false;
  const labelled = (label: string): boolean => facts.includes((label === 'data-flow' ? 'sensitive' : label) as Fact);
  return (
    (system?.process === undefined || (system.process === 'child') === facts.includes('child')) &&
    (system?.preexisting === undefined || system.preexisting === facts.includes('preexisting')) &&
    (semantic?.taint?.some(labelled) ?? true) &&
    (semantic?.provenance?.some(labelled) ?? true)
  );
}

export function acceptsContent({ system }: Rule, content: Content = 'unknown'): boolean {
  return system?.content?.includes(content) ?? true;
}
