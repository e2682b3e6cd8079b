/** The sessions in one user's folder of stores. */
import { Database } from './database';
import { storesIn } from './files';
import { Journal } from './journal';

export interface KeptSession {
  id: string;
  stores: string[];
  /** Each with the time from which it was covered. */
  workspaces: { path: string; startedMs: number }[];
}

/** A store that cannot be read costs only its own sessions: `onFault` hears of it. */
export function sessionsIn(folder: string, onFault: (store: string, error: Error) => void): KeptSession[] {
  const sessions = new Map<string, KeptSession>();
  for (const store of storesIn(folder)) {
    let database: Database | undefined;
    try {
      database = new Database(store);
      for (const { id, workspace, startedMs } of new Journal(database).sessions()) {
        const session = sessions.get(id) ?? { id, stores: [], workspaces: [] };
        session.stores.push(store);
        session.workspaces.push({ path: workspace, startedMs });
        sessions.set(id, session);
      }
    } catch (error) {
      onFault(store, error as Error);
    } finally {
      database?.close();
    }
  }
  return [...sessions.values()];
}
