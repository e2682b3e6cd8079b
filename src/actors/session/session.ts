/** One session: all that it knows and does. `send` is the only way in, and no fault gets out of it. */
import { createActor, fromTransition, type Actor } from 'xstate';
import { childFor, EFFECTS, sessionMachine } from '../../../statecharts/session';
import type { Effect, PolicyChartActor, SessionContext, SessionEvent } from '../../../statecharts/session';
import type { ChartState, ChartStep } from '../../model/chart';
import type { SessionView } from '../../model/events';
import type { KernelEvent, OperationEvent } from '../../model/kernel';
import type { Root } from '../../model/root';
import type { ProcessNode } from '../../model/session';
import { judgesMessages } from '../../policy';
import { stepChart } from '../../policy/chart/step';
import type { Generation, SessionPorts } from '../ports';
import { Arming } from './arming';
import { Charts } from './charts';
import { Conversation, type Shared } from './conversation/conversation';
import { Effects } from './effects';
import type { SessionMessage } from './messages';
import type { View } from '../../model/view';
import { ProcessTree } from './process-tree';
import { withProject } from './projects';
import { askAbout, Reporter, stateRecord } from './reporter';
import { Exposures } from './secrets/exposures';
import { Watch } from './secrets/watch';
import type { Self } from './self';
import { viewOf, type Snapshot } from './snapshot';
import { Undo } from './undo';

const RECONCILED = 'reconciled with the kernel';

/** xstate also sends a child its own event when it stops it. */
const policyChart = fromTransition(
  (state: ChartState, event: ChartStep) => (event.type === 'step' ? stepChart(state, event) : state),
  ({ input }: { input: ChartState }) => input,
);

/** What the rest of the daemon has of a session. Only `send` changes anything. */
export interface SessionRef {
  /** Never throws. Returns false if any of it failed; the log then has the cause, and the session is restarted. */
  send(message: SessionMessage): boolean;
  readonly key: SessionContext['session'];
  readonly snapshot: Snapshot;
  /** The roots in the kernel's map. */
  readonly roots: Root[];
  /** Events whose export waits for a restart. */
  readonly held: number;
  /** Resolves once the session has ended, and all that it said is read and judged. */
  readonly finished: Promise<void>;
  view(members?: number[]): SessionView;
  process(pid: number): ProcessNode | undefined;
  /** The rules that the kernel holds for this generation, if it has been given any. */
  rulesIn(generation: Generation): number[] | undefined;
  /** Resolves once the arming that is under way is over, with whether it succeeded. */
  armed(): Promise<boolean>;
  /** Resolves once all that was said so far is judged. */
  judged(): Promise<void>;
  /** Where the daemon finds its files. */
  filesView(): View;
  /** Resolves once the state of each of its workspaces is kept, or it is known that it will not be; and its secrets are learnt. */
  undoable(): Promise<void>;
}

/** What a session has of its supervisor. */
export interface Parent {
  shared: Shared;
  /** Must not throw. */
  onFault(error: unknown): void;
  onEnded(): void;
}

function wasStopped(event: KernelEvent): boolean {
  return event.type === 'operation' && (event.outcome === 'refused' || event.outcome === 'killed');
}

export class Session implements SessionRef, Self {
  readonly key: SessionContext['session'];
  readonly effects: Effects;
  readonly finished: Promise<void>;
  private onFinished = (): void => {};
  private chart: Actor<typeof sessionMachine>;
  /** The effects that the transition under way has called for. */
  private readonly due: Effect[] = [];
  private readonly timers = new Map<string, () => void>();
  private readonly tree = new ProcessTree();
  private readonly reporter: Reporter;
  private readonly arming: Arming;
  private readonly charts = new Charts(this);
  private readonly undo = new Undo(this);
  private readonly secrets = new Watch(this, () => this.arming.roots);
  private readonly exposures = new Exposures(this, this.secrets);
  private readonly conversation: Conversation;
  private unsaved = false;
  private stopped = false;

  /** Calls no port. The session does nothing until it is sent `start`. */
  constructor(
    readonly ports: SessionPorts,
    public snapshot: Snapshot,
    private readonly parent: Parent,
  ) {
    this.key = snapshot.context.session;
    this.effects = new Effects(ports, this.key.id, parent.onFault);
    this.finished = new Promise((resolve) => (this.onFinished = resolve));
    this.reporter = new Reporter(ports, this.key);
    this.arming = new Arming(
      this,
      () => this.conversation.calls(),
      (paths) => this.secrets.learn(paths),
    );
    this.conversation = new Conversation(this, this.arming, this.charts, this.undo, this.exposures, parent.shared);
    this.chart = this.startChart();
  }

  get ended(): boolean {
    return this.snapshot.value.lifecycle === 'ended';
  }

  get roots(): Root[] {
    return [...this.arming.roots, ...this.arming.unkept];
  }

  get held(): number {
    return this.effects.heldEvents;
  }

  view(members?: number[]): SessionView {
    return { ...viewOf(this.snapshot, members), ...this.conversation.tally, ...this.undo.tally };
  }

  process(pid: number): ProcessNode | undefined {
    return this.tree.node(pid);
  }

  rulesIn(generation: Generation): number[] | undefined {
    return this.arming.rulesIn(generation);
  }

  filesView(): View {
    return this.ports.viewOf(this.key);
  }

  armed(): Promise<boolean> {
    return this.arming.settled();
  }

  judged(): Promise<void> {
    return this.conversation.judge.idle();
  }

  async undoable(): Promise<void> {
    if (this.snapshot.value.lifecycle === 'starting') await this.arming.settled();
    await this.undo.settled();
    if (this.arming.undoHasFailed) await this.arming.settled();
  }

  send(message: SessionMessage): boolean {
    if (this.stopped) return false;
    const { effects } = this;
    const before = effects.faults;
    if (!effects.attempt(() => this.handle(message))) effects.attempt(() => this.countLost(message));
    // A chart can step at the pace of system calls, so a whole message is saved once.
    if (this.unsaved) effects.retry(() => this.save());
    return effects.faults === before;
  }

  schedule(name: string, delayMs = 0, message?: SessionMessage): void {
    this.timers.get(name)?.();
    this.timers.delete(name);
    if (!message) return;
    const cancel = this.ports.clock.after(delayMs, () => {
      this.timers.delete(name);
      this.send(message);
    });
    this.timers.set(name, cancel);
  }

  raise(event: SessionEvent): void {
    this.chart.send(event);
    const { status, error, value, context } = this.chart.getSnapshot();
    const due = this.due.splice(0);
    if (status === 'error') {
      this.chart = this.startChart();
      throw error;
    }
    const snapshot = (this.snapshot = { value, context });
    for (const effect of due) this.effects.retry(() => this.perform(effect, event, snapshot));
  }

  child(name: string): PolicyChartActor | undefined {
    return this.chart.getSnapshot().children[childFor(name)];
  }

  private handle(message: SessionMessage): void {
    const { conversation, effects } = this;
    switch (message.type) {
      case 'events':
        return this.observe(message.events);
      case 'chunk':
        return conversation.onChunk(message.chunk);
      case 'heard':
        return conversation.onHeard(message.heard);
      case 'probes':
        return conversation.onProbes(message.report);
      case 'query-refused':
        return effects.retry(() => conversation.onQueryRefused(message.refusal), 1);
      case 'query-delivered':
        return conversation.judge.onQueryDelivered(message.id);
      case 'exposure':
        return effects.retry(() => this.exposures.onExposure(message.exposure), 1);
      case 'exposures-gathered':
        return this.exposures.conclude();
      case 'awaits-reading':
        return void this.secrets.settled().then(() => effects.retry(() => this.resume(message.pid)));
      case 'committed':
        this.secrets.vault.noteCommitted(message.texts);
        return effects.retry(() => this.secrets.apply());
      case 'secrets-overflowed':
        return this.exposures.onOverflow();
      case 'secrets-changed':
        return effects.retry(() => this.exposures.reconcile());
      case 'judged':
        return conversation.judge.resume();
      case 'open-files':
        return conversation.transcripts.resume(message.pid, message.paths);
      case 'poll-transcripts':
        return effects.retry(() => conversation.transcripts.poll());
      case 'transcript':
        return conversation.decoder.recall(message.items, message.provider, message.pid);
      case 'members':
        return message.members.forEach((member) => this.tree.add(member));
      case 'kill':
        return this.raise({ type: 'KILL', cause: message.cause });
      case 'quarantine':
        return this.raise({ type: 'QUARANTINE', cause: message.cause });
      case 'release':
        return this.raise({ type: 'RELEASE', cause: message.cause });
      case 'untaint':
        // Not an effect of the chart's: tried again later, it could clear a taint that came after the order.
        this.ports.kernel.untaint(this.key);
        conversation.onUntaint();
        return this.raise({ type: 'UNTAINT', cause: message.cause });
      case 'approved':
        effects.retry(() => this.exposures.onApproved());
        return this.raise({ type: 'APPROVED', rule: message.rule, cause: 'approved' });
      case 'client':
        return this.serve(message.roots);
      case 'workspaces':
        return this.addWorkspaces(message.paths);
      case 'start':
        return this.raise({ type: 'START', cause: message.cause });
      case 'profiled':
        this.raise({ type: 'PROFILED', profile: message.profile });
        effects.retry(() => this.undo.cover());
        effects.retry(() => this.charts.sync());
        conversation.judge.resume();
        return message.profile.warnings.forEach((warning) => this.ports.log.warn({ session: this.key.id }, warning));
      case 'arm':
        return this.raise({ type: 'REARM' });
      case 'armed':
        return this.raise({
          type: 'ARMED',
          cause: ['armed', ...this.snapshot.context.profile!.warnings, ...(message.warnings ?? [])].join('; '),
        });
      case 'flipped':
        effects.retry(() => this.arming.writeTableGuard());
        effects.retry(() => this.secrets.refresh());
        return this.charts.sync();
      case 'undo-gaps':
        this.arming.unkept = this.undo.onGaps(message.gaps);
        this.arming.undoHasFailed = message.gaps.failed.length > 0;
        if (this.arming.undoHasFailed) this.raise({ type: 'REARM' });
        return effects.retry(() => this.arming.writeControl());
      case 'chart-timer':
        return this.charts.onTimer(message.name);
      case 'tick':
        effects.attempt(() => this.reconcile());
        effects.attempt(() => this.secrets.refresh());
        effects.attempt(() => this.exposures.reconcile());
        return conversation.tick();
      case 'gone':
        return this.end(this.ports.clock.now());
      case 'failed':
        throw message.error;
      case 'restart':
        this.reporter.forget();
        effects.resume();
        effects.attempt(() => this.secrets.refresh());
        effects.attempt(() => this.reconcile());
        this.raise({ type: 'REARM' });
        return conversation.judge.resume();
      case 'stop':
        return this.stop();
      default:
        return message satisfies never;
    }
  }

  /** Carries out one of the chart's effects. `snapshot` is the state that `event` led to. */
  private perform(effect: Effect, event: SessionEvent, snapshot: Snapshot): void {
    const { ports, key } = this;
    switch (effect) {
      case 'announce': {
        const change = { ...event, snapshot, roots: this.roots, timeMs: event.trigger?.timeMs ?? ports.clock.now() };
        return this.effects.report(1, () => [stateRecord(ports, change)]);
      }
      case 'save':
        return void (this.unsaved = true);
      case 'arm':
        this.arming.request();
        return this.undo.cover();
      case 'armForChart': {
        const rules = ports.generations().map(({ set }) => set.rules);
        const matters = rules.some((all) => all.some((rule) => rule.condition?.state && judgesMessages(rule)));
        return matters ? this.arming.request() : undefined;
      }
      case 'confine':
        return snapshot.context.profile ? undefined : ports.confine?.(key);
      case 'writeControl':
        return this.arming.writeControl();
      case 'kill':
        return ports.kernel.sweep(key);
      case 'openApprovals':
        if (ports.isUnattended(snapshot)) ports.markUnattended(key);
        return ports.authority?.welcome(key.id);
      case 'askForApproval':
        return event.type === 'ASKED' ? ports.authority?.ask(key.id, event.request) : undefined;
      case 'closeApprovals':
        return ports.authority?.dismiss(key.id);
      case 'finish':
        this.parent.onEnded();
        this.effects.attempt(() => this.exposures.conclude());
        this.reporter.forget();
        this.charts.stop();
        return void this.conversation
          .finish()
          .then(() => this.undo.finish())
          .then(() => void this.effects.attempt(() => this.secrets.port?.redact([])))
          .then(this.onFinished);
      default:
        return effect satisfies never;
    }
  }

  private startChart(): Actor<typeof sessionMachine> {
    const actions = Object.fromEntries(EFFECTS.map((effect) => [effect, () => void this.due.push(effect)]));
    const machine = sessionMachine.provide({ actions, actors: { policyChart } });
    const chart = createActor(machine, { input: this.snapshot.context, snapshot: machine.resolveState(this.snapshot) });
    // `raise` throws the error; without a listener xstate would also raise it as uncaught.
    chart.subscribe({ error: () => {} });
    return chart.start();
  }

  /** Exports a batch, and then takes the transitions that it calls for. */
  private observe(events: KernelEvent[]): void {
    const { effects, ports } = this;
    const batch = events.map((event) => this.tree.observe(event));
    const count = events.filter(wasStopped).length;
    if (count > 0) this.raise({ type: 'REFUSED', count });
    effects.attempt(() => this.conversation.observe(batch));
    effects.report(batch.length, () => askAbout(this, this.reporter.envelopes(batch)));
    for (const event of events) {
      if (event.type === 'end') this.end(event.timeMs);
      if (event.type === 'copy') this.checkCopy(event.pid);
      if (event.type === 'step') effects.retry(() => this.charts.follow(event));
      if (event.type !== 'operation') continue;
      if (event.unread) void this.secrets.learn([event.resource]);
      if (event.runsWritten) effects.retry(() => ports.archive(this.snapshot.context, event));
      if (event.tainted.length > 0 || event.secret) effects.retry(() => this.followTaint(event));
      if (event.verdict.effect === 'Kill' && event.outcome !== 'dry-run') {
        this.raise({ type: 'KILL', cause: 'a Kill rule matched', trigger: event });
      }
    }
  }

  private checkCopy(pid: number): void {
    const check = (): void =>
      void this.ports.checkCopy(this.key, pid).catch((error: unknown) => this.send({ type: 'failed', error }));
    this.effects.retry(check);
  }

  /** In quarantine it stays stopped, and the release continues it. */
  private resume(pid: number): void {
    if (this.snapshot.value.posture !== 'quarantined') this.secrets.resume(pid);
  }

  private serve(clientRoots: Root[]): void {
    const roots = withProject(this.snapshot.context.profile?.roots ?? [], clientRoots);
    if (roots) this.widen(roots, 'its service works for another project too');
  }

  private addWorkspaces(paths: string[]): void {
    const added = paths.map((path): Root => ({ kind: 'workspace', path }));
    this.widen([...(this.snapshot.context.profile?.roots ?? []), ...added], `new workspace: ${paths.join(', ')}`);
  }

  private widen(roots: Root[], cause: string): void {
    const { profile } = this.snapshot.context;
    if (!profile) return;
    this.arming.roots = [...roots, ...this.arming.roots.filter((root) => root.as)];
    this.raise({ type: 'WIDENED', profile: { ...profile, roots }, cause });
  }

  private followTaint(event: OperationEvent): void {
    const seen = [...new Set([...this.snapshot.context.taint, ...event.tainted])];
    const labels = this.ports.kernel.session(this.key)?.taint ?? seen;
    this.raise({ type: 'TAINT', labels, cause: `read ${event.resource}`, trigger: event });
  }

  /** Takes over the state that the kernel owns, and finishes a kill that was cut short. */
  private reconcile(): void {
    const live = this.ports.kernel.session(this.key);
    if (!live) return;
    this.raise({ type: 'TAINT', labels: live.taint, cause: RECONCILED });
    if (live.killed || this.snapshot.value.posture === 'killed') this.raise({ type: 'KILL', cause: RECONCILED });
    this.charts.sync();
  }

  private end(timeMs: number): void {
    this.raise({ type: 'END', timeMs, cause: 'the last process exited' });
  }

  private countLost(message: SessionMessage): void {
    if (message.type === 'events') this.effects.lose(message.events.length);
    if (message.type === 'chunk' || message.type === 'heard' || message.type === 'transcript') {
      this.conversation.onLost('a fault in the daemon lost part of the conversation');
    }
  }

  private save(): void {
    this.unsaved = false;
    if (this.ended) this.ports.discard(this.key.id);
    else this.ports.save(this.snapshot);
  }

  private stop(): void {
    this.effects.close();
    this.stopped = true;
    this.unsaved = !this.ended;
    for (const cancel of this.timers.values()) cancel();
    this.arming.stop();
    this.chart.stop();
    this.onFinished();
    this.conversation.stop();
  }
}
