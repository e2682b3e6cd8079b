/** What the aggregator knows of every host. */
import type { JSX } from 'preact';
import type { Alert } from '../../src/model/events';
import type { FleetSession, FleetSource } from '../../src/model/fleet';
import { notesOn } from '../../src/model/host-health';
import { totalLost } from '../../src/model/losses';
import { count } from '../../src/model/wording';
import { mentions, shortId, when } from '../format';
import { useAnswer } from '../live';
import type { Overview } from '../overview';
import { AlertBrowser, useAlertSearch } from '../parts/alert-browser';
import { Badge } from '../parts/badge';
import { Choice, Search } from '../parts/controls';
import { AlertSummary } from '../parts/explanation';
import { Facts } from '../parts/facts';
import { Problem } from '../parts/notice';
import { usePages } from '../parts/pages';
import { SESSION_COLUMNS } from '../parts/session-columns';
import { type Column, Table } from '../parts/table';
import { href, useChoice, useParam } from '../route';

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
    cell: ({ source, session: { agent, id } }) => (
      <a class="row-link" href={href('fleet', source, id)} title={id}>
        {agent} <code class="faint">{shortId(id)}</code>
      </a>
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
  const [text, setText] = useParam('q');
  const rows = data?.filter(({ session: { id, agent, user, workspace } }) =>
    mentions(text, id, agent, user, workspace),
  );
  return (
    <>
      <Problem error={error} />
      <section class="card">
        <div class="toolbar">
          <span class="faint">The {LIMIT} that changed last, at most</span>
          <Search label="Search sessions" value={text} onChange={setText} />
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

function AlertDetail({ alert }: { alert: Alert & { source: string } }): JSX.Element {
  const { source, session_id: id, alert_id } = alert;
  const { data, loading } = useAnswer('fleetSession', { source, id });
  return (
    <>
      <AlertSummary alert={alert} session={loading ? undefined : data?.session} />
      <a href={href('fleet', source, id)}>Show its session</a>
      <h4>For the whole explanation, on {source}</h4>
      <Facts of={{ Run: <code>akctl explain {alert_id}</code> }} />
    </>
  );
}

function FleetAlerts({ source, beat }: Props): JSX.Element {
  const search = useAlertSearch();
  const pages = usePages(JSON.stringify(search.request));
  const request = { source, limit: LIMIT, page: pages.page, ...search.request };
  const { data, error, loading } = useAnswer('fleetAlerts', request, beat);
  return (
    <>
      <Problem error={error} />
      {(data ?? error) !== undefined && (
        <AlertBrowser
          alerts={data?.alerts ?? []}
          search={search}
          place={(alert) => alert.source}
          note={pages.buttons(loading ? undefined : data?.next)}
          detail={(alert) => <AlertDetail alert={alert} />}
        />
      )}
    </>
  );
}

export function Fleet({ overview: { beat } }: { overview: Overview }): JSX.Element {
  const { data: hosts, error } = useAnswer('fleetSources', {}, beat);
  const [view, setView] = useChoice('show', VIEWS, 'Hosts');
  const [chosen, setSource] = useParam('host');
  const source = chosen || undefined;
  return (
    <>
      <div class="heading">
        <h1>Fleet</h1>
        <div class="actions">
          <select aria-label="Host" value={chosen} onChange={(event) => setSource(event.currentTarget.value)}>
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
