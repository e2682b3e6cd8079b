/** One recorded session under one set of rules. It keeps what the kernel and the actor would have kept. */
import type { SemanticEvent, StateChange, SyscallEvent, TaintLabel } from '../model/events';
import type { Marker, Operation, SessionFacts } from '../model/operation';
import type { PolicySet, Rule } from '../model/rule';
import type { Call } from '../model/semantic';
import { type Effect, EFFECTS, refuses, type Verdict } from '../model/verdict';
import { chartEvents, type ChartRun, decide, decideMessage, keyOf, messageEvents, openChartRun } from '../policy';
import { Windows } from '../policy/rates';
import { subjectOf } from '../policy/subject';
import { ran } from './explanation';
import { type CallReader, factsAt, messageOf, operationsOf, takesPart } from './operations';

const TAINT: TaintLabel[] = ['sensitive', 'user-unseen'];
/** As many as the kernel remembers for a process's exit. */
const COMMANDS_KEPT = 8;

export interface Judgement {
  effect: Effect;
  rule?: Rule;
  /** The audit-mode rule that matched. */
  shadow?: Rule;
  /** The rules with a rate that it passed by. */
  rated?: Rule[];
}

function strongest(judgements: Judgement[]): Judgement {
  const [first] = judgements.toSorted((a, b) => EFFECTS.indexOf(b.effect) - EFFECTS.indexOf(a.effect));
  const rated = [...new Set(judgements.flatMap((each) => each.rated ?? []))];
  return { effect: 'Allow', ...first, shadow: judgements.find(({ shadow }) => shadow)?.shadow, rated };
}

function judgementOf({ rules }: PolicySet, { effect, rule = -1, shadow = -1, rated }: Verdict): Judgement {
  return { effect, rule: rules[rule], shadow: rules[shadow], rated: rated?.map((index) => rules[index]!) };
}

/** Decides one event's operations as the kernel would: the strongest verdict stands. Pure. */
export function judge(
  set: PolicySet,
  session: SessionFacts,
  event: SyscallEvent,
  operations: Operation[],
): Judgement & { taints: boolean } {
  const own = event.notes ? { ...set, rules: set.rules.filter((rule) => takesPart(rule, event)) } : set;
  const decisions = operations.map((operation) => decide(own, session, operation));
  const taints = decisions.some(({ signals }) => signals.includes('sensitive') && !signals.includes('spared'));
  const judgement = strongest(decisions.map((decision) => judgementOf(own, decision)));
  const granted =
    event.notes?.includes('granted') && judgement.effect === 'Ask' && judgement.rule?.name === event.rule_name;
  return { ...judgement, effect: granted ? 'Audit' : judgement.effect, taints };
}

export class Rerun {
  /** As recorded. */
  private session: SessionFacts;
  private readonly charts: ChartRun;
  private nowMs: number;
  /** `gained`: a secret that was refused is now read. `spared`: the read that brought the taint is now refused. */
  private taint: 'recorded' | 'gained' | 'spared' = 'recorded';
  private readonly markers = new Map<Marker, number>();
  private readonly calls = new Map<string, Call>();
  private readonly windows = new Windows();
  private readonly tripped = new Set<string>();
  private readonly commands = new Map<number, Operation[]>();

  constructor(
    private readonly set: PolicySet,
    private readonly start: StateChange,
    private readonly callOf: CallReader,
  ) {
    this.session = factsAt(start, start.profile);
    this.charts = openChartRun(set, this.session);
    this.nowMs = Date.parse(start.session.start_time);
  }

  follow(change: StateChange): void {
    if (!change.profile && this.start.profile) return;
    if (this.session.taint.length > 0 && !change.session.tainted) this.taint = 'recorded';
    this.session = factsAt(change, change.profile);
  }

  /** What other rules make of the event, with the session in the states that were recorded. Changes nothing. */
  asRecorded(set: PolicySet, event: SyscallEvent | SemanticEvent): Judgement {
    const overRate = 'verdict' in event && event.notes?.includes('over-rate');
    const due = overRate ? [keyOf({ policy: event.policy_name ?? '', name: event.rule_name ?? '' })] : [];
    const session = { ...this.session, calls: [...this.calls.values()], due };
    const since = this.since(event);
    if ('verdict' in event)
      return judge(
        set,
        session,
        event,
        this.operations(event).map((each) => ({ ...each, since })),
      );
    return judgementOf(
      set,
      decideMessage(set, session, { ...messageOf(event, this.callOf), taint: session.taint, since }),
    );
  }

  /** Decides the event. Call `commit` on the result before the next one. */
  act(event: SyscallEvent): (Judgement & { commit(): void }) | undefined {
    const since = this.since(event);
    const operations = this.operations(event).map((each) => ({ ...this.withTaint(each), since }));
    const [first] = operations;
    if (!first) return undefined;
    const session = this.factsAtTime(event);
    const { taints, ...judgement } = judge(this.set, session, event, operations);
    const commit = (): void => {
      const allowed = !refuses(judgement.effect);
      this.count(judgement);
      if (!event.notes?.includes('interpreted')) {
        this.charts.fire(
          operations.flatMap((each) => chartEvents(this.set, session, each)),
          judgement.effect,
        );
        this.noteCommand(event, first, allowed);
      }
      this.markers.set(first.action, Date.parse(event.time));
      if (allowed && (taints || event.taints))
        this.taint = ran(event) && this.taint !== 'gained' ? 'recorded' : 'gained';
      else if (event.taints && this.session.taint.length === 0 && this.taint === 'recorded') this.taint = 'spared';
    };
    return { ...judgement, commit };
  }

  hear(event: SemanticEvent): Judgement & { commit(): void } {
    const session = this.factsAtTime(event);
    const standing = { due: session.due ?? [] };
    const message = { ...messageOf(event, this.callOf), taint: session.taint, since: this.since(event), standing };
    const judgement = judgementOf(this.set, decideMessage(this.set, session, message));
    const commit = (): void => {
      const { rule, effect } = judgement;
      this.count(judgement);
      this.charts.fire(messageEvents(this.set, session, message), effect);
      const markers: Marker[] = message.query ? ['query'] : (message.call?.intents ?? []);
      for (const marker of markers) this.markers.set(marker, Date.parse(event.time));
      if (event.tool_use && !event.tool_use.hosted && message.call)
        this.calls.set(event.tool_use.id, { ...message.call, standing });
      if (event.tool_result) this.calls.delete(event.tool_result.id);
      if (rule && refuses(effect) && subjectOf(rule) === 'message') this.tripped.add(keyOf(rule));
    };
    return { ...judgement, commit };
  }

  private count({ effect, rated = [] }: Judgement): void {
    if (!refuses(effect)) for (const rule of rated) this.windows.count(rule, this.nowMs * 1e6);
  }

  /** An exit is judged on each command that its process has run. */
  private operations(event: SyscallEvent): Operation[] {
    const operations = operationsOf(event);
    const commands = event.operation === 'exit' ? this.commands.get(event.host_pid) : undefined;
    if (!commands) return operations;
    return operations.flatMap((exit) => commands.map(({ path, invoked, argv }) => ({ ...exit, path, invoked, argv })));
  }

  private noteCommand({ host_pid: pid }: SyscallEvent, operation: Operation, allowed: boolean): void {
    if (operation.action === 'exit') this.commands.delete(pid);
    if (operation.action !== 'exec' || !allowed) return;
    this.commands.set(pid, [...(this.commands.get(pid) ?? []), operation].slice(0, COMMANDS_KEPT));
  }

  private withTaint(operation: Operation): Operation {
    if (this.taint === 'recorded' || operation.facts.includes('upkeep')) return operation;
    const others = operation.facts.filter((fact) => !TAINT.some((label) => label === fact));
    return { ...operation, facts: this.taint === 'gained' ? [...others, ...TAINT] : others };
  }

  private since({ time }: { time: string }): Operation['since'] {
    const nowMs = Date.parse(time);
    return Object.fromEntries([...this.markers].map(([marker, at]) => [marker, Math.max(0, nowMs - at) * 1e6]));
  }

  /** Lets the charts' timers run up to the event. */
  private factsAtTime({ time }: { time: string }): SessionFacts {
    const waited = Math.max(0, Date.parse(time) - this.nowMs);
    this.nowMs += waited;
    this.charts.wait(waited);
    const taint = { recorded: this.session.taint, gained: TAINT, spared: [] }[this.taint];
    const states = [
      ...this.session.states.filter((state) => /^session\.(?!taint\.)/.test(state)),
      `session.taint.${taint.length > 0 ? 'tainted' : 'clean'}`,
      ...this.charts.states(),
    ];
    const due = this.windows.due(this.set.rules, this.nowMs * 1e6);
    return { ...this.session, taint, states, due, calls: [...this.calls.values()], tripped: [...this.tripped] };
  }
}
