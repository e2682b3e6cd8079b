/** The narrowest policy that would have let an alert's operation through. */
import type { Alert, SyscallEvent } from '../model/events';
import type { Exception, Explanation } from '../model/history';
import type { Operation } from '../model/operation';
import { Refusal } from '../model/refusal';
import type { PolicySet } from '../model/rule';
import { sha256Hex } from '../model/sha256';
import { ARG_TERMS } from '../model/tables';
import { refuses } from '../model/verdict';
import { actionsOf } from '../policy';
import { factsAt, operationsOf } from './operations';
import { literal, LOST, oneOrMany, pathPattern, policyText, singleAddress, trustedNames, UNSEEN } from './patterns';
import { judge } from './rerun';

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}

/** An agent chooses names, and must not be able to choose one that turns into a wildcard. */
function exact(name: string): string {
  return name.search(LOST) < 0
    ? name
    : refuse(
        `the log may not hold the exact name ${JSON.stringify(name.slice(0, 200))}. Write this exception yourself`,
      );
}

/** Options first, since those are what rules refuse. */
function argumentsOf({ argv = [] }: Operation): string[] | undefined {
  const given = [...new Set(argv.slice(1))].filter((text) => text !== '' && text.length <= 256);
  const isOption = (text: string): number => Number(text.startsWith('-'));
  const kept = given.toSorted((a, b) => isOption(b) - isOption(a)).slice(0, ARG_TERMS);
  const terms = given.filter((text) => kept.includes(text)).map((text) => literal(text).replace(/\s/g, UNSEEN));
  return terms.length > 0 ? terms : undefined;
}

function destinationOf(operation: Operation): object {
  const { address, port } = operation;
  const [fqdn] = trustedNames(operation);
  if (fqdn) return { fqdn, port };
  return address ? { cidr: singleAddress(address), port } : refuse('no rule can name the host that was looked up');
}

function systemOf(
  { rule, profile }: Explanation,
  event: SyscallEvent,
  operations: [Operation, ...Operation[]],
): object {
  const roots = profile?.roots ?? [];
  const [first] = operations;
  const paths = [...new Set(operations.flatMap(({ path }) => (path ? pathPattern(exact(path), roots) : [])))];
  // An interpreter's script comes last, and is the narrower. An Allow's `by` gives nothing to code that a session wrote.
  const actor = first.untrusted ? undefined : first.by?.findLast((path) => path.startsWith('/'));
  return {
    op: oneOrMany(operations.map(({ action }) => action)),
    path: oneOrMany(paths),
    ...((first.address ?? first.hosts) && destinationOf(first)),
    // Without it, the same words as arguments of another subcommand would pass.
    subcommand: oneOrMany(rule?.definition?.system?.subcommand ?? []),
    args: first.action === 'exec' ? argumentsOf(first) : undefined,
    by: actor && pathPattern(exact(actor), roots),
    process: event.process,
  };
}

function semanticOf({ semantic, action }: Alert): object {
  const { tool_use: call, mcp_method: method, db_query: query } = semantic ?? {};
  const tool = call?.name ?? action?.tool_name;
  if (query) {
    const tables = query.tables ?? (query.table ? [query.table] : refuse('the query names no table to allow'));
    return { dbEngine: query.engine, dbOp: query.op, dbTable: oneOrMany(tables.map(exact).map(literal)) };
  }
  if (method) return { mcpMethod: literal(exact(method)) };
  return tool
    ? { tool: literal(exact(tool)) }
    : refuse('this alert is on a whole conversation. Change its rule instead');
}

/** Throws if a built-in or locked rule has the last word, whether or not it raised the alert. */
function checkLiftable(explanation: Explanation, alert: Alert, set: PolicySet): void {
  const { event, rule, profile } = explanation;
  const fixed = set.rules.filter(({ origin, locked }) => origin === 'built-in' || locked);
  const holder =
    fixed.find(({ name, policy }) => name === rule?.name && policy === rule.policy) ??
    (event && judge({ ...set, rules: fixed }, factsAt(explanation, profile), event, operationsOf(event)).rule);
  if (alert.policy_name === 'built-in' || holder?.origin === 'built-in') {
    refuse(`rule "${holder?.name ?? alert.rule_name}" is built into AgentKnox, and no exception lifts it`);
  }
  if (holder && (holder.name === rule?.name || refuses(holder.effect))) {
    refuse(`rule "${holder.name}" of policy "${holder.policy}" is locked, and no exception lifts it`);
  }
  const covered = rule?.definition && actionsOf(rule.definition);
  if (event?.other_path && covered && !operationsOf(event).some(({ action }) => covered.includes(action))) {
    refuse(
      `this would take a file out of the reach of rule "${alert.rule_name}". Add an "except" to that rule instead`,
    );
  }
}

/** `set` holds the rules in force. Throws a `Refusal` if no exception can lift the alert's rule. */
export function exceptionFor(explanation: Explanation, set: PolicySet): Exception {
  const { event, session } = explanation;
  const alert = explanation.alerts.at(-1) ?? refuse('this event raised no alert, so there is nothing to allow');
  checkLiftable(explanation, alert, set);
  const [first, ...others] = event ? operationsOf(event) : [];
  const when =
    event && first ? { system: systemOf(explanation, event, [first, ...others]) } : { semantic: semanticOf(alert) };
  const workspaces = session.workspace ? [literal(session.workspace)] : undefined;
  const selection = { selector: [session.agent], users: [String(session.uid)], workspaces };
  // The same operation gives the same name, so allowing it twice leaves one exception.
  const digest = sha256Hex(JSON.stringify([selection, when]));
  const name = `exception-${digest.slice(0, 8)}`;
  const comment = `For alert ${alert.alert_id} of rule ${literal(alert.rule_name)}. Delete this file to end the exception.`;
  return { name, text: policyText(name, { ...selection, rules: [{ name, when, effect: 'Allow' }] }, [comment]) };
}
