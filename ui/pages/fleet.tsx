/** What the aggregator knows of every host. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { FleetSession, FleetSource } from '../../src/model/fleet';
import type { AlertSearch } from '../../src/model/history';
import { notesOn } from '../../src/model/host-health';
import { totalLost } from '../../src/model/losses';
import { count } from '../../src/model/wording';
import { mentions, shortId, when } from '../format';
import { useAnswer } from '../live';
import type { Overview } from '../overview';
import { AlertBrowser } from '../parts/alert-browser';
import { Badge } from '../parts/badge';
import { Choice, Search } from '../parts/controls';
import { AlertSummary } from '../parts/explanation';
import { Facts } from '../parts/facts';
import { Problem } from '../parts/notice';
import { SESSION_COLUMNS } from '../parts/session-columns';
import { type Column, Table } from '../parts/table';

const VIEWS = ['Hosts', 'Sessions', 'Alerts'] as const;
const LIMIT = 500;

const lost = (value: number): JSX.Element => <b class={value ? 'bad' : 'faint'}>{count(value)}</b>;

const HOSTS: Column<FleetSource>[] = [
  { name: 'Host', cell: ({ source }) => <b>{source}</b> },
  { name: 'State', cell: ({ state }) => <Badge word={state} /> },
  {
    name: 'Backend',
    cell: ({ heartbeat }) => heartbeat && `${heartbeat.backend}${heartbeat.dry_run ? ', dry run' : ''}`,
  },
  { name: 'Version', cell: ({ heartbeat }) => heartbeat?.version },
  { name: 'Policies', cell: ({ heartbeat }) => heartbeat && <code>{heartbeat.policy_version}</code> },
  { name: 'Last contact', cell: ({ last_contact }) => last_contact && when(last_contact) },
  { name: 'Sessions', class: 'number', cell: ({ heartbeat }) => heartbeat && count(heartbeat.sessions) },
  { name: 'Records', class: 'number', cell: ({ events }) => count(events) },
  {
    name: 'Lost',
    class: 'number',
    cell: ({ heartbeat }) => lost(totalLost(heartbeat?.losses)),
  },
  { name: 'Never sent', class: 'number', cell: ({ gap }) => lost(gap) },
  { name: 'Notes', class: 'wide', cell: (host) => notesOn(host).map((note) => <div key={note}>{note}</div>) },
];

const SESSIONS: Column<FleetSession>[] = [
  { name: 'Host', cell: ({ source }) => <b>{source}</b> },
  {
    name: 'Session',
    cell: ({ session: { agent, id } }) => (
      <span title={id}>
        {agent} <code class="faint">{shortId(id)}</code>
      </span>
    ),
  },
  ...SESSION_COLUMNS.map((column) => ({ ...column, cell: ({ session }: FleetSession) => column.cell(session) })),
  { name: 'Lost', class: 'number', cell: ({ session }) => lost(totalLost(session.losses)) },
];

interface Props {
  source?: string;
  beat: number;
}

function FleetSessions({ source, beat }: Props): JSX.Element {
  const { data, error } = useAnswer('fleetSessions', { source, limit: LIMIT }, beat);
  const [text, setText] = useState('');
  const rows = data?.filter(({ session: { id, agent, user, workspace } }) =>
    mentions(text, id, agent, user, workspace),
  );
  return (
    <>
      <Problem error={error} />
      <section class="card">
        <div class="toolbar">
          <span class="faint">The {LIMIT} that changed last, at most</span>
          <Search label="Search sessions" onChange={setText} />
        </div>
        {rows && (
          <Table
            label="Fleet sessions"
            columns={SESSIONS}
            rows={rows}
            keyOf={(row) => `${row.source} ${row.session.id}`}
            empty="No session."
          />
        )}
      </section>
    </>
  );
}

function FleetAlerts({ source, beat }: Props): JSX.Element {
  const [pages, setPages] = useState<string[]>([]);
  const [search, setSearch] = useState<AlertSearch>({});
  const { data, error, loading } = useAnswer(
    'fleetAlerts',
    { source, limit: LIMIT, page: pages.at(-1), ...search },
    beat,
  );
  const older = loading ? undefined : data?.next;
  return (
    <>
      <Problem error={error} />
      {(data ?? search.text) !== undefined && (
        <AlertBrowser
          alerts={data?.alerts ?? []}
          onSearch={(next) => {
            setPages([]);
            setSearch(next);
          }}
          place={(alert) => alert.source}
          note={
            <span class="actions">
              {pages.length > 0 && <button onClick={() => setPages(pages.slice(0, -1))}>Newer</button>}
              {older && <button onClick={() => setPages([...pages, older])}>Older</button>}
            </span>
          }
          detail={(alert) => (
            <>
              <AlertSummary alert={alert} />
              <h4>For the whole explanation, on {alert.source}</h4>
              <Facts of={{ Run: <code>akctl explain {alert.alert_id}</code> }} />
            </>
          )}
        />
      )}
    </>
  );
}

export function Fleet({ overview: { beat } }: { overview: Overview }): JSX.Element {
  const { data: hosts, error } = useAnswer('fleetSources', {}, beat);
  const [view, setView] = useState<(typeof VIEWS)[number]>('Hosts');
  const [source, setSource] = useState<string>();
  return (
    <>
      <div class="heading">
        <h1>Fleet</h1>
        <div class="actions">
          <select aria-label="Host" onChange={(event) => setSource(event.currentTarget.value || undefined)}>
            <option value="">All hosts</option>
            {hosts?.map((host) => (
              <option key={host.source}>{host.source}</option>
            ))}
          </select>
          <Choice label="Show" options={VIEWS} value={view} onChange={setView} />
        </div>
      </div>
      {view === 'Hosts' && <Problem error={error} />}
      {view === 'Hosts' && hosts && (
        <section class="card">
          <Table
            label="Hosts"
            columns={HOSTS}
            rows={hosts.filter((host) => !source || host.source === source)}
            keyOf={(host) => host.source}
            empty="No host has reported yet."
          />
        </section>
      )}
      {view === 'Sessions' && <FleetSessions source={source} beat={beat} />}
      {view === 'Alerts' && <FleetAlerts key={source} source={source} beat={beat} />}
    </>
  );
}
