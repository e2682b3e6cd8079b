import type { JSX } from 'preact';
import type { RecordedSession } from '../../src/model/history';
import { totalLost } from '../../src/model/losses';
import { count } from '../../src/model/wording';
import { mentions, nameOf, shortId } from '../format';
import type { Overview } from '../overview';
import { Choice, Search } from '../parts/controls';
import { Tiles } from '../parts/facts';
import { SESSION_COLUMNS } from '../parts/session-columns';
import { type Column, Table } from '../parts/table';
import { href, useChoice, useParam } from '../route';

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
    cell: (session) => (
      <a class="row-link" href={href('sessions', session.id)} title={session.command}>
        <span class="clip">{nameOf(session)}</span> <code class="faint">{shortId(session.id)}</code>
      </a>
    ),
  },
  ...SESSION_COLUMNS,
  { name: 'Records', class: 'number', cell: ({ records }) => count(records) },
];

export function Sessions({ overview }: { overview: Overview }): JSX.Element {
  const { sessions, viewer } = overview;
  const [filter, setFilter] = useChoice('show', Object.keys(FILTERS) as Filter[], 'All');
  const [text, setText] = useParam('q');
  const active = sessions.filter(FILTERS.Active);
  const rows = [...sessions.filter((session) => !FILTERS.Active(session)), ...active]
    .reverse()
    .filter(FILTERS[filter])
    .filter(({ id, agent, command, user, workspace, state, posture }) =>
      mentions(text, id, agent, command, user, workspace, state, posture),
    );

  return (
    <>
      <h1>{viewer.sees_all ? 'Sessions' : 'Your sessions'}</h1>
      <Tiles
        of={{
          'Active sessions': count(active.length),
          'Operations refused': count(sessions.reduce((sum, { blocks }) => sum + blocks, 0)),
          'Active and tainted': count(active.filter(FILTERS.Tainted).length),
          'Events lost': count(
            overview.status && viewer.server === 'daemon'
              ? totalLost(overview.status.losses)
              : sessions.reduce((sum, { losses }) => sum + totalLost(losses), 0),
          ),
        }}
      />
      <section class="card">
        <div class="toolbar">
          <Choice label="Show" options={Object.keys(FILTERS) as Filter[]} value={filter} onChange={setFilter} />
          <Search label="Search sessions" value={text} onChange={setText} />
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
