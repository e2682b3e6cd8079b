import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import { LIFELINE_FD, type PrivateRequest, type TidyRequest } from '../../daemon/lifeline';
import { ownCommand } from '../privileges';

/** Starts the daemon in the background and returns, so that sudo ends and leaves the terminal to the command. */
async function detach(request: string, socketPath: string): Promise<void> {
  const lifeline = connect(socketPath);
  await once(lifeline, 'connect');
  const [node, ...args] = ownCommand('private-daemon', request);
  await once(spawn(node, args, { cwd: '/', detached: true, stdio: ['ignore', 'ignore', 'ignore', lifeline] }), 'spawn');
}

/** What `run` starts when it has no daemon to join. */
export async function privateDaemon(request: string, detachTo?: string): Promise<number> {
  const asked = JSON.parse(request) as PrivateRequest | TidyRequest;
  if (detachTo) {
    await detach(request, detachTo);
  } else if ('run' in asked) {
    await (await import('../../daemon/kept-runs')).tidyAfter(asked.run, asked.user);
  } else {
    const { runPrivateDaemon } = await import('../../daemon/private-daemon');
    await runPrivateDaemon(asked, new Socket({ fd: LIFELINE_FD, allowHalfOpen: true }));
  }
  return 0;
}
