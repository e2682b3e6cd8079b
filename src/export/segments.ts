import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Audit } from '../model/audit';
import type { Log } from '../model/log';
import { chainLines, NEWLINE, type Seal, walkChain } from './chain';
import { readIfThere, segmentName, segmentNumbers, type Series } from './log-files';
import type { OpenHead } from './log-head';

const APPEND = fs.constants.O_RDWR | fs.constants.O_APPEND | fs.constants.O_NOFOLLOW;

export interface Segments {
  /** Starts the next file, and removes those past the limit. Throws if the file cannot be made. */
  begin(): void;
  /**
   * Chains and writes all the records, or throws and leaves none, so that a file always ends in a checkpoint. With no
   * `begin` before it, goes on in the newest file, so that restarts alone rotate nothing away.
   */
  write(records: readonly string[]): void;
  /** Removes the oldest files, as long as their last record is from before this time. */
  expire(beforeMs: number): void;
  close(): void;
}

export interface SegmentPlace {
  dir: string;
  head: OpenHead;
  segmentBytes: number;
  log: Log;
  audit: Audit;
}

interface Rotation {
  /** How many files are kept. */
  most: number;
  /** Gets a file that is intact and past the limit. If this throws, the file stays until the next rotation. */
  beforeRemoval?: (bytes: Buffer) => void;
  /** Gets a file whose records must not move on: it is past its age, or was altered. It may throw likewise. */
  beforeDrop?: (bytes: Buffer) => void;
}

function lastTime(bytes: Buffer): number {
  const start = bytes.lastIndexOf(NEWLINE, -2) + 1;
  return Date.parse(/"time":"([^"]+)"/.exec(bytes.toString('latin1', start, start + 100))?.[1] ?? '');
}

/** A rotating series of chained files, going on from where the head says that it ended. */
export function openSegments(series: Series, place: SegmentPlace, rotation: Rotation): Segments {
  const { most, beforeRemoval, beforeDrop } = rotation;
  const { dir, head, segmentBytes, log, audit } = place;
  const at = head.series[series];
  const pathOf = (number: number): string => join(dir, segmentName(series, number));
  const sealOf = (number: number): Seal => ({ key: head.key, name: segmentName(series, number) });
  let fd: number | undefined;

  function reportDamage(text: string): void {
    head.noteDamage(text);
    log.error({ dir }, `the event log was altered: ${text}`);
    audit({ action: 'log.damage', detail: { text } });
  }

  /** An altered file is set aside whole: moving its records on would give them a new and valid chain. */
  function remove(number: number, bytes: Buffer, expired: boolean): void {
    const { start, end, broken, sealedBytes } = walkChain(bytes, sealOf(number));
    const name = segmentName(series, number);
    const intact = broken.length === 0 && sealedBytes === bytes.length;
    (intact && !expired ? beforeRemoval : beforeDrop)?.(bytes);
    if (!intact) reportDamage(`${name} did not fit its chain, and was renamed to ${name}.damaged`);
    if (start && start.n > at.rotated)
      reportDamage(`records ${at.rotated + 1} to ${start.n} of ${series} were missing`);
    at.rotated = Math.max(at.rotated, end?.n ?? 0);
    head.save();
    if (intact) fs.unlinkSync(pathOf(number));
    else fs.renameSync(pathOf(number), `${pathOf(number)}.damaged`);
  }

  /** Stops at the first that is not due or cannot go, so that no gap opens. */
  function removeOldest(numbers: number[], isExpired?: (bytes: Buffer) => boolean): void {
    try {
      for (const number of numbers) {
        const bytes = readIfThere(pathOf(number));
        if (bytes && isExpired?.(bytes) === false) return;
        if (bytes) remove(number, bytes, isExpired !== undefined);
      }
    } catch (error) {
      log.error({ dir, series, error: String(error) }, 'cannot rotate a log segment away');
    }
  }

  /** A crash can leave a write that the head does not know of yet, or a part of one. */
  function recover(): void {
    const path = pathOf(at.segment);
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.nlink > 1 || stats.size <= at.size) return;
    const bytes = readIfThere(path) ?? Buffer.alloc(0);
    if (at.size > 0 && walkChain(bytes.subarray(0, at.size), sealOf(at.segment)).end?.hash !== at.hash) return;
    const { end, broken, sealedBytes } = walkChain(bytes.subarray(at.size), sealOf(at.segment), at);
    if (broken.length > 0) return;
    Object.assign(at, end, { size: at.size + sealedBytes });
    const torn = bytes.subarray(at.size);
    if (torn.length === 0 || (!head.crashed && torn.includes(NEWLINE))) return;
    fs.truncateSync(path, at.size);
    audit({ action: 'log.recover', detail: { file: segmentName(series, at.segment), torn_bytes: torn.length } });
  }

  /** The newest file from an earlier run, if it is as that run left it. */
  function reopen(): number | undefined {
    const stats = fs.lstatSync(pathOf(at.segment), { throwIfNoEntry: false });
    return stats?.isFile() && stats.nlink === 1 && stats.size === at.size
      ? fs.openSync(pathOf(at.segment), APPEND)
      : undefined;
  }

  function begin(): number {
    const earlier = segmentNumbers(dir, series);
    const segment = Math.max(earlier.at(-1) ?? 0, at.segment) + 1;
    const previous = fd;
    fd = fs.openSync(pathOf(segment), 'ax', 0o600);
    if (previous !== undefined) fs.closeSync(previous);
    Object.assign(at, { segment, size: 0 });
    head.save();
    removeOldest(earlier.slice(0, Math.max(0, earlier.length + 1 - most)));
    return fd;
  }

  recover();
  return {
    begin,
    write(records) {
      fd ??= reopen();
      const file = fd !== undefined && at.size < segmentBytes ? fd : begin();
      const { bytes, end } = chainLines(records, at, sealOf(at.segment), at.size === 0);
      const before = { ...at };
      let written = 0;
      try {
        while (written < bytes.length) written += fs.writeSync(file, bytes, written);
        Object.assign(at, end, { size: at.size + written });
        head.save();
      } catch (error) {
        Object.assign(at, before);
        if (written > 0) fs.ftruncateSync(file, at.size);
        throw error;
      }
    },
    expire(beforeMs) {
      // The file's own time saves reading it. The record's time decides, since the chain vouches for that one.
      const isOld = (number: number): boolean => number < at.segment && fs.lstatSync(pathOf(number)).mtimeMs < beforeMs;
      const numbers = segmentNumbers(dir, series);
      const young = numbers.findIndex((number) => !isOld(number));
      removeOldest(numbers.slice(0, Math.max(0, young)), (bytes) => !(lastTime(bytes) >= beforeMs));
    },
    close() {
      if (fd === undefined) return;
      const file = fd;
      fd = undefined;
      fs.fsyncSync(file);
      fs.closeSync(file);
    },
  };
}
