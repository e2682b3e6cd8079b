import { type LedgerContent, readLedger } from '../export/loss-ledger';
import type { SessionView } from '../model/events';
import { type History, PAGE_LIMIT, type PolicyVersion, type RecordedSession, type RuleHits } from '../model/history';
import { Refusal } from '../model/refusal';
import { explanationOf } from './explanation';
import { openLogIndex, type SessionLog, timeline } from './log-index';
import { isEventId, noSuchEvent, pick } from './merge';
import { momentOf } from './moment';
import { outlineOf } from './outline';
import { newestAlerts, pageOf } from './query';
import { readLines } from './segment';
import { rootsIn, storyOf } from './story';
import { summaryOf } from './summary';
import { readVersion } from './versions';

/** A story looks for its charts in this many of the session's policy versions. */
const VERSIONS_TRIED = 4;

export interface HistorySource {
  stateDir: string;
  walDir: string;
  /** In a daemon: writes out what is pending, and lists the sessions that it knows. */
  live?(): SessionView[];
}

interface Visible extends SessionLog {
  id: string;
  session: RecordedSession;
}

/** A session whose records have moved counts as whole only where the ledger shows that none was dropped. */
function isPartial({ view: { id }, firstMoved, spansGap }: SessionLog, ledger: LedgerContent | undefined): boolean {
  if (spansGap || ledger?.rotated.includes(id)) return true;
  return firstMoved !== undefined && (!ledger || firstMoved <= ledger.unknownUpTo || id <= ledger.forgotten);
}

/**
 * `live` is undefined offline. A session that the daemon does not know has ended, whatever was last recorded, and its
 * last events never reached the log.
 */
function recorded(
  log: SessionLog,
  live: Map<string, SessionView> | undefined,
  ledger: LedgerContent | undefined,
): RecordedSession {
  const { view, shares } = log;
  const cutShort = live !== undefined && !live.has(view.id) && view.state === 'active';
  const ending = cutShort && { state: 'ended' as const, end_time: shares.at(-1)?.last ?? view.start_time };
  const losses = ledger?.lost[view.id] ?? view.losses;
  return {
    ...(live?.get(view.id) ?? { ...view, ...ending }),
    ...(losses && { losses }),
    records: shares.reduce((sum, { entries }) => sum + entries.length, 0),
    alerts: shares.reduce((sum, { alerts }) => sum + alerts, 0),
    ...((cutShort || isPartial(log, ledger)) && { partial: true }),
  };
}

/** One entry for each rule, most hits first. */
export function sumHits(parts: RuleHits[]): RuleHits[] {
  const totals = new Map<string, RuleHits>();
  for (const part of parts) {
    const key = JSON.stringify([part.policy_name, part.rule_name]);
    const { hits = 0, last = '' } = totals.get(key) ?? {};
    totals.set(key, { ...part, hits: hits + part.hits, last: last > part.last ? last : part.last });
  }
  return [...totals.values()].sort((a, b) => b.hits - a.hits);
}

/** A version holds the rules of every user who had a session then. */
function withoutOthers(version: PolicyVersion, sees: (uid: number) => boolean): PolicyVersion {
  const others = version.set.rules.filter(({ selector: { owner } }) => owner && !sees(owner.uid));
  const rules = version.set.rules.filter((rule) => !others.includes(rule));
  const sources = version.sources.filter(({ policy }) => !others.some((rule) => rule.policy === policy));
  return { ...version, set: { ...version.set, rules }, sources };
}

/** Reads nothing until it is asked. All the views that it gives share one index. */
export function openHistory({ stateDir, walDir, live }: HistorySource): (sees: (uid: number) => boolean) => History {
  const index = openLogIndex(walDir);
  const versionNamed = (version: string): Promise<PolicyVersion | undefined> => readVersion(stateDir, version);

  return (sees) => {
    async function visible(): Promise<Visible[]> {
      live?.();
      const logs = [...(await index()).values()].filter(({ view }) => sees(view.uid));
      const known = live && new Map(live().map((view) => [view.id, view]));
      // Read after the files, so that it tells of whatever had left them. A read can meet the daemon's write.
      const ledger = readLedger(stateDir) ?? readLedger(stateDir);
      return logs
        .map((log) => ({ ...log, id: log.view.id, session: recorded(log, known, ledger) }))
        .sort((a, b) => (a.id < b.id ? -1 : 1));
    }
    const find = async (id: string): Promise<Visible> => pick(await visible(), id);
    const outlined = async (log: Visible): Promise<RecordedSession> => ({ ...log.session, ...(await outlineOf(log)) });

    return {
      async sessions() {
        const all: RecordedSession[] = [];
        for (const log of await visible()) all.push(await outlined(log));
        return all;
      },
      async story(id) {
        const log = await find(id);
        const names = [...new Set(log.shares.flatMap(({ versions }) => [...versions]))].slice(-VERSIONS_TRIED);
        const versions = await Promise.all(names.map(versionNamed));
        return storyOf(
          await outlined(log),
          timeline(log),
          versions.filter((version) => version !== undefined),
        );
      },
      async summary(id) {
        const log = await find(id);
        return summaryOf(log.session, timeline(log));
      },
      events: async (id, query = {}) => pageOf(timeline(await find(id)), query),
      moment: async (id, event) => momentOf(event, timeline(await find(id))),
      async *lines(id, kinds) {
        const entries = timeline(await find(id)).filter(({ kind }) => kinds?.includes(kind) ?? true);
        for await (const batch of readLines(entries)) yield batch.map(([, line]) => line);
      },
      async alerts(limit, search = {}) {
        const count = Math.min(limit, PAGE_LIMIT);
        const logs = await visible();
        const shares = logs.flatMap((log) => log.shares).filter(({ alerts }) => alerts > 0);
        const entries = shares.flatMap((share) => share.entries.filter(({ kind }) => kind === 'alert'));
        entries.sort((a, b) => a.order - b.order);
        return newestAlerts(entries, count, search, async (id) => {
          const log = logs.find((each) => each.id === id);
          return { user: log?.view.user, roots: log ? await rootsIn(timeline(log)) : [] };
        });
      },
      async explain(given) {
        const logs = await visible();
        const wanted = given.trim().toLowerCase();
        if (!isEventId(wanted)) {
          const log = pick(logs, wanted);
          const entries = timeline(log);
          const id = entries.findLast(({ kind }) => kind === 'alert')?.id;
          if (!id) throw new Refusal('not-found', `session ${log.view.id} has no alert. Name one of its events`);
          return explanationOf(id, entries, log.view, versionNamed);
        }
        const log = logs.find(({ shares }) => shares.some(({ entries }) => entries.some(({ id }) => id === wanted)));
        if (!log) return noSuchEvent(wanted);
        return explanationOf(wanted, timeline(log), log.view, versionNamed);
      },
      hits: async () =>
        sumHits((await visible()).flatMap(({ shares }) => shares.flatMap(({ hits }) => [...hits.values()]))),
      async policy(version) {
        const used = (await visible()).some(({ shares }) => shares.some(({ versions }) => versions.has(version)));
        const found = used ? await versionNamed(version) : undefined;
        return found && withoutOthers(found, sees);
      },
    };
  };
}
