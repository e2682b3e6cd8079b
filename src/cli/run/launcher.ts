/** Starts a command through `gate launch`, which holds it until the daemon has made it a session. */
import { spawn, type ChildProcess, type IOType } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { SessionView } from '../../model/events';
import type { Agent } from '../../model/operation';
import { packagePath } from '../../model/package-path';
import type { Account } from '../../sensors/accounts';
import { statusOf } from '../../sensors/processes';
import { firstLine } from './first-line';
import type { Guard } from './guard';
import type { Relay } from './terminal/relay';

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
  /** Gives the command a terminal of its own, behind the caller's. */
  ownTerminal?: boolean;
}

export interface Launched {
  pid: number;
  kill(signal: NodeJS.Signals): void;
  /** Present with `ownTerminal`. */
  relay?: Relay;
  session: SessionView & { policy_notes?: string[] };
  /** Lets the command run. Resolves to its exit status, as a shell gives it. */
  go(): Promise<number>;
}

function gateArguments({ command, user, ownTerminal }: Launch, guard: Guard): string[] {
  const identity = user && [user.uid, user.gid, ...(user.gids.length > 0 ? [user.gids.join()] : [])].join(':');
  return [
    'launch',
    ...(guard.status.backend === 'fallback' ? ['--filter'] : []),
    ...(guard.status.restarts_calls ? ['--restart'] : []),
    ...(ownTerminal ? ['--terminal'] : []),
    ...(identity ? ['--user', identity] : []),
    ...['--channel', String(CHANNEL_FD), '--', ...command],
  ];
}

async function statusAtExit(child: ChildProcess): Promise<number> {
  const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return status ?? 128 + constants.signals[signal];
}

/** Resolves once the session is armed. If it rejects, the command has not run. */
export async function launch(guard: Guard, request: Launch): Promise<Launched> {
  const { agent, workspace, moreWorkspaces, cwd, env, stdio, ownTerminal } = request;
  const terminal = ownTerminal ? await import('./terminal/relay') : undefined;
  const child = spawn(packagePath('build/gate'), gateArguments(request, guard), {
    cwd,
    env,
    stdio: [stdio, stdio, stdio, 'pipe', ...(terminal ? (['pipe', 'pipe'] as const) : [])],
  });
  await once(child, 'spawn');
  const [channel, link, keys] = child.stdio.slice(CHANNEL_FD) as [Socket, Socket, Socket];
  let pid = 0;
  // The child is then the terminal's keeper, and the command is a child of that.
  const relay = terminal && new terminal.Relay(link, keys, () => statusOf(pid)?.state === 'T');
  const exited = relay?.exited ?? statusAtExit(child);
  try {
    const [told, fd] = (await firstLine(channel))?.split(' ').map(Number) ?? [];
    if (told === undefined || fd === undefined) throw new Error('the launcher could not prepare the command');
    pid = told;
    const [seccompFd, parentPid] = [fd < 0 ? undefined : fd, relay && child.pid];
    const session = await guard.client.launch({ pid, parentPid, seccompFd, agent, workspace, moreWorkspaces });
    const go = (): Promise<number> => {
      channel.write(`${session.id}\n`);
      return exited;
    };
    return { pid, kill: (signal) => void (relay ?? child).kill(signal), relay, session, go };
  } catch (error) {
    channel.destroy();
    await exited;
    throw new Error(`${(error as Error).message}. Nothing was run.`, { cause: error });
  }
}
