import { isIPv4 } from 'node:net';
import { dirname, join } from 'node:path';

export const DEFAULT_GRPC_ADDRESS = '127.0.0.1:36920';
export const AGGREGATOR_PORT = 36930;
export const DEFAULT_AGGREGATOR_ADDRESS = `127.0.0.1:${AGGREGATOR_PORT}`;
/**
 * For dashboards that no daemon serves. Every daemon refuses them to its sessions. They lie above the range from which
 * Linux picks a free port, so that a session's own server never lands on one by chance.
 */
export const DASHBOARD_PORTS = Array.from({ length: 32 }, (_, index) => 61920 + index);
export const DEFAULT_STATE_DIR = '/var/lib/agentknox';
export const DEFAULT_SOCKET = socketIn(DEFAULT_STATE_DIR);

/** The size of `sun_path`, less its zero byte. Node cuts a longer path short without a word. */
const SOCKET_PATH_LIMIT = 107;

export function socketIn(stateDir: string): string {
  return join(stateDir, 'agentknox.sock');
}

export const ROLES = ['readonly', 'worker', 'orchestrator'] as const;
export type Role = (typeof ROLES)[number];

/** Each role has a socket. The orchestrator's is the control socket, and the others lie beside it. */
export function socketFor(controlSocket: string, role: Role): string {
  if (role === 'orchestrator') return controlSocket;
  return join(dirname(controlSocket), role === 'worker' ? 'worker.sock' : 'agentknox.ro');
}

/** Throws if no unix socket can have this path. */
export function checkSocketPath(path: string): void {
  if (Buffer.byteLength(path) > SOCKET_PATH_LIMIT) {
    throw new Error(`the socket path ${path} is longer than ${SOCKET_PATH_LIMIT} bytes. Use a shorter state directory`);
  }
}

export interface HostPort {
  /** Without brackets. Empty for `:port`, which to a listener means every interface. */
  host: string;
  port: number;
}

/** Reads `host:port`, `[ip6]:port` or `:port`. */
export function parseHostPort(text: string): HostPort | undefined {
  const match = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(text);
  if (!match || Number(match[3]) > 65535) return undefined;
  return { host: match[1] ?? match[2] ?? '', port: Number(match[3]) };
}

export function formatHostPort({ host, port }: HostPort): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  const plain = host.toLowerCase().replace(/^::ffff:/, '');
  return plain === 'localhost' || plain === '::1' || (isIPv4(plain) && plain.startsWith('127.'));
}

/** How the name of a private daemon's temporary state directory begins. */
export const PRIVATE_DIR_PREFIX = 'agentknox-run-';
