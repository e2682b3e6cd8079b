import { constants, type Stats } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import type { Owner } from '../model/session';

/** Names a file without opening it, so that no driver or FIFO sees an open. Node has no constant for it. */
const O_PATH = 0o10000000;

const [READ, WRITE, SEARCH] = [0o4, 0o2, 0o1];
const OVERWRITE_LIMIT = 256 << 20;

function may(right: number, stats: Stats, { uid, gids }: Owner): boolean {
  const shift = stats.uid === uid ? 6 : gids.includes(stats.gid) ? 3 : 0;
  return uid === 0 || ((stats.mode >> shift) & right) !== 0;
}

/** Walks one name at a time from the directory already held, so that nothing can be swapped in behind a check. */
async function pin(path: string, owner: Owner): Promise<FileHandle> {
  if (!path.startsWith('/')) throw new Error('its path is not absolute');
  let held = await open(`${owner.view ?? ''}/`, O_PATH);
  try {
    for (const name of path.split('/').filter(Boolean)) {
      const directory = await held.stat();
      if (!directory.isDirectory()) throw new Error('its path leads through a link or a file');
      if (!may(SEARCH, directory, owner)) throw new Error('the user cannot enter its directory');
      const parent = held;
      held = await open(`/proc/self/fd/${parent.fd}/${name}`, O_PATH | constants.O_NOFOLLOW);
      await parent.close();
    }
    return held;
  } catch (error) {
    await held.close();
    throw error;
  }
}

/** Throws unless the user can list the folder at this path, which has no link in it. */
export async function checkListable(path: string, owner: Owner): Promise<void> {
  const pinned = await pin(path, owner);
  const stats = await pinned.stat().finally(() => pinned.close());
  if (!may(READ, stats, owner)) throw new Error('the user cannot list it');
}

/**
 * Reads, as a privileged process, up to `most` bytes from a path that an untrusted user controls. Throws unless it is a
 * regular file of at most `limit` bytes, reached through no link, that the user owns and can read. Ownership is
 * required because only for the owner do the mode bits tell the whole truth: an ACL can refuse anyone else. With
 * `alsoShared`, another's file will do if its mode lets the user read it.
 */
export async function readOwnedPart(
  path: string,
  owner: Owner & { alsoShared?: boolean },
  from: number,
  most: number,
  limit = Infinity,
): Promise<{ content: Buffer; size: number; modified: Date; mode: number }> {
  const pinned = await pin(path, owner);
  try {
    const stats = await pinned.stat();
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (owner.uid !== 0 && stats.uid !== owner.uid && !owner.alsoShared) throw new Error('it belongs to another user');
    if (!may(READ, stats, owner)) throw new Error('the user cannot read it');
    if (stats.size > limit) throw new Error(`it is larger than ${limit} bytes`);
    // Without O_NONBLOCK, a lease that the user holds on the file would stall the open.
    const file = await open(`/proc/self/fd/${pinned.fd}`, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const length = Math.min(most, Math.max(0, stats.size - from));
      const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, from);
      return { content: buffer.subarray(0, bytesRead), size: stats.size, modified: stats.mtime, mode: stats.mode };
    } finally {
      await file.close();
    }
  } finally {
    await pinned.close();
  }
}

/** Puts asterisks in place of these texts in a regular file that the user owns and may write. Its length stays. */
export async function overwriteOwned(path: string, owner: Owner, texts: Buffer[]): Promise<void> {
  const pinned = await pin(path, owner);
  try {
    const stats = await pinned.stat();
    if (!stats.isFile() || stats.uid !== owner.uid || !may(WRITE, stats, owner))
      throw new Error("it is not the user's file");
    if (stats.size > OVERWRITE_LIMIT) throw new Error(`it is larger than ${OVERWRITE_LIMIT} bytes`);
    const file = await open(`/proc/self/fd/${pinned.fd}`, constants.O_RDWR | constants.O_NONBLOCK);
    try {
      const content = await file.readFile();
      for (const text of texts) {
        for (let at = content.indexOf(text); at >= 0; at = content.indexOf(text, at + text.length)) {
          await file.write('*'.repeat(text.length), at);
        }
      }
    } finally {
      await file.close();
    }
  } finally {
    await pinned.close();
  }
}
