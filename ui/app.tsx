import type { JSX } from 'preact';
import { useEffect, useErrorBoundary } from 'preact/hooks';
import type { DaemonStatus } from '../src/control/ports';
import { describeInvalid } from '../src/model/invalid-policy';
import { totalLost } from '../src/model/losses';
import { count, counted } from '../src/model/wording';
import { useAnswer, usePulse } from './live';
import { type Overview, OverviewContext } from './overview';
import { Alerts } from './pages/alerts';
import { Approvals } from './pages/approvals';
import { Fleet } from './pages/fleet';
import { FleetSession } from './pages/fleet-session';
import { Health } from './pages/health';
import { Policies } from './pages/policies';
import { Sessions } from './pages/sessions';
import { Empty, Notice } from './parts/notice';
import { ThemeSwitch } from './parts/theme-switch';
import { href, useRoute } from './route';
import { Session } from './session/session';

const PAGES = ['Sessions', 'Alerts', 'Approvals', 'Policies', 'Health', 'Fleet'];

/** Approvals and the rules in force are a running daemon's. */
function pagesOf({ viewer, status }: Overview): string[] {
  if (viewer.server === 'aggregator') return ['Fleet'];
  const missing = [...(viewer.fleet ? [] : ['Fleet']), ...(status ? [] : ['Approvals', 'Policies'])];
  return PAGES.filter((name) => !missing.includes(name));
}

function onShortcut(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.closest('input, select, dialog');
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const target =
    event.key === '/'
      ? document.querySelector<HTMLElement>('input[type=search]')
      : document.querySelectorAll<HTMLElement>('nav a')[Number(event.key) - 1];
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
}

function Page({ route: [page, id, more], overview }: { route: string[]; overview: Overview }): JSX.Element {
  const [fault] = useErrorBoundary();
  const { status, viewer, beat } = overview;
  const stopped = <Empty>No guard is running now. This page comes back with the next run.</Empty>;
  if (fault) return <Notice tone="bad">Cannot show this page: {String(fault)}</Notice>;
  if (page === 'fleet' && id && more) return <FleetSession source={id} id={more} beat={beat} />;
  switch (viewer.server === 'aggregator' ? 'fleet' : page) {
    case 'alerts':
      return <Alerts overview={overview} />;
    case 'approvals':
      return status ? <Approvals overview={overview} sought={id} /> : stopped;
    case 'policies':
      return status ? <Policies status={status} beat={beat} /> : stopped;
    case 'health':
      return <Health overview={overview} />;
    case 'fleet':
      return <Fleet overview={overview} />;
    default:
      return id ? <Session id={id} overview={overview} /> : <Sessions overview={overview} />;
  }
}

function Warnings({ status }: { status: DaemonStatus }): JSX.Element {
  const lost = totalLost(status.losses);
  return (
    <>
      {status.dry_run && <Notice tone="warn">This is a dry run: nothing is refused.</Notice>}
      {status.log_fault && <Notice tone="bad">The log cannot be written: {status.log_fault}</Notice>}
      {status.policy.invalid.map((file) => (
        <Notice key={file.path} tone={file.last_good ? 'warn' : 'bad'}>
          {describeInvalid(file)}. <a href={href('policies')}>See why</a>
        </Notice>
      ))}
      {lost > 0 && (
        <Notice tone="warn">
          The record has gaps: {counted(lost, 'event')} lost. <a href={href('health')}>See where</a>
        </Notice>
      )}
    </>
  );
}

export function App(): JSX.Element {
  const route = useRoute();
  const { beat, error: silence } = usePulse();
  const { data, error } = useAnswer('overview', {}, beat);
  const overview = data && { ...data, beat };
  const pages = overview ? pagesOf(overview) : [];
  const named = PAGES.find((name) => name.toLowerCase() === route[0]) ?? 'Sessions';
  const shown = data?.viewer.server === 'aggregator' ? 'Fleet' : named;
  const waiting = data?.approvals.filter(({ state }) => state === 'pending').length;
  const counts: Record<string, number | undefined> = {
    Approvals: waiting,
    Sessions: data?.sessions.filter(({ state }) => state === 'active').length,
    Alerts: data?.sessions.reduce((sum, { alerts }) => sum + alerts, 0),
  };
  useEffect(() => addEventListener('keydown', onShortcut), []);
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ''}${shown} · AgentKnox`), [shown, waiting]);

  return (
    <>
      <header class="bar">
        <span class="brand">
          <img src="/icon.svg" alt="" width="22" height="22" /> AgentKnox
        </span>
        <nav aria-label="Pages">
          {pages.map((name, at) => (
            <a
              key={name}
              href={href(name.toLowerCase())}
              aria-current={name === shown ? 'page' : undefined}
              aria-keyshortcuts={String(at + 1)}
            >
              {name}{' '}
              {counts[name] ? (
                <span class={name === 'Approvals' ? 'count urgent' : 'count'}>{count(counts[name])}</span>
              ) : null}
            </a>
          ))}
        </nav>
        <span role="status" class={`link ${silence ? 'bad' : 'good'}`}>
          {silence ? 'Disconnected' : 'Live'}
        </span>
        <ThemeSwitch />
      </header>
      <main>
        {(silence ?? error) && <Notice tone="bad">This page is out of date: {silence ?? error}.</Notice>}
        {overview?.status && <Warnings status={overview.status} />}
        {overview ? (
          <OverviewContext.Provider value={overview}>
            <Page key={route.slice(0, route[0] === 'fleet' ? 3 : 2).join()} route={route} overview={overview} />
          </OverviewContext.Provider>
        ) : (
          !error && <Empty>Reading the log…</Empty>
        )}
      </main>
    </>
  );
}
