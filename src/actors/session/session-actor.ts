import { createActor, initialTransition, type Actor } from 'xstate';
import { sessionMachine, type SessionEvent, type SessionInput } from '../../../statecharts/session';
import type { KernelEvent, OperationEvent } from '../../model/kernel';
import type { Root, SessionFacts } from '../../model/operation';
import type { Observation, Profile } from '../../model/session';
import { followsCalls, withCalls } from '../../policy';
import { guardsTables } from '../../policy/compile/table-guard';
import type { Dialogue } from './conversation/dialogue';
import { judgesMessages } from '../../policy';
import { chartsFor } from '../../policy/arming';
import { Charts } from './charts';
import type { Generation, SessionPorts } from '../ports';
import { Reporter } from './reporter';
import { factsOf, statesOf, viewOf, type Snapshot } from './snapshot';

/** The snapshot of a session that has just begun. */
export function firstSnapshot(input: SessionInput): Snapshot {
  const [{ value, context }] = initialTransition(sessionMachine, input);
  return { value, context };
}

function summary(snapshot: Snapshot): string {
  const { taint, tampered = false, tripped = [], charts = {} } = snapshot.context;
  return [
    ...statesOf(snapshot),
    ...taint,
    tampered,
    ...tripped,
    ...Object.values(charts).map(({ count }) => count),
  ].join();
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/**
 * Runs one session's chart, and keeps the kernel's maps in step with it.
 *
 * A fault is thrown from the method that met it, or given to `onFault` if it came later. The actor is of no use after
 * that, and `snapshot` is the last sound state.
 */
export class SessionActor {
  private readonly chart: Actor<typeof sessionMachine>;
  readonly charts: Charts;
  private readonly reporter: Reporter;
  /** The roots in the kernel's map. */
  roots: Root[];
  /** The rules armed in the kernel, by generation. */
  readonly rules = new Map<number, number[]>();
  /** The generations that the watched files were found for. */
  private searched = '';
  /** Rounds of arming run one after another, so the last write is always from the newest state. */
  private arming: Promise<void> = Promise.resolve();
  private queued = false;
  private stopped = false;

  constructor(
    private readonly ports: SessionPorts,
    public snapshot: Snapshot,
    private readonly onFault: (error: unknown) => void,
    private readonly dialogue: Pick<Dialogue, 'calls' | 'onUntaint'>,
  ) {
    this.reporter = new Reporter(ports, snapshot.context.session);
    this.roots = snapshot.context.profile?.roots ?? [];
    const machine = sessionMachine.provide({ actions: { report: (_, { batch }) => this.report(batch) } });
    this.chart = createActor(machine, { input: snapshot.context, snapshot: machine.resolveState(snapshot) });
    // `send` throws the error; without a listener xstate would also raise it as uncaught.
    this.chart.subscribe({ error: () => {} });
    this.chart.start();
    this.charts = new Charts(ports, {
      key: this.key,
      parent: this.chart,
      progress: () => this.snapshot.context.charts ?? {},
      onChange: (charts, cause, trigger) => this.send({ type: 'STEPPED', charts }, cause, trigger),
      onFault,
    });
  }

  private get key(): Snapshot['context']['session'] {
    return this.snapshot.context.session;
  }

  private get ended(): boolean {
    return this.snapshot.value.lifecycle === 'ended';
  }

  private get finished(): boolean {
    return this.stopped || this.ended;
  }

  /** Exports the present state. */
  announce(cause: string, trigger?: KernelEvent, snapshot: Snapshot = this.snapshot): void {
    const time = new Date(trigger?.timeMs ?? Date.now()).toISOString();
    const { profile } = snapshot.context;
    const data = {
      event_id: this.ports.eventId(),
      time,
      session_id: this.key.id,
      states: statesOf(snapshot),
      cause,
      ...(trigger?.type === 'operation' && { ref_event: this.ports.eventId(trigger) }),
      ...(trigger?.type === 'step' && { ref_event: this.ports.eventId(trigger.cause) }),
      session: viewOf(snapshot),
      ...(profile && { profile: { groups: profile.groups, roots: this.roots } }),
    };
    // A session can step at the pace of its system calls, so `follow` saves once for a whole batch.
    if (trigger?.type !== 'step') this.ports.save(snapshot);
    this.ports.publish([{ kind: 'state', time, uid: this.key.uid, data }]);
  }

  /** Exports a batch of events. */
  observe(batch: Observation[]): void {
    this.send({ type: 'OBSERVED', batch }, 'events');
  }

  /** Takes the transitions that an exported batch calls for. Doing so twice changes nothing. */
  follow(batch: Observation[]): void {
    for (const { event } of batch) {
      if (event.type === 'end') this.end(event.timeMs);
      if (event.type === 'step') this.charts.follow(event);
      if (event.type !== 'operation') continue;
      if (event.tainted.length > 0 || event.secret) this.followTaint(event);
      if (event.verdict.effect === 'Kill' && event.outcome !== 'dry-run') this.kill('a Kill rule matched', event);
    }
    if (batch.some(({ event }) => event.type === 'step')) this.ports.save(this.snapshot);
  }

  /** Takes over the state that the kernel owns, and finishes a kill that was cut short. */
  reconcile(): void {
    const live = this.ports.kernel.session(this.key);
    if (!live) return;
    this.send({ type: 'TAINT', labels: live.taint }, 'reconciled with the kernel');
    if (live.killed || this.snapshot.value.posture === 'killed') this.kill('reconciled with the kernel');
    this.syncCharts();
  }

  /** Runs the charts of the generation that is in force in the kernel. */
  syncCharts(): void {
    const { profile } = this.snapshot.context;
    const [first, staged] = this.ports.generations();
    if (!profile || this.finished || first?.number !== this.ports.kernel.generation()) return;
    this.charts.sync(chartsFor(first.set, factsOf(this.snapshot, profile)), staged?.set.charts ?? []);
  }

  quarantine(cause: string): void {
    this.send({ type: 'QUARANTINE' }, cause);
  }

  release(cause: string): void {
    this.send({ type: 'RELEASE' }, cause);
  }

  kill(cause: string, trigger?: OperationEvent): void {
    this.send({ type: 'KILL' }, cause, trigger);
    this.writeControl();
    this.ports.kernel.sweep(this.key);
  }

  untaint(cause: string): void {
    this.ports.kernel.untaint(this.key);
    this.dialogue.onUntaint();
    this.send({ type: 'TAINT', labels: [] }, cause);
    this.send({ type: 'CLEARED' }, cause);
  }

  end(timeMs: number): void {
    if (this.ended) return;
    this.send({ type: 'END', timeMs }, 'the last process exited');
    this.reporter.forget();
    this.charts.stop();
  }

  /** Resolves once the kernel holds the present state's rules for every generation, or the actor has faulted. */
  arm(): Promise<void> {
    if (this.queued) return this.arming;
    this.queued = true;
    this.arming = this.arming
      .then(() => {
        this.queued = false;
        return this.armOnce();
      })
      .catch((error: unknown) => {
        if (!this.stopped) this.onFault(error);
      });
    return this.arming;
  }

  /** Amends the pool's last answer for the calls now in flight. This races the tool, so it waits for no thread. */
  followCalls(): void {
    const { profile } = this.snapshot.context;
    for (const generation of this.ports.generations()) {
      const armed = this.rules.get(generation.number);
      if (profile && armed && generation.set.rules.some(followsCalls)) this.writeRules(generation, armed, profile);
    }
  }

  /** Resolves once the arming that is under way is over. */
  settled(): Promise<void> {
    return this.arming;
  }

  stop(): void {
    this.stopped = true;
    this.charts.stop();
    this.chart.stop();
  }

  /** Steps the chart. A change that rules can see is exported with this cause, and armed. */
  send(event: SessionEvent, cause: string, trigger?: KernelEvent): void {
    this.chart.send(event);
    const { status, error, value, context } = this.chart.getSnapshot();
    if (status === 'error') throw error;
    const next: Snapshot = { value, context };
    const changed = summary(next) !== summary(this.snapshot);
    if (changed) this.announce(cause, trigger, next);
    this.snapshot = next;
    if (changed && this.affectsArming(event)) void this.arm();
  }

  /** The kernel itself applies a chart's state to the rules that it judges alone. */
  private affectsArming({ type }: SessionEvent): boolean {
    if (type !== 'STEPPED') return type !== 'ARMED';
    return this.ports
      .generations()
      .some(({ set }) => set.rules.some((rule) => rule.condition?.state && judgesMessages(rule)));
  }

  private report(batch: Observation[]): void {
    for (const { event } of batch) {
      if (event.type === 'operation' && event.runsWritten) this.ports.archive(this.snapshot.context, event);
    }
    this.ports.publish(this.reporter.envelopes(batch));
  }

  private followTaint(event: OperationEvent): void {
    const seen = [...new Set([...this.snapshot.context.taint, ...event.tainted])];
    const labels = this.ports.kernel.session(this.key)?.taint ?? seen;
    this.send({ type: 'TAINT', labels }, `read ${event.resource}`, event);
  }

  private writeRules({ number, set }: Generation, answer: number[], profile: Profile): void {
    const rules = withCalls(set, answer, { ...factsOf(this.snapshot, profile), calls: this.dialogue.calls() });
    this.ports.kernel.arm(this.key, number, rules);
    this.rules.set(number, rules);
  }

  private writeControl(): void {
    const { value, context } = this.snapshot;
    const endpoints = context.profile?.endpoints ?? [];
    this.ports.kernel.control(this.key, { roots: this.roots, endpoints, killed: value.posture === 'killed' });
  }

  private async readProfile(): Promise<Profile> {
    const profile = await this.ports.profile(this.snapshot.context);
    if (this.stopped) return profile;
    for (const warning of profile.warnings) this.ports.log.warn({ session: this.key.id }, warning);
    this.roots = profile.roots;
    this.send({ type: 'PROFILED', profile }, 'profiled');
    this.writeControl();
    return profile;
  }

  private async armOnce(): Promise<void> {
    const profile = this.snapshot.context.profile ?? (await this.readProfile());
    if (this.finished) return;
    const facts = factsOf(this.snapshot, profile);
    const generations = this.ports.generations();
    const armed = new Set<number>();
    for (const { number, set } of generations) {
      const rules = await this.ports.pool.armedRules(set, facts);
      if (this.finished) return;
      armed.add(number);
      this.writeRules({ number, set }, rules, profile);
      await this.guardTables({ number, set }, facts);
    }
    for (const number of this.rules.keys()) if (!armed.has(number)) this.rules.delete(number);

    const wanted = [...armed].join();
    if (wanted !== this.searched) await this.watchNamedFiles(generations, facts);
    this.searched = wanted;
    if (this.snapshot.value.lifecycle === 'starting') this.syncCharts();
    if (!this.finished) this.send({ type: 'ARMED' }, ['armed', ...profile.warnings].join('; '));
  }

  private async guardTables({ number, set }: Generation, facts: SessionFacts): Promise<void> {
    const guard = set.rules.some(guardsTables) ? await this.ports.pool.tableGuard(set, facts) : undefined;
    if (!this.finished) this.ports.kernel.guardTables(this.key, number, guard);
  }

  /** Until the flip, the files of both generations must be watched. */
  private async watchNamedFiles(generations: Generation[], facts: SessionFacts): Promise<void> {
    const searches = await Promise.all(generations.map(({ set }) => this.ports.pool.findNamedFiles(set, facts)));
    if (this.finished) return;
    const roots = [...facts.roots, ...searches.flatMap((found) => found.roots)];
    this.roots = distinct(roots, (root) => JSON.stringify([root.kind, root.path, root.as]));
    this.writeControl();
    const named = searches.flatMap((found) => found.files);
    const files = distinct(named, (file) => file.path);
    await this.ports.kernel.watchFiles(this.key, files);
  }
}
