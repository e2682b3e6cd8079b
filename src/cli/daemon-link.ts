/** How an akctl command finds its daemon. */
import { existsSync } from 'node:fs';
import { DEFAULT_GRPC_ADDRESS, DEFAULT_SOCKET } from '../control/address';
import { type Client, connect, ControlError } from '../control/client';
import { clientTls, type TlsFiles } from '../control/fleet-client';
import type { SessionView } from '../model/events';
import { privateSockets } from './private-sockets';
import { inThisWorkspace } from './workspace';

/** The flags that every command takes. */
export interface CommonOptions {
  addr?: string;
  json?: boolean;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
}

/** The address that a read goes to first. */
export function readAddress(options: CommonOptions): string {
  return options.addr ?? DEFAULT_GRPC_ADDRESS;
}

export function tlsFiles({ tlsCa, tlsCert, tlsKey }: CommonOptions): TlsFiles | undefined {
  if (!tlsCa && !tlsCert && !tlsKey) return undefined;
  if (!tlsCa || !tlsCert || !tlsKey) throw new Error('mutual TLS needs all of --tls-ca, --tls-cert and --tls-key');
  return { ca: tlsCa, cert: tlsCert, key: tlsKey };
}

async function using<T>(address: string, options: CommonOptions, use: Use<T>): Promise<T> {
  const tls = tlsFiles(options);
  const client = connect(address, tls && clientTls(tls));
  try {
    return await use(client, address);
  } finally {
    client.close();
  }
}

type Use<T> = (client: Client, address: string) => Promise<T>;

export function isUnreachable(error: unknown): boolean {
  return error instanceof ControlError && error.unreachable;
}

/** With no `--addr`, asks on loopback, and then on the host daemon's socket in case its TCP listener is off. */
export async function readHost<T>(options: CommonOptions, use: Use<T>): Promise<T> {
  try {
    return await using(readAddress(options), options, use);
  } catch (error) {
    if (options.addr !== undefined || !isUnreachable(error) || !existsSync(DEFAULT_SOCKET)) throw error;
    return using(`unix:${DEFAULT_SOCKET}`, options, use);
  }
}

/** The addresses of the private daemons that have a session for the caller to see, with those sessions. Newest first. */
export async function liveRuns(): Promise<{ addr: string; sessions: SessionView[] }[]> {
  const asked = privateSockets().map(async (socket) => {
    const addr = `unix:${socket}`;
    return { addr, sessions: await using(addr, {}, (client) => client.sessions()).catch(() => []) };
  });
  const runs = (await Promise.all(asked)).filter(({ sessions }) => sessions.length > 0);
  return runs.sort((a, b) => (a.sessions[0]!.id < b.sessions[0]!.id ? 1 : -1));
}

/** If no daemon was named and the host has none, asks the latest live run: this workspace's, or else any. */
async function orLiveRun<T>(options: CommonOptions, use: Use<T>, fromHost: Promise<T>): Promise<T> {
  try {
    return await fromHost;
  } catch (error) {
    const runs = options.addr === undefined && isUnreachable(error) ? await liveRuns() : [];
    const [run] = [...(await inThisWorkspace(runs, ({ sessions }) => sessions[0]!)), ...runs];
    if (!run) throw error;
    return using(run.addr, {}, use);
  }
}

export function read<T>(options: CommonOptions, use: Use<T>): Promise<T> {
  return orLiveRun(options, use, readHost(options, use));
}

/** The host daemon is asked on its socket, since TCP is read-only. */
export function change<T>(options: CommonOptions, use: Use<T>): Promise<T> {
  return orLiveRun(options, use, using(options.addr ?? `unix:${DEFAULT_SOCKET}`, options, use));
}

/** A daemon's health, or why there is no answer. */
export async function probe(options: CommonOptions): Promise<{ address: string; status: string; error?: string }> {
  try {
    return await read(options, async (client, address) => ({ address, status: await client.health() }));
  } catch (error) {
    return { address: readAddress(options), status: 'UNREACHABLE', error: (error as Error).message };
  }
}
