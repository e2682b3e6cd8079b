import { type Difference, replay as replayAll, type ReplayReport, type Ruling } from '../../history/replay';
import type { RecordedSession } from '../../model/history';
import { formatDiagnostic } from '../../policy';
import { checkPolicies } from '../../policy/check';
import { callOf } from '../../sensors/tools/intent';
import { type PassOptions, withProgress } from '../history/progress';
import { count, shorten } from '../history/words';
import { printProblem, printResult } from '../output';

const DIFFERS = 3;

export interface ReplayOptions extends PassOptions {
  policy: string[];
  failOn?: 'block' | 'change';
}

function describeRuling({ effect, rule_name: rule, audit }: Ruling): string {
  return `${effect}${rule ? ` by ${rule}` : ''}${audit ? ' (audit mode)' : ''}`;
}

function linesOf({ recorded, candidate, count: times, examples }: Difference): string[] {
  const rest = times - examples.length;
  return [
    `${describeRuling(candidate)}, was ${describeRuling(recorded)}: ${count(times, 'time')}`,
    ...examples.map(({ event_id, operation }) => `  ${event_id}  ${shorten(operation)}`),
    ...(rest > 0 ? [`  and ${rest.toLocaleString('en')} more`] : []),
    '',
  ];
}

function summaryOf(report: ReplayReport): string[] {
  const { sessions, decisions, changed, newly_refused, newly_allowed, uncertain, partial } = report;
  const result = changed
    ? `${changed} would differ, with ${newly_refused} newly refused and ${newly_allowed} newly allowed`
    : 'none would differ';
  const unsure = `Left out: ${count(uncertain, 'decision')} that rested on something that the log does not hold.`;
  return [
    `${count(decisions, 'decision')} in ${count(sessions, 'session')}: ${result}.`,
    ...(uncertain ? [unsure] : []),
    ...partial.map((id) => `INCOMPLETE: the record of session ${id} has gaps, and those were not replayed.`),
  ];
}

export async function replay(ids: string[], options: ReplayOptions): Promise<number> {
  const { set, diagnostics } = checkPolicies(options.policy);
  for (const diagnostic of diagnostics) printProblem(formatDiagnostic(diagnostic));
  if (diagnostics.some(({ severity }) => severity === 'error')) return 1;
  const candidate = { ...set, rules: set.rules.filter(({ origin }) => origin !== 'built-in') };

  const report = await withProgress(options, ids, (recordings, chosen, advance) => {
    // With no daemon to ask, a record that has no end may be that of a daemon which died.
    const cutShort = ({ state }: RecordedSession): boolean => options.stateDir !== undefined && state === 'active';
    const sessions = chosen.map((session) => (cutShort(session) ? { ...session, partial: true as const } : session));
    return replayAll({ recordings, sessions, candidate, callOf, advance });
  });
  printResult(options, report, ...report.differences.flatMap(linesOf), ...summaryOf(report));
  const differences = options.failOn === 'block' ? report.newly_refused : report.changed;
  return options.failOn && (differences > 0 || report.partial.length > 0) ? DIFFERS : 0;
}
