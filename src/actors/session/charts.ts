/** A session's own charts: a child actor for each, which follows the kernel and steps it for timers and messages. */
import type { AnyActorRef } from 'xstate';
import { STEP_MODULUS, type Chart, type ChartPosition, type ChartProgress } from '../../model/chart';
import type { SessionKey, StepEvent } from '../../model/kernel';
import { nextOf } from '../../policy/chart/flatten';
import { indexOfState, nearestState } from '../../policy/chart/heirs';
import { ChartRunner } from '../../policy/chart/runner';
import type { SessionPorts } from '../ports';

/** How long the steps that the kernel is ahead by may take to arrive, before they count as lost. */
const PATIENCE_MS = 250;
const LONGEST_SLEEP_MS = 2 ** 31 - 1;
/** A message's step is given up if the session's own processes get in first this many times. */
const ATTEMPTS = 64;
const RESOURCE_LIMIT = 200;
const RECONCILED = 'reconciled with the kernel';

export interface ChartHost {
  key: SessionKey;
  parent: AnyActorRef;
  /** By chart name. */
  progress(): Record<string, ChartProgress>;
  onChange(progress: Record<string, ChartProgress>, cause: string, trigger?: StepEvent): void;
  /** For a fault in a step that no caller waits for. */
  onFault(error: unknown): void;
}

/** How many steps `count` is past `other`; negative if it is behind. */
function lead(count: number, other: number): number {
  return ((count - other + 1.5 * STEP_MODULUS) % STEP_MODULUS) - STEP_MODULUS / 2;
}

export class Charts {
  /** By chart name. */
  private readonly runners = new Map<string, ChartRunner>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  /** The charts that the last `sync` found in force for the session. */
  private inForce: Chart[] = [];
  private stopped = false;

  constructor(
    private readonly ports: Pick<SessionPorts, 'kernel' | 'ruleBook'>,
    private readonly host: ChartHost,
  ) {}

  /** Takes a step that the kernel has taken. One that is not news changes nothing. */
  follow(step: StepEvent): void {
    const book = this.ports.ruleBook(step.generation);
    const chart = book?.charts?.find(({ id }) => id === step.to.chart);
    const event = book?.rules[step.rule]?.name;
    const ahead = chart ? lead(step.to.count, this.countOf(chart)) : 0;
    if (!chart || !event || ahead <= 0) return;
    if (ahead === 1) this.runnerFor(chart).send(event, step.timeMs);
    const { action, resource } = step.cause;
    const skipped = ahead > 1 ? `, after ${ahead - 1} steps that were not seen` : '';
    this.arrive(chart, step.to, `${event} (${action} ${resource.slice(0, RESOURCE_LIMIT)})${skipped}`, step);
  }

  /** Runs exactly these charts from now on, each from where the kernel has the session. `staged` keep their places. */
  sync(charts: Chart[], staged: Chart[]): void {
    const positions = this.ports.kernel.positions(this.host.key);
    if (!positions || this.stopped) return;
    this.inForce = charts;
    for (const position of positions) {
      const wanted = [...charts, ...staged].some(({ id }) => id === position.chart);
      if (!wanted) this.ports.kernel.moveChart(this.host.key, position);
    }
    for (const name of Object.keys(this.host.progress())) {
      if (!charts.some((chart) => chart.name === name)) this.drop(name);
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

  /** Ends the timers. Steps that arrive late are still followed. */
  stop(): void {
    this.stopped = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  private progressOf({ name }: Chart): ChartProgress | undefined {
    const all = this.host.progress();
    return Object.hasOwn(all, name) ? all[name] : undefined;
  }

  private countOf(chart: Chart): number {
    return this.progressOf(chart)?.count ?? 0;
  }

  private positionIn({ id }: Chart): ChartPosition | undefined {
    const positions = this.ports.kernel.positions(this.host.key);
    return positions && (positions.find(({ chart }) => chart === id) ?? { chart: id, state: 0, index: 0, count: 0 });
  }

  /** The chart's actor: a new one, unless the one that runs is for this very chart and in these `leaves`. */
  private runnerFor(chart: Chart, leaves?: string[]): ChartRunner {
    const running = this.runners.get(chart.name);
    if (running?.chart === chart && (!leaves || running.leaves.join() === leaves.join())) return running;
    const earlier = this.progressOf(chart);
    const start = leaves ?? chart.flat[nearestState(chart, earlier?.leaves ?? [])]?.leaves ?? [];
    const runner = new ChartRunner(chart, start, earlier?.enteredMs ?? {}, Date.now(), this.host.parent);
    this.runners.set(chart.name, runner);
    return runner;
  }

  /** Records that the session is at this position, whatever the chart's actor made of the way there. */
  private arrive(chart: Chart, { state, count }: ChartPosition, cause: string, trigger?: StepEvent): void {
    const { leaves, enteredMs } = this.runnerFor(chart, chart.flat[indexOfState(chart, state)]?.leaves);
    const progress = { ...this.host.progress(), [chart.name]: { leaves, count, enteredMs } };
    this.host.onChange(progress, `${chart.name}: ${cause}`, trigger);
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
    if (state !== position.state) this.ports.kernel.moveChart(this.host.key, position, { ...position, state, index });

    const known = this.progressOf(chart);
    const ahead = lead(position.count, this.countOf(chart));
    if (ahead <= 0) return this.arrive(chart, position, !known ? 'started' : ahead ? RECONCILED : 'the chart changed');
    this.later(chart, PATIENCE_MS, () => {
      this.catchUp(chart, position);
      this.awaitTimer(chart);
    });
  }

  /** Returns false if the session was no longer at `from`. */
  private step(chart: Chart, from: ChartPosition, type: string, cause: string): boolean {
    const flat = chart.flat[indexOfState(chart, from.state)];
    const index = flat && nextOf(flat, type);
    if (index === undefined) return true;
    const to = { chart: chart.id, state: chart.flat[index]?.id ?? 0, index, count: (from.count + 1) % STEP_MODULUS };
    if (!this.ports.kernel.moveChart(this.host.key, from, to)) return false;
    this.runnerFor(chart).send(type, Date.now());
    this.arrive(chart, to, cause);
    return true;
  }

  /** A timer counts only if the kernel has taken no step that the actor has yet to see, since that may restart it. */
  private awaitTimer(chart: Chart): void {
    clearTimeout(this.timers.get(chart.name));
    const timer = this.runners.get(chart.name)?.nextTimer();
    if (!timer || !this.inForce.includes(chart)) return;
    this.later(chart, timer.dueMs - Date.now(), () => {
      if (Date.now() < timer.dueMs) return this.awaitTimer(chart);
      const from = this.positionIn(chart);
      if (from?.count !== this.countOf(chart) || !this.step(chart, from, timer.type, timer.type)) this.settle(chart);
    });
  }

  /** Replaces what the chart was waiting for. */
  private later({ name }: Chart, delayMs: number, step: () => void): void {
    clearTimeout(this.timers.get(name));
    if (this.stopped) return;
    const delay = Math.max(0, Math.min(delayMs, LONGEST_SLEEP_MS));
    const guarded = (): void => {
      try {
        step();
      } catch (error) {
        this.host.onFault(error);
      }
    };
    this.timers.set(name, setTimeout(guarded, delay).unref());
  }

  private drop(name: string): void {
    clearTimeout(this.timers.get(name));
    this.runners.delete(name);
    const rest = Object.entries(this.host.progress()).filter(([other]) => other !== name);
    this.host.onChange(Object.fromEntries(rest), `${name}: no longer in force`);
  }
}
