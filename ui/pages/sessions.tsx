import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordedSession } from '../../src/model/history';
import { totalLost } from '../../src/model/losses';
import { count } from '../../src/model/wording';
import { mentions, shortId } from '../format';
import type { Overview } from '../overview';
import { Choice, Search } from '../parts/controls';
import { Tiles } from '../parts/facts';
import { SESSION_COLUMNS } from '../parts/session-columns';
import { type Column, Table } from '../parts/table';
import { href } from '../route';

const FILTERS = {
  All: () => true,
  Active: ({ state }: RecordedSession) => state === 'active',
  'With blocks': ({ blocks }: RecordedSession) => blocks > 0,
  Tainted: ({ tainted }: RecordedSession) => tainted === true,
};
type Filter = keyof typeof FILTERS;

const COLUMNS: Column<RecordedSession>[] = [
  {
    name: 'Session',
    cell: ({ id, agent }) => (
      <a class="row-link" href={href('sessions', id)}>
        {agent} <code class="faint">{shortId(id)}</code>
      </a>
    ),
  },
  ...SESSION_COLUMNS,
  { name: 'Records', class: 'number', cell: ({ records }) => count(records) },
];

export function Sessions({ overview }: { overview: Overview }): JSX.Element {
  const { sessions, viewer } = overview;
  const [filter, setFilter] = useState<Filter>('All');
  const [text, setText] = useState('');
  const active = sessions.filter(FILTERS.Active);
  const rows = [...sessions.filter((session) => !FILTERS.Active(session)), ...active]
    .reverse()
    .filter(FILTERS[filter])
    .filter(({ id, agent, user, workspace }) => mentions(text, id, agent, user, workspace));

  return (
    <>
      <h1>{viewer.sees_all ? 'Sessions' : 'Your sessions'}</h1>
      <Tiles
        of={{
          'Active sessions': count(active.length),
          'Operations refused': count(sessions.reduce((sum, { blocks }) => sum + blocks, 0)),
          'Active and tainted': count(active.filter(FILTERS.Tainted).length),
          'Events lost': count(totalLost(overview.status.losses)),
        }}
      />
      <section class="card">
        <div class="toolbar">
          <Choice label="Show" options={Object.keys(FILTERS) as Filter[]} value={filter} onChange={setFilter} />
          <Search label="Search sessions" onChange={setText} />
        </div>
        <Table
          label="Sessions"
          columns={COLUMNS}
          rows={rows}
          keyOf={({ id }) => id}
          empty={sessions.length > 0 ? 'No session matches.' : 'No session yet. Start an agent, and it appears here.'}
        />
      </section>
    </>
  );
}
