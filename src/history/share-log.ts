/** Lets the user of `agentknox run` read the log afterwards without root. The folders stay the daemon's. */
import * as fs from 'node:fs';
import { BODIES_FOLDER } from '../export/bodies';
import { HEAD_FILE } from '../export/log-head';
import { LEDGER_FILE } from '../export/loss-ledger';
import { CONTENTS_FILE } from './past-runs';
import { VERSIONS_FOLDER } from './versions';

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = fs.constants;

export interface Reader {
  uid: number;
  /** A group that is this user's alone. Without one, the only way to let nobody else read a file is to hand it over. */
  gid?: number;
}

function handOver(fd: number, isFolder: boolean, { uid, gid }: Reader): void {
  if (gid !== undefined) {
    fs.fchmodSync(fd, isFolder ? 0o750 : 0o640);
    fs.fchownSync(fd, -1, gid);
  } else {
    fs.fchmodSync(fd, isFolder ? 0o755 : 0o400);
    if (!isFolder) fs.fchownSync(fd, uid, -1);
  }
}

/** The state directory may be the caller's, so only what is the daemon's own and has one name is touched. */
function share(parent: number, name: string, reader: Reader, descend: boolean): void {
  const path = `/proc/self/fd/${parent}/${name}`;
  const listed = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!(descend ? listed?.isDirectory() : listed?.isFile())) return;
  const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | (descend ? O_DIRECTORY : 0));
  try {
    const stats = fs.fstatSync(fd);
    if (stats.uid !== process.geteuid?.() || !(descend || (stats.isFile() && stats.nlink === 1))) return;
    if (descend) for (const entry of fs.readdirSync(`/proc/self/fd/${fd}`)) share(fd, entry, reader, false);
    handOver(fd, descend, reader);
  } finally {
    fs.closeSync(fd);
  }
}

/** The key is never among what is shared. */
function shareAll(stateDir: number, reader: Reader): void {
  for (const folder of ['wal', VERSIONS_FOLDER, BODIES_FOLDER]) share(stateDir, folder, reader, true);
  for (const file of [HEAD_FILE, LEDGER_FILE, CONTENTS_FILE]) share(stateDir, file, reader, false);
}

/** For a closed log in a state directory that only root can change. */
export function shareLog(stateDir: string, reader: Reader): void {
  const held = fs.openSync(stateDir, O_RDONLY | O_DIRECTORY);
  try {
    shareAll(held, reader);
    share(held, 'daemon.log', reader, false);
  } finally {
    fs.closeSync(held);
  }
}

/**
 * For `--state-dir`. Call this before the log is opened, and the result once it is closed. A log that someone else began
 * is left as it is.
 */
export function shareLogLater(stateDir: string, gid: number): () => void {
  const held = fs.openSync(stateDir, O_RDONLY | O_DIRECTORY);
  const earlier = fs.lstatSync(`/proc/self/fd/${held}/wal`, { throwIfNoEntry: false });
  return () => {
    try {
      if (!earlier || earlier.gid === gid) shareAll(held, { uid: 0, gid });
    } finally {
      fs.closeSync(held);
    }
  };
}
