/** What a session may learn about itself, in the JSON shapes that it gets. */
import type { Approval, ExactAction, Grant } from './approval';
import type { SessionView, Time } from './events';
import type { Effect, Outcome } from './verdict';

export const REFUSALS_LIMIT = 20;

export interface OwnSession {
  session: SessionView;
  approvals: Approval[];
  grants: Grant[];
}

export interface OwnRefusal {
  alert_id: string;
  time: Time;
  /** The operation, as one line. */
  what: string;
  effect: Effect;
  outcome: Outcome;
  rule_name: string;
  reason?: string;
  /** The chart states that the session was in. */
  states: string[];
  /** For an Ask. */
  approval_id?: string;
}

export interface Prediction {
  allowed: boolean;
  effect: Effect;
  /** Absent if no rule matches. */
  rule_name?: string;
  policy_name?: string;
  reason?: string;
  /** The grant that lifts the Ask. */
  grant_id?: string;
}

/** Each takes the whole id of a live session, and rejects with a `Refusal` for an action that is not valid. */
export interface WorkerPort {
  /** The session that a process is in. */
  idOf(pid: number): string | undefined;
  session(id: string): Promise<OwnSession>;
  refusals(id: string, limit: number): Promise<OwnRefusal[]>;
  predict(id: string, action: ExactAction): Promise<Prediction>;
  request(id: string, action: ExactAction, note?: string): Promise<Approval>;
}
