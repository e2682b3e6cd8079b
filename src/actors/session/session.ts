import type { Root } from '../../model/operation';
import type { Observation } from '../../model/session';
import { Dialogue } from './conversation/dialogue';
import type { SessionPorts } from '../ports';
import { ProcessTree } from './process-tree';
import { SessionActor } from './session-actor';
import type { Snapshot } from './snapshot';

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 5000;
/** An actor that has run this long without a fault starts its back-off afresh. */
const HEALTHY_MS = 30_000;
/** A batch that crashes the actor this many times is given up. */
const BATCH_ATTEMPTS = 3;
/** Events held for an actor that is down. */
const MAILBOX_LIMIT = 65_536;

interface Letter {
  batch: Observation[];
  exported: boolean;
  attempts: number;
}

/** One session's actor and what outlives its crashes: the last snapshot, the mailbox, the process tree and the dialogue. */
export class SupervisedSession {
  readonly tree = new ProcessTree();
  readonly dialogue: Dialogue;
  /** Events given up because the actor could not take them. */
  dropped = 0;
  /** Events in the mailbox. */
  held = 0;
  private actor?: SessionActor;
  private readonly mailbox: Letter[] = [];
  private backoffMs = 0;
  private lastFaultMs = 0;
  private timer?: NodeJS.Timeout;

  /** `opening` is the cause of the first state change that the session exports. */
  constructor(
    private readonly ports: SessionPorts,
    private last: Snapshot,
    private opening: string | undefined,
  ) {
    this.dialogue = new Dialogue(ports, this);
    this.restart();
  }

  get snapshot(): Snapshot {
    return this.actor?.snapshot ?? this.last;
  }

  /** What the actor last wrote to the kernel for this generation. */
  written(generation: number): { roots: Root[]; rules: number[] } {
    return { roots: this.actor?.roots ?? [], rules: this.actor?.rules.get(generation) ?? [] };
  }

  deliver(batch: Observation[]): void {
    this.dialogue.observe(batch);
    if (!this.actor && this.held + batch.length > MAILBOX_LIMIT) {
      this.dropped += batch.length;
      return;
    }
    this.mailbox.push({ batch, exported: false, attempts: 0 });
    this.held += batch.length;
    this.attempt((actor) => this.emptyMailbox(actor));
  }

  /** Runs a step on the actor, unless it is down. A fault crashes the actor and no one else. */
  attempt(step: (actor: SessionActor) => void): boolean {
    const { actor } = this;
    if (!actor) return false;
    try {
      step(actor);
      return true;
    } catch (error) {
      this.crash(actor, error);
      return false;
    }
  }

  /** Runs a step that cannot wait out a back-off. Throws if the actor fails at it. */
  command(step: (actor: SessionActor) => void): void {
    if (!this.actor) this.restart();
    if (!this.attempt(step)) throw this.failure();
  }

  /** Resolves once the session is armed for every generation. Rejects if its actor crashed instead. */
  async armed(): Promise<void> {
    if (!this.actor) this.restart();
    const { actor } = this;
    await actor?.arm();
    if (!actor || actor !== this.actor) throw this.failure();
  }

  async settled(): Promise<void> {
    await this.actor?.settled();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.last = this.snapshot;
    this.actor?.stop();
    this.actor = undefined;
  }

  private failure(): Error {
    return new Error(`the actor of session ${this.last.context.session.id} failed; the daemon's log has the cause`);
  }

  private restart(): void {
    clearTimeout(this.timer);
    const started: SessionActor = new SessionActor(
      this.ports,
      this.last,
      (error) => this.crash(started, error),
      this.dialogue,
    );
    this.actor = started;
    this.attempt((actor) => {
      if (this.opening) actor.announce(this.opening);
      this.opening = undefined;
      this.emptyMailbox(actor);
      // On a first start, the events that explain the kernel's state are still to come.
      if (this.backoffMs > 0) actor.reconcile();
      void actor.arm();
    });
  }

  private emptyMailbox(actor: SessionActor): void {
    for (let letter = this.mailbox[0]; letter; letter = this.mailbox[0]) {
      if (letter.attempts++ < BATCH_ATTEMPTS) {
        if (!letter.exported) actor.observe(letter.batch);
        letter.exported = true;
        actor.follow(letter.batch);
      } else if (!letter.exported) {
        this.dropped += letter.batch.length;
      }
      this.held -= letter.batch.length;
      this.mailbox.shift();
    }
  }

  private crash(actor: SessionActor, error: unknown): void {
    if (actor !== this.actor) return;
    this.stop();
    const relapse = Date.now() - this.lastFaultMs < HEALTHY_MS;
    this.lastFaultMs = Date.now();
    this.backoffMs = relapse ? Math.min(this.backoffMs * 2, LONGEST_BACKOFF_MS) : FIRST_BACKOFF_MS;
    this.timer = setTimeout(() => this.restart(), this.backoffMs);
    const fields = { session: this.last.context.session.id, err: error, restart_in_ms: this.backoffMs };
    this.ports.log.error(fields, 'session actor crashed');
  }
}
