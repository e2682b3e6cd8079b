/** Where a command reads the log: from a daemon, or from a state directory with none. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '../../control/client';
import type { RecordedSession, Recordings } from '../../model/history';
import { findAgent } from '../../agents/catalog';
import { type CommonOptions, read } from '../daemon-link';

export interface SourceOptions extends CommonOptions {
  stateDir?: string;
}

/** Offline there is no client, and the files' own permissions decide who may read. */
export async function withRecordings<T>(
  options: SourceOptions,
  use: (recordings: Recordings, client?: Client) => Promise<T>,
): Promise<T> {
  const { stateDir } = options;
  if (stateDir === undefined) return read(options, (client) => use(client.history, client));
  if (options.addr !== undefined)
    throw new Error('--state-dir reads the log with no daemon, so it cannot go with --addr');
  const walDir = join(stateDir, 'wal');
  if (!existsSync(walDir))
    throw new Error(`--state-dir: ${stateDir} holds no log. Name the folder that has wal/ in it`);
  const { openHistory } = await import('../../history');
  try {
    return await use(openHistory({ stateDir, walDir })(() => true));
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code !== 'EACCES') throw error;
    throw new Error(`you may not read ${path}. Use sudo, or ask the daemon by leaving out --state-dir`, {
      cause: error,
    });
  }
}

/** The sessions that these prefixes name, or with none, all of them. */
export async function chooseSessions(
  recordings: Recordings,
  prefixes: string[],
  agent?: string,
): Promise<RecordedSession[]> {
  const named = await Promise.all(prefixes.map(async (prefix) => (await recordings.story(prefix)).session.id));
  const typed = agent?.trim().toLowerCase();
  const wanted = typed && (findAgent(typed)?.name ?? typed);
  const chosen = (await recordings.sessions()).filter(
    (session) => (named.length === 0 || named.includes(session.id)) && (wanted ?? session.agent) === session.agent,
  );
  if (chosen.length === 0) throw new Error(`the log has no ${wanted ? `session of agent "${wanted}"` : 'sessions'}`);
  return chosen;
}
