import type { SessionInput } from '../../statecharts/session';
import type { SessionView } from '../model/events';
import type { KernelEvent, KernelSession } from '../model/kernel';
import type { Observation } from '../model/session';
import { LIMIT } from '../model/generated/bpf';
import type { SessionPorts } from './ports';
import { Reporter } from './session/reporter';
import { firstSnapshot } from './session/session-actor';
import { viewOf, type Snapshot } from './session/snapshot';
import { SupervisedSession } from './session/session';

/** Ended sessions that stay listed, and can still take events that arrive late. */
export const ENDED_SESSIONS_KEPT = 256;

export interface SupervisorPorts extends SessionPorts {
  /** Called once for each session, when its last process has gone. */
  onEnded(snapshot: Snapshot): void;
}

/** The root of the actor tree: one actor for each session, fed by the stamp that the kernel put on each event. */
export class Supervisor {
  /** By serial. */
  private readonly live = new Map<number, SupervisedSession>();
  /** By serial, oldest first. */
  private readonly ended = new Map<number, SupervisedSession>();
  /** Events given up by sessions that are no longer listed. */
  private forgottenDrops = 0;
  /** For a refused enrolment, or a file run long after the session that wrote it. Only root sees these. */
  private readonly strays: Reporter;

  constructor(private readonly ports: SupervisorPorts) {
    this.strays = new Reporter(ports, { id: '', agent: 'unknown', uid: 0 });
  }

  /** Gives a session of the kernel's its actor. */
  admit(record: KernelSession, details: Omit<SessionInput, 'session'>): SupervisedSession {
    const { slot, serial, id, agent, rootPid, uid, cgroupId, startedMs } = record;
    const session = { slot, serial, id, agent, rootPid, uid, cgroupId, startedMs };
    return this.spawn(firstSnapshot({ ...details, session }), 'started');
  }

  /** Carries on from an earlier daemon's snapshot. */
  restore(snapshot: Snapshot): SupervisedSession {
    return this.spawn(snapshot, 'the daemon restarted');
  }

  /** Hands each actor its share of the events, in order, as one batch. */
  route(events: KernelEvent[]): void {
    for (const event of events) {
      if (event.type === 'start' && !this.knows(event.session)) {
        this.admit(event.session, { origin: event.adopted ? 'adopted' : 'detected', cwd: event.cwd });
      }
    }
    const batches = new Map<SupervisedSession, Observation[]>();
    for (const event of events) {
      const session = this.find(event.serial) ?? this.admitUnannounced(event);
      if (!session) {
        this.ports.publish(this.strays.envelopes([{ event, exe: '' }]));
        continue;
      }
      const batch = batches.get(session) ?? [];
      batch.push(session.tree.observe(event));
      batches.set(session, batch);
    }
    for (const [session, batch] of batches) {
      session.deliver(batch);
      this.retireIfEnded(session);
    }
  }

  /** Makes up for lost events: the actors take the kernel's word on which sessions live, and on their state. */
  reconcile(drain: () => void): void {
    const records = this.ports.kernel.sessions();
    const known = this.living();
    // Whatever had happened when the records were read is in the rings by now.
    drain();
    const ids = new Set(records.map((record) => record.id));
    for (const session of known) {
      const alive = ids.has(session.snapshot.context.session.id);
      session.attempt((actor) => (alive ? actor.reconcile() : actor.end(Date.now())));
      session.dialogue.tick(alive ? undefined : Infinity);
      this.retireIfEnded(session);
    }
    for (const record of records) {
      if (!this.knows(record)) this.admit(record, { origin: 'adopted' });
    }
  }

  /** Resolves once every live session is armed for every generation, or has failed and logged why. */
  async armAll(): Promise<void> {
    await Promise.allSettled(this.living().map((session) => session.armed()));
  }

  find(serial: number): SupervisedSession | undefined {
    return this.live.get(serial) ?? this.ended.get(serial);
  }

  /** Throws if no session that is still listed has this id. */
  named(id: string): SupervisedSession {
    const session = this.sessions().find(({ snapshot }) => snapshot.context.session.id === id);
    if (!session) throw new Error(`no session has the id ${id}`);
    return session;
  }

  living(): SupervisedSession[] {
    return [...this.live.values()];
  }

  /** Ended sessions first, then live ones, each oldest first. */
  sessions(): SupervisedSession[] {
    return [...this.ended.values(), ...this.live.values()];
  }

  view({ snapshot, dialogue }: SupervisedSession): SessionView {
    const members = snapshot.value.lifecycle === 'ended' ? [] : this.ports.kernel.members(snapshot.context.session);
    return { ...viewOf(snapshot, members), ...dialogue.tally };
  }

  /** The view of every session, in the order of `sessions`. */
  views(): SessionView[] {
    const census = this.ports.kernel.census();
    return this.sessions().map(({ snapshot, dialogue }) => {
      const members = snapshot.value.lifecycle === 'ended' ? [] : census.get(snapshot.context.session.serial);
      return { ...viewOf(snapshot, members), ...dialogue.tally };
    });
  }

  /** Events that reached the daemon and were never exported. */
  dropped(): number {
    return this.sessions().reduce((sum, session) => sum + session.dropped, this.forgottenDrops);
  }

  /** Stops every actor, saving the state of the live ones. */
  stop(): void {
    for (const session of this.live.values()) this.ports.save(session.snapshot);
    for (const session of this.sessions()) session.stop();
  }

  private knows({ serial, id }: KernelSession): boolean {
    return this.find(serial)?.snapshot.context.session.id === id;
  }

  private spawn(snapshot: Snapshot, cause: string): SupervisedSession {
    const { serial } = snapshot.context.session;
    // Serials start again after an unload, so one from the journal can meet its namesake.
    const namesake = this.live.get(serial);
    namesake?.attempt((actor) => actor.end(Date.now()));
    namesake?.stop();
    this.evict(serial);
    const session = new SupervisedSession(this.ports, snapshot, cause);
    this.live.set(serial, session);
    return session;
  }

  private admitUnannounced(event: KernelEvent): SupervisedSession | undefined {
    const record = event.slot < LIMIT.SESSION_SLOTS ? this.ports.kernel.session(event) : undefined;
    return record && this.admit(record, { origin: 'detected' });
  }

  private retireIfEnded(session: SupervisedSession): void {
    const { snapshot } = session;
    const key = snapshot.context.session;
    if (snapshot.value.lifecycle !== 'ended' || this.live.get(key.serial) !== session) return;
    this.live.delete(key.serial);
    this.ended.set(key.serial, session);
    if (this.ended.size > ENDED_SESSIONS_KEPT) this.evict(this.ended.keys().next().value as number);
    this.ports.kernel.release(key).catch((error: unknown) => {
      this.ports.log.warn({ session: key.id, err: error }, 'could not release an ended session');
    });
    this.ports.onEnded(snapshot);
  }

  private evict(serial: number): void {
    const session = this.ended.get(serial);
    session?.stop();
    this.forgottenDrops += session?.dropped ?? 0;
    this.ended.delete(serial);
  }
}
