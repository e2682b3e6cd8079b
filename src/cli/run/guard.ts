/** Finds or starts the daemon that will guard a command. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DEFAULT_SOCKET } from '../../control/address';
import type { Client } from '../../control/client';
import type { DaemonStatus } from '../../control/ports';
import { describeInvalid } from '../../model/invalid-policy';
import { withDefaultPack } from '../../policy/default-pack';
import { filesAt } from '../../policy/load/listing';
import { tell } from './notices';
import { startPrivate } from './start-private';

export interface Guard {
  client: Client;
  socketPath: string;
  status: DaemonStatus;
  /** Resolves if a private daemon goes, after which nothing guards its session. A host daemon's rules outlive it. */
  lost?: Promise<unknown>;
  /** Whether the session's log can be read once it has ended. */
  keepsLog: boolean;
  close(): Promise<void>;
}

export interface GuardFlags {
  policy?: string[];
  /** False after `--no-default-policy`. */
  defaultPolicy?: boolean;
  stateDir?: string;
  socket?: string;
}

/** gRPC is loaded late, so that it loads while a private daemon starts. */
async function clientFactory(): Promise<(socketPath: string) => Client> {
  const { connect } = await import('../../control/client');
  return (socketPath) => connect(`unix:${socketPath}`);
}

/** The daemon at this socket, or undefined if none is there. */
export async function joinDaemon(socketPath: string): Promise<Guard | undefined> {
  if (!existsSync(socketPath)) return undefined;
  const client = (await clientFactory())(socketPath);
  try {
    return {
      client,
      socketPath,
      status: await client.status(),
      keepsLog: true,
      close: () => Promise.resolve(client.close()),
    };
  } catch (error) {
    client.close();
    if ((error as { unreachable?: boolean }).unreachable) return undefined;
    throw error;
  }
}

/** A command must not run under fewer rules than the user asked for. */
function checkPolicies({ policy }: DaemonStatus): void {
  const errors = policy.diagnostics.filter(({ severity }) => severity === 'error').map(({ text }) => text);
  if (errors.length > 0) throw new Error([...errors, 'Nothing was run.'].join('\n'));
  for (const { text } of policy.diagnostics) tell(text);
}

function policyPaths({ policy = [], defaultPolicy = true }: GuardFlags): string[] {
  const named = policy.map((path) => resolve(path));
  for (const path of named) {
    if (!existsSync(path)) throw new Error(`--policy: ${path} does not exist`);
    if (filesAt(path).length === 0) throw new Error(`no .yaml or .yml file in ${path}. Nothing was run.`);
  }
  return defaultPolicy ? withDefaultPack(named) : named;
}

/**
 * A private daemon with the named policies and, unless it is left out, the default pack behind them. With no `owner` it
 * remembers nothing.
 */
export async function privateGuard(flags: GuardFlags, owner?: number): Promise<Guard> {
  const { stateDir } = flags;
  const paths = policyPaths(flags);
  const [daemon, connectTo] = await Promise.all([
    startPrivate(paths, stateDir && resolve(stateDir), owner),
    clientFactory(),
  ]);
  const client = connectTo(daemon.socketPath);
  const close = async (): Promise<void> => {
    client.close();
    await daemon.letGo();
  };
  try {
    daemon.warnings.forEach(tell);
    const status = await client.status();
    checkPolicies(status);
    if (paths.length === 0)
      tell('there are no policies, so this run only observes, unless you or the repository have some');
    return { client, socketPath: daemon.socketPath, status, lost: daemon.gone, keepsLog: daemon.keepsLog, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** `owner` is the user as whom the command will run. */
export async function findGuard(flags: GuardFlags, owner: number): Promise<Guard> {
  if (flags.policy || flags.defaultPolicy === false || flags.stateDir !== undefined) {
    if (flags.socket)
      throw new Error('--socket joins a daemon, so it cannot go with --policy, --no-default-policy or --state-dir');
    return privateGuard(flags, owner);
  }
  const named = flags.socket ?? process.env.AGENTKNOX_SOCKETPATH;
  const joined = await joinDaemon(named || DEFAULT_SOCKET);
  if (named && !joined) throw new Error(`no daemon is listening at ${named}. Nothing was run.`);
  for (const file of joined?.status.policy.invalid ?? []) tell(`${describeInvalid(file)}. \`akctl status\` says why`);
  if (joined?.status.policy.rules === 0)
    tell('the daemon has no policies, so it only observes, unless you or the repository have some');
  if (joined?.status.backend === 'fallback' && !joined.status.restarts_calls)
    tell('the gate is of an older version, so a signal can make a call fail. Restart the daemon when no session runs');
  return joined ?? privateGuard(flags, owner);
}
