/** Room on the log's disk, held back for alerts, state changes and audit records. */
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';

const RESERVE_BYTES = 4 * 1024 * 1024;
/** Taken at a time. It is random, so that a file system cannot compress it. */
const PIECE_BYTES = 128 * 1024;
/** Given back at a time, so that whatever is filling the disk gets little of it. */
const STEP_BYTES = 16 * 1024;
/** A session's alerts may use this part, and its state changes as much again. */
const SESSION_SHARE = 1 / 8;

export interface DiskReserve {
  /** Takes the room, or a quarter of what is free if that is less. Returns false if the disk is still about full. */
  fill(): boolean;
  /** Whether this account may still have so many bytes. If so, they are counted as used until the next `fill`. */
  admits(account: string, bytes: number): boolean;
  /** Runs `write`, which must leave nothing behind if it fails, and gives room back for as long as it needs more. */
  spend(bytes: number, write: () => void): void;
  close(): void;
}

export function isDiskFull(error: unknown): boolean {
  // Node 20 has no name for EDQUOT.
  const { code, errno } = error as NodeJS.ErrnoException;
  return code === 'ENOSPC' || errno === -122;
}

/** The room is a file with no name, so it goes with the daemon, however that ends. */
export function openDiskReserve(dir: string): DiskReserve {
  const used = new Map<string, number>();
  let fd: number | undefined;
  let [held, filled] = [0, 0];

  function take(bytes: number): void {
    if (fd === undefined) {
      const path = join(dir, `reserve-${randomBytes(8).toString('hex')}`);
      fd = fs.openSync(path, 'wx', 0o600);
      fs.unlinkSync(path);
    }
    const piece = randomBytes(PIECE_BYTES);
    while (held < bytes) held += fs.writeSync(fd, piece, 0, Math.min(PIECE_BYTES, bytes - held), held);
  }

  return {
    fill() {
      const { bavail, bsize } = fs.statfsSync(dir);
      const free = bavail * bsize;
      if (free < PIECE_BYTES) return false;
      try {
        take(Math.min(RESERVE_BYTES, Math.floor((free + held) / 4)));
      } catch (error) {
        if (isDiskFull(error)) return false;
        throw error;
      } finally {
        filled = held;
      }
      used.clear();
      return true;
    },
    admits(account, bytes) {
      const total = (used.get(account) ?? 0) + bytes;
      if (total <= filled * SESSION_SHARE) used.set(account, total);
      return total <= filled * SESSION_SHARE;
    },
    spend(bytes, write) {
      for (;;) {
        try {
          return write();
        } catch (error) {
          if (!isDiskFull(error) || fd === undefined || held === 0) throw error;
          fs.ftruncateSync(fd, (held = Math.max(0, held - Math.max(STEP_BYTES, bytes))));
        }
      }
    },
    close() {
      if (fd !== undefined) fs.closeSync(fd);
      [fd, held] = [undefined, 0];
    },
  };
}
