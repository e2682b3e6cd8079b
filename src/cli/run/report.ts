import {
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  ftruncateSync,
  openSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { DaemonStatus } from '../../control/ports';

/** Only its owner or root can change a file's mode, and a terminal or a pipe keeps its own. */
function restrict(fd: number): void {
  const stats = fstatSync(fd);
  if (stats.isFile() && [0, stats.uid].includes(process.getuid?.() ?? -1)) fchmodSync(fd, 0o600);
}

/** Opens a file that its owner alone can read. Under sudo, a new one belongs to the user who called sudo. */
function openPrivate(path: string, flags: 'a' | 'wx'): number {
  const isNew = !existsSync(path);
  const fd = openSync(path, flags, 0o600);
  const { SUDO_UID, SUDO_GID } = process.env;
  restrict(fd);
  if (isNew && process.getuid?.() === 0 && SUDO_UID && SUDO_GID) fchownSync(fd, Number(SUDO_UID), Number(SUDO_GID));
  return fd;
}

function explain(path: string, error: unknown): Error {
  const { code, message } = error as NodeJS.ErrnoException;
  return new Error(`--report: cannot write ${path} (${code ?? message})`, { cause: error });
}

/** The session may have removed the file, as `git clean` would, or put a link or a forgery in its place. */
function stillOurs(path: string, fd: number, folder: string): number {
  const [opened, present] = [fstatSync(fd), statSync(path, { throwIfNoEntry: false })];
  if (!opened.isFile()) return fd;
  if (present?.dev === opened.dev && present.ino === opened.ino) {
    ftruncateSync(fd);
    // The session may have changed it.
    restrict(fd);
    return fd;
  }
  if (realpathSync(dirname(path)) !== folder) throw new Error('its folder was replaced');
  rmSync(path, { force: true });
  return openPrivate(path, 'wx');
}

/** Opens the file now, so that a bad path fails before the command runs. Returns the function that writes it. */
export function openReport(path: string): (report: object) => void {
  try {
    const [fd, folder] = [openPrivate(path, 'a'), realpathSync(dirname(path))];
    return (report) => {
      try {
        writeFileSync(stillOurs(path, fd, folder), `${JSON.stringify(report, undefined, 2)}\n`);
      } catch (error) {
        throw explain(path, error);
      }
    };
  } catch (error) {
    throw explain(path, error);
  }
}

/** The command as the daemon's log has it. The patterns are loaded only for a report. */
export async function redactedCommand(command: string[], { capture_prompts }: DaemonStatus): Promise<string[]> {
  const [{ redactSecrets }, { redactArguments }] = await Promise.all([
    import('../../export/secrets'),
    import('../../sensors/redaction'),
  ]);
  return redactSecrets(capture_prompts === false ? redactArguments(command, true) : command);
}
