/** Lets the caller of `agentknox run --state-dir` read the log afterwards without root. The files stay the daemon's. */
import * as fs from 'node:fs';
import { HEAD_FILE } from '../export/log-head';
import { LEDGER_FILE } from '../export/loss-ledger';
import { VERSIONS_FOLDER } from '../history/versions';

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = fs.constants;

/** The state directory may be the caller's, so only what is the daemon's own and has one name is touched. */
function share(parent: number, name: string, gid: number, descend: boolean): void {
  const path = `/proc/self/fd/${parent}/${name}`;
  const listed = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!(descend ? listed?.isDirectory() : listed?.isFile())) return;
  const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | (descend ? O_DIRECTORY : 0));
  try {
    const stats = fs.fstatSync(fd);
    if (stats.uid !== process.geteuid?.() || !(descend || (stats.isFile() && stats.nlink === 1))) return;
    fs.fchmodSync(fd, descend ? 0o750 : 0o640);
    fs.fchownSync(fd, stats.uid, gid);
    if (descend) for (const entry of fs.readdirSync(`/proc/self/fd/${fd}`)) share(fd, entry, gid, false);
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * Call this before the log is opened, and the result once it is closed. A log that someone else began is left as it is,
 * and so is the key.
 */
export function shareLogLater(stateDir: string, gid: number): () => void {
  const held = fs.openSync(stateDir, O_RDONLY | O_DIRECTORY);
  const earlier = fs.lstatSync(`/proc/self/fd/${held}/wal`, { throwIfNoEntry: false });
  return () => {
    try {
      if (earlier && earlier.gid !== gid) return;
      for (const folder of ['wal', VERSIONS_FOLDER]) share(held, folder, gid, true);
      for (const file of [HEAD_FILE, LEDGER_FILE]) share(held, file, gid, false);
    } finally {
      fs.closeSync(held);
    }
  };
}
