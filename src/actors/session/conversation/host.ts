import type { SessionActor } from '../session-actor';
import type { Snapshot } from '../snapshot';

/** The supervised session, as its dialogue sees it. */
export interface Host {
  readonly snapshot: Snapshot;
  attempt(step: (actor: SessionActor) => void): boolean;
  command(step: (actor: SessionActor) => void): void;
  /** Resolves once the arming that is under way is over. */
  settled(): Promise<void>;
}
