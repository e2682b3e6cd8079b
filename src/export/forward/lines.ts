/** Reads one series of the log while it is written and rotated. */
import { constants, open } from 'node:fs/promises';
import { join } from 'node:path';
import { orUndefined } from '../../model/or-undefined';
import { unixNanos } from '../../model/unix-time';
import { segmentName, segmentNumbers, type Series } from '../log-files';

const NEWLINE = 0x0a;
const CHUNK = 1024 * 1024;
/** A longer line is passed over, as a damaged one is. */
const LONGEST_LINE = 8 * CHUNK;
const HEAD = /^\{"kind":"(\w+)","time":"([^"]+)","data":/;

export interface Place {
  segment: number;
  offset: number;
}

/** A record, and where its line starts. */
export interface Line extends Place {
  /** Its number in `wal`, also after a move to another series. */
  number: number;
  kind: string;
  timeNs: bigint;
  /** Not checked. */
  json: string;
}

/**
 * The whole lines that come next, and how far they take the reader. They are synced first: a power cut must not take
 * back a line that has been sent, or its number would be given to another.
 */
async function readChunk(path: string, offset: number): Promise<{ bytes: Buffer; length: number }> {
  const nothing = { bytes: Buffer.alloc(0), length: 0 };
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    (error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)),
  );
  if (!file) return nothing;
  try {
    const left = (await file.stat()).size - offset;
    if (left <= 0) return nothing;
    await file.datasync();
    for (const most of [CHUNK, LONGEST_LINE]) {
      const size = Math.min(most, left);
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, offset);
      const length = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1;
      if (length > 0 || bytesRead < most) return { bytes: buffer.subarray(0, length), length };
    }
    return { ...nothing, length: LONGEST_LINE };
  } finally {
    await file.close();
  }
}

/** Throws or gives undefined for a damaged or unnumbered line. The payload, which is most of it, is not parsed. */
function parseLine(text: string, segment: number, offset: number): Line | undefined {
  const [head, kind, time] = HEAD.exec(text) ?? [];
  if (!head || !kind || !time) return undefined;
  const end = text.lastIndexOf('}', text.length - 2) + 1;
  const { n, from: number = n } = JSON.parse(`{${text.slice(end + 1)}`) as { n: number; from?: number };
  if (!Number.isSafeInteger(number) || number < 1) return undefined;
  return { segment, offset, number, kind, timeNs: unixNanos(time), json: text.slice(head.length, end) };
}

/** Gives the records from a place on, and undefined whenever there is no more for now. */
export class SeriesReader {
  private waiting: Line[] = [];

  constructor(
    private readonly dir: string,
    private readonly series: Series,
    private place: Place = { segment: 0, offset: 0 },
  ) {}

  /** The same record until `skip`. */
  async peek(): Promise<Line | undefined> {
    while (this.waiting.length === 0) if (!(await this.fill())) return undefined;
    return this.waiting.at(-1);
  }

  skip(): void {
    this.waiting.pop();
  }

  private async fill(): Promise<boolean> {
    const { segment, offset } = this.place;
    // Listed before the read: a segment is complete only if it already had a successor then.
    const next = segmentNumbers(this.dir, this.series).find((number) => number > segment);
    const { bytes, length } = await readChunk(join(this.dir, segmentName(this.series, segment)), offset);
    for (let at = 0, end; (end = bytes.indexOf(NEWLINE, at)) >= 0; at = end + 1) {
      const line = orUndefined(() => parseLine(bytes.toString('utf8', at, end), segment, offset + at));
      if (line) this.waiting.push(line);
    }
    this.waiting.reverse();
    if (length > 0) this.place = { segment, offset: offset + length };
    else if (next !== undefined) this.place = { segment: next, offset: 0 };
    return length > 0 || next !== undefined;
  }
}
