import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Approval, Rights, Terms } from '../../src/model/approval';
import { call } from '../api';
import { commandLine, counted, prose } from '../../src/model/wording';
import { shortId, when } from '../format';
import { href } from '../route';
import { useSteady } from '../steady';
import { Action } from './action';
import { Badge } from './badge';
import { Facts } from './facts';

const TERMS: [label: string, terms: Terms][] = [
  ['once', { scope: 'once' }],
  ['for 10 minutes', { scope: 'timed', seconds: 600 }],
  ['for an hour', { scope: 'timed', seconds: 3600 }],
  ['for this session', { scope: 'session' }],
  ['and remember for this workspace', { scope: 'workspace' }],
];

interface Props {
  approval: Approval;
  rights: Rights;
  /** Why the viewer can change nothing, if that is so. */
  readOnly?: string;
  /** A link has led to this one. */
  sought?: boolean;
}

function Decision({ approval: { id, state, decided_by }, rights, readOnly, sought }: Props): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const [place, steady] = useSteady<HTMLDivElement>();
  const offered = TERMS.filter(([, { scope }]) => rights.approve[id]?.includes(scope));
  const [label, terms] = offered.find(([name]) => name === chosen) ?? offered[0] ?? [];
  const forbidden = steady ? undefined : 'This request has just moved';
  // A decision takes its button away, and the keyboard's place would go with it.
  const pressed = useRef(false);
  useLayoutEffect(() => {
    if (pressed.current && document.activeElement === document.body) place.current?.focus({ preventScroll: true });
    pressed.current = false;
  }, [state]);
  useLayoutEffect(() => void (sought && place.current?.focus()), [sought]);
  const row = { class: 'actions decision', ref: place, tabIndex: -1, onClick: () => void (pressed.current = true) };

  // Undo is at the far end, where a second click on Deny does not land.
  if (state !== 'pending') {
    return (
      <div {...row}>
        <Badge word={state} /> {decided_by && `by ${decided_by}`}
        {rights.reopen.includes(id) && <Action label="Undo" class="undo" run={() => call('reopen', { id })} />}
      </div>
    );
  }
  return (
    <div {...row}>
      {terms && (
        <>
          <Action label="Approve" class="primary" forbidden={forbidden} run={() => call('approve', { id, terms })} />
          <select
            aria-label="How far the approval reaches"
            value={label}
            onChange={(event) => setChosen(event.currentTarget.value)}
          >
            {offered.map(([name]) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </>
      )}
      {rights.deny.includes(id) && (
        <Action label="Deny" class="danger" forbidden={forbidden} run={() => call('deny', { id })} />
      )}
      {!terms && <span class="soft">{readOnly ?? 'You may not approve this.'}</span>}
    </div>
  );
}

/** Shows every part of the action that a grant would be bound to, uncut and unabbreviated. */
export function PendingApproval(props: Props): JSX.Element {
  const { approval } = props;
  const { action, agent, session_id, workspace } = approval;
  const code = (text?: string): JSX.Element | undefined => (text ? <pre>{text}</pre> : undefined);

  return (
    <article class="card approval" aria-current={props.sought} aria-label={`${agent} asks: ${approval.summary}`}>
      <h2 class="toolbar">
        {agent} asks
        <small>
          {approval.user} · <a href={href('sessions', session_id)}>session {shortId(session_id)}</a> ·{' '}
          {when(approval.requested)} · tried {counted(approval.attempts, 'time')}
        </small>
      </h2>
      <div class="detail">
        <pre class="subject warn">
          <b>{action.op}</b> {action.argv ? commandLine(action.argv) : action.resource}
        </pre>
        <Facts
          of={{
            Program: code(action.argv && action.resource),
            [action.renames ? 'Other name in the rename' : 'Other name']: code(action.other_path),
            'Also reads': action.also_reads && 'yes',
            Folder: code(action.cwd),
            'As uid': action.uid,
            Hosts: approval.hosts?.join(', '),
            Input: code(action.input && JSON.stringify(action.input, null, 2)),
            Descriptor: code(action.descriptor),
            Workspace: code(workspace),
            Rule: `${approval.rule_name}, in ${approval.policy_name}`,
            Reason: approval.reason && prose(approval.reason),
            'The agent says': approval.note && <q>{approval.note}</q>,
          }}
        />
        <Decision {...props} />
      </div>
    </article>
  );
}
