/** Moves on what must outlive a `wal` segment: alerts and state changes to `alerts`, other lasting records to `kept`. */
import { keysBefore, NEWLINE } from './chain';
import type { LogLimits } from './event-log';
import { openSegments, type SegmentPlace } from './segments';

/** Follows `data` on a line that is to be moved on. */
export const KEEP = ',"keep":true';
const KEEP_MARK = Buffer.from(`}${KEEP},"n":`);
const DAY_MS = 24 * 60 * 60_000;
const RETENTION_MS = 30 * DAY_MS;
const KEPT_SEGMENTS = 64;
/** One session may fill this part of `kept`. */
const KEPT_SHARE = 1 / 4;

export interface Retention {
  /** Throws if the records cannot be written. */
  rescue(this: void, segment: Buffer): void;
  close(): void;
}

/** The marked lines without their chain's keys, and with their number as `from`. */
function* lastingRecords(bytes: Buffer): Generator<string> {
  for (let mark = 0, end = 0; (mark = bytes.indexOf(KEEP_MARK, end)) >= 0;) {
    const start = bytes.lastIndexOf(NEWLINE, mark) + 1;
    end = bytes.indexOf(NEWLINE, mark);
    const keys = keysBefore(bytes, start, end);
    // A tool's input may hold the same characters.
    if (keys && bytes.toString('latin1', keys.at - KEEP.length, keys.at) === KEEP) {
      yield `${bytes.toString('utf8', start, keys.at - KEEP.length)},"from":${keys.n}`;
    }
  }
}

/** Bytes by account, where nothing counts until it has been written. */
function budget(limit: number): { take(account: string, bytes: number): boolean; settle(written: boolean): void } {
  const [spent, taken] = [new Map<string, number>(), new Map<string, number>()];
  return {
    take(account, bytes) {
      const total = (taken.get(account) ?? spent.get(account) ?? 0) + bytes;
      if (total <= limit) taken.set(account, total);
      return total <= limit;
    },
    settle(written) {
      if (written) for (const [account, total] of taken) spent.set(account, total);
      taken.clear();
    },
  };
}

/**
 * A session has a share of `alerts` for each severity and one for its state changes, so that no flood displaces another
 * session's alerts, or its own graver ones. What is past a share goes to `kept`, where the session has one more.
 */
export function createRetention(place: SegmentPlace, limits: LogLimits): Retention {
  const { log, audit } = place;
  const { retentionMs = RETENTION_MS, keptSegments = KEPT_SEGMENTS } = limits;
  const alerts = openSegments('alerts', place, { most: limits.segments });
  const kept = openSegments('kept', place, { most: keptSegments });
  const urgentShares = budget(limits.sessionBytes);
  const keptShares = budget(keptSegments * limits.segmentBytes * KEPT_SHARE);
  /** Sessions whose loss is on record. */
  const overdrawn = new Set<string>();

  function rescue(segment: Buffer): void {
    const urgent: string[] = [];
    const others: string[] = [];
    const dropped = new Map<string, number>();
    for (const record of lastingRecords(segment)) {
      const session = /"session_id":"([^"]*)"/.exec(record)?.[1] ?? '';
      const kind = /^\{"kind":"(alert|state)"/.exec(record)?.[1];
      const severity = kind === 'alert' ? /"severity":"(\w+)"/.exec(record)?.[1] : kind;
      if (kind && urgentShares.take(`${session} ${severity}`, record.length)) urgent.push(record);
      else if (keptShares.take(session, record.length)) others.push(record);
      else dropped.set(session, (dropped.get(session) ?? 0) + 1);
    }
    let written = false;
    try {
      kept.expire(Date.now() - retentionMs);
      if (others.length > 0) kept.write(others);
      if (urgent.length > 0) alerts.write(urgent);
      written = true;
    } finally {
      for (const shares of [urgentShares, keptShares]) shares.settle(written);
    }
    for (const [session, records] of dropped) {
      log.warn({ session, records }, 'records past the share of their session have rotated away');
      if (overdrawn.size < overdrawn.add(session).size) audit({ action: 'log.overflow', session_id: session });
    }
  }

  return {
    rescue,
    close() {
      alerts.close();
      kept.close();
    },
  };
}
