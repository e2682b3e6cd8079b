/** A session's chart state as plain data, and the views of it that others read. */
import { initialTransition } from 'xstate';
import { sessionMachine, type SessionContext, type SessionInput } from '../../../statecharts/session';
import { NOT_ENDED, type SessionView } from '../../model/events';
import type { SessionFacts } from '../../model/operation';
import type { Profile, SESSION_REGIONS } from '../../model/session';

export interface Snapshot {
  value: { [Region in keyof typeof SESSION_REGIONS]: (typeof SESSION_REGIONS)[Region][number] };
  context: SessionContext;
}

/** The snapshot of a session that has just begun. */
export function firstSnapshot(input: SessionInput): Snapshot {
  const [{ value, context }] = initialTransition(sessionMachine, input);
  return { value, context };
}

/** The active states, as `session.<region>.<state>`; then the innermost ones of the policies' charts. */
export function statesOf({ value, context }: Snapshot): string[] {
  const builtIn = Object.entries(value).map(([region, state]) => `session.${region}.${state}`);
  return [...builtIn, ...Object.values(context.charts ?? {}).flatMap(({ leaves }) => leaves)];
}

/** The facts that decide a live session's rules. Arming is what makes a session active, so it counts as such. */
export function factsOf(
  { value, context }: Snapshot,
  { user, groups, roots, clouds, undo }: Pick<Profile, 'user' | 'groups' | 'roots' | 'clouds' | 'undo'>,
): SessionFacts {
  return {
    agent: context.session.agent,
    user,
    uid: context.session.uid,
    groups,
    roots,
    clouds,
    launched: context.origin === 'run',
    undo,
    state: 'active',
    coverage: value.coverage,
    tampered: context.tampered ?? false,
    tripped: context.tripped,
    taint: context.taint,
    states: statesOf({ value: { ...value, lifecycle: 'active' }, context }),
  };
}

export function viewOf({ value, context }: Snapshot, members: number[] = []): SessionView {
  const { session, profile, taint, endedMs } = context;
  const workspace = profile?.roots.find((root) => root.kind === 'workspace' && !root.project)?.path;
  return {
    id: session.id,
    agent: session.agent,
    root_pid: session.rootPid,
    cgroup_id: profile?.cgroup?.id ?? session.cgroupId,
    ...(profile?.cgroup && { cgroup_path: profile.cgroup.path }),
    start_time: new Date(session.startedMs).toISOString(),
    end_time: endedMs === undefined ? NOT_ENDED : new Date(endedMs).toISOString(),
    state: value.lifecycle === 'ended' ? 'ended' : 'active',
    ...(members.length > 0 && { members }),
    coverage: value.coverage,
    ...(context.coverageCause && { coverage_cause: context.coverageCause }),
    ...(context.plan && { attach_plan: context.plan }),
    ...(context.tampered && { tampered: true }),
    ...(taint.length > 0 && { tainted: true, taint_labels: taint }),
    uid: session.uid,
    user: profile?.user ?? String(session.uid),
    ...(workspace && { workspace }),
    ...(profile?.undo && { undo: true }),
    posture: value.posture,
    origin: context.origin,
    ...(profile?.launchedBy && { launched_by: profile.launchedBy }),
    blocks: context.blocks,
  };
}
