import type { JSX } from 'preact';
import { RECORD_LOSSES } from '../../src/model/losses';
import { count } from '../../src/model/wording';
import { when } from '../format';
import type { Overview } from '../overview';
import { Facts } from '../parts/facts';
import { Notice } from '../parts/notice';
import { Protection } from '../parts/protection';
import { type Column, Table } from '../parts/table';

const LOSSES: Record<string, string> = {
  ...RECORD_LOSSES,
  forward: 'Records that were gone before they could be forwarded',
  stream: 'Records that a slow gRPC reader missed',
};

const COLUMNS: Column<[string, number]>[] = [
  { name: 'Where', cell: ([name]) => <b>{name}</b> },
  { name: 'What', class: 'wide soft', cell: ([name]) => LOSSES[name] },
  { name: 'Lost', class: 'number', cell: ([, lost]) => <b class={lost ? 'bad' : 'faint'}>{count(lost)}</b> },
];

export function Health({ overview: { status, viewer } }: { overview: Overview }): JSX.Element {
  const top = (
    <>
      <h1>Health</h1>
      {!status && (
        <Notice tone="info">
          No guard is running now. An agent is guarded once you start it with <code>agentknox run</code>.
        </Notice>
      )}
      <section class="card" aria-label="Protection">
        <h2 class="toolbar">What a rule can do on this host {!status && <small>as of your latest run</small>}</h2>
        <div class="detail">
          <Protection version={status?.started} />
        </div>
      </section>
    </>
  );
  if (!status) return top;
  return (
    <>
      {top}
      <section class="card">
        <h2 class="toolbar">The daemon</h2>
        <div class="detail">
          <Facts
            of={{
              Backend: <b>{status.backend}</b>,
              Canary: `${status.canary.passed ? 'Passed' : 'Not passed'}: ${status.canary.detail}`,
              'Dry run': status.dry_run ? 'Yes: nothing is refused' : 'No',
              Scope: status.scope && <code>{status.scope}</code>,
              'Hooks skipped': status.recursion_misses,
              'Skips covered by another program': status.covered_misses,
              'Failed map updates': status.failed_updates,
              Forwarding:
                status.forwarding &&
                `To ${status.forwarding.address}${status.forwarding.error ? `, failing: ${status.forwarding.error}` : ''}`,
              Version: status.version,
              Started: `${when(status.started)}, as process ${status.pid}`,
              'This link': `Stands for uid ${viewer.uid}, who sees ${viewer.sees_all ? 'every session' : 'their own sessions'}`,
            }}
          />
        </div>
      </section>
      <section class="card">
        <h2 class="toolbar">
          Lost events{' '}
          <small>A lost event changes no verdict, but is missing from the record. The counts outlive restarts.</small>
        </h2>
        <Table
          label="Lost events"
          columns={COLUMNS}
          rows={Object.entries(status.losses)}
          keyOf={([name]) => name}
          empty=""
        />
      </section>
    </>
  );
}
