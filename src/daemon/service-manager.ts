/** Tells systemd when the daemon is guarding, so that logins open only then. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Logger } from './logger';

/** Does nothing unless a `Type=notify` unit started this process. Node has no unix datagram sockets of its own. */
export async function reportReady(backend: string, log: Logger): Promise<void> {
  if (!process.env.NOTIFY_SOCKET) return;
  try {
    await promisify(execFile)('systemd-notify', ['--ready', `--status=Guarding with ${backend}`]);
  } catch (error) {
    log.error({ err: error }, 'could not tell systemd that the daemon is ready');
  }
}
