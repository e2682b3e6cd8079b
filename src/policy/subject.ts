/** What a rule is about: something done, something said, or what is done for a tool call. */
import { createHash } from 'node:crypto';
import type { Rule } from '../model/rule';

/**
 * - `operation`: the kernel judges it, with no help.
 * - `effect`: operations, while a matching tool call is in flight.
 * - `call`: a tool call itself. If the rule refuses, so are that call's effects.
 * - `message`: an MCP message, a query, or anything of a provider's.
 */
export type Subject = 'operation' | 'effect' | 'call' | 'message';

/** Whether the rule can match a database query. */
export function namesQuery({ system, semantic = {} }: Rule): boolean {
  if (system?.op) return system.op.includes('query');
  return (semantic.dbEngine ?? semantic.dbTable ?? semantic.dbOp) !== undefined;
}

/** Whether the rule is about secret values: see exposure.ts. The kernel's tables match it to no operation. */
export function namesExposure({ system }: Rule): boolean {
  return system?.op?.includes('expose') ?? false;
}

export function subjectOf({ system = {}, semantic = {} }: Rule): Subject {
  const { tool, intentClass, provider, mcpMethod, dbEngine, dbTable, dbOp, provenance } = semantic;
  if ((mcpMethod ?? dbEngine ?? dbTable ?? dbOp) || system.op?.join() === 'query') return 'message';
  if (!(tool ?? intentClass ?? provider)) return 'operation';
  if (Object.keys(system).length > 0 || provenance) return 'effect';
  return (tool ?? intentClass) ? 'call' : 'message';
}

/** Whether the rule is judged on what is said. */
export function judgesMessages(rule: Rule): boolean {
  return namesQuery(rule) || ['call', 'message'].includes(subjectOf(rule));
}

/** Whether tool calls arm the rule. */
export function followsCalls(rule: Rule): boolean {
  return ['call', 'effect'].includes(subjectOf(rule));
}

/** Names a rule across reloads. */
export function keyOf({ policy, name }: Pick<Rule, 'policy' | 'name'>): string {
  return JSON.stringify([policy, name]);
}

/** The same, for the kernel. */
export function ruleId(rule: Pick<Rule, 'policy' | 'name'>): bigint {
  return createHash('sha256').update(keyOf(rule)).digest().readBigUInt64LE() | 1n;
}

/** Whether a person's approval can lift the rule. A Block on an exposure asks too, where it can only hold the link. */
export function isGrantable(rule: Rule): boolean {
  return (rule.effect === 'Ask' || (rule.effect === 'Block' && namesExposure(rule))) && !rule.locked && !rule.shadow;
}

/** Whether the rule is passed over, because it applies only when it is among those that are due. */
export function isDormant(rule: Rule, due: string[] | 'all' = []): boolean {
  return (rule.rateLimit ?? rule.external) !== undefined && due !== 'all' && !due.includes(keyOf(rule));
}

/** Fields of the rule that nothing has together, if there are any. */
export function clashOf(rule: Rule): string | undefined {
  if (subjectOf(rule) !== 'message') return undefined;
  const { system = {}, semantic = {} } = rule;
  const allowed = namesQuery(rule)
    ? ['op', 'path', 'cidr', 'port', 'dbEngine', 'dbTable', 'dbOp']
    : [semantic.mcpMethod ? 'mcpMethod' : 'provider'];
  const stranger = Object.keys({ ...system, ...semantic }).find((field) => ![...allowed, 'taint'].includes(field));
  return stranger && `${stranger} of ${namesQuery(rule) || !semantic.mcpMethod ? 'a query' : 'an MCP message'}`;
}
