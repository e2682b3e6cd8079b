import type { SessionInput } from '../../statecharts/session';
import type { SessionView } from '../model/events';
import type { KernelEvent, KernelSession, OperationEvent } from '../model/kernel';
import { LIMIT } from '../model/generated/bpf';
import type { SessionPorts } from './ports';
import { createShared, type Shared } from './session/conversation/conversation';
import { isServiceSocket } from './session/projects';
import { Reporter } from './session/reporter';
import { Session, type SessionRef } from './session/session';
import { firstSnapshot, type Snapshot } from './session/snapshot';

/** Ended sessions that stay listed, and can still take events that arrive late. */
export const ENDED_SESSIONS_KEPT = 256;
const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 5000;
/** A session that has run this long without a fault starts its back-off afresh. */
const HEALTHY_MS = 30_000;

export interface SupervisorPorts extends SessionPorts {
  /** Called once for each new session. */
  onStarted(snapshot: Snapshot): void;
  /** Called once for each session, when its last process has gone. */
  onEnded(snapshot: Snapshot): void;
}

interface Backoff {
  delayMs: number;
  faultMs: number;
  /** Present while a restart is due. */
  cancel?: () => void;
}

/** The root of the actor tree: one actor for each session, fed by the stamp that the kernel put on each event. */
export class Supervisor {
  /** By serial. */
  private readonly live = new Map<number, SessionRef>();
  /** By serial, oldest first. */
  private readonly ended = new Map<number, SessionRef>();
  private readonly backoffs = new WeakMap<SessionRef, Backoff>();
  private readonly shared: Shared;
  /** For a refused enrolment, or a file run long after the session that wrote it. Only root sees these. */
  private readonly strays: Reporter;

  constructor(private readonly ports: SupervisorPorts) {
    this.shared = createShared(ports.clock.now());
    this.strays = new Reporter(ports, { id: '', agent: 'unknown', uid: 0 });
  }

  /** Gives a session of the kernel's its actor. */
  admit(record: KernelSession, details: Omit<SessionInput, 'session'>): SessionRef {
    const { slot, serial, id, agent, rootPid, uid, cgroupId, startedMs } = record;
    const session = { slot, serial, id, agent, rootPid, uid, cgroupId, startedMs };
    const snapshot = firstSnapshot({ ...details, session });
    this.safely('log a new session', () => this.ports.onStarted(snapshot));
    return this.spawn(snapshot, 'started');
  }

  /** Carries on from an earlier daemon's snapshot. */
  restore(snapshot: Snapshot): SessionRef {
    return this.spawn(snapshot, 'the daemon restarted');
  }

  /** Hands each session its share of the events, in order, as one batch. Never throws. */
  route(events: KernelEvent[]): void {
    for (const event of events) {
      if (event.type === 'start' && !this.knows(event.session)) {
        this.admit(event.session, { origin: event.adopted ? 'adopted' : 'detected', cwd: event.cwd });
      }
    }
    const batches = new Map<SessionRef, KernelEvent[]>();
    for (const event of events) {
      const session = this.find(event.serial) ?? this.admitUnannounced(event);
      if (session && event.type === 'operation' && event.sharesWith) void this.introduce(session, event);
      if (!session) this.reportStray(event);
      else if (!batches.get(session)?.push(event)) batches.set(session, [event]);
    }
    for (const [session, batch] of batches) session.send({ type: 'events', events: batch });
  }

  /**
   * Makes up for lost events by taking the kernel's word on which sessions live. Never throws, and returns whether the
   * kernel could be read.
   */
  reconcile(drain: () => void): boolean {
    return this.safely("read the kernel's sessions", () => {
      const records = this.ports.kernel.sessions();
      const known = this.living();
      // Whatever had happened when the records were read is in the rings by now.
      drain();
      const ids = new Set(records.map((record) => record.id));
      for (const session of known) session.send({ type: ids.has(session.key.id) ? 'tick' : 'gone' });
      for (const record of records) if (!this.knows(record)) this.admit(record, { origin: 'adopted' });
    });
  }

  /** Arms every live session for every generation. Resolves with the ids of those that lack rules for one. */
  async armAll(): Promise<string[]> {
    const sessions = this.living();
    for (const session of sessions) session.send({ type: 'arm' });
    await Promise.all(sessions.map((session) => session.armed()));
    const generations = this.ports.generations();
    return sessions
      .filter((session) => this.isLive(session) && generations.some((generation) => !session.rulesIn(generation)))
      .map(({ key }) => key.id);
  }

  find(serial: number): SessionRef | undefined {
    return this.live.get(serial) ?? this.ended.get(serial);
  }

  /** Throws if no session that is still listed has this id. */
  named(id: string): SessionRef {
    const session = this.sessions().find(({ key }) => key.id === id);
    if (!session) throw new Error(`no session has the id ${id}`);
    return session;
  }

  living(): SessionRef[] {
    return [...this.live.values()];
  }

  /** Ended sessions first, then live ones, each oldest first. */
  sessions(): SessionRef[] {
    return [...this.ended.values(), ...this.live.values()];
  }

  view(session: SessionRef): SessionView {
    return session.view(this.isLive(session) ? this.ports.kernel.members(session.key) : []);
  }

  /** The view of every session, in the order of `sessions`. */
  views(): SessionView[] {
    const census = this.ports.kernel.census();
    return this.sessions().map((session) => session.view(this.isLive(session) ? census.get(session.key.serial) : []));
  }

  /** Resolves once all that the ended sessions said is read and judged. */
  async idle(): Promise<void> {
    await Promise.all([...this.ended.values()].map(({ finished }) => finished));
  }

  /** Stops every session. The live ones save their state. */
  stop(): void {
    for (const session of this.sessions()) this.dismiss(session);
  }

  private isLive(session: SessionRef): boolean {
    return this.live.get(session.key.serial) === session;
  }

  private knows({ serial, id }: KernelSession): boolean {
    return this.find(serial)?.key.id === id;
  }

  private spawn(snapshot: Snapshot, cause: string): SessionRef {
    const { serial } = snapshot.context.session;
    // Serials start again after an unload, so a session from the journal can have the serial of a new one.
    const earlier = this.find(serial);
    this.live.delete(serial);
    this.ended.delete(serial);
    earlier?.send({ type: 'gone' });
    if (earlier) this.dismiss(earlier);

    const session: SessionRef = new Session(this.ports, snapshot, {
      shared: this.shared,
      onFault: (error) => this.safely('schedule a restart', () => this.restartLater(session, error)),
      onEnded: () => this.retire(session),
    });
    this.live.set(serial, session);
    session.send({ type: 'start', cause });
    return session;
  }

  private admitUnannounced(event: KernelEvent): SessionRef | undefined {
    this.safely("read an event's session", () => {
      const record = event.slot < LIMIT.SESSION_SLOTS ? this.ports.kernel.session(event) : undefined;
      if (record) this.admit(record, { origin: 'detected' });
    });
    return this.find(event.serial);
  }

  /** Tells a session whose service another one is using where that client works. */
  private async introduce(client: SessionRef, { sharesWith = 0, resource, outcome }: OperationEvent): Promise<void> {
    const service = this.live.get(sharesWith);
    if (!service || outcome === 'refused' || !isServiceSocket(client.key.agent, resource)) return;
    await Promise.all(
      [client, service].flatMap((session) => (session.snapshot.context.profile ? [] : session.armed())),
    );
    service.send({ type: 'client', roots: client.snapshot.context.profile?.roots ?? [] });
  }

  private reportStray(event: KernelEvent): void {
    if (this.safely('export an event', () => this.ports.publish(this.strays.envelopes([{ event, exe: '' }])))) return;
    this.safely('count a lost event', () => this.ports.countLost(1));
  }

  /** Further faults before the restart are put down to the same cause. */
  private restartLater(session: SessionRef, error: unknown): void {
    const { clock, log } = this.ports;
    const last = this.backoffs.get(session);
    if (last?.cancel) return;
    const faultMs = clock.now();
    const relapse = last && faultMs - last.faultMs < HEALTHY_MS;
    const delayMs = relapse ? Math.min(last.delayMs * 2, LONGEST_BACKOFF_MS) : FIRST_BACKOFF_MS;
    const cancel = clock.after(delayMs, () => {
      this.backoffs.set(session, { delayMs, faultMs });
      session.send({ type: 'restart' });
    });
    this.backoffs.set(session, { delayMs, faultMs, cancel });
    log.error({ session: session.key.id, err: error, restart_in_ms: delayMs }, 'session actor crashed');
  }

  private retire(session: SessionRef): void {
    const { key, snapshot } = session;
    if (!this.isLive(session)) return;
    this.live.delete(key.serial);
    this.ended.set(key.serial, session);
    const [oldest] = this.ended.values();
    if (oldest && this.ended.size > ENDED_SESSIONS_KEPT) {
      this.ended.delete(oldest.key.serial);
      this.dismiss(oldest);
    }
    const what = `release session ${key.id}`;
    this.safely(what, () => void this.ports.kernel.release(key).catch((error: unknown) => this.warn(what, error)));
    this.safely(what, () => this.ports.onEnded(snapshot));
  }

  private dismiss(session: SessionRef): void {
    session.send({ type: 'stop' });
    this.backoffs.get(session)?.cancel?.();
  }

  /** For the supervisor's own calls of a port, whose failure must not cost any session its events. */
  private safely(what: string, step: () => void): boolean {
    try {
      step();
      return true;
    } catch (error) {
      this.warn(what, error);
      return false;
    }
  }

  private warn(what: string, error: unknown): void {
    try {
      this.ports.log.warn({ err: error }, `could not ${what}`);
    } catch {
      // A log that cannot be written leaves nowhere to say so.
    }
  }
}
