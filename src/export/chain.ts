/** The keys that chain a log's lines: writing them, and checking one segment's. docs/reference/evidence.md has the format. */
import { createHash, createHmac } from 'node:crypto';

export const NEWLINE = 0x0a;
const QUOTE = 0x22;
const DIGITS = 32;
/** A hash costs as much as a third of a line's whole way to the disk, so the lines of a larger write share them. */
const HASHES_PER_WRITE = 16;
const TRAILER = /,"hash":"([0-9a-f]{32})"(?:,"mac":"([0-9a-f]{32})")?\}$/;
const TRAILER_BYTES = 100;

/** A place in a chain: the number of a line, and its hash followed by its MAC. */
export interface Link {
  n: number;
  hash: string;
}

export const ORIGIN: Link = { n: 0, hash: '' };

/** What makes a checkpoint: the key, and the name of the file that it belongs in. */
export interface Seal {
  key: Buffer;
  name: string;
}

function hashOf(previous: string, bytes: Buffer): string {
  return createHash('sha256').update(previous).update(bytes).digest('hex').slice(0, DIGITS);
}

export function macOf({ key, name }: Seal, text: string): string {
  return createHmac('sha256', key).update(`${name} ${text}`).digest('hex').slice(0, DIGITS);
}

/** Reused, because allocating and joining a write's parts costs as much as hashing them. */
const scratch = Buffer.allocUnsafe(2 * 1024 * 1024);

/**
 * Completes records, each a JSON object short of its closing brace. The last becomes a checkpoint. The bytes are valid
 * until the next call.
 */
export function chainLines(
  records: readonly string[],
  after: Link,
  seal: Seal,
  opensSegment: boolean,
): { bytes: Buffer; end: Link } {
  const share = Math.ceil(records.length / HASHES_PER_WRITE);
  const most = records.reduce((sum, record) => sum + 3 * record.length + 2 * TRAILER_BYTES, 0);
  const bytes = most <= scratch.length ? scratch : Buffer.allocUnsafe(most);
  let size = 0;
  let { n, hash } = after;
  for (let from = 0; from < records.length; from += share) {
    const to = Math.min(from + share, records.length);
    let text = '';
    for (let at = from; at < to; at++) {
      text += `${records[at]},"n":${++n}`;
      if (at === 0 && opensSegment) text += `,"prev":"${hash}"`;
      if (at < to - 1) text += '}\n';
    }
    const length = bytes.write(text, size);
    const own = hashOf(hash, bytes.subarray(size, (size += length)));
    const mac = to === records.length ? macOf(seal, own) : '';
    size += bytes.write(`,"hash":"${own}"${mac && `,"mac":"${mac}"`}}\n`, size);
    hash = own + mac;
  }
  return { bytes: bytes.subarray(0, size), end: { n, hash } };
}

/** The chain's keys on the line that ends at `end`. `at` is where they begin. */
export function keysBefore(bytes: Buffer, start: number, end: number): { n: number; prev?: string; at: number } | null {
  const from = Math.max(start, end - 2 * TRAILER_BYTES);
  const found = /,"n":(\d+)(?:,"prev":"(\w*)")?(?:,"hash":"\w+")?(?:,"mac":"\w+")?\}$/.exec(
    bytes.toString('latin1', from, end),
  );
  return found && { n: Number(found[1]), prev: found[2], at: from + found.index };
}

export interface Walked {
  /** What the first line says that it follows. Absent if it says nothing. */
  start?: Link;
  /** The last checkpoint, and the bytes and lines up to it. */
  end?: Link;
  sealedBytes: number;
  sealedLines: number;
  /** Stretches of lines, counted from 1, that do not fit their hash or checkpoint. */
  broken: [from: number, to: number][];
}

/** Checks a segment; or, given `after`, the part of one that follows that link. With no seal, only the hashes. */
export function walkChain(bytes: Buffer, seal: Seal | undefined, after?: Link): Walked {
  const opening = keysBefore(bytes, 0, Math.max(0, bytes.indexOf(NEWLINE)));
  const start = after ?? (opening?.prev === undefined ? undefined : { n: opening.n - 1, hash: opening.prev });
  const walked: Walked = { start, sealedBytes: 0, sealedLines: 0, broken: [] };
  let hash = start?.hash ?? '';
  let [hashedBytes, hashedLines, line] = [0, 0, 0];
  for (let at = 0, end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
    line++;
    // A line with no hash ends in a number.
    if (bytes[end - 2] !== QUOTE) continue;
    const found = TRAILER.exec(bytes.toString('latin1', Math.max(at, end - TRAILER_BYTES), end));
    if (!found) continue;
    const [trailer, own = '', mac = ''] = found;
    if (hashOf(hash, bytes.subarray(hashedBytes, end - trailer.length)) !== own) {
      walked.broken.push([hashedLines + 1, line]);
    }
    [hash, hashedBytes, hashedLines] = [own + mac, end + 1, line];
    if (!mac) continue;
    if (seal && macOf(seal, own) !== mac) walked.broken.push([walked.sealedLines + 1, line]);
    walked.end = { n: keysBefore(bytes, at, end)?.n ?? 0, hash };
    [walked.sealedBytes, walked.sealedLines] = [end + 1, line];
  }
  return walked;
}
