import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Approval, Grant, Rights } from '../../src/model/approval';
import { call } from '../api';
import { count } from '../../src/model/wording';
import { shortId, when } from '../format';
import type { Overview } from '../overview';
import { Action } from '../parts/action';
import { Badge } from '../parts/badge';
import { Empty } from '../parts/notice';
import { PendingApproval } from '../parts/pending-approval';
import { type Column, Table } from '../parts/table';
import { href } from '../route';

const SHARED: Column<Approval | Grant>[] = [
  { name: 'Action', class: 'wide', cell: ({ summary }) => <pre>{summary}</pre> },
  { name: 'Rule', cell: ({ rule_name }) => rule_name },
  { name: 'State', cell: ({ state }) => <Badge word={state} /> },
  {
    name: 'For',
    cell: ({ session_id, workspace }) =>
      session_id ? <a href={href('sessions', session_id)}>session {shortId(session_id)}</a> : <code>{workspace}</code>,
  },
];

function decidedColumns({ reopen }: Rights): Column<Approval>[] {
  return [
    ...SHARED,
    { name: 'By', cell: ({ decided_by }) => decided_by },
    { name: 'When', cell: ({ decided }) => decided && when(decided) },
    { name: '', cell: ({ id }) => reopen.includes(id) && <Action label="Undo" run={() => call('reopen', { id })} /> },
  ];
}

function grantColumns({ revoke }: Rights): Column<Grant>[] {
  return [
    ...SHARED,
    { name: 'By', cell: ({ granted_by }) => granted_by },
    { name: 'Used', class: 'number', cell: ({ used, uses }) => `${count(used)}${uses ? ` of ${count(uses)}` : ''}` },
    { name: 'Expires', cell: ({ expires }) => when(expires) },
    {
      name: '',
      cell: ({ id }) =>
        revoke.includes(id) && <Action label="Revoke" class="danger" run={() => call('revoke', { id })} />,
    },
  ];
}

/**
 * The cards, in the order in which they appeared. One that is decided keeps its place until it is cleared, so that the
 * next never slides under the pointer.
 */
function useCards(approvals: Approval[], sought?: string): [cards: Approval[], clear: () => void] {
  const shown = useRef(new Set(sought ? [sought] : []));
  const [, redraw] = useState(0);
  for (const { id, state } of approvals) if (state === 'pending') shown.current.add(id);
  const byId = new Map(approvals.map((approval) => [approval.id, approval]));
  function clear(): void {
    shown.current = new Set([...shown.current].filter((id) => byId.get(id)?.state === 'pending'));
    redraw((times) => times + 1);
  }
  return [[...shown.current].flatMap((id) => byId.get(id) ?? []), clear];
}

export function Approvals({ overview, sought }: { overview: Overview; sought?: string }): JSX.Element {
  const { approvals, grants, rights, viewer } = overview;
  const [cards, clear] = useCards(approvals, sought);
  const pending = approvals.filter(({ state }) => state === 'pending');
  const ungranted = approvals.filter(({ state }) => state === 'denied' || state === 'expired');
  return (
    <>
      <h1>
        Approvals <small>An Ask rule refused these. Once you approve, the agent's retry passes.</small>
      </h1>
      {cards.map((approval) => (
        <PendingApproval
          key={approval.id}
          approval={approval}
          rights={rights}
          readOnly={viewer.read_only}
          sought={approval.id === sought}
        />
      ))}
      {cards.length > pending.length && (
        <div class="actions">
          <button onClick={clear}>Clear the decided</button>
        </div>
      )}
      {pending.length === 0 && (
        <section class="card">
          <Empty>Nothing is waiting for you.</Empty>
        </section>
      )}
      <section class="card">
        <h2 class="toolbar">Grants</h2>
        <Table
          label="Grants"
          columns={grantColumns(rights)}
          rows={grants.toReversed()}
          keyOf={({ id }) => id}
          empty="Nothing has been approved."
        />
      </section>
      {ungranted.length > 0 && (
        <section class="card">
          <h2 class="toolbar">Denied or expired</h2>
          <Table
            label="Denied or expired"
            columns={decidedColumns(rights)}
            rows={ungranted.toReversed()}
            keyOf={({ id }) => id}
            empty=""
          />
        </section>
      )}
    </>
  );
}
