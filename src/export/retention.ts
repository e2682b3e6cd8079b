/**
 * Decides what outlives its segment. From `wal`, alerts and state changes move to `alerts`, and other lasting records to
 * `kept`. Whatever would then be dropped for lack of room moves to `spared`, if its session has little there.
 */
import { keysBefore } from './chain';
import type { LogLimits } from './log-files';
import type { LossLedger } from './loss-ledger';
import { openSegments, type SegmentPlace, type Segments } from './segments';

/** Follows `data` on a line that is to be moved on. */
export const KEEP = ',"keep":true';
const SESSION_KEY = '"session_id":"';
const DAY_MS = 24 * 60 * 60_000;
const RETENTION_MS = 30 * DAY_MS;
const KEPT_SEGMENTS = 64;
/** One session may fill this part of `kept`. */
const KEPT_SHARE = 1 / 4;
const SPARED_SEGMENTS = 16;
/** One session's routine records may fill this part of `spared`, and its lasting ones as much again. */
const SPARED_SHARE = 1 / 32;

export interface Retention {
  /** Takes a segment of `wal` that is about to be removed. Throws if its records cannot be written. */
  rescue(this: void, segment: Buffer): void;
  /** Notes that this segment's records leave the log. */
  drop(this: void, segment: Buffer): void;
  close(): void;
}

interface Line {
  session: string;
  lasting: boolean;
  length: number;
  /** The record without its chain's keys, and with its number in `wal` as `from`. */
  moved(): string;
}

/** Only the lines that move are decoded, since most of a flood does not. */
function linesOf(bytes: Buffer): Line[] {
  const text = bytes.toString('latin1');
  const lines: Line[] = [];
  for (let next = 0, found; (found = text.indexOf('\n', next)) >= 0; next = found + 1) {
    const [start, end] = [next, found];
    const line = text.slice(start, end);
    const keysAt = line.lastIndexOf(',"n":');
    if (keysAt < 0) continue;
    const idAt = line.indexOf(SESSION_KEY) + SESSION_KEY.length;
    const marked = line.endsWith(KEEP, keysAt);
    const movedBefore = line[keysAt - 1] !== '}' && !marked;
    lines.push({
      // Decoded from the bytes, because a slice of the text would keep all of it in memory.
      session: idAt < SESSION_KEY.length ? '' : bytes.toString('latin1', start + idAt, start + line.indexOf('"', idAt)),
      lasting: marked || movedBefore,
      length: keysAt,
      moved() {
        const record = bytes.toString('utf8', start, start + keysAt - (marked ? KEEP.length : 0));
        return movedBefore ? record : `${record},"from":${keysBefore(bytes, start, end)?.n}`;
      },
    });
  }
  return lines;
}

interface Budget {
  take(account: string, bytes: number): boolean;
  /** Writes the records for which room was taken. If that throws, the room does not count as used. */
  write(segments: Segments, records: string[]): void;
  /** Gives back what was taken and not written. */
  reset(): void;
}

function budget(limit: number): Budget {
  const [spent, taken] = [new Map<string, number>(), new Map<string, number>()];
  return {
    take(account, bytes) {
      const total = (taken.get(account) ?? spent.get(account) ?? 0) + bytes;
      if (total <= limit) taken.set(account, total);
      return total <= limit;
    },
    write(segments, records) {
      if (records.length > 0) segments.write(records);
      for (const [account, total] of taken) spent.set(account, total);
    },
    reset: () => taken.clear(),
  };
}

/**
 * A session has a share of `alerts` for each severity and one for its state changes, so that no flood displaces another
 * session's alerts, or its own graver ones. What is past a share goes to `kept`, where the session has one more.
 */
export function createRetention(place: SegmentPlace, limits: LogLimits, ledger: LossLedger): Retention {
  const { log, audit } = place;
  const { retentionMs = RETENTION_MS, keptSegments = KEPT_SEGMENTS } = limits;
  const moveOn = { beforeRemoval: (bytes: Buffer) => void spare(linesOf(bytes)), beforeDrop: drop };
  const alerts = openSegments('alerts', place, { most: limits.segments, ...moveOn });
  const kept = openSegments('kept', place, { most: keptSegments, ...moveOn });
  const spared = openSegments('spared', place, { most: SPARED_SEGMENTS, beforeRemoval: drop, beforeDrop: drop });
  const urgentShares = budget(limits.sessionBytes);
  const keptShares = budget(keptSegments * limits.segmentBytes * KEPT_SHARE);
  const sparedShares = budget(SPARED_SEGMENTS * limits.segmentBytes * SPARED_SHARE);
  /** Accounts that have passed their share of `spared`. Their record has a hole already, so they get no more room. */
  const flooding = new Set<string>();
  /** Sessions whose loss of lasting records is on record. */
  const overdrawn = new Set<string>();

  function noteDropped(lines: Line[]): void {
    if (lines.length === 0) return;
    ledger.noteRotated(new Set(lines.map(({ session }) => session)));
    ledger.save();
  }

  function drop(segment: Buffer): void {
    noteDropped(linesOf(segment));
  }

  /** Moves all of an account's lines or none, so that a flood takes no room at all. Returns those that are dropped. */
  function spare(lines: Line[]): Line[] {
    const accountOf = ({ session, lasting }: Line): string => (lasting ? `${session} lasting` : session);
    const sizes = new Map<string, number>();
    for (const line of lines) sizes.set(accountOf(line), (sizes.get(accountOf(line)) ?? 0) + line.length);
    sparedShares.reset();
    for (const [account, size] of sizes) {
      if (!flooding.has(account) && !sparedShares.take(account, size)) flooding.add(account);
    }
    const stays = (line: Line): boolean => line.session !== '' && !flooding.has(accountOf(line));
    sparedShares.write(
      spared,
      lines.filter(stays).map((line) => line.moved()),
    );
    const dropped = lines.filter((line) => !stays(line));
    noteDropped(dropped);
    return dropped;
  }

  function reportOverflow(dropped: Line[]): void {
    const counts = new Map<string, number>();
    for (const { session, lasting } of dropped) if (lasting) counts.set(session, (counts.get(session) ?? 0) + 1);
    for (const [session, records] of counts) {
      log.warn({ session, records }, 'records past the share of their session have rotated away');
      if (overdrawn.size < overdrawn.add(session).size) audit({ action: 'log.overflow', session_id: session });
    }
  }

  function rescue(segment: Buffer): void {
    const urgent: string[] = [];
    const others: string[] = [];
    const rest: Line[] = [];
    for (const shares of [urgentShares, keptShares]) shares.reset();
    for (const line of linesOf(segment)) {
      const record = line.lasting ? line.moved() : '';
      const kind = /^\{"kind":"(alert|state)"/.exec(record)?.[1];
      const severity = kind === 'alert' ? /"severity":"(\w+)"/.exec(record)?.[1] : kind;
      if (kind && urgentShares.take(`${line.session} ${severity}`, record.length)) urgent.push(record);
      else if (record && keptShares.take(line.session, record.length)) others.push(record);
      else rest.push(line);
    }
    for (const series of [kept, spared]) series.expire(Date.now() - retentionMs);
    keptShares.write(kept, others);
    urgentShares.write(alerts, urgent);
    reportOverflow(spare(rest));
  }

  return { rescue, drop, close: () => [alerts, kept, spared].forEach((series) => series.close()) };
}
