import { setTimeout as delay } from 'node:timers/promises';
import { isatty } from 'node:tty';
import type { Client } from '../../control/client';
import { describeAlert } from '../../history/describe';
import type { Alert, SessionView } from '../../model/events';
import { describeLosses } from '../../model/losses';
import { printable } from '../../model/printable';
import { describeSecret } from '../../model/secrets';
import {
  describeCounts,
  describeFile,
  describeUse,
  type Listed,
  OUTCOME_VERBS,
  type Summary,
} from '../../model/summary';
import { refuses } from '../../model/verdict';
import { count } from '../history/words';
import { describeRule, kindOf, type Outcome } from './outcome';

const RULES_SHOWN = 8;
const OPERATION_WIDTH = 160;
const NAMES_SHOWN = 4;
const NAME_WIDTH = 40;

/** A host daemon may have to read its whole log first, and `run` does not wait long for that. */
const PATIENCE_MS = 5000;

/** Undefined for a plain command in a script or a pipe, whose standard error stays its own unless a rule is met. */
export async function summaryToTell(client: Client, { id, agent }: SessionView): Promise<Summary | undefined> {
  if (agent === 'unknown' && !isatty(2)) return undefined;
  const asked = client.history.summary(id).catch(() => undefined);
  return Promise.race([asked, delay(PATIENCE_MS, undefined, { ref: false })]);
}

/** Whether a rule that refuses was met, other than in a dry run or in audit mode. */
export function metRefusal({ session, alerts }: Outcome): boolean {
  return session.blocks > 0 || alerts.some(({ effect, outcome }) => refuses(effect) && outcome !== 'dry-run');
}

function linesFor([first, ...rest]: [Alert, ...Alert[]], approved: boolean): string[] {
  const operation = describeAlert(first);
  const shown = operation.length > OPERATION_WIDTH ? `${operation.slice(0, OPERATION_WIDTH)}...` : operation;
  const more = rest.length > 0 ? ` (and ${rest.length} more)` : '';
  // What a rule refused of a call's effects has a line of its own. Any other effect went through.
  const isCall = first.semantic?.tool_use && !first.semantic.tool_use.hosted && first.outcome === 'happened';
  const line = isCall
    ? `saw: ${shown}${more}; it went ahead but for any effect listed as refused`
    : `${approved ? 'approved' : OUTCOME_VERBS[first.outcome]}: ${shown}${more}`;
  return [line, `  by rule ${describeRule(first)}`].map(printable);
}

function firstOf<T>({ items, total }: Listed<T>, nameOf: (item: T) => string): string {
  const names = items.slice(0, NAMES_SHOWN).map(nameOf);
  const shown = names.map((name) => (name.length > NAME_WIDTH ? `${name.slice(0, NAME_WIDTH)}...` : name));
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

/** A line each for the files, commands, hosts and tokens, where there are any. */
function workIn({ files, folded, commands, hosts, models }: Summary): string[] {
  const ignored = folded.items.reduce((sum, each) => sum + each.files, 0);
  const changes = [
    files.total > 0 && `${describeCounts(files)} (${firstOf(files, describeFile)})`,
    ignored > 0 && count(ignored, 'ignored or temporary file'),
  ].filter(Boolean);
  const lines = {
    files: changes.join('; '),
    commands: firstOf(commands, ({ name }) => name),
    hosts: firstOf(hosts, ({ name }) => name),
    tokens: models.map((use) => `${use.model} ${describeUse(use)}`).join('; '),
  };
  return Object.entries(lines).flatMap(([label, text]) => (text ? [printable(`${label}: ${text}`)] : []));
}

/** What the session did, two lines for each refusing rule that was met, and a word on what still runs. */
export function summarize({ session, alerts, alerts_omitted, kill_cause }: Outcome, summary?: Summary): string[] {
  const approved = new Set(summary?.refusals.items.map((each) => each.approved && each.approval_id));
  const isApproved = ({ approval_id: id }: Alert): boolean => id !== undefined && approved.has(id);
  const groups = new Map<string, [Alert, ...Alert[]]>();
  for (const alert of alerts.filter(({ effect }) => refuses(effect))) {
    const key = `${kindOf(alert)} ${isApproved(alert)}`;
    if (!groups.get(key)?.push(alert)) groups.set(key, [alert]);
  }
  const lines = [
    ...(summary ? workIn(summary) : []),
    ...[...groups.values()].slice(0, RULES_SHOWN).flatMap((group) => linesFor(group, isApproved(group[0]))),
  ];
  if (groups.size > RULES_SHOWN) lines.push(`${groups.size - RULES_SHOWN} more rules were met; see --report`);
  if (alerts_omitted) lines.push(`${alerts_omitted} more alerts are not counted above, and are not in the report`);
  const shown = alerts.flatMap(({ secret }) => (secret?.fate === 'shown' ? describeSecret(secret) : []));
  if (shown.length > 0) lines.push(printable(`rotate, since the model has seen it: ${[...new Set(shown)].join('; ')}`));
  if (session.losses) lines.push(`the record of this session is incomplete: ${describeLosses(session.losses)}`);
  if (session.posture === 'killed')
    lines.push(printable(`the session was killed${kill_cause ? `: ${kill_cause}` : ''}`));
  if (session.members) lines.push(`still running, and still guarded: pid ${session.members.slice(0, 16).join(', ')}`);
  return lines;
}
