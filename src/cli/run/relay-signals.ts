import { statusOf } from '../../sensors/processes';
import type { Launched } from './launcher';
import { inForeground } from './terminal/user-terminal';

const RELAYED = ['SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGCONT'] as const;
/** A terminal sends these to its whole foreground group, and a second Ctrl-C means "quit" to most agents. */
const FROM_KEYBOARD = ['SIGINT', 'SIGQUIT'] as const;

/**
 * Makes this process stand for the command in the eyes of a shell or supervisor. The command shares its process group,
 * unless it has a terminal of its own.
 */
export function relaySignals({ pid, kill, relay }: Launched): void {
  for (const signal of RELAYED) process.on(signal, () => kill(signal));
  for (const signal of FROM_KEYBOARD) process.on(signal, () => (!relay && inForeground()) || kill(signal));
  if (relay) return;
  // An agent that reads Ctrl-Z as a key stops only itself, and the shell would go on waiting for us.
  process.on('SIGCHLD', () => {
    if (statusOf(pid)?.state === 'T' && inForeground()) process.kill(process.pid, 'SIGTSTP');
  });
}
