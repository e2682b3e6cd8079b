/** The narrowest policy that would have let an alert's operation through. */
import type { Alert, SyscallEvent } from '../model/events';
import type { Exception, Explanation } from '../model/history';
import type { Operation } from '../model/operation';
import { Refusal } from '../model/refusal';
import type { PolicySet } from '../model/rule';
import type { SecretName } from '../model/secrets';
import { sha256Hex } from '../model/sha256';
import { ARG_TERMS } from '../model/tables';
import { refuses } from '../model/verdict';
import { actionsOf } from '../policy';
import { factsAt, operationsOf } from './operations';
import { literal, LOST, oneOrMany, pathPattern, policyText, singleAddress, trustedNames, UNSEEN } from './patterns';
import { judge } from './rerun';

const COMMAND_LIMIT = 1000;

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

/** The whole command, in order. What the log has redacted stands as a wildcard, though not for an option. */
function commandOf({ argv = [] }: Operation): object {
  const given = argv.slice(1);
  if (given.length > ARG_TERMS || given.includes('') || given.join().length > COMMAND_LIMIT) {
    refuse(
      `an exception names a whole command, and so at most ${ARG_TERMS} arguments, none empty, of ${COMMAND_LIMIT} ` +
        'characters in all. Write a rule for this one yourself',
    );
  }
  const terms = given.map((text) => literal(text).replace(/\s/g, UNSEEN).replace(/^\*/, '[^\\-]*'));
  return { argsPrefix: terms.length > 0 ? terms : undefined, argCount: given.length };
}

/** Only an Allow insists that a name came from the host's own resolver, so any other rule names the address too. */
function destinationOf(operation: Operation): object {
  const { address, port, action, untrusted } = operation;
  const [host] = action === 'listen' ? [] : trustedNames(operation);
  const cidr = address && (!host || untrusted) ? singleAddress(address) : undefined;
  return (host ?? cidr) ? { host, cidr, port } : refuse('no rule can name the host that was looked up');
}

/**
 * A rule for each name that the operation has. An Allow's `by` never matches a program that runs code which a session
 * wrote, as Vite does with its config. So that program gets an Audit, which lets it through too. An Audit would follow
 * links in `~` and `${workspace}` that the session can make, and so names absolute paths.
 */
function rulesFor({ profile }: Explanation, event: SyscallEvent, operations: [Operation, ...Operation[]]): object[] {
  const [first] = operations;
  const named = (path: string): string => pathPattern(exact(path), first.untrusted ? [] : (profile?.roots ?? []));
  // An interpreter's script comes last, and is the narrower.
  const actor =
    first.by?.findLast((path) => path.startsWith('/')) ?? refuse('the log does not say which program acted');
  return [...new Set(operations.map(({ path }) => path))].map((path) => {
    const system = {
      op: oneOrMany(operations.filter((each) => each.path === path).map(({ action }) => action)),
      path: path && named(path),
      ...((first.address ?? first.hosts) && destinationOf(first)),
      ...(first.action === 'exec' && commandOf(first)),
      by: named(actor),
      process: event.process,
    };
    return { when: { system }, effect: first.untrusted ? 'Audit' : 'Allow' };
  });
}

function exposureOf({ file }: SecretName): object {
  return { system: { op: 'expose', path: literal(exact(file)) } };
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
  if (rule?.definition?.addsWorkspace) {
    refuse(
      `rule "${rule.name}" asks to add a workspace, which lasts one session. Name that folder with \`run --workspace\``,
    );
  }
  if (event?.notes?.includes('interpreted') && event.notes.includes('untrusted')) {
    refuse('code that a session wrote started this script, and no exception can name such a program');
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
  const parts =
    event && first
      ? rulesFor(explanation, event, [first, ...others])
      : [{ when: alert.secret ? exposureOf(alert.secret) : { semantic: semanticOf(alert) }, effect: 'Allow' }];
  const workspaces = session.workspace ? [literal(exact(session.workspace))] : undefined;
  const selection = { selector: [session.agent], users: [String(session.uid)], workspaces };
  // The same operation gives the same name, so allowing it twice leaves one exception.
  const digest = sha256Hex(JSON.stringify([selection, parts]));
  const name = `exception-${digest.slice(0, 8)}`;
  const comment = `For alert ${alert.alert_id} of rule ${literal(alert.rule_name)}. Delete this file to end the exception.`;
  return { name, text: policyText(name, { ...selection, rules: parts.map((part) => ({ name, ...part })) }, [comment]) };
}
