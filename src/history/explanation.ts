import { chartOf } from '../model/chart';
import type { Alert, SessionView, StateChange, SyscallEvent } from '../model/events';
import type { Explanation, PolicyVersion, RecordedProcess } from '../model/history';
import { Refusal } from '../model/refusal';
import { causeOf } from './calls';
import type { Entry } from './segment';
import { entryInto, newest, processOf, recentChanges, started, taintCause } from './story';

const ANCESTORS = 16;
/** A process's latest execs that are looked at for one that was not refused. */
const EXECS_TRIED = 16;
/** Changes shown of each chart that the rule depends on. */
const TRAIL = 5;

/** Whether the operation went ahead. */
export function ran({ outcome }: Pick<SyscallEvent, 'outcome'>): boolean {
  return outcome !== 'refused' && outcome !== 'killed';
}

/** An audit-mode rule's alert comes before that of the rule that decided. */
function ruleOf(event: SyscallEvent | undefined, alerts: Alert[], version?: PolicyVersion): Explanation['rule'] {
  const alert = alerts.at(-1);
  const name = alert?.rule_name ?? event?.rule_name;
  if (name === undefined) return undefined;
  const policy = alert?.policy_name ?? event?.policy_name;
  const definition = version?.set.rules.find((rule) => rule.name === name && rule.policy === policy && !rule.event);
  const source = version?.sources.find((each) => each.rule === name && each.policy === policy);
  const reason = definition?.reason ?? (alert?.reason.slice(`rule "${name}" matched: `.length) || undefined);
  return { name, policy, reason, definition, file: source?.file, line: source?.line };
}

/** A process that has run no program of its own is known by its `comm`. */
async function lineageOf(event: SyscallEvent, before: Entry[]): Promise<RecordedProcess[]> {
  const execs = before.filter(({ kind, detail }) => kind === 'syscall' && detail === 'exec');
  async function lookUp(pid: number): Promise<RecordedProcess | undefined> {
    const own = execs.filter((entry) => entry.pid === pid);
    const exec = (await newest(own, EXECS_TRIED, 'syscall')).findLast(started);
    return exec && processOf(exec);
  }
  const lineage = [(await lookUp(event.host_pid)) ?? { ...processOf(event), command: event.comm }];
  for (let parent; lineage.length <= ANCESTORS && (parent = await lookUp(lineage.at(-1)?.ppid ?? 0));) {
    lineage.push(parent);
  }
  return lineage;
}

async function causesOf(changes: StateChange[], before: Entry[], watched: string[]): Promise<StateChange[]> {
  const states = changes.at(-1)?.states ?? [];
  const leavesOf = (change: StateChange | undefined, chart: string): string =>
    change?.states.filter((state) => chartOf(state) === chart).join() ?? '';
  const trails = watched
    .map(chartOf)
    .flatMap((chart) =>
      changes.filter((change, at) => leavesOf(change, chart) !== leavesOf(changes[at - 1], chart)).slice(-TRAIL),
    );
  const wanted = new Set([...states.map((state) => entryInto(changes, state)), ...trails]);
  const causes = changes.filter((change) => wanted.has(change));
  const taint = await taintCause(before);
  return taint && !causes.some(({ event_id }) => event_id === taint.event_id) ? [taint, ...causes] : causes;
}

/** `view` stands in for the session if no state change before the event is left. */
export async function explanationOf(
  id: string,
  entries: Entry[],
  view: SessionView,
  versionNamed: (version: string) => Promise<PolicyVersion | undefined>,
): Promise<Explanation> {
  const own = entries.filter((entry) => entry.id === id);
  const alerts = await newest(own, Infinity, 'alert');
  const event = (await newest(own, 1, 'syscall'))[0] ?? alerts[0]?.syscall;
  const subject = event ?? alerts.at(-1);
  if (!subject) throw new Refusal('invalid', `${id} is no operation and raised no alert, so nothing decided it`);
  const before = entries.slice(
    0,
    entries.findIndex((entry) => entry.id === id),
  );
  const changes = await recentChanges(before);
  // What is said carries no version, so it has that of the session's latest operation.
  const version = (event ?? (await newest(before, 1, 'syscall'))[0])?.policy_version;
  const rule = ruleOf(event, alerts, await versionNamed(version ?? ''));
  const cause = await causeOf(subject, entries);
  const beforeCall = cause ? entries.slice(0, cause.at) : before;
  return {
    event,
    policy_version: version,
    alerts,
    ran: ran(subject),
    rule,
    // A session's first operations come before its user and workspace are known.
    session: (changes.at(-1)?.profile && changes.at(-1)?.session) ?? view,
    profile: changes.at(-1)?.profile ?? (await newest(entries, 1, 'state'))[0]?.profile,
    states: changes.at(-1)?.states ?? [],
    causes: await causesOf(changes, before, rule?.definition?.condition?.state ?? []),
    lineage: event ? await lineageOf(event, before) : [],
    prompt: (
      await newest(
        beforeCall.filter(({ weight }) => weight === 'key'),
        1,
        'semantic',
        'prompt',
      )
    )[0],
    tool_call: cause?.call,
    ...(cause?.guessed && { tool_call_guessed: true }),
  };
}
