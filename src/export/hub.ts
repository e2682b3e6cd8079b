import type { Audit } from '../model/audit';
import type { Envelope, EventKind, SessionView } from '../model/events';
import type { LossCounts } from '../model/losses';
import type { EventLog } from './event-log';
import type { LossLedger } from './loss-ledger';
import { lossNotices } from './loss-notices';
import { type EventRecord, isUrgent, recordOf } from './record';
import { redactSecrets } from './secrets';

/** Records of each kind that `recent` can return. */
export const RECENT_KEPT = 1024;
/** Bulk records that may wait for one subscriber. Urgent ones have as much room again. */
export const SUBSCRIBER_BUFFER = 8192;

export interface Subscriber {
  accepts(record: EventRecord): boolean;
  /** Takes the record. After returning false it gets no more until its subscription's `resume`. */
  send(record: EventRecord): boolean;
}

export interface Subscription {
  resume(): void;
  close(): void;
}

export interface Hub {
  /** Logs, remembers and streams a batch. Never throws for a full disk or a slow reader: see `losses`. */
  publish(batch: readonly Envelope[]): void;
  audit: Audit;
  /** The kept records of one kind, oldest first. */
  recent(kind: EventKind): EventRecord[];
  subscribe(subscriber: Subscriber): Subscription;
  /** On return, everything published so far is in the log's files. */
  flush(): void;
  /** Counts events as lost, for good. With a session's id, its record is incomplete from then on. */
  lose(where: string, count: number, session?: string): void;
  /** All that this log's daemons have lost. */
  losses(): LossCounts;
  readonly ledger: LossLedger;
  /** Puts the counts on disk. Never throws. */
  saveLosses(): void;
  /** Publishes a state change for each session that has lost more since the last call. */
  announceLosses(views: () => SessionView[]): void;
  /** Records that wait for slow subscribers. */
  waiting(): number;
  /** Why the log cannot be written, while it cannot. */
  logFault(): string | undefined;
  /** Flushes and closes the log. */
  close(): void;
}

interface Reader {
  subscriber: Subscriber;
  waiting: EventRecord[];
  paused: boolean;
}

/** The one way out for events. The hub owns `log` from here on. */
export function createHub(log: EventLog): Hub {
  const kept = new Map<EventKind, EventRecord[]>();
  const readers = new Set<Reader>();
  const { ledger } = log;
  const notices = lossNotices(ledger);

  function remember(record: EventRecord): void {
    const records = kept.get(record.kind);
    if (!records) kept.set(record.kind, [record]);
    // Trimming only at twice the size keeps the cost per record constant.
    else if (records.push(record) === 2 * RECENT_KEPT) records.splice(0, RECENT_KEPT);
  }

  function offer(reader: Reader, record: EventRecord): void {
    if (!reader.subscriber.accepts(record)) return;
    if (!reader.paused) reader.paused = !reader.subscriber.send(record);
    else if (reader.waiting.length < SUBSCRIBER_BUFFER * (isUrgent(record.kind) ? 2 : 1)) reader.waiting.push(record);
    else ledger.add('stream', 1);
  }

  function resume(reader: Reader): void {
    const last = reader.waiting.findIndex((record) => !reader.subscriber.send(record));
    reader.paused = last >= 0;
    reader.waiting = reader.paused ? reader.waiting.slice(last + 1) : [];
  }

  function publish(batch: readonly Envelope[]): void {
    const records = batch.map((envelope) => recordOf(notices.stamp(envelope)));
    log.append(records);
    for (const record of records) {
      remember(record);
      for (const reader of readers) offer(reader, record);
    }
  }

  return {
    publish,
    audit: (entry) => log.audit(redactSecrets(entry)),
    recent: (kind) => kept.get(kind)?.slice(-RECENT_KEPT) ?? [],
    subscribe(subscriber) {
      const reader: Reader = { subscriber, waiting: [], paused: false };
      readers.add(reader);
      return { resume: () => resume(reader), close: () => void readers.delete(reader) };
    },
    flush: () => log.flush(),
    lose: (where, count, session) => ledger.add(where, count, session),
    losses: () => ({ log: 0, stream: 0, ...ledger.totals() }),
    ledger,
    announceLosses: (views) => publish(notices.due(views)),
    saveLosses: () => log.saveLedger(),
    waiting: () => [...readers].reduce((sum, reader) => sum + reader.waiting.length, 0),
    logFault: () => log.fault(),
    close: () => log.close(),
  };
}
