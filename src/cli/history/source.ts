/** Where a command reads the log: from the daemons that are up and the runs that have ended, or from what a flag names. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findAgent } from '../../agents/catalog';
import { type Client, connect } from '../../control/client';
import { holderIn, mergeRecordings, sessionsIn } from '../../history/merge';
import type { RecordedSession, Recordings } from '../../model/history';
import { endedRuns } from '../../model/user-store';
import { type CommonOptions, isUnreachable, liveRuns, readHost } from '../daemon-link';
import { inThisWorkspace, noneHere } from '../workspace';

export interface SourceOptions extends CommonOptions {
  stateDir?: string;
}

/** One log. With a `client` a daemon serves it, and otherwise it is read from `stateDir`. */
export interface Source extends Recordings {
  kind: 'daemon' | 'live run' | 'past run' | 'state directory';
  client?: Client;
  /** The flags with which `change` reaches that daemon. */
  options: CommonOptions;
  stateDir?: string;
}

/** The files' own permissions decide who may read. */
async function withStateDir<T>(stateDir: string, use: (sources: Source[]) => Promise<T>): Promise<T> {
  const walDir = join(stateDir, 'wal');
  if (!existsSync(walDir))
    throw new Error(`--state-dir: ${stateDir} holds no log. Name the folder that has wal/ in it`);
  const { openHistory } = await import('../../history');
  try {
    return await use([
      { ...openHistory({ stateDir, walDir })(() => true), kind: 'state directory', options: {}, stateDir },
    ]);
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code !== 'EACCES') throw error;
    throw new Error(`you may not read ${path}. Use sudo, or ask the daemon by leaving out --state-dir`, {
      cause: error,
    });
  }
}

async function pastSources(): Promise<Source[]> {
  const runs = endedRuns();
  if (runs.length === 0) return [];
  const { pastRecordings } = await import('../../history/past-runs');
  return runs.map((stateDir) => ({ ...pastRecordings(stateDir), kind: 'past run', options: {}, stateDir }));
}

function served(kind: Source['kind'], client: Client, options: CommonOptions): Source {
  return { ...client.history, kind, client, options };
}

/** The host daemon, the caller's live runs and then their past ones, newest first. With none, it says that no daemon is up. */
export async function withSources<T>(options: SourceOptions, use: (sources: Source[]) => Promise<T>): Promise<T> {
  const { stateDir, addr } = options;
  if (stateDir !== undefined && addr !== undefined)
    throw new Error('--state-dir reads the log with no daemon, so it cannot go with --addr');
  if (stateDir !== undefined) return withStateDir(stateDir, use);

  const live = addr === undefined ? await liveRuns() : [];
  const runs = live.map((run) => served('live run', connect(run.addr), { addr: run.addr }));
  if (addr === undefined) runs.push(...(await pastSources()));
  let hostAnswered = false;
  try {
    return await readHost(options, async (client) => {
      if (runs.length > 0) await client.health();
      hostAnswered = true;
      return use([served('daemon', client, options), ...runs]);
    });
  } catch (error) {
    if (hostAnswered || !isUnreachable(error)) throw error;
    return await use(runs);
  } finally {
    for (const { client } of runs) client?.close();
  }
}

/** All the logs as one. */
export function withRecordings<T>(options: SourceOptions, use: (recordings: Recordings) => Promise<T>): Promise<T> {
  return withSources(options, (sources) => use(sources.length === 1 ? sources[0]! : mergeRecordings(() => sources)));
}

/** The log that holds a session. With no `id`, that is the latest session in this workspace. */
export async function findSession(sources: Source[], id?: string): Promise<{ id: string; source: Source }> {
  // A daemon may know a session that its log lacks.
  if (id !== undefined && sources.length === 1) return { id, source: sources[0]! };
  const found =
    id === undefined
      ? ((await inThisWorkspace(await sessionsIn(sources), ({ session }) => session)).at(-1) ?? noneHere('session'))
      : await holderIn(sources, id);
  return { id: found.id, source: found.log };
}

/** `client` is there if a daemon serves the session's log. */
export function withSession<T>(
  id: string | undefined,
  options: SourceOptions,
  use: (id: string, recordings: Recordings, client?: Client) => Promise<T>,
): Promise<T> {
  return withSources(options, async (sources) => {
    const found = await findSession(sources, id);
    return use(found.id, found.source, found.source.client);
  });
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
