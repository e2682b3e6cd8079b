/** The names of the log's files. */
import { closeSync, constants, openSync, readdirSync, readFileSync } from 'node:fs';

export const SERIES = ['wal', 'alerts', 'kept', 'spared', 'audit'] as const;
export type Series = (typeof SERIES)[number];

export function segmentName(series: Series, number: number): string {
  return `${series}-${number}.jsonl`;
}

/** Oldest first. */
export function segmentNumbers(dir: string, series: Series): number[] {
  const pattern = new RegExp(`^${series}-([1-9]\\d{0,14})\\.jsonl$`);
  return readdirSync(dir)
    .flatMap((name) => pattern.exec(name)?.[1] ?? [])
    .map(Number)
    .sort((a, b) => a - b);
}

/** Undefined if there is no such file. Follows no link, and waits for no FIFO. */
export function readIfThere(path: string): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    return readFileSync(fd);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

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
