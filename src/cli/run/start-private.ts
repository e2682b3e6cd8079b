/** Starts a private daemon, through sudo if need be. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { LIFELINE_FD, type PrivateReply, type PrivateRequest } from '../../daemon/lifeline';
import { ownGroup } from '../../sensors/accounts';
import { isPrivileged, ownCommand, withSudo } from '../privileges';
import { firstLine } from './first-line';

export interface PrivateDaemon {
  socketPath: string;
  warnings: string[];
  keepsLog: boolean;
  /** Resolves when the daemon has gone, or has been let go. */
  gone: Promise<unknown>;
  /** Resolves once the daemon has cleaned up, or stays on only for the session's background processes. */
  letGo(): Promise<unknown>;
}

function startDirectly(request: string): Socket {
  const [node, ...args] = ownCommand('private-daemon', request);
  const child = spawn(node, args, { cwd: '/', detached: true, stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
  return child.stdio[LIFELINE_FD] as Socket;
}

function noRoot(cause: string): Error {
  return new Error(
    `loading the guard into the kernel needs root, and ${cause}. Nothing was run.\n` +
      `Either have an administrator start the daemon (${withSudo()}), which \`run\` then joins,\n` +
      'or call `run --user NAME` as root.',
  );
}

/** sudo closes every descriptor past the standard three, so the daemon calls back on a socket that only we own. */
async function startThroughSudo(request: string): Promise<Socket> {
  // Not $TMPDIR, whose path may be too long for a socket.
  const directory = mkdtempSync('/tmp/agentknox-');
  const path = join(directory, 'lifeline');
  const server = createServer().listen(path);
  // Ctrl-C at the password prompt ends sudo, and we then clean up.
  const outlive = (): void => {};
  process.on('SIGINT', outlive);
  try {
    const [connection] = [once(server, 'connection'), await once(server, 'listening')];
    // The password prompt uses the terminal itself. Standard input and output are the command's alone.
    const sudo = spawn('sudo', ['--', ...ownCommand('private-daemon', '--detach-to', path, request)], {
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    const [status] = (await once(sudo, 'exit').catch((error: NodeJS.ErrnoException) => {
      throw noRoot(error.code === 'ENOENT' ? 'sudo is not installed' : `sudo cannot be run (${error.code})`);
    })) as [number | null];
    if (status !== 0) throw noRoot('sudo did not allow it');
    return ((await connection) as [Socket])[0];
  } finally {
    process.off('SIGINT', outlive);
    server.close();
    rmSync(directory, { recursive: true, force: true });
  }
}

function callerSettings(): Record<string, string> {
  const settings = Object.entries(process.env).filter(([name]) => name.startsWith('AGENTKNOX_'));
  return Object.fromEntries(settings.map(([name, value]) => [name, value ?? '']));
}

/** Resolves once the daemon is enforcing and serving. `owner` is the user whose store it uses. */
export async function startPrivate(policyPaths: string[], stateDir?: string, owner?: number): Promise<PrivateDaemon> {
  const uid = process.getuid?.();
  const readerGid = stateDir && uid ? await ownGroup(uid) : undefined;
  const user = owner === undefined ? undefined : { uid: owner, gid: await ownGroup(owner) };
  const request: PrivateRequest = { policyPaths, stateDir, readerGid, user, settings: callerSettings() };
  const lifeline = await (isPrivileged() ? startDirectly : startThroughSudo)(JSON.stringify(request));
  const gone = new Promise((resolve) => lifeline.once('close', resolve));
  const line = await firstLine(lifeline);
  const reply = line ? (JSON.parse(line) as PrivateReply) : { error: 'the private daemon died while starting' };
  if ('error' in reply) {
    await gone;
    throw new Error(reply.error);
  }
  return {
    ...reply,
    gone,
    letGo() {
      lifeline.end();
      return gone;
    },
  };
}
