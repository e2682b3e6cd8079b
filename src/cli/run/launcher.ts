/** Starts a command through `gate launch`, which holds it until the daemon has made it a session. */
import { spawn, type ChildProcess, type IOType } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { SessionView } from '../../model/events';
import type { Agent } from '../../model/operation';
import { packagePath } from '../../model/package-path';
import type { Account } from '../../sensors/accounts';
import { firstLine } from './first-line';
import type { Guard } from './guard';

const CHANNEL_FD = 3;

export interface Launch {
  command: string[];
  agent: Agent;
  /** Absolute. */
  workspace?: string;
  moreWorkspaces?: string[];
  /** Root only. */
  user?: Pick<Account, 'uid' | 'gid' | 'gids'>;
  cwd?: string;
  env: NodeJS.ProcessEnv;
  stdio: IOType;
}

export interface Launched {
  child: ChildProcess;
  session: SessionView;
  /** Lets the command run. Resolves to its exit status, as a shell gives it. */
  go(): Promise<number>;
}

function gateArguments({ command, user }: Launch, guard: Guard): string[] {
  const identity = user && [user.uid, user.gid, ...(user.gids.length > 0 ? [user.gids.join()] : [])].join(':');
  return [
    'launch',
    ...(guard.status.backend === 'fallback' ? ['--filter'] : []),
    ...(guard.status.restarts_calls ? ['--restart'] : []),
    ...(identity ? ['--user', identity] : []),
    ...['--channel', String(CHANNEL_FD), '--', ...command],
  ];
}

/** Resolves once the session is armed. If it rejects, the command has not run. */
export async function launch(guard: Guard, request: Launch): Promise<Launched> {
  const { agent, workspace, moreWorkspaces, cwd, env, stdio } = request;
  const child = spawn(packagePath('build/gate'), gateArguments(request, guard), {
    cwd,
    env,
    stdio: [stdio, stdio, stdio, 'pipe'],
  });
  await once(child, 'spawn');
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals]>;
  const channel = child.stdio[CHANNEL_FD] as Socket;
  try {
    const [pid, fd] = (await firstLine(channel))?.split(' ').map(Number) ?? [];
    if (pid === undefined || fd === undefined) throw new Error('the launcher could not prepare the command');
    const session = await guard.client.launch({
      pid,
      seccompFd: fd < 0 ? undefined : fd,
      agent,
      workspace,
      moreWorkspaces,
    });
    const go = async (): Promise<number> => {
      channel.write(`${session.id}\n`);
      const [status, signal] = await exited;
      return status ?? 128 + constants.signals[signal];
    };
    return { child, session, go };
  } catch (error) {
    channel.destroy();
    await exited;
    throw new Error(`${(error as Error).message}. Nothing was run.`, { cause: error });
  }
}
