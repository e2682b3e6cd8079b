/** Which processes wait for which approval, in the sessions that a person attends. */
import type { Approval } from '../model/approval';
import type { SyscallEvent } from '../model/events';
import type { HeldCalls } from '../model/kernel';
import type { Holder } from './ports';

/** Attendance runs out unless it is renewed, so that no call waits for a person who has gone. */
const ATTENDED_MS = 15_000;
/** For one approval. The gate holds far fewer calls at once, so the oldest of these have long been let go. */
const PROCESSES_KEPT = 256;

export class Holds {
  /** By session, and then by approval. */
  private readonly waiting = new Map<string, Map<string, number[]>>();

  constructor(private readonly calls: HeldCalls) {}

  attend(session: Holder, present: boolean): void {
    if (!this.waiting.has(session.id)) this.waiting.set(session.id, new Map());
    this.calls.attend(session, present ? ATTENDED_MS : 0);
  }

  /** Takes up a call that an Ask rule has refused. With no `outcome`, nobody can be asked about it. */
  follow({ pid, session }: SyscallEvent, outcome?: Approval | 'granted'): void {
    const waiting = this.waiting.get(session.session_id);
    if (!waiting) return;
    if (outcome === 'granted') return this.calls.order(pid, 'RETRY');
    if (outcome?.state !== 'pending') return this.calls.order(pid, 'REFUSE');
    waiting.set(outcome.id, [...(waiting.get(outcome.id) ?? []).slice(1 - PROCESSES_KEPT), pid]);
    this.calls.order(pid, 'WAIT');
  }

  /** Lets go of the calls that waited for an approval which is no longer pending. */
  release({ id, session_id, state }: Approval): void {
    const waiting = this.waiting.get(session_id);
    // An approval expires when its rule stops asking, and the new rules may well allow the call.
    for (const pid of waiting?.get(id) ?? []) this.calls.order(pid, state === 'denied' ? 'REFUSE' : 'RETRY');
    waiting?.delete(id);
  }

  dismiss(session: string): void {
    this.waiting.delete(session);
  }
}
