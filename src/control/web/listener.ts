/** The HTTP listener of a dashboard. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { DashboardLink } from '../../model/dashboard';
import type { Caller } from '../access';
import { DASHBOARD_PORTS, formatHostPort, isLoopback } from '../address';
import { handle, type Site } from './handler';
import { createTokens } from './tokens';

export const LOOPBACK = '127.0.0.1';
/** Any local user can connect, and must not be able to use up the server's descriptors. */
const CONNECTION_LIMIT = 256;
const REQUEST_MS = 10_000;

export interface Listener {
  port: number;
  /** With a token that stands for this caller. */
  link(caller: Caller): DashboardLink;
  close(): Promise<void>;
}

export interface Place {
  /** Empty for every interface. */
  host?: string;
  /** The first that is free is taken. By default they are those that every daemon refuses to its sessions. */
  ports?: readonly number[];
  tls?: { cert: Buffer; key: Buffer };
  onError?(error: Error): void;
}

async function listenOnFirstFree(server: Server, host: string, ports: readonly number[]): Promise<number> {
  for (const port of ports) {
    try {
      await once(server.listen(port, host || undefined), 'listening');
      return (server.address() as AddressInfo).port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
  const taken = ports.length > 1 ? `ports ${ports[0]} to ${ports.at(-1)} are all` : `port ${ports[0]} is`;
  throw new Error(`${taken} in use`);
}

async function shut(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}

/** A port on loopback that is free now. */
export async function freePort(): Promise<number> {
  const scout = createServer();
  const port = await listenOnFirstFree(scout, LOOPBACK, [0]);
  await shut(scout);
  return port;
}

export async function listen(pages: Pick<Site, 'answer' | 'command'>, place: Place = {}): Promise<Listener> {
  const { host = LOOPBACK, ports = DASHBOARD_PORTS, tls } = place;
  const options = { requestTimeout: REQUEST_MS, connectionsCheckingInterval: REQUEST_MS };
  const server = tls ? createSecureServer({ ...options, ...tls }) : createServer(options);
  server.maxConnections = CONNECTION_LIMIT;
  const port = await listenOnFirstFree(server, host, ports);
  const scheme = tls ? 'https' : 'http';
  const site: Site = { ...pages, tokens: createTokens(), scheme, anyName: !isLoopback(host) };
  server.on('request', (request, response) => void handle(site, request, response));
  server.on('error', (error) => place.onError?.(error));
  return {
    port,
    link(caller) {
      const { token, expiresMs } = site.tokens.issue(caller);
      const address = formatHostPort({ host: host || '0.0.0.0', port });
      return { url: `${scheme}://${address}/?token=${token}`, expires: new Date(expiresMs).toISOString() };
    },
    close: () => shut(server),
  };
}
