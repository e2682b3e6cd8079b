/** The logs that ended runs have left in their users' stores, read with no daemon. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { writeAtomicSync } from '../model/atomic-write';
import type { Alert } from '../model/events';
import { type History, PAGE_LIMIT, type RecordedSession, type Recordings, type RuleHits } from '../model/history';
import { orUndefined } from '../model/or-undefined';
import { endedRuns } from '../model/user-store';
import { openHistory, sumHits } from '.';
import { holderIn, mergeRecordings } from './merge';
import { readVersion } from './versions';

/** What a list of runs needs, so that making one reads no log. */
export const CONTENTS_FILE = 'contents.json';

interface Contents {
  sessions: RecordedSession[];
  hits: RuleHits[];
}

/** A log's index takes memory, so only the few that were read last are kept. */
const indexed = new LRUCache<string, History>({
  max: 4,
  memoMethod: (stateDir) => openHistory({ stateDir, walDir: join(stateDir, 'wal'), live: () => [] })(() => true),
});

async function readContents(stateDir: string): Promise<Contents> {
  const log = indexed.memo(stateDir);
  return { sessions: await log.sessions(), hits: await log.hits() };
}

/** Resolves to the number of sessions in the run. */
export async function writeContents(stateDir: string): Promise<number> {
  const contents = await readContents(stateDir);
  writeAtomicSync(join(stateDir, CONTENTS_FILE), JSON.stringify(contents));
  return contents.sessions.length;
}

async function contentsOf(stateDir: string): Promise<Contents> {
  const written = orUndefined(() => JSON.parse(readFileSync(join(stateDir, CONTENTS_FILE), 'utf8')) as Contents);
  if (written) return written;
  return readContents(stateDir).catch((error: NodeJS.ErrnoException) => {
    // The run was removed meanwhile, for its age or to make room.
    if (error.code !== 'ENOENT') throw error;
    return { sessions: [], hits: [] };
  });
}

/** One ended run. Its log is read only for what its contents do not tell. */
export function pastRecordings(stateDir: string): Recordings {
  return {
    sessions: async () => (await contentsOf(stateDir)).sessions,
    story: (id) => indexed.memo(stateDir).story(id),
    summary: (id) => indexed.memo(stateDir).summary(id),
    lines: (id, kinds) => indexed.memo(stateDir).lines(id, kinds),
    explain: (id) => indexed.memo(stateDir).explain(id),
    policy: (version) => readVersion(stateDir, version),
  };
}

/** Every run in these state directories, newest first, as one log. By default they are the caller's ended runs. */
export function pastHistory(runs: () => string[] = endedRuns): History {
  const listed = (): { dir: string; sessions: History['sessions'] }[] =>
    runs().map((dir) => ({ dir, sessions: async () => (await contentsOf(dir)).sessions }));
  const holder = async (id: string): Promise<History> => indexed.memo((await holderIn(listed(), id)).log.dir);
  return {
    ...mergeRecordings(() => runs().map(pastRecordings)),
    events: async (id, query) => (await holder(id)).events(id, query),
    moment: async (id, event) => (await holder(id)).moment(id, event),
    async alerts(limit, search) {
      const count = Math.min(limit, PAGE_LIMIT);
      const found: Alert[] = [];
      for (const { dir, sessions } of listed()) {
        if (found.length >= count) break;
        if ((await sessions()).some(({ alerts }) => alerts > 0))
          found.push(...(await indexed.memo(dir).alerts(count - found.length, search)));
      }
      return found.sort((a, b) => a.time.localeCompare(b.time));
    },
    hits: async () => sumHits((await Promise.all(runs().map(contentsOf))).flatMap(({ hits }) => hits)),
  };
}
