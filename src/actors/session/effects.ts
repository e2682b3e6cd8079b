/** A session's fault boundary. Nothing that runs through it can throw at its caller. */
import type { Envelope } from '../../model/events';
import type { SessionPorts } from '../ports';

/** A task that fails this many times is given up. */
const ATTEMPTS = 3;
/** The most that is held for a restart. */
const HELD_EVENTS = 65_536;
const HELD_TASKS = 4096;

interface Task {
  run(): void;
  /** How many events are lost if it is given up. */
  events: number;
  /** It exports, so it may not overtake an export that is held. */
  ordered: boolean;
  attempts: number;
}

export class Effects {
  /** How many steps have thrown. */
  faults = 0;
  /** The events in the tasks that wait for a restart. */
  heldEvents = 0;
  private held: Task[] = [];
  private exportsHeld = false;

  /** `onFault` must not throw. */
  constructor(
    private readonly ports: Pick<SessionPorts, 'publish' | 'countLost'>,
    private readonly sessionId: string,
    private readonly onFault: (error: unknown) => void,
  ) {}

  /** Runs a step once, and returns whether it succeeded. */
  attempt(step: () => void): boolean {
    try {
      step();
      return true;
    } catch (error) {
      this.faults++;
      this.onFault(error);
      return false;
    }
  }

  /** Runs a step now, and again at the next restart if it fails. It must be safe to repeat. */
  retry(step: () => void, events = 0): void {
    this.run({ run: step, events, ordered: false, attempts: 0 });
  }

  /** Exports records, in the order of the calls. `build` is not called again once it has succeeded. */
  report(events: number, build: () => Envelope[]): void {
    let envelopes: Envelope[] | undefined;
    this.run({ run: () => this.ports.publish((envelopes ??= build())), events, ordered: true, attempts: 0 });
  }

  /** Counts events that will never be exported or judged. */
  lose(events: number): void {
    if (events > 0) this.attempt(() => this.ports.countLost(events, this.sessionId));
  }

  /** Runs the held tasks again. */
  resume(): void {
    for (const task of this.takeHeld()) this.run(task);
  }

  /** Gives the held tasks one last try. */
  close(): void {
    for (const task of this.takeHeld()) if (!this.attempt(task.run)) this.lose(task.events);
  }

  private takeHeld(): Task[] {
    this.heldEvents = 0;
    this.exportsHeld = false;
    return this.held.splice(0);
  }

  private run(task: Task): void {
    if (!(task.ordered && this.exportsHeld)) {
      if (this.attempt(task.run)) return;
      if (++task.attempts === ATTEMPTS) return this.lose(task.events);
    }
    const full = this.held.length >= HELD_TASKS || this.heldEvents + task.events > HELD_EVENTS;
    if (full) return this.lose(task.events);
    this.held.push(task);
    this.heldEvents += task.events;
    this.exportsHeld ||= task.ordered;
  }
}
