import { mkdirSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Audit } from '../model/audit';
import { createRetention, KEEP } from './retention';
import { openHead } from './log-head';
import { type EventRecord, isUrgent } from './record';
import { openSegments, type SegmentPlace, type Segments } from './segments';

const MIB = 1024 * 1024;
const FLUSH_MS = 200;
/** Pending text of this length is written without waiting for the timer. */
const FLUSH_LENGTH = 256 * 1024;
/** Audit records that may wait in memory for room on the disk. */
const AUDITS_HELD = 10_000;

export interface LogLimits {
  /** A segment that has reached this size is followed by a new one. */
  segmentBytes: number;
  /** Segments kept of `wal`, and as many of `alerts`. */
  segments: number;
  /** One share of `alerts`. */
  sessionBytes: number;
  /** How long `kept` holds a record, and the most segments that it has. */
  retentionMs?: number;
  keptSegments?: number;
}

export const LOG_LIMITS: LogLimits = { segmentBytes: 32 * MIB, segments: 8, sessionBytes: 16 * MIB };

export interface Reporter {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** No method throws: a record that cannot be written is counted, and the cause is reported once. */
export interface EventLog {
  /** A batch with an alert or a state change is written before this returns, any other within 200 ms. */
  append(records: readonly EventRecord[]): void;
  audit: Audit;
  flush(): void;
  lost(): number;
  /** Why the latest write failed, if it did. */
  fault(): string | undefined;
  close(): void;
}

interface Options {
  dir: string;
  /** Holds the key and the head. By default, the parent of `dir`. */
  stateDir?: string;
  log: Reporter;
  limits?: LogLimits;
}

interface Files {
  events: Segments;
  audits: Segments;
  close(): void;
}

function openFiles({ dir, stateDir = dirname(dir), log, limits = LOG_LIMITS }: Options, audit: Audit): Files {
  mkdirSync(dir, { recursive: true, mode: 0o750 });
  const head = openHead(stateDir);
  const place: SegmentPlace = { dir, head, segmentBytes: limits.segmentBytes, log, audit };
  const retention = createRetention(place, limits);
  const events = openSegments('wal', place, { most: limits.segments, beforeRemoval: retention.rescue });
  const audits = openSegments('audit', place, { most: Infinity });
  return { events, audits, close: () => [events, audits, retention, head].forEach((part) => part.close()) };
}

/** Every event goes to `wal-<n>.jsonl`, and every audit record to `audit-<n>.jsonl`. */
export function openEventLog(options: Options): EventLog {
  const { dir, log, limits = LOG_LIMITS } = options;
  let files: Files | undefined;
  let pending: string[] = [];
  let audits: string[] = [];
  let [length, lost] = [0, 0];
  let outage: { since: string; error: string; lostBefore: number } | undefined;
  let closed = false;
  let timer: NodeJS.Timeout | undefined;

  const hold: Audit = (entry) => {
    const time = new Date().toISOString();
    if (audits.length >= AUDITS_HELD) lost++;
    else audits.push(`{"kind":"audit","time":"${time}","data":${JSON.stringify({ time, ...entry })}`);
  };

  /** A short write can fit in a file's last block, so an outage is over only once the disk has room too. */
  function write(): void {
    if (closed) throw new Error('the log is closed');
    if (!files) (files = openFiles(options, hold)).events.begin();
    if (pending.length > 0) {
      files.events.write(pending);
      pending = [];
      if (outage && statfsSync(dir).bfree > 0) {
        const { since, error, lostBefore } = outage;
        log.info({ dir, lost }, 'the event log is being written again');
        hold({ action: 'log.gap', detail: { since, error, lost: lost - lostBefore } });
        outage = undefined;
      }
    }
    if (audits.length > 0) files.audits.write(audits);
    audits = [];
  }

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    try {
      write();
    } catch (cause) {
      const error = String(cause);
      if (!outage) log.error({ dir, error }, 'cannot write the event log; its events are being lost');
      outage ??= { since: new Date().toISOString(), error, lostBefore: lost };
      lost += pending.length;
    }
    [pending, length] = [[], 0];
  }

  flush();
  return {
    append(records) {
      for (const { kind, time, json, lasting } of records) {
        pending.push(`{"kind":"${kind}","time":"${time}","data":${json}${lasting ? KEEP : ''}`);
        length += json.length + time.length;
        if (length >= Math.min(FLUSH_LENGTH, limits.segmentBytes / 2)) flush();
      }
      if (records.some((record) => isUrgent(record.kind))) flush();
      else if (pending.length > 0) timer ??= setTimeout(flush, FLUSH_MS);
    },
    audit(entry) {
      hold(entry);
      flush();
    },
    flush,
    lost: () => lost,
    fault: () => outage?.error,
    close() {
      if (closed) return;
      flush();
      closed = true;
      try {
        files?.close();
      } catch (error) {
        log.error({ dir, error: String(error) }, 'cannot sync the event log');
      }
    },
  };
}
