/** A session's own charts: a child actor for each, which follows the kernel and steps it for timers and messages. */
import type { PolicyChartActor } from '../../../statecharts/session';
import { STEP_MODULUS, type Chart, type ChartPosition, type ChartProgress } from '../../model/chart';
import type { StepEvent } from '../../model/kernel';
import { sameItems } from '../../model/same-items';
import { chartsFor } from '../../policy/arming';
import { nextOf } from '../../policy/chart/flatten';
import { indexOfState, nearestState } from '../../policy/chart/heirs';
import { chartAt, nextTimer } from '../../policy/chart/step';
import type { Self } from './self';
import { factsOf } from './snapshot';

/** How long the steps that the kernel is ahead by may take to arrive, before they count as lost. */
const PATIENCE_MS = 250;
const LONGEST_SLEEP_MS = 2 ** 31 - 1;
/** A message's step is given up if the session's own processes get in first this many times. */
const ATTEMPTS = 64;
const RESOURCE_LIMIT = 200;
const RECONCILED = 'reconciled with the kernel';

/** How many steps `count` is past `other`; negative if it is behind. */
function lead(count: number, other: number): number {
  return ((count - other + 1.5 * STEP_MODULUS) % STEP_MODULUS) - STEP_MODULUS / 2;
}

export class Charts {
  /** The charts that the last `sync` found in force for the session. */
  private inForce: Chart[] = [];
  /** By chart name: a position that the kernel has reached, while the steps that led there may still arrive. */
  private readonly awaited = new Map<string, ChartPosition>();

  constructor(private readonly self: Self) {}

  /** Takes a step that the kernel has taken. One that is not news changes nothing. */
  follow(step: StepEvent): void {
    const book = this.self.ports.ruleBook(step.generation);
    const chart = book?.charts?.find(({ id }) => id === step.to.chart);
    const event = book?.rules[step.rule]?.name;
    const ahead = chart ? lead(step.to.count, this.countOf(chart)) : 0;
    if (!chart || !event || ahead <= 0) return;
    if (ahead === 1) this.actorFor(chart).send({ type: 'step', event, atMs: step.timeMs });
    const { action, resource } = step.cause;
    const skipped = ahead > 1 ? `, after ${ahead - 1} steps that were not seen` : '';
    this.arrive(chart, step.to, `${event} (${action} ${resource.slice(0, RESOURCE_LIMIT)})${skipped}`, step);
  }

  /** Runs the charts of the generation in force, each from where the kernel has the session. Staged ones keep their places. */
  sync(): void {
    const { key, ports, snapshot, ended } = this.self;
    const { profile, charts: running = {} } = snapshot.context;
    const [first, staged] = ports.generations();
    if (!profile || ended || first?.number !== ports.kernel.generation()) return;
    const charts = chartsFor(first.set, factsOf(snapshot, profile));
    this.inForce = charts;
    const positions = ports.kernel.positions(key);
    if (!positions) return;
    for (const position of positions) {
      const wanted = [...charts, ...(staged?.set.charts ?? [])].some(({ id }) => id === position.chart);
      if (!wanted) ports.kernel.moveChart(key, position);
    }
    for (const name of Object.keys(running)) {
      if (charts.some((chart) => chart.name === name)) continue;
      this.wake(name);
      this.self.raise({ type: 'CHART_STOPPED', name, cause: `${name}: no longer in force` });
    }
    for (const chart of charts) this.settle(chart);
  }

  /** Steps a chart for something that was said. */
  fire(name: string, event: string, cause: string): void {
    const chart = this.inForce.find((each) => each.name === name);
    for (let attempt = 0; chart && attempt < ATTEMPTS; attempt++) {
      const from = this.positionIn(chart);
      if (!from) return;
      this.catchUp(chart, from);
      if (this.step(chart, from, event, `${event} (${cause})`)) return;
    }
  }

  /** A timer counts only if the kernel has taken no step that the session has yet to see, since that may restart it. */
  onTimer(name: string): void {
    const chart = this.inForce.find((each) => each.name === name);
    if (!chart) return;
    const awaited = this.awaited.get(name);
    if (awaited) this.catchUp(chart, awaited);
    const timer = awaited ? undefined : this.timerOf(chart);
    if (!timer || this.self.ports.clock.now() < timer.dueMs) return this.awaitTimer(chart);
    const from = this.positionIn(chart);
    if (from?.count !== this.countOf(chart) || !this.step(chart, from, timer.event, timer.event)) this.settle(chart);
  }

  /** Ends the timers. Steps that arrive late are still followed. */
  stop(): void {
    for (const { name } of this.inForce) this.wake(name);
  }

  private progressOf({ name }: Chart): ChartProgress | undefined {
    const all = this.self.snapshot.context.charts ?? {};
    return Object.hasOwn(all, name) ? all[name] : undefined;
  }

  private countOf(chart: Chart): number {
    return this.progressOf(chart)?.count ?? 0;
  }

  private positionIn({ id }: Chart): ChartPosition | undefined {
    const positions = this.self.ports.kernel.positions(this.self.key);
    return positions && (positions.find(({ chart }) => chart === id) ?? { chart: id, state: 0, index: 0, count: 0 });
  }

  /** The chart's actor: a new one, unless the one that runs is for this very chart and in these `leaves`. */
  private actorFor(chart: Chart, leaves?: string[]): PolicyChartActor {
    const running = this.self.child(chart.name)?.getSnapshot().context;
    if (running?.chart !== chart || (leaves && !sameItems(running.leaves, leaves))) {
      const earlier = this.progressOf(chart);
      const start = leaves ?? chart.flat[nearestState(chart, earlier?.leaves ?? [])]?.leaves ?? [];
      const state = chartAt(chart, start, earlier?.enteredMs ?? {}, this.self.ports.clock.now());
      this.self.raise({ type: 'CHART_STARTED', state });
    }
    return this.self.child(chart.name)!;
  }

  /** Records that the session is at this position, whatever the chart's actor made of the way there. */
  private arrive(chart: Chart, { state, count }: ChartPosition, cause: string, trigger?: StepEvent): void {
    const { name } = chart;
    const actor = this.actorFor(chart, chart.flat[indexOfState(chart, state)]?.leaves);
    const { leaves, enteredMs } = actor.getSnapshot().context;
    const progress = { leaves, count, enteredMs };
    this.self.raise({ type: 'CHART_STEPPED', name, progress, cause: `${name}: ${cause}`, trigger });
    this.awaitTimer(chart);
  }

  private catchUp(chart: Chart, position: ChartPosition): void {
    if (lead(position.count, this.countOf(chart)) > 0) this.arrive(chart, position, RECONCILED);
  }

  /** Has the kernel hold the id of a state of this chart, so that the next reload can tell what to keep. */
  private settle(chart: Chart): void {
    const position = this.positionIn(chart);
    if (!position) return;
    const index = indexOfState(chart, position.state);
    const state = chart.flat[index]?.id ?? 0;
    // If this fails, the kernel has just written such an id itself.
    if (state !== position.state)
      this.self.ports.kernel.moveChart(this.self.key, position, { ...position, state, index });

    const known = this.progressOf(chart);
    const ahead = lead(position.count, this.countOf(chart));
    if (ahead <= 0) return this.arrive(chart, position, !known ? 'started' : ahead ? RECONCILED : 'the chart changed');
    this.wake(chart.name, PATIENCE_MS);
    this.awaited.set(chart.name, position);
  }

  /** Returns false if the session was no longer at `from`. */
  private step(chart: Chart, from: ChartPosition, type: string, cause: string): boolean {
    const flat = chart.flat[indexOfState(chart, from.state)];
    const index = flat && nextOf(flat, type);
    if (index === undefined) return true;
    const to = { chart: chart.id, state: chart.flat[index]?.id ?? 0, index, count: (from.count + 1) % STEP_MODULUS };
    if (!this.self.ports.kernel.moveChart(this.self.key, from, to)) return false;
    this.actorFor(chart).send({ type: 'step', event: type, atMs: this.self.ports.clock.now() });
    this.arrive(chart, to, cause);
    return true;
  }

  private timerOf({ name }: Chart): ReturnType<typeof nextTimer> {
    const actor = this.self.child(name);
    return actor && nextTimer(actor.getSnapshot().context);
  }

  private awaitTimer(chart: Chart): void {
    const timer = this.inForce.includes(chart) ? this.timerOf(chart) : undefined;
    this.wake(chart.name, timer && timer.dueMs - this.self.ports.clock.now());
  }

  /** Replaces what the chart was waiting for. With no delay, it waits for nothing. */
  private wake(name: string, delayMs?: number): void {
    this.awaited.delete(name);
    const message = delayMs === undefined || this.self.ended ? undefined : ({ type: 'chart-timer', name } as const);
    this.self.schedule(`chart ${name}`, Math.max(0, Math.min(delayMs ?? 0, LONGEST_SLEEP_MS)), message);
  }
}
