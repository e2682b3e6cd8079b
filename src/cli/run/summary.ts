import { describeAlert } from '../../history/describe';
import type { Alert } from '../../model/events';
import { describeLosses } from '../../model/losses';
import { printable } from '../../model/printable';
import { refuses, type Outcome as AlertOutcome } from '../../model/verdict';
import { describeRule, kindOf, type Outcome } from './outcome';

const RULES_SHOWN = 8;
const OPERATION_WIDTH = 160;

const VERBS: Record<AlertOutcome, string> = {
  refused: 'refused',
  killed: 'killed at',
  happened: 'could not stop',
  'dry-run': 'would refuse',
};

/** Whether a rule that refuses was met, other than in a dry run or in audit mode. */
export function metRefusal({ session, alerts }: Outcome): boolean {
  return session.blocks > 0 || alerts.some(({ effect, outcome }) => refuses(effect) && outcome !== 'dry-run');
}

function linesFor([first, ...rest]: [Alert, ...Alert[]]): string[] {
  const operation = describeAlert(first);
  const shown = operation.length > OPERATION_WIDTH ? `${operation.slice(0, OPERATION_WIDTH)}...` : operation;
  const more = rest.length > 0 ? ` (and ${rest.length} more)` : '';
  // What a rule refused of a call's effects has a line of its own. Any other effect went through.
  const isCall = first.semantic?.tool_use && !first.semantic.tool_use.hosted && first.outcome === 'happened';
  const line = isCall
    ? `saw: ${shown}${more}; it went ahead but for any effect listed as refused`
    : `${VERBS[first.outcome]}: ${shown}${more}`;
  return [line, `  by rule ${describeRule(first)}`].map(printable);
}

/** Two lines for each refusing rule that was met, and a word on what still runs. Empty after a quiet session. */
export function summarize({ session, alerts, alerts_omitted, kill_cause }: Outcome): string[] {
  const groups = new Map<string, [Alert, ...Alert[]]>();
  for (const alert of alerts.filter(({ effect }) => refuses(effect))) {
    const key = kindOf(alert);
    if (!groups.get(key)?.push(alert)) groups.set(key, [alert]);
  }
  const lines = [...groups.values()].slice(0, RULES_SHOWN).flatMap(linesFor);
  if (groups.size > RULES_SHOWN) lines.push(`${groups.size - RULES_SHOWN} more rules were met; see --report`);
  if (alerts_omitted) lines.push(`${alerts_omitted} more alerts are not counted above, and are not in the report`);
  if (session.losses) lines.push(`the record of this session is incomplete: ${describeLosses(session.losses)}`);
  if (session.posture === 'killed')
    lines.push(printable(`the session was killed${kill_cause ? `: ${kill_cause}` : ''}`));
  if (session.members) lines.push(`still running, and still guarded: pid ${session.members.slice(0, 16).join(', ')}`);
  return lines;
}
