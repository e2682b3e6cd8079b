/** The dashboard's listener, on loopback. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { DashboardLink } from '../../model/dashboard';
import type { Caller } from '../access';
import type { Credentials } from '../ports';
import type { Services } from '../services';
import { handle } from './handler';
import { countRevisions } from './revisions';
import { createTokens } from './tokens';

const HOST = '127.0.0.1';
/** Any local user can connect, and must not be able to use up the daemon's descriptors. */
const CONNECTION_LIMIT = 256;
const REQUEST_MS = 10_000;

export interface WebServer {
  /** A token with which a browser sees and changes what this caller may. */
  link(caller: Caller, by: Credentials): DashboardLink;
  close(): Promise<void>;
}

async function listen(server: Server, port: number): Promise<number> {
  await once(server.listen(port, HOST), 'listening');
  return (server.address() as AddressInfo).port;
}

async function shut(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}

/** TCP does not tell which process is calling. So the kernel refuses the port to every session before it opens. */
export async function startWebServer(services: Services): Promise<WebServer> {
  const scout = createServer();
  const port = await listen(scout, 0);
  await shut(scout);
  await services.ports.fence(port);

  const server = createServer({ requestTimeout: REQUEST_MS, connectionsCheckingInterval: REQUEST_MS });
  server.maxConnections = CONNECTION_LIMIT;
  await listen(server, port);
  const site = { services, tokens: createTokens(), revisions: countRevisions(services.hub) };
  server.on('request', (request, response) => void handle(site, request, response));
  server.on('error', (error) => services.log.error({ error: error.message }, 'cannot accept a connection'));

  return {
    link(caller, by) {
      const { token, expiresMs } = site.tokens.issue({ ...caller, peer: { ...by, outside: () => true } });
      services.log.info({ by, port }, 'a caller got a link to the dashboard');
      return { url: `http://${HOST}:${port}/?token=${token}`, expires: new Date(expiresMs).toISOString() };
    },
    async close() {
      site.revisions.close();
      await shut(server);
    },
  };
}
