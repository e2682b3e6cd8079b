/** One session of another host, as far as it was forwarded. */
import type { JSX } from 'preact';
import type { FleetSession as Found } from '../../src/model/fleet';
import type { LogRecord } from '../../src/model/history';
import { badgeOf, describe, describeTrigger } from '../../src/model/record-words';
import { count } from '../../src/model/wording';
import { when } from '../format';
import { useAnswer } from '../live';
import { Badge } from '../parts/badge';
import { Choice, Search } from '../parts/controls';
import { Facts } from '../parts/facts';
import { Problem } from '../parts/notice';
import { usePages } from '../parts/pages';
import { Standing, Taint } from '../parts/standing';
import { type Column, Table } from '../parts/table';
import { useChoice, useParam } from '../route';

const LIMIT = 200;
const TEXT_LENGTH = 400;
const KINDS = { All: undefined, Alerts: 'alert', Operations: 'syscall', Conversation: 'semantic', States: 'state' };
const KIND_NAMES = Object.keys(KINDS) as (keyof typeof KINDS)[];

function textOf(record: LogRecord): string {
  const { text } = describe(record);
  if (record.kind !== 'alert') return text;
  const trigger = describeTrigger(record.data);
  return `${trigger.label} ${trigger.text} · ${text}`;
}

const COLUMNS: Column<LogRecord & { place: number }>[] = [
  { name: 'Time', cell: ({ time }) => <time>{when(time)}</time> },
  { name: 'What', class: 'soft', cell: (record) => describe(record).label },
  { name: 'Details', class: 'wide', cell: (record) => <pre>{textOf(record).slice(0, TEXT_LENGTH)}</pre> },
  { name: 'Process', cell: ({ kind, data }) => kind === 'syscall' && `${data.comm} ${data.host_pid}` },
  { name: '', cell: (record) => [badgeOf(record)].map((word) => word && <Badge key={word} word={word} />) },
];

function Heading({ source, session }: Found): JSX.Element {
  return (
    <>
      <h1>
        {session.agent} on {source} <Standing session={session} />{' '}
        <small>
          <code>{session.id}</code>
        </small>
      </h1>
      <Facts
        inline
        of={{
          User: session.user,
          Workspace: <code>{session.workspace ?? 'none'}</code>,
          Started: when(session.start_time),
          Blocks: <b class={session.blocks ? 'bad' : ''}>{count(session.blocks)}</b>,
          Coverage: <Badge word={session.coverage} />,
          Taint: <Taint session={session} />,
        }}
      />
    </>
  );
}

export function FleetSession({ source, id, beat }: { source: string; id: string; beat: number }): JSX.Element {
  const [shown, setShown] = useChoice('show', KIND_NAMES, 'All');
  const [text, setText] = useParam('q');
  const pages = usePages(`${shown} ${text}`);
  const found = useAnswer('fleetSession', { source, id }, beat);
  const request = { source, session: id, kind: KINDS[shown], text, limit: LIMIT, page: pages.page };
  const { data, error, loading } = useAnswer('fleetEvents', request, beat);
  const rows = data?.records.filter(({ kind }) => kind !== 'edge').map((record, place) => ({ ...record, place }));
  return (
    <>
      <Problem error={found.error ?? error} />
      {found.data && <Heading {...found.data} />}
      <section class="card">
        <div class="toolbar">
          <Choice label="Show" options={KIND_NAMES} value={shown} onChange={setShown} />
          {pages.buttons(loading ? undefined : data?.next)}
          <Search label="Search events" value={text} onChange={setText} />
        </div>
        {rows && (
          <Table
            label="Events"
            columns={COLUMNS}
            rows={rows}
            keyOf={({ place }) => `${place}`}
            empty="No event matches."
          />
        )}
      </section>
    </>
  );
}
