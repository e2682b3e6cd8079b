/** Looking at a workspace. A folder is opened through no link, and its entries are then named by its descriptor. */
import { closeSync, constants } from 'node:fs';
import { constants as system } from 'node:os';
import { basename, dirname } from 'node:path';
import { native } from '../../native/binding';
import { type BytePath, bytesOf } from './paths';

/** A restored file is written under this name first. */
export const DRAFT = '.agentknox-draft';

export interface Entry {
  name: string;
  kind: 'file' | 'link' | 'folder';
  mode: number;
  isMount: boolean;
  size: number;
  /** The inode, and for all but a folder the size and both times. Any change to a file changes it. */
  stamp: string;
  /** When the inode last changed, in Unix time. Not known for a folder. */
  changedMs: number;
}

const KINDS: Record<number, Entry['kind']> = {
  [constants.S_IFREG]: 'file',
  [constants.S_IFLNK]: 'link',
  [constants.S_IFDIR]: 'folder',
};

/** A stamp less its last part, the inode's time, which a new mode or the removal of another hard link changes too. */
export const contentStamp = (stamp?: string): string | undefined => stamp?.replace(/:-?\d+$/, '');

/** Sockets, pipes and devices hold nothing, and are passed over. */
export function parseListing(listing: Buffer): Entry[] {
  const entries: Entry[] = [];
  for (const line of listing.toString('latin1').split('\0')) {
    const [name = '', mode, mount, inode = '', size, mtime, ctime] = line.split('/');
    const kind = KINDS[Number(mode) & constants.S_IFMT];
    if (!kind || name === DRAFT) continue;
    entries.push({
      name,
      kind,
      mode: Number(mode) & 0o7777,
      isMount: mount === '1',
      size: Number(size ?? 0),
      stamp: kind === 'folder' ? inode : `${inode}:${size}:${mtime}:${ctime}`,
      changedMs: kind === 'folder' ? Infinity : Number(ctime) / 1e6,
    });
  }
  return entries;
}

/** Whether this is the error of a system call, of Node's or of the addon's, that failed in one of these ways. */
export function failedWith(error: unknown, ...codes: (keyof typeof system.errno)[]): boolean {
  const { errno = 0 } = error as NodeJS.ErrnoException;
  return codes.some((code) => system.errno[code] === Math.abs(errno));
}

export const isGone = (error: unknown): boolean => failedWith(error, 'ENOENT', 'ENOTDIR', 'ELOOP');

export function inFolder<T>(path: BytePath, use: (fd: number) => T): T {
  const fd = native.openFolder(bytesOf(path));
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** How Node's calls name an entry of an open folder. */
export function entryIn(fd: number, name: string): Buffer {
  return bytesOf(`/proc/self/fd/${fd}/${name}`);
}

/** What is at the path now. Throws if a folder above it is closed to us. */
export function entryAt(path: BytePath): Entry | undefined {
  try {
    return inFolder(dirname(path), (fd) => parseListing(native.listEntry(fd, bytesOf(basename(path))))[0]);
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}
