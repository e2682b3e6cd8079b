import type { DashboardLink } from '../../model/dashboard';
import { type Caller, changer } from '../access';
import type { Services } from '../services';
import type { WebServer } from './server';

export interface Dashboard {
  /** Refuses a caller who may not ask for a change. */
  link(caller: Caller): Promise<DashboardLink>;
  close(): Promise<void>;
}

/** Nothing is loaded, and no port is open, until the first link is asked for. */
export function dashboardOnDemand(services: Services): Dashboard {
  let started: Promise<WebServer> | undefined;
  async function start(): Promise<WebServer> {
    try {
      return await (await import('./server')).startWebServer(services);
    } catch (error) {
      started = undefined;
      throw new Error(`cannot open the dashboard: ${(error as Error).message}`, { cause: error });
    }
  }
  return {
    async link(caller) {
      const by = changer(caller);
      return (await (started ??= start())).link(caller, by);
    },
    close: async () => (await started?.catch(() => undefined))?.close(),
  };
}
