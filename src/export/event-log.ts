import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Audit } from '../model/audit';
import type { Log } from '../model/log';
import type { LogLimits } from './log-files';
import { createRetention, KEEP } from './retention';
import { isDiskFull, openDiskReserve } from './disk-reserve';
import { openHead } from './log-head';
import { LossLedger } from './loss-ledger';
import { type EventRecord, isUrgent } from './record';
import { openSegments, type SegmentPlace, type Segments } from './segments';

const MIB = 1024 * 1024;
const FLUSH_MS = 200;
/** Pending text of this length is written without waiting for the timer. */
const FLUSH_LENGTH = 256 * 1024;
/** Audit records that may wait in memory for room on the disk. */
const AUDITS_HELD = 10_000;
const AUDIT_SEGMENTS = 32;
/** While the log cannot be written, the growing counts are saved this often. */
const LEDGER_MS = 1000;

export const LOG_LIMITS: LogLimits = { segmentBytes: 32 * MIB, segments: 8, sessionBytes: 16 * MIB };

/** No method throws: a record that cannot be written is counted, and the cause is reported once. */
export interface EventLog {
  /** A batch with an alert or a state change is written before this returns, any other within 200 ms. */
  append(records: readonly EventRecord[]): void;
  audit: Audit;
  flush(): void;
  readonly ledger: LossLedger;
  /** Never throws. A count that cannot be saved is tried again at the next call. */
  saveLedger(): void;
  /** Why the latest write failed, if it did. */
  fault(): string | undefined;
  close(): void;
}

interface Options {
  dir: string;
  /** Holds the key and the head. By default, the parent of `dir`. */
  stateDir?: string;
  log: Log;
  limits?: LogLimits;
}

interface Files {
  events: Segments;
  audits: Segments;
  close(): void;
}

function openFiles(options: Options, stateDir: string, ledger: LossLedger, audit: Audit): Files {
  const { dir, log, limits = LOG_LIMITS } = options;
  mkdirSync(dir, { recursive: true, mode: 0o750 });
  const head = openHead(stateDir);
  try {
    ledger.attach(head);
  } catch (error) {
    head.abandon();
    throw error;
  }
  const place: SegmentPlace = { dir, head, segmentBytes: limits.segmentBytes, log, audit };
  const retention = createRetention(place, limits, ledger);
  const rotation = { most: limits.segments, beforeRemoval: retention.rescue, beforeDrop: retention.drop };
  const events = openSegments('wal', place, rotation);
  const audits = openSegments('audit', place, { most: AUDIT_SEGMENTS });
  return { events, audits, close: () => [events, audits, retention, ledger, head].forEach((part) => part.close()) };
}

function lineOf({ kind, time, json, lasting }: EventRecord): string {
  return `{"kind":"${kind}","time":"${time}","data":${json}${lasting ? KEEP : ''}`;
}

/** Every event goes to `wal-<n>.jsonl`, and every audit record to `audit-<n>.jsonl`. */
export function openEventLog(options: Options): EventLog {
  const { dir, stateDir = dirname(dir), log, limits = LOG_LIMITS } = options;
  const ledger = new LossLedger(stateDir);
  const reserve = openDiskReserve(dir);
  let files: Files | undefined;
  let pending: EventRecord[] = [];
  let audits: string[] = [];
  let length = 0;
  let outage: { since: string; error: string; lost: number } | undefined;
  let closed = false;
  let timer: NodeJS.Timeout | undefined;
  let ledgerTimer: NodeJS.Timeout | undefined;

  function saveLedger(): void {
    try {
      reserve.spend(0, () => ledger.save());
    } catch (error) {
      if (!outage) log.error({ dir, error: String(error) }, 'cannot save the counts of lost events');
    }
  }

  /** The first loss is saved at once, so that a daemon which dies now has still told of it. */
  function lose(records: readonly Pick<EventRecord, 'session'>[]): void {
    if (records.length === 0) return;
    for (const { session } of records) ledger.add('log', 1, session);
    if (outage) outage.lost += records.length;
    if (ledgerTimer) return;
    saveLedger();
    ledgerTimer = setTimeout(() => {
      ledgerTimer = undefined;
      saveLedger();
    }, LEDGER_MS).unref();
  }

  const hold: Audit = (entry) => {
    const time = new Date().toISOString();
    if (audits.length >= AUDITS_HELD) lose([{}]);
    else audits.push(`{"kind":"audit","time":"${time}","data":${JSON.stringify({ time, ...entry })}`);
  };

  function open(): Files {
    if (closed) throw new Error('the log is closed');
    if (files) return files;
    files = openFiles(options, stateDir, ledger, hold);
    files.events.begin();
    reserve.fill();
    return files;
  }

  function noteOutage(cause: unknown): void {
    const error = String(cause);
    if (!outage) log.error({ dir, error }, 'cannot write the event log; its events are being lost');
    outage ??= { since: new Date().toISOString(), error, lost: 0 };
  }

  /** Writes the alerts and state changes among the records, each within its session's share. Returns the rest. */
  function writeFromReserve({ events }: Files, records: EventRecord[]): EventRecord[] {
    const urgent = new Set(
      records.filter(({ kind, session, json }) => isUrgent(kind) && reserve.admits(`${session} ${kind}`, json.length)),
    );
    const lines = [...urgent].map(lineOf);
    try {
      if (lines.length > 0) reserve.spend(lines.join().length, () => events.write(lines));
      return records.filter((record) => !urgent.has(record));
    } catch {
      return records;
    }
  }

  /** A short write can fit in a file's last block, so an outage is over only once the disk has room too. */
  function writeEvents(records: EventRecord[]): void {
    let unwritten = records;
    try {
      const { events } = open();
      if (records.length === 0) return;
      events.write(records.map(lineOf));
      unwritten = [];
      if (!outage || !reserve.fill()) return;
      log.info({ dir, lost: outage.lost }, 'the event log is being written again');
      hold({ action: 'log.gap', detail: outage });
      outage = undefined;
    } catch (cause) {
      noteOutage(cause);
      lose(files && isDiskFull(cause) ? writeFromReserve(files, unwritten) : unwritten);
    }
  }

  /** Those that cannot be written wait. Anyone can cause audit records, so they too have only a share of the reserve. */
  function writeAudits(): void {
    const count = audits.length;
    if (count === 0 || !files || closed) return;
    const [segments, records] = [files.audits, [...audits]];
    try {
      segments.write(records);
      audits.splice(0, count);
    } catch (cause) {
      noteOutage(cause);
      const size = records.reduce((sum, record) => sum + record.length, 0);
      if (!isDiskFull(cause) || !reserve.admits('audit', size)) return;
      try {
        reserve.spend(size, () => segments.write(records));
        audits.splice(0, count);
      } catch {
        // The outage is on record.
      }
    }
  }

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const records = pending;
    [pending, length] = [[], 0];
    writeEvents(records);
    writeAudits();
  }

  flush();
  return {
    append(records) {
      for (const record of records) {
        pending.push(record);
        length += record.json.length + record.time.length;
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
    ledger,
    saveLedger,
    fault: () => outage?.error,
    close() {
      if (closed) return;
      if (outage) hold({ action: 'log.gap', detail: outage });
      flush();
      reserve.close();
      writeAudits();
      lose(audits.map(() => ({})));
      [audits, closed] = [[], true];
      clearTimeout(ledgerTimer);
      try {
        files?.close();
      } catch (error) {
        log.error({ dir, error: String(error) }, 'cannot sync the event log');
      }
    },
  };
}
