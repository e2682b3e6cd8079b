/** A daemon's own dashboard, on loopback. */
import type { DashboardLink } from '../../model/dashboard';
import type { Caller } from '../access';
import type { Credentials } from '../ports';
import type { Services } from '../services';
import { answerCall } from './api';
import { freePort, listen } from './listener';
import { countRevisions } from './revisions';

export interface WebServer {
  /** A token with which a browser sees and changes what this caller may. */
  link(caller: Caller, by: Credentials): DashboardLink;
  close(): Promise<void>;
}

/** TCP does not tell which process is calling. So the kernel refuses the port to every session before it opens. */
export async function startWebServer(services: Services): Promise<WebServer> {
  const port = await freePort();
  await services.ports.fence(port);
  const revisions = countRevisions(services.hub);
  const listener = await listen(
    { command: 'akctl ui', answer: (name, caller, body) => answerCall({ services, caller, revisions }, name, body) },
    { ports: [port], onError: (error) => services.log.error({ error: error.message }, 'cannot accept a connection') },
  ).catch((error: Error) => {
    revisions.close();
    throw error;
  });

  return {
    link(caller, by) {
      services.log.info({ by, port }, 'a caller got a link to the dashboard');
      return listener.link({ ...caller, peer: { ...by, outside: () => true } });
    },
    async close() {
      revisions.close();
      await listener.close();
    },
  };
}
