/** The temporary folder of a private daemon: its sockets and, if it keeps nothing, all its state. It goes with the daemon. */
import { spawn } from 'node:child_process';
import { chmodSync, lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PRIVATE_DIR_PREFIX } from '../control/address';
import { lockStateDir } from './state-lock';

/** A younger directory may be that of a daemon which has not taken its lock yet. */
const SETTLED_MS = 60_000;
/** Tells such a directory from one that somebody gave a like name. */
const MARK = 'temporary';

/** Waits for its input to close, which the daemon's death does, and removes the directory if it is still there. */
const REMOVER =
  'trap "" HUP INT TERM; read -r _; [ -d "$1" ] || exit; rm -rf --one-file-system -- "$1"; shift; exec "$@"';

/** Removes what is left where a daemon and its remover died together, as at a power cut. */
function removeAbandoned(parent: string): void {
  for (const name of readdirSync(parent).filter((each) => each.startsWith(PRIVATE_DIR_PREFIX))) {
    const directory = join(parent, name);
    try {
      const stats = lstatSync(directory);
      const isOurs = stats.isDirectory() && stats.uid === process.geteuid?.();
      if (!isOurs || Date.now() - stats.mtimeMs < SETTLED_MS) continue;
      if (!lstatSync(join(directory, MARK), { throwIfNoEntry: false })) continue;
      lockStateDir(directory)();
      rmSync(directory, { recursive: true, force: true });
    } catch {
      // It is in use, or has just gone.
    }
  }
}

/** `ifKilled` is a command to run if the daemon dies before it has removed the directory. */
export function scratchDirectory(ifKilled: string[] = []): string {
  removeAbandoned(tmpdir());
  const directory = mkdtempSync(join(tmpdir(), PRIVATE_DIR_PREFIX));
  chmodSync(directory, 0o755);
  writeFileSync(join(directory, MARK), '');
  const remover = spawn('/bin/sh', ['-c', REMOVER, 'agentknox-cleanup', directory, ...ifKilled], {
    detached: true,
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without it, the daemon still cleans up after itself, and the next one after a kill.
  remover.on('error', () => {});
  return directory;
}
