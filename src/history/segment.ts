/** One file of the log: where each session's lines are in it. Reading goes a piece at a time, so that it blocks nothing. */
import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import type { EventKind, SessionView, Time } from '../model/events';
import type { LogRecord, RuleHits, Weight } from '../model/history';
import { orUndefined } from '../model/or-undefined';
import { namesInRename } from '../model/record-words';
import type { Effect } from '../model/verdict';
import { weightOf } from './weight';

const NEWLINE = 0x0a;
const PIECE_BYTES = 256 * 1024;

/** Where a record is, and what a query can ask of it without reading it. */
export interface Entry {
  path: string;
  offset: number;
  length: number;
  /** Its place among all events, which it keeps when it moves to another file. 0 if the line has none. */
  order: number;
  kind: EventKind;
  /** An alert has that of its event. */
  id?: string;
  /**
   * A `syscall`'s operation, a `semantic`'s kind, an alert's rule, the event that caused a state change, or the child
   * of a fork.
   */
  detail?: string;
  /** The id of the tool call that it is, answers, or lists the effects of. */
  call?: string;
  verdict?: Effect;
  pid?: number;
  weight: Weight;
}

/** One session's part of a segment. */
export interface Share {
  entries: Entry[];
  /** From its latest state change here. */
  view?: SessionView;
  /** That change's `order`. */
  viewOrder: number;
  last: Time;
  alerts: number;
  /** The policy versions that decided, in order of first use. */
  versions: Set<string>;
  hits: Map<string, RuleHits>;
}

export interface Segment {
  path: string;
  /** Bytes of whole lines that are indexed. */
  indexed: number;
  shares: Map<string, Share>;
  /** In a file of `wal`: each unbroken run of record numbers. */
  runs: [first: number, last: number][];
}

/** Undefined if the file has rotated away. */
async function using<T>(path: string, use: (file: FileHandle) => Promise<T>): Promise<T | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  try {
    return file ? await use(file) : undefined;
  } finally {
    await file?.close();
  }
}

async function bytesAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
  return buffer.subarray(0, bytesRead);
}

function countHit({ hits }: Share, policy_name: string, rule_name: string, last: Time): void {
  const key = `${policy_name}\n${rule_name}`;
  hits.set(key, { policy_name, rule_name, hits: (hits.get(key)?.hits ?? 0) + 1, last });
}

function summaryOf({ kind, data }: LogRecord): Pick<Entry, 'id' | 'detail' | 'call' | 'verdict' | 'pid'> | undefined {
  switch (kind) {
    case 'syscall':
      return {
        id: data.event_id,
        detail: namesInRename(data) ? 'rename' : data.operation,
        verdict: data.verdict,
        pid: data.host_pid,
      };
    case 'alert':
      return { id: data.alert_id, detail: data.rule_name, verdict: data.effect, pid: data.syscall?.host_pid };
    case 'semantic':
      return {
        id: data.event_id,
        detail: data.kind,
        call: (data.tool_use ?? data.tool_result)?.id,
        pid: data.host_pid,
      };
    case 'state':
      return data.session && { id: data.event_id, detail: data.ref_event };
    case 'action':
      return { id: data.action_id, call: data.tool_use_id, pid: data.host_pid };
    case 'edge':
      return { detail: data.kind === 'fork' ? data.resource : undefined, pid: data.src_pid };
  }
}

/** Undefined for a kind that a later version wrote. A damaged line gives that too, or throws. */
function parse(line: string): { record: LogRecord; session: string; summary: Partial<Entry> } | undefined {
  const record = JSON.parse(line) as LogRecord;
  const session = record.kind === 'syscall' ? record.data.session.session_id : record.data.session_id;
  const summary = summaryOf(record);
  return summary && typeof session === 'string' ? { record, session, summary } : undefined;
}

function index({ path, shares, runs }: Segment, line: string, offset: number, length: number): void {
  const parsed = orUndefined(() => parse(line));
  if (!parsed) return;
  const { kind, time, data } = parsed.record;
  const { from, n = 0 } = parsed.record as { from?: number; n?: number };
  const { id, detail, call, verdict, pid } = parsed.summary;
  const weight = weightOf(parsed.record);
  const run = runs.at(-1);
  if (run?.[1] === n - 1) run[1] = n;
  else if (n > 0 && from === undefined) runs.push([n, n]);
  let share = shares.get(parsed.session);
  if (!share) {
    share = { entries: [], viewOrder: 0, last: time, alerts: 0, versions: new Set(), hits: new Map() };
    shares.set(parsed.session, share);
  }
  share.entries.push({ path, offset, length, order: from ?? n, kind, id, detail, call, verdict, pid, weight });
  share.last = time;
  if (kind === 'state') [share.view, share.viewOrder] = [data.session, from ?? n];
  if (kind === 'syscall') {
    share.versions.add(data.policy_version);
    // Once it has moved, its alert counts for it.
    if (data.rule_name && !(data.outcome && isRescue(path)))
      countHit(share, data.policy_name ?? '', data.rule_name, time);
  }
  if (kind === 'alert') {
    share.alerts++;
    if (data.syscall) share.versions.add(data.syscall.policy_version);
    // The event itself counts for the rule that decided, unless it has rotated away or an audit-mode rule alerted.
    const decided = data.syscall?.rule_name === data.rule_name;
    const policy = data.policy_name ?? (decided ? data.syscall?.policy_name : undefined) ?? '';
    if (!decided || isRescue(path)) countHit(share, policy, data.rule_name, time);
  }
}

/** Whether the file holds only what was moved out of segments that have rotated away. */
export function isRescue(path: string): boolean {
  return /(alerts|kept|spared)-\d+\.jsonl$/.test(path);
}

/** Indexes the whole lines that were added since the last call. A last line with no end waits for it. */
export async function catchUp(segment: Segment): Promise<void> {
  await using(segment.path, async (file) => {
    const { size } = await file.stat();
    for (let piece = PIECE_BYTES; segment.indexed < size;) {
      const start = segment.indexed;
      const bytes = await bytesAt(file, start, Math.min(piece, size - start));
      let at = 0;
      for (let end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
        index(segment, bytes.toString('utf8', at, end), start + at, end - at);
      }
      segment.indexed += at;
      if (at === 0 && bytes.length < piece) return;
      piece = at === 0 ? piece * 2 : PIECE_BYTES;
    }
  });
}

/** The entries' lines in the order given, in batches of one read each. Those that have rotated away are left out. */
export async function* readLines(entries: Entry[]): AsyncGenerator<[Entry, string][]> {
  for (let from = 0, first; (first = entries[from]);) {
    let [start, end, to] = [first.offset, first.offset + first.length, from + 1];
    for (let next; (next = entries[to])?.path === first.path && next; to++) {
      const [low, high] = [Math.min(start, next.offset), Math.max(end, next.offset + next.length)];
      if (high - low > PIECE_BYTES) break;
      [start, end] = [low, high];
    }
    const bytes = await using(first.path, (file) => bytesAt(file, start, end - start));
    if (bytes?.length === end - start) {
      yield entries
        .slice(from, to)
        .map((entry) => [entry, bytes.toString('utf8', entry.offset - start, entry.offset - start + entry.length)]);
    }
    from = to;
  }
}

export async function readRecords(entries: Entry[]): Promise<LogRecord[]> {
  const records: LogRecord[] = [];
  for await (const batch of readLines(entries)) records.push(...batch.map(([, line]) => JSON.parse(line) as LogRecord));
  return records;
}
