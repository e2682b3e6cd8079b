import { describeAlert, describeEvent } from '../../history/describe';
import type { Explanation } from '../../model/history';
import { type Outcome, refuses } from '../../model/verdict';
import { findAlert } from '../history/last-refusal';
import { type SourceOptions, withSources } from '../history/source';
import { describeWhen } from '../rule-words';
import { clock, describeCall, labelled, shorten } from '../history/words';
import { printJson, printLines, printTable } from '../output';
import { shellWord } from '../privileges';

const OUTCOMES: Record<Outcome, string> = {
  refused: 'no: it was refused before it completed',
  killed: 'no: the process was killed',
  happened: 'yes',
  'dry-run': 'yes: the rule only reports what it would do (a dry run, or a policy in audit mode)',
};

/** Every session goes through these. */
const ROUTINE = /^([\w-]+: )?(started|armed)$/;

function ranText({ event, alerts }: Explanation): string {
  const alert = alerts.at(-1);
  const outcome = alert?.outcome ?? event?.outcome ?? 'happened';
  if (outcome === 'refused' && (alert?.effect ?? event?.verdict) === 'Ask') {
    return 'not by itself: it was stopped to ask. `akctl summary` says whether it was then approved';
  }
  if (outcome !== 'happened' || !refuses(alert?.effect ?? event?.verdict ?? 'Allow')) return OUTCOMES[outcome];
  if (alert?.semantic?.tool_use?.hosted) return "yes: the vendor's server ran it, where no rule can refuse it";
  return event
    ? 'yes: this host could not refuse it beforehand. `akctl policy` shows when each rule is enforced'
    : 'it had been said already. The rule refuses only the operations on this machine that follow from it';
}

function ruleRows({ rule, policy_version: version }: Explanation): string[][] {
  if (!rule) return [['rule', 'none matched'], ...labelled('policy', [version && `version ${version}`])];
  const { origin, locked } = rule.definition ?? {};
  const when = rule.definition ? describeWhen(rule.definition) : [];
  const name = origin === 'default' ? "none matched, so the policy's defaultEffect decided" : rule.name;
  return [
    ['rule', name + (locked ? ' (locked)' : '')],
    ...labelled('policy', [`${rule.policy}, version ${version}`, rule.file && `${rule.file}:${rule.line}`]),
    ...labelled('matches', rule.file ? when : []),
    ...labelled('reason', [rule.reason]),
  ];
}

function print(explanation: Explanation, stateDir?: string): void {
  const { event, alerts, session, states, causes, lineage, prompt, tool_call: call, rule } = explanation;
  const alert = alerts.at(-1);
  const id = alert?.alert_id ?? event?.event_id;
  const what = event ? describeEvent(event) : alert && describeAlert(alert);
  const guessed = explanation.tool_call_guessed ? ' (a guess: several calls were running)' : '';
  printLines(`${alert?.effect ?? event?.verdict}: ${what}`, '');
  printTable([
    ['ran', ranText(explanation)],
    ['when', `${(alert ?? event)?.time}, event ${id}`],
    ['who', `agent ${session.agent}, user ${session.user}, session ${session.id}`],
    ...labelled(
      'process',
      lineage.map(({ pid, command }, at) => `${at ? 'from ' : ''}${pid} ${shorten(command)}`),
    ),
    ...labelled('last prompt', [prompt?.text && `${clock(prompt.time)} ${shorten(prompt.text)}`]),
    ...labelled('tool call', [call && `${clock(call.time)} ${describeCall(call)}${guessed}`]),
    ...ruleRows(explanation),
    ...labelled('facts', [event?.facts?.join(', ')]),
    ...labelled('state then', [states.join(', ') || undefined]),
    ...labelled(
      'came about',
      causes.filter(({ cause }) => !ROUTINE.test(cause)).map(({ time, cause }) => `${clock(time)} ${shorten(cause)}`),
    ),
  ]);
  if (!alert || !rule?.file || rule.definition?.locked) return;
  const offline = stateDir === undefined ? '' : ` --print --state-dir ${shellWord(stateDir)}`;
  printLines('', `If this should be allowed: akctl allow ${id}${offline}`);
}

export async function explain(id: string | undefined, options: SourceOptions): Promise<void> {
  const { explanation } = await withSources(options, (sources) => findAlert(sources, id));
  if (options.json) printJson(explanation);
  else print(explanation, options.stateDir);
}
