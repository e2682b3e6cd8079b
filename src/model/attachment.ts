/** What the capture layer tells the rest of the daemon. */
import type { Chunk } from './capture';
import type { SessionKey } from './kernel';
import type { AttachPlan } from './probes';
import type { Exposure } from './secrets';
import type { Outcome } from './verdict';

/** The `coverage_cause` of a session that is probed, and has yet to speak to its model. */
export const NOTHING_YET = 'no model traffic has been seen yet';

/** The state of a session's TLS probes. */
export interface CaptureReport {
  attached: 'both' | 'one' | 'none';
  /** Why it is not `both`. */
  cause?: string;
  /** Why another of the agent's live processes, which has begun TLS as well, cannot be read. */
  unread?: string;
  plan?: AttachPlan;
  /** The offset DB has entries, and lacks a probed file's build-id. Never goes back to false. */
  tampered: boolean;
}

export const DB_ENGINES = ['postgres', 'mysql', 'mongodb'] as const;
export type DbEngine = (typeof DB_ENGINES)[number];

/** A query that the kernel stopped because it names a denied table. Its bytes come in no chunk. */
export interface QueryRefusal {
  pid: number;
  timeNs: number;
  /** The rule is this one of that generation's. */
  generation: number;
  rule: number;
  engine: DbEngine;
  /** As in a chunk. */
  endpoint: string;
  /** The statement's first keyword, or MongoDB's command. */
  op: string;
  table: string;
  outcome: Outcome;
}

/** Chunks and refusals come in time order with the kernel's events, so a session's start comes before them. */
export interface CaptureListener {
  onChunk(session: SessionKey, chunk: Chunk): void;
  /** Called at each change. */
  onCapture(session: SessionKey, report: CaptureReport): void;
  onRefusal(session: SessionKey, refusal: QueryRefusal): void;
  onExposure?(session: SessionKey, exposure: Exposure): void;
  /** The process waits until the file that it has opened is searched for secrets. */
  onUnread?(session: SessionKey, pid: number): void;
  /** The agent's handshakes are held until this resolves, as they are until its code is probed. */
  mayTalk?(session: SessionKey): Promise<void> | undefined;
}
