/** The chart that every session runs. It does no I/O: it names effects, and the session carries them out. */
import { assign, enqueueActions, fromTransition, setup, stopChild, type ActorRefFromLogic } from 'xstate';
import type { ApprovalRequest } from '../src/model/approval';
import type { ChartProgress, ChartState, ChartStep } from '../src/model/chart';
import type { Coverage, SessionView, TaintLabel } from '../src/model/events';
import type { KernelEvent, KernelSession } from '../src/model/kernel';
import type { AttachPlan } from '../src/model/probes';
import { sameItems } from '../src/model/same-items';
import type { Profile } from '../src/model/session';

/** Plain data, so that a snapshot survives JSON. */
export interface SessionContext {
  session: Omit<KernelSession, 'taint' | 'killed'>;
  origin: SessionView['origin'];
  /** Where the session started, if the kernel saw it start. */
  cwd?: string;
  /** The workspace that the user named. */
  workspace?: string;
  profile?: Profile;
  taint: TaintLabel[];
  coverageCause?: string;
  plan?: AttachPlan;
  tampered?: boolean;
  /** Refusing rules that matched something already said, by `keyOf`. */
  tripped?: string[];
  /** The policies' charts, by name. Each runs as a child actor. */
  charts?: Record<string, ChartProgress>;
  /** Operations refused so far. */
  blocks: number;
  endedMs?: number;
}

export type SessionInput = Omit<SessionContext, 'taint' | 'blocks' | 'endedMs'>;

/** `cause` and `trigger` go into the record of the state change. */
export type SessionEvent = { cause?: string; trigger?: KernelEvent } & (
  | { type: 'START' }
  | { type: 'PROFILED'; profile: Profile }
  /** It has another workspace: one that a person added, or that of a session which its service works for. */
  | { type: 'WIDENED'; profile: Profile }
  /** The session's own rules, roots and marks are in the kernel. */
  | { type: 'ARMED' }
  /** A generation of rules was staged or withdrawn, or the last arming failed. */
  | { type: 'REARM' }
  | { type: 'END'; timeMs: number }
  | { type: 'COVERAGE'; coverage: Coverage }
  | { type: 'IDENTIFIED'; plan?: AttachPlan; tampered: boolean }
  /** The labels that the kernel now holds; none means clean. */
  | { type: 'TAINT'; labels: TaintLabel[] }
  /** A person has cleared the session. */
  | { type: 'UNTAINT' }
  | { type: 'REFUSED'; count: number }
  /** An Ask rule has refused something. */
  | { type: 'ASKED'; request: ApprovalRequest }
  | { type: 'TRIPPED'; rule: string }
  /** A person has approved what tripped the rule. */
  | { type: 'APPROVED'; rule: string }
  | { type: 'QUARANTINE' }
  | { type: 'RELEASE' }
  | { type: 'KILL' }
  | { type: 'CHART_STARTED'; state: ChartState }
  | { type: 'CHART_STEPPED'; name: string; progress: ChartProgress }
  | { type: 'CHART_STOPPED'; name: string }
);

/** What the chart may ask of the session. Each runs after its transition, so one that fails cannot undo the move. */
export const EFFECTS = [
  /** Exports the new state. */
  'announce',
  /** Keeps the state for a later daemon. */
  'save',
  /** Has the pool work out which rules the state calls for, and writes them to the kernel. */
  'arm',
  /** The same, if a rule that the kernel does not judge alone depends on a policy's chart. */
  'armForChart',
  /** Moves the processes to a cgroup of their own, if that is configured. */
  'confine',
  /** Writes the roots, the model's endpoints and the order to kill to the kernel. */
  'writeControl',
  /** Sends SIGKILL to every process. */
  'kill',
  'openApprovals',
  'askForApproval',
  'closeApprovals',
  /** Reads and judges what is left of the conversation, and tells the supervisor. */
  'finish',
] as const;
export type Effect = (typeof EFFECTS)[number];

/** A policy's chart. This one never moves: the session provides the logic that does. */
const policyChart = fromTransition(
  (state: ChartState, _: ChartStep) => state,
  ({ input }: { input: ChartState }) => input,
);
export type PolicyChartActor = ActorRefFromLogic<typeof policyChart>;

/** The id of the child that runs a policy's chart. */
export const childFor = (name: string): string => `chart ${name}`;

function hasMoved({ charts = {} }: SessionContext, name: string, { count, leaves }: ChartProgress): boolean {
  const known = Object.hasOwn(charts, name) ? charts[name] : undefined;
  return known?.count !== count || !sameItems(known.leaves, leaves);
}

const CHANGED = ['announce', 'save', 'arm'] as const;

export const sessionMachine = setup({
  types: {} as { context: SessionContext; events: SessionEvent; input: SessionInput },
  actors: { policyChart },
  actions: {
    ...(Object.fromEntries(EFFECTS.map((name) => [name, () => {}])) as Record<Effect, () => void>),
    /** Copies what an event tells into the context. */
    note: assign(({ context, event }) => factsIn(event, context)),
  },
}).createMachine({
  id: 'session',
  type: 'parallel',
  context: ({ input }) => ({ ...input, taint: [], blocks: 0 }),
  states: {
    lifecycle: {
      initial: 'starting',
      on: {
        START: { actions: ['confine', 'openApprovals', ...CHANGED] },
        REARM: { actions: 'arm' },
        WIDENED: { actions: ['note', 'writeControl', ...CHANGED] },
        CHART_STARTED: {
          actions: enqueueActions(({ event: { state }, enqueue }) => {
            enqueue.stopChild(childFor(state.chart.name));
            enqueue.spawnChild('policyChart', { id: childFor(state.chart.name), input: state });
          }),
        },
        CHART_STEPPED: [
          {
            guard: ({ context, event }) => hasMoved(context, event.name, event.progress),
            actions: ['note', 'announce', 'save', 'armForChart'],
          },
          { actions: 'note' },
        ],
        CHART_STOPPED: {
          actions: [stopChild(({ event }) => childFor(event.name)), 'note', 'announce', 'save', 'armForChart'],
        },
      },
      states: {
        /** The kernel's template for the agent is in force. */
        starting: {
          on: {
            PROFILED: { actions: ['note', 'writeControl', 'openApprovals'] },
            ARMED: { target: 'active', actions: ['announce', 'save'] },
            END: { target: 'ended', actions: 'note' },
          },
        },
        active: { on: { END: { target: 'ended', actions: 'note' } } },
        ended: { entry: ['announce', 'save', 'closeApprovals', 'finish'], on: { PROFILED: { actions: 'note' } } },
      },
    },
    coverage: {
      initial: 'none',
      on: {
        COVERAGE: { actions: 'note' },
        IDENTIFIED: [
          { guard: ({ context, event }) => event.tampered && !context.tampered, actions: ['note', ...CHANGED] },
          { actions: 'note' },
        ],
      },
      states: {
        none: { on: { COVERAGE: [coverageTo('degraded'), coverageTo('full')] } },
        degraded: { on: { COVERAGE: [coverageTo('none'), coverageTo('full')] } },
        full: { on: { COVERAGE: [coverageTo('none'), coverageTo('degraded')] } },
      },
    },
    taint: {
      initial: 'clean',
      states: {
        clean: {
          on: {
            TAINT: { guard: ({ event }) => event.labels.length > 0, target: 'tainted', actions: ['note', ...CHANGED] },
            UNTAINT: { guard: ({ context }) => Boolean(context.tripped?.length), actions: ['note', ...CHANGED] },
          },
        },
        tainted: {
          on: {
            TAINT: [
              { guard: ({ event }) => event.labels.length === 0, target: 'clean', actions: ['note', ...CHANGED] },
              { guard: ({ context, event }) => !sameItems(context.taint, event.labels), actions: ['note', ...CHANGED] },
            ],
            UNTAINT: { target: 'clean', actions: ['note', ...CHANGED] },
          },
        },
      },
    },
    posture: {
      initial: 'normal',
      on: {
        REFUSED: { actions: 'note' },
        ASKED: { actions: 'askForApproval' },
        TRIPPED: {
          guard: ({ context, event }) => !context.tripped?.includes(event.rule),
          actions: ['note', ...CHANGED],
        },
        APPROVED: {
          guard: ({ context, event }) => Boolean(context.tripped?.includes(event.rule)),
          actions: ['note', ...CHANGED],
        },
      },
      states: {
        normal: { on: { QUARANTINE: { target: 'quarantined', actions: [...CHANGED] }, KILL: 'killed' } },
        quarantined: { on: { RELEASE: { target: 'normal', actions: [...CHANGED] }, KILL: 'killed' } },
        /** The kernel is told first, so that no process can fork away from the signal. */
        killed: { entry: ['writeControl', 'kill', ...CHANGED], on: { KILL: { actions: ['writeControl', 'kill'] } } },
      },
    },
  },
});

function coverageTo(target: Coverage): {
  target: Coverage;
  guard(args: { event: { coverage: Coverage } }): boolean;
  actions: readonly ['note', ...typeof CHANGED];
} {
  return { target, guard: ({ event }) => event.coverage === target, actions: ['note', ...CHANGED] };
}

function factsIn(event: SessionEvent, context: SessionContext): Partial<SessionContext> {
  const { tripped = [], charts = {} } = context;
  switch (event.type) {
    case 'PROFILED':
    case 'WIDENED':
      return { profile: event.profile };
    case 'END':
      return { endedMs: event.timeMs };
    case 'COVERAGE':
      return { coverageCause: event.cause };
    case 'IDENTIFIED':
      return { plan: event.plan, tampered: context.tampered || event.tampered };
    case 'TAINT':
      return { taint: event.labels };
    case 'UNTAINT':
      return { taint: [], tripped: [] };
    case 'REFUSED':
      return { blocks: context.blocks + event.count };
    case 'TRIPPED':
      return { tripped: [...tripped, event.rule] };
    case 'APPROVED':
      return { tripped: tripped.filter((rule) => rule !== event.rule) };
    case 'CHART_STEPPED':
      return { charts: { ...charts, [event.name]: event.progress } };
    case 'CHART_STOPPED':
      return { charts: Object.fromEntries(Object.entries(charts).filter(([name]) => name !== event.name)) };
    default:
      return {};
  }
}
