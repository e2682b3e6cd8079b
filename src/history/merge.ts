/** Several logs, read as one. */
import type { RecordedSession, Recordings } from '../model/history';
import { findByPrefix } from '../model/id-prefix';
import { Refusal } from '../model/refusal';

/** gRPC's status for it. */
const NOT_FOUND = 5;

export interface Held<Log> {
  id: string;
  session: RecordedSession;
  log: Log;
}

/** For `catch`: a log that lacks something gives undefined, whether it was read directly or through a daemon. */
export function unlessMissing(error: unknown): undefined {
  const isMissing =
    error instanceof Refusal ? error.reason === 'not-found' : (error as { code?: unknown }).code === NOT_FOUND;
  if (!isMissing) throw error;
  return undefined;
}

/** Every session with the log that holds it, oldest first. */
export async function sessionsIn<Log extends Pick<Recordings, 'sessions'>>(logs: Log[]): Promise<Held<Log>[]> {
  const held: Held<Log>[] = [];
  for (const log of logs) held.push(...(await log.sessions()).map((session) => ({ id: session.id, session, log })));
  // A run that ends meanwhile can be found twice: through its daemon, and in its files.
  return [...new Map(held.map((each) => [each.id, each])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function pick<T extends { id: string }>(sessions: T[], prefix: string): T {
  return findByPrefix(sessions, prefix, 'the id is empty', ' is in the log. `akctl sessions --all` lists them');
}

export async function holderIn<Log extends Pick<Recordings, 'sessions'>>(logs: Log[], id: string): Promise<Held<Log>> {
  return pick(await sessionsIn(logs), id);
}

/** The first answer that is not undefined. Later logs are not read. */
export async function firstIn<Log, T>(logs: Log[], ask: (log: Log) => Promise<T | undefined>): Promise<T | undefined> {
  for (const log of logs) {
    const answer = await ask(log).catch(unlessMissing);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** A session's id is hexadecimal, and an event's begins with "ak". */
export function isEventId(id: string): boolean {
  return id.trim().toLowerCase().startsWith('ak');
}

export function noSuchEvent(id: string): never {
  throw new Refusal('not-found', `no alert or event "${id.trim().toLowerCase().slice(0, 64)}" is in the log`);
}

/** `logs` is asked anew at each call. An event is looked for in its order, so put the likeliest first. */
export function mergeRecordings(logs: () => Recordings[]): Recordings {
  const holder = async (id: string): Promise<Recordings> => (await holderIn(logs(), id)).log;
  return {
    sessions: async () => (await sessionsIn(logs())).map(({ session }) => session),
    story: async (id) => (await holder(id)).story(id),
    summary: async (id) => (await holder(id)).summary(id),
    async *lines(id, kinds) {
      yield* (await holder(id)).lines(id, kinds);
    },
    async explain(id) {
      if (!isEventId(id)) return (await holder(id)).explain(id);
      return (await firstIn(logs(), (log) => log.explain(id))) ?? noSuchEvent(id);
    },
    policy: (version) => firstIn(logs(), (log) => log.policy(version)),
  };
}
