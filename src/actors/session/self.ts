import type { PolicyChartActor, SessionContext, SessionEvent } from '../../../statecharts/session';
import type { SessionPorts } from '../ports';
import type { Effects } from './effects';
import type { SessionMessage } from './messages';
import type { Snapshot } from './snapshot';

/** A session, as its own parts see it. Nothing outside this folder gets one. */
export interface Self {
  readonly key: SessionContext['session'];
  readonly snapshot: Snapshot;
  readonly ended: boolean;
  readonly ports: SessionPorts;
  readonly effects: Effects;
  send(message: SessionMessage): boolean;
  /** Sends the message later, in place of any that waits under this name. With no message, only cancels that one. */
  schedule(name: string, delayMs?: number, message?: SessionMessage): void;
  /** Steps the session's chart, and carries out the effects that it calls for. */
  raise(event: SessionEvent): void;
  /** The child actor that runs this policy's chart. */
  child(name: string): PolicyChartActor | undefined;
}
