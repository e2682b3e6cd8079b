/** Turns the entries of an open folder into versions, and keeps their bytes. */
import { closeSync, constants, openSync, readlinkSync, readSync } from 'node:fs';
import { native } from '../../../native/binding';
import { orUndefined } from '../../model/or-undefined';
import { contentStamp, type Entry, entryIn, isGone } from '../disk';
import { bytesOf } from '../paths';
import type { FileVersion, Version } from '../version';
import { CHUNK_BYTES, type Contents, hashOf, SMALL_BYTES } from './contents';

/** The kernel dates files by a coarse clock, and some file systems by whole seconds. */
const TICK_MS = 20;
const COARSE_TICK_MS = 2000;

const buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
const bundle = Buffer.allocUnsafeSlow(CHUNK_BYTES);

/** A file that is written again within the same tick keeps its stamp, so so young a stamp proves nothing. */
function reliableStamp({ stamp, changedMs }: Entry, listedMs: number): string | undefined {
  return listedMs - changedMs > (stamp.endsWith('000000000') ? COARSE_TICK_MS : TICK_MS) ? stamp : undefined;
}

/** A file that was only closed to us still has its inode, size and time of writing. */
function hasSameBytes(earlier: Version | undefined, entry: Entry): earlier is FileVersion {
  return earlier?.kind === 'file' && contentStamp(earlier.stamp) === contentStamp(entry.stamp);
}

/** Call `finish` before using any version that `read` has returned. Only one reader may be in use at a time. */
export class VersionReader {
  private bundled: FileVersion[] = [];
  private used = 0;

  constructor(
    private readonly contents: Contents,
    private readonly folderFd: number,
    /** A time before the folder was listed. */
    private readonly listedMs: number,
  ) {}

  /** Undefined if it has gone since. `earlier` lends its bytes, if they are the same. */
  read(entry: Entry, earlier?: Version): Version | undefined {
    const { kind, name, mode, size } = entry;
    if (kind === 'folder') return { kind, mode, stamp: entry.stamp };
    const stamp = reliableStamp(entry, this.listedMs);
    try {
      if (kind === 'link') return { kind, target: readlinkSync(entryIn(this.folderFd, name), 'latin1'), stamp };
      if (size < SMALL_BYTES) return this.readSmall(entry, stamp, earlier);
      return this.readLarge(entry, stamp, (bytes) => this.contents.put(bytes));
    } catch (error) {
      // Only a system call's error is about the file. Any other is the store's.
      if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
      if (isGone(error)) return undefined;
      if (hasSameBytes(earlier, entry)) return { ...earlier, mode, stamp: entry.stamp };
      return { kind: 'left-out', why: 'unreadable', size, stamp: entry.stamp };
    }
  }

  /** For when there is no room to keep more: `earlier`, if the file still has its bytes. */
  recognise(entry: Entry, earlier?: Version): Version | undefined {
    if (earlier?.kind !== 'file' || earlier.size !== entry.size) return undefined;
    const now = orUndefined(() => this.readLarge(entry, reliableStamp(entry, this.listedMs), hashOf));
    const chunks = earlier.size < SMALL_BYTES ? [hashOf(this.contents.read(earlier))] : earlier.chunks;
    return now?.chunks.join() === chunks.join() ? { ...earlier, mode: now.mode, stamp: now.stamp } : undefined;
  }

  finish(): void {
    if (this.bundled.length === 0) return;
    const chunks = [this.contents.put(bundle.subarray(0, this.used))];
    for (const version of this.bundled) version.chunks = chunks;
    this.bundled = [];
    this.used = 0;
  }

  private readSmall({ name, mode, size: listed }: Entry, stamp?: string, earlier?: Version): FileVersion {
    if (this.used + listed > bundle.length) this.finish();
    const room = bundle.subarray(this.used, this.used + listed);
    const size = listed && native.readStart(this.folderFd, bytesOf(name), room);
    if (earlier?.kind === 'file' && earlier.size === size && this.contents.read(earlier).equals(room)) {
      return { ...earlier, mode, stamp };
    }
    const version: FileVersion = { kind: 'file', mode, size, chunks: [], at: this.used, stamp };
    if (size > 0) this.bundled.push(version);
    this.used += size;
    return version;
  }

  private readLarge(
    { name, mode, size: listed }: Entry,
    stamp: string | undefined,
    keep: (bytes: Buffer) => string,
  ): FileVersion {
    const fd = openSync(entryIn(this.folderFd, name), constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const version: FileVersion = { kind: 'file', mode, size: 0, chunks: [], stamp };
    try {
      while (version.size < listed) {
        const got = readSync(fd, buffer, 0, Math.min(CHUNK_BYTES, listed - version.size), version.size);
        if (got === 0) break;
        version.chunks.push(keep(buffer.subarray(0, got)));
        version.size += got;
      }
      return version;
    } finally {
      closeSync(fd);
    }
  }
}
