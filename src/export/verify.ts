/** Checks a whole log against its key and head, and names what is wrong. It may run beside the daemon. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type LossCounts, RECORD_LOSSES } from '../model/losses';
import { keysBefore, type Link, NEWLINE, walkChain, type Walked } from './chain';
import { readIfThere, segmentName, segmentNumbers, SERIES, type Series } from './log-files';
import { HEAD_FILE, type Head, KEY_FILE, readHead } from './log-head';
import { LEDGER_FILE, readLedger } from './loss-ledger';

const FAULTS_PER_FILE = 20;

export interface LogFinding {
  /** `rotated` and `torn` come of ordinary running. The others are faults. */
  kind: 'edited' | 'removed' | 'reordered' | 'added' | 'cut' | 'head' | 'damaged' | 'rotated' | 'torn';
  file: string;
  /** Counted from 1, in the file as it is now. */
  line?: number;
  text: string;
}

export interface Verification {
  /** There is no fault, and no event was lost. */
  ok: boolean;
  /** False if the key could not be read. An edit whose hashes were computed anew does not show then. */
  keyed: boolean;
  segments: number;
  records: number;
  faults: LogFinding[];
  notes: LogFinding[];
  /** Events that never reached the log: in all, and by session id. Absent if there are none. */
  losses?: LossCounts;
  session_losses?: Record<string, LossCounts>;
}

const span = (what: string, from: number, to: number): string =>
  from === to ? `${what} ${from}` : `${what}s ${from} to ${to}`;

/** Each whole line's number in the chain, if it has one. */
function numbersIn(bytes: Buffer): (number | undefined)[] {
  const numbers = [];
  for (let at = 0, end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
    numbers.push(keysBefore(bytes, at, end)?.n);
  }
  return numbers;
}

/** The hashes say that something is wrong; the lines' numbers say what. `last` is the number before the file's first. */
function diagnose(file: string, bytes: Buffer, { broken, sealedBytes }: Walked, last: number): LogFinding[] {
  const numbers = numbersIn(bytes.subarray(0, sealedBytes));
  const present = new Set(numbers);
  const seen = new Set<number>();
  const found: LogFinding[] = [];
  numbers.forEach((n, index) => {
    const report = (kind: LogFinding['kind'], text: string): number =>
      found.push({ kind, file, line: index + 1, text });
    if (n === undefined || seen.has(n)) {
      if (n !== undefined || present.has(last + 1)) return report('added', 'the daemon did not write this line here');
      last++;
      return report('edited', 'this line has lost its number');
    }
    seen.add(n);
    if (n <= last) report('reordered', `record ${n} stands after record ${last}`);
    else if (n > last + 1 && present.has(last + 1)) report('reordered', `record ${n} stands before record ${last + 1}`);
    else if (n > last + 1) report('removed', `missing before this line: ${span('record', last + 1, n - 1)}`);
    last = Math.max(last, n);
  });
  const explained = new Set(found.map(({ line }) => line));
  for (const [from, to] of broken) {
    if (Array.from({ length: to - from + 2 }, (_, at) => from - 1 + at).some((line) => explained.has(line))) continue;
    found.push({ kind: 'edited', file, line: from, text: `the chain does not fit ${span('line', from, to)}` });
  }
  return found.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, FAULTS_PER_FILE);
}

interface Check {
  dir: string;
  key: Buffer | undefined;
  head: Head | undefined;
  /** The head as it is now, for a file that has rotated away during the check. */
  latest(): Head | undefined;
  result: Verification;
}

function checkSeries(series: Series, { dir, key, head, latest, result }: Check): void {
  const { faults, notes } = result;
  const expected = head?.series[series];
  const rotatedUpTo = (n: number): boolean => n <= (latest()?.series[series].rotated ?? Infinity);
  const numbers = existsSync(dir) ? segmentNumbers(dir, series) : [];
  let last: Link | undefined;
  /** The number of the last whole line, which is past `last` if a write was cut. */
  let reached = expected?.rotated ?? 0;
  let lastFile = segmentName(series, expected?.segment ?? 1);

  for (const number of numbers) {
    const file = segmentName(series, number);
    const bytes = readIfThere(join(dir, file));
    if (!bytes) continue;
    result.segments++;
    const walked = walkChain(bytes, key && { key, name: file });
    const { start, end, broken, sealedBytes, sealedLines } = walked;
    result.records += sealedLines;
    if (start && start.n > 0 && !last && rotatedUpTo(start.n)) {
      notes.push({ kind: 'rotated', file, text: `rotated away before it: ${span('record', 1, start.n)}` });
    }
    if (start && start.n > reached && !rotatedUpTo(start.n)) {
      faults.push({ kind: 'removed', file, text: `missing before it: ${span('record', reached + 1, start.n)}` });
    } else if (start && last && start.n <= last.n && start.hash !== last.hash && broken.length === 0) {
      faults.push({ kind: 'reordered', file, text: `it does not follow from ${lastFile}` });
    }
    if (broken.length > 0) faults.push(...diagnose(file, bytes, walked, start?.n ?? reached));
    if (end) [last, reached, lastFile] = [end, end.n, file];

    const tail = bytes.subarray(sealedBytes);
    if (tail.length === 0) continue;
    const line = sealedLines + 1;
    if (expected && number <= expected.segment && reached < expected.n && keysOf(tail).includes(reached + 1)) {
      // What is left of a write that the head counts as whole. If its end is missing, that is reported below or next.
      [reached, lastFile] = [keysOf(tail).at(-1) ?? reached, file];
      if (number < expected.segment || reached >= expected.n) {
        faults.push({ kind: 'edited', file, line, text: 'the lines from here on have lost their checkpoint' });
      }
    } else if (number >= (expected?.segment ?? number) && (head?.open || !tail.includes(NEWLINE))) {
      const text = `${tail.length} bytes are from an unfinished write, as a crash leaves. Nothing vouches for them`;
      if (reached >= (expected?.n ?? 0)) notes.push({ kind: 'torn', file, line, text });
    } else {
      faults.push({ kind: 'added', file, line, text: 'the lines from here on are no part of the chain' });
    }
  }
  if (expected && reached < expected.n && !rotatedUpTo(expected.n)) {
    faults.push({
      kind: 'cut',
      file: lastFile,
      text: `missing at the end: ${span('record', reached + 1, expected.n)}`,
    });
  }
}

function keysOf(bytes: Buffer): number[] {
  return numbersIn(bytes).filter((n) => n !== undefined);
}

/** Undefined for a user who may read the log and not its key. */
function keyIn(stateDir: string): Buffer | undefined {
  try {
    return readFileSync(join(stateDir, KEY_FILE));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EACCES') throw error;
    return undefined;
  }
}

/** Throws if the files cannot be read. */
export function verifyLog(stateDir: string, dir = join(stateDir, 'wal'), keyFile?: string): Verification {
  const key = keyFile === undefined ? keyIn(stateDir) : readFileSync(keyFile);
  // A read can meet the daemon's write.
  const latest = (): Head | undefined => readHead(stateDir, key) ?? readHead(stateDir, key);
  const head = latest();
  const ledger = readLedger(stateDir, key) ?? readLedger(stateDir, key);
  const lost = Object.entries(ledger?.totals ?? {}).filter(([where]) => where in RECORD_LOSSES);
  const result: Verification = {
    ...{ ok: false, keyed: key !== undefined, segments: 0, records: 0, faults: [], notes: [] },
    ...(lost.length > 0 && { losses: Object.fromEntries(lost), session_losses: ledger?.lost }),
  };
  if (head?.ledger && !ledger) {
    result.faults.push({ kind: 'head', file: LEDGER_FILE, text: 'it is missing or altered, so a loss would not show' });
  }
  if (!head) {
    const text = 'it is missing, altered or from another key, so a cut at either end of the log would not show';
    result.faults.push({ kind: 'head', file: HEAD_FILE, text });
  }
  for (const text of head?.damage ?? []) result.faults.push({ kind: 'damaged', file: HEAD_FILE, text });
  for (const series of SERIES) checkSeries(series, { dir, key, head, latest, result });
  return { ...result, ok: result.faults.length === 0 && lost.length === 0 };
}
