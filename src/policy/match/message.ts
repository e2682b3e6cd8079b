import type { DbQuery } from '../../model/events';
import type { Operation, Message } from '../../model/operation';
import type { Root } from '../../model/root';
import type { Rule } from '../../model/rule';
import type { Call } from '../../model/semantic';
import { matchGlob } from '../../model/glob';
import { namesQuery } from '../subject';
import { matchesDestination } from './destination';
import { matchesPath } from './path';

function matchesName(patterns: string[] | undefined, names: (string | undefined)[]): boolean {
  return patterns?.some((pattern) => names.some((name) => name && matchGlob(pattern, name, 'name'))) ?? true;
}

function isAmong(values: string[] | undefined, value: string | undefined): boolean {
  return values?.includes(value?.toLowerCase() ?? '') ?? true;
}

/** What a program calls inside can bring a rule down on it, and never wins it an Allow. */
export function matchesCall(
  { semantic = {}, effect }: Rule,
  { tools, intents, unclassified, provider }: Call,
): boolean {
  const count = effect === 'Allow' ? 1 : undefined;
  const classes: string[] = unclassified ? ['unclassified', ...intents] : intents;
  return (
    matchesName(semantic.tool, tools.slice(0, count)) &&
    (semantic.intentClass?.some((wanted) => classes.slice(0, count).includes(wanted)) ?? true) &&
    isAmong(semantic.provider, provider)
  );
}

/** An Allow must name every table of a query, in its own letter case. Any other rule needs one, in any case. */
function matchesTables({ semantic, effect }: Rule, { table, tables = [table ?? ''] }: DbQuery): boolean {
  const patterns = semantic?.dbTable;
  if (effect === 'Allow') return tables.every((name) => matchesName(patterns, [name]));
  const lower = (names?: string[]): string[] | undefined => names?.map((name) => name.toLowerCase());
  return matchesName(lower(patterns), lower(tables) ?? []);
}

function connectionTo(endpoint: string): Operation {
  const [, address, port] = /^\[?([\da-f.:]+?)\]?:(\d+)$/i.exec(endpoint) ?? [];
  const place = address ? { address, port: Number(port) } : { path: endpoint.replace(/^unix:/, '') };
  return { action: 'connect', facts: [], ...place };
}

function matchesQuery(rule: Rule, query: DbQuery, roots: Root[]): boolean {
  const connection = connectionTo(query.endpoint);
  const paths = rule.system?.path;
  return (
    isAmong(rule.semantic?.dbEngine, query.engine) &&
    isAmong(rule.semantic?.dbOp, query.op) &&
    matchesTables(rule, query) &&
    matchesDestination(rule, connection) &&
    (!paths || (connection.path !== undefined && matchesPath(paths, connection.path, roots)))
  );
}

/** Whether the `semantic` and `system` of a rule that judges messages hold. */
export function matchesMessage(rule: Rule, message: Message, roots: Root[]): boolean {
  const { semantic = {} } = rule;
  const labels: string[] = message.taint.includes('sensitive') ? [...message.taint, 'data-flow'] : message.taint;
  if (semantic.taint?.some((label) => labels.includes(label)) === false) return false;
  if (namesQuery(rule)) return message.query !== undefined && matchesQuery(rule, message.query, roots);
  if (semantic.tool ?? semantic.intentClass) return message.call !== undefined && matchesCall(rule, message.call);
  return matchesName(semantic.mcpMethod, [message.mcpMethod]) && isAmong(semantic.provider, message.provider);
}
