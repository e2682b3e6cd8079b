/** What an aggregator knows of its hosts. The keys are a public format. */
import type { SessionView, Time } from './events';
import type { AlertSearch } from './history';
import type { Backend } from './verdict';

/** What a daemon says of itself, whether or not it has events. */
export interface Heartbeat {
  version: string;
  started: Time;
  backend: Backend;
  canary: { passed: boolean; detail: string };
  dry_run: boolean;
  scope?: string;
  /** The digest of the administrator's rules. */
  policy_version: string;
  /** Rules from policy files, and the errors in those files. */
  rules: number;
  policy_errors: number;
  /** Lasting exceptions, which `rules` and the digest leave out. An earlier daemon sends none of the optional keys. */
  exceptions?: number;
  /** Policy files that have never been good, so that none of their rules is in force. */
  never_loaded?: string[];
  /** Whether conversations are read. */
  capture?: boolean;
  /** The known agents' names that are in `agentSignatures`, and those that are not. */
  detects?: string[];
  misses?: string[];
  /** Why the log cannot be written, while it cannot. */
  log_fault?: string;
  /** Live sessions. */
  sessions: number;
  /** The refusals so far of each live session that has any, by its id. */
  blocks?: Record<string, number>;
  losses: Record<string, number>;
  /** Why events are held up, if they are. */
  forward_error?: string;
  /** When the next one is due. */
  interval_ms: number;
  /** On the last one before a clean stop. */
  stopping?: boolean;
}

/** `unknown` is a sender that has no heartbeat. */
export type SourceState = 'active' | 'idle' | 'degraded' | 'unprotected' | 'stopped' | 'dead' | 'unknown';

export interface FleetSource {
  source: string;
  state: SourceState;
  /** Records in the store. */
  events: number;
  /** Records that left the host's log before they were sent. */
  gap: number;
  /** Records that were removed before their time, because the store was full. Absent if none. */
  evicted?: number;
  last_event?: Time;
  /** By the aggregator's clock. */
  last_contact?: Time;
  heartbeat?: Heartbeat;
}

export interface FleetSession {
  source: string;
  /** As of its latest state change, but for `blocks`. It is `unknown` if it was active when its host fell silent. */
  session: Omit<SessionView, 'state'> & { state: SessionView['state'] | 'unknown' };
}

export interface FleetRecord {
  source: string;
  kind: string;
  time: Time;
  /** The payload. Parsing rounds integers past 2^53. */
  json: string;
}

/** An absent or empty key does not filter. */
export interface FleetFilter extends AlertSearch {
  source?: string;
  /** An id, or a prefix that only one has. */
  session?: string;
  agent?: string;
  kind?: string;
  rule?: string;
  /** Unix nanoseconds. `since` is inclusive and `until` is not. */
  since?: bigint;
  until?: bigint;
  limit?: number;
  /** The `next` of the page before. */
  page?: string;
}

export interface FleetPage {
  /** Newest first. */
  records: FleetRecord[];
  /** Absent on the last page. */
  next?: string;
}

/** Reads from an aggregator. A rejection's message names the cause, and is fit to show. */
export interface Fleet {
  /** By name. */
  sources(): Promise<FleetSource[]>;
  /** The latest to change first. */
  sessions(filter?: Pick<FleetFilter, 'source' | 'agent' | 'session' | 'limit'>): Promise<FleetSession[]>;
  query(filter: FleetFilter): Promise<FleetPage>;
}

/** Records of one host's log, on their way to an aggregator. */
export interface Shipment {
  /** Names the log whose numbers these are. */
  logId: string;
  events: { number: number; kind: string; timeNs: bigint; json: string }[];
  /** Numbers whose records are gone. Both ends are included. */
  gaps: { first: number; last: number }[];
}

/** Writes to an aggregator. Each call resolves once its content is stored. */
export interface Uplink {
  ship(shipment: Shipment): Promise<void>;
  beat(heartbeat: Heartbeat): Promise<void>;
  /** Fails the calls in flight. */
  close(): void;
}

export interface ForwardingStatus {
  address: string;
  /** Why the latest attempt failed, if it did. */
  error?: string;
}
