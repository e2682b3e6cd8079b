/** Why an operation fared as it did. */
import type { JSX } from 'preact';
import type { Alert, SyscallEvent } from '../../src/model/events';
import type { FleetSession } from '../../src/model/fleet';
import type { Explanation as Explained } from '../../src/model/history';
import type { Rule } from '../../src/model/rule';
import { type Outcome, refuses } from '../../src/model/verdict';
import {
  describeMessage,
  describeOperation,
  describeTrigger,
  type Description,
  reasonOf,
} from '../../src/model/record-words';
import { type Abbreviate, prose } from '../../src/model/wording';
import { clock, when } from '../format';
import { useAnswer } from '../live';
import { Badge, toneOf } from './badge';
import { Facts } from './facts';
import { NextStep } from './next-step';
import { Problem } from './notice';

const OUTCOMES: Record<Outcome, string> = {
  refused: 'Refused before it completed',
  killed: 'The process was killed',
  happened: 'It went through, and was reported',
  'dry-run': 'It went through, and would have been refused',
};

const CONTEXT_LENGTH = 400;

function Verdict({ effect, outcome, what }: { effect: string; outcome?: Outcome; what: Description }): JSX.Element {
  return (
    <>
      <h3 class="verdict">
        <Badge word={effect} /> {outcome ? OUTCOMES[outcome] : 'It went ahead'}
      </h3>
      <pre class={`subject ${toneOf(outcome ?? '')}`}>
        <b>{what.label}</b> {what.text}
      </pre>
    </>
  );
}

function conditionsOf({ system, semantic, condition }: Rule): string {
  return Object.entries({ ...system, ...semantic, ...condition })
    .map(([key, value]) => `${key}: ${[value].flat(2).join(', ')}`)
    .join('\n');
}

function Background({
  explained,
  time,
  short,
}: {
  explained: Explained;
  time: string;
  short: Abbreviate;
}): JSX.Element {
  const { event, rule, lineage, prompt, tool_call, causes, states, policy_version = 'unknown' } = explained;
  const alert = explained.alerts.at(-1);
  const said = (message: Explained['prompt']): string | undefined =>
    message && short(describeMessage(message).text).slice(0, CONTEXT_LENGTH);
  return (
    <>
      {rule?.reason && <p class="reason">{prose(rule.reason)}</p>}
      {alert && refuses(alert.effect) && <NextStep alert={alert} />}
      <Facts
        of={{
          Rule: rule ? <b>{rule.name}</b> : 'None matched',
          Policy: rule?.policy && `${rule.policy}, version ${policy_version.slice(0, 8)}`,
          Written: rule?.file && <span title={rule.file}>{`${rule.file.replace(/.*\//, '')}:${rule.line}`}</span>,
          Matches: rule?.definition && <pre>{conditionsOf(rule.definition)}</pre>,
          States: states.map((state) => state.replace(/^session\./, '')).join(', '),
          Prompt: said(prompt),
          'Tool call': tool_call && (
            <>
              <code>{said(tool_call)}</code>{' '}
              {explained.tool_call_guessed && <small>a guess: several calls were running</small>}
            </>
          ),
          Program: event?.operation === 'exec' && <code>{short(event.resource)}</code>,
          Facts: event?.facts?.join(', '),
          Taints: event?.taints?.join(', '),
          Time: when(time),
        }}
      />
      {causes.length > 0 && <h4>How the state came about</h4>}
      <ol class="trail">
        {causes.map(({ event_id, time, cause }) => (
          <li key={event_id}>
            <time>{clock(time)}</time> <span>{short(cause)}</span>
          </li>
        ))}
      </ol>
      {lineage.length > 0 && <h4>The process and its ancestors</h4>}
      <ol class="trail">
        {lineage.map(({ pid, command }, at) => (
          <li key={at}>
            <span class="faint">{pid}</span> <code title={command}>{short(command)}</code>
          </li>
        ))}
      </ol>
    </>
  );
}

interface Props {
  of: Alert | SyscallEvent;
  short?: Abbreviate;
  /** It is explained again when this changes, since its tool call is known only once that has a result. */
  version?: number;
}

export function Explanation({ of, short = (text) => text, version }: Props): JSX.Element {
  const [id, effect, { label, text }] =
    'alert_id' in of ? [of.alert_id, of.effect, describeTrigger(of)] : [of.event_id, of.verdict, describeOperation(of)];
  const { data, error, loading } = useAnswer('explain', { id }, version);
  return (
    <>
      <Verdict effect={effect} outcome={of.outcome} what={{ label, text: short(text) }} />
      <Problem error={error} />
      {data && !loading && <Background explained={data} time={of.time} short={short} />}
    </>
  );
}

/** An alert from the record alone, with nothing asked of its host. */
export function AlertSummary({ alert, session }: { alert: Alert; session?: FleetSession['session'] }): JSX.Element {
  const { syscall } = alert;
  const folder = syscall?.cwd ?? session?.workspace;
  return (
    <>
      <Verdict effect={alert.effect} outcome={alert.outcome} what={describeTrigger(alert)} />
      <p class="reason">{reasonOf(alert)}</p>
      <Facts
        of={{
          Rule: <b>{alert.rule_name}</b>,
          Policy: alert.policy_name,
          User: session?.user ?? (syscall && `uid ${syscall.uid}`),
          Folder: folder && <code>{folder}</code>,
          Process: syscall && <code>{`${syscall.host_pid} ${syscall.by?.join(' ') ?? syscall.exe_path}`}</code>,
          Time: when(alert.time),
        }}
      />
    </>
  );
}
