/** What a stretch of a session's log tells of its processes and states. */
import { SESSION_CHART } from '../../statecharts/describe';
import { chartOf } from '../model/chart';
import type { EventKind, Payloads, StateChange, SyscallEvent } from '../model/events';
import type { PolicyVersion, RecordedProcess, RecordedSession, Story } from '../model/history';
import type { Root } from '../model/root';
import { type Entry, readRecords } from './segment';

const CHANGES_KEPT = 1000;
const PROCESS_EVENTS_KEPT = 2000;
const RECENT = 20;
const COMMAND_LIMIT = 512;

/** The payloads of the newest entries of one kind, and if given of one `detail`. */
export async function newest<K extends EventKind>(
  entries: Entry[],
  count: number,
  kind: K,
  detail?: string,
): Promise<Payloads[K][]> {
  const wanted = entries.filter((entry) => entry.kind === kind && (detail === undefined || entry.detail === detail));
  return (await readRecords(wanted.slice(-count))).map(({ data }) => data as Payloads[K]);
}

/** Whether the exec gave its process a new program. */
export function started({ operation, outcome, notes }: SyscallEvent): boolean {
  return operation === 'exec' && outcome !== 'refused' && !notes?.includes('interpreted');
}

export function processOf({ host_pid, host_ppid, argv, resource, time, event_id }: SyscallEvent): RecordedProcess {
  const command = (argv?.join(' ') || resource).slice(0, COMMAND_LIMIT);
  return { pid: host_pid, ppid: host_ppid, command, started: time, event_id };
}

async function processesIn(entries: Entry[]): Promise<Pick<Story, 'processes' | 'processes_omitted'>> {
  const events = entries.filter(({ kind, detail }) => kind === 'syscall' && (detail === 'exec' || detail === 'exit'));
  const kept = [...events.slice(0, 1), ...events.slice(1).slice(-PROCESS_EVENTS_KEPT)];
  const processes: RecordedProcess[] = [];
  const running = new Map<number, RecordedProcess>();
  for (const event of await newest(kept, Infinity, 'syscall')) {
    const known = running.get(event.host_pid);
    if (event.operation === 'exit' && known) {
      known.ended = event.time;
      running.delete(known.pid);
    } else if (started(event) && known) {
      Object.assign(known, processOf(event), { started: known.started });
    } else if (started(event)) {
      const process = processOf(event);
      processes.push(process);
      running.set(process.pid, process);
    }
  }
  const earlier = events.slice(1, -PROCESS_EVENTS_KEPT).filter(({ detail }) => detail === 'exec');
  const omitted = new Set(earlier.map(({ pid }) => pid));
  for (const { pid } of processes) omitted.delete(pid);
  return { processes, processes_omitted: omitted.size };
}

/** The newest record of the session's roots. */
export async function rootsIn(entries: Entry[]): Promise<Root[]> {
  return (await newest(entries, 2, 'state')).findLast(({ profile }) => profile)?.profile?.roots ?? [];
}

/** The change that last entered this state. */
export function entryInto(changes: StateChange[], state: string): StateChange | undefined {
  return changes.findLast(({ states }, at) => states.includes(state) && !changes[at - 1]?.states.includes(state));
}

/** A session can change its own charts' states without end, so the taint's cause is sought past the newest changes. */
export async function taintCause(entries: Entry[]): Promise<StateChange | undefined> {
  const changes = entries.filter(({ kind }) => kind === 'state');
  let cause: StateChange | undefined;
  for (let end = changes.length; end > 0; end -= CHANGES_KEPT) {
    const stretch = await newest(changes.slice(0, end), CHANGES_KEPT, 'state');
    const clean = stretch.findLastIndex(({ session }) => !session.tainted);
    cause = stretch[clean + 1] ?? cause;
    if (clean >= 0) break;
  }
  return cause;
}

export function recentChanges(entries: Entry[]): Promise<StateChange[]> {
  return newest(entries, CHANGES_KEPT, 'state');
}

export async function storyOf(session: RecordedSession, entries: Entry[], versions: PolicyVersion[]): Promise<Story> {
  const changes = await recentChanges(entries);
  const states = changes.at(-1)?.states ?? [];
  const known = versions.flatMap(({ set }) => set.charts ?? []);
  const own = [...new Set(states.map(chartOf))].flatMap((name) => known.findLast((chart) => chart.name === name) ?? []);
  return {
    session,
    states,
    charts: [SESSION_CHART, ...own.map(({ name, root }) => ({ name, root }))],
    changes,
    tainted_by: await taintCause(entries),
    ...(await processesIn(entries)),
    tool_calls: await newest(entries, RECENT, 'semantic', 'tool_use'),
    alerts: await newest(entries, RECENT, 'alert'),
  };
}
