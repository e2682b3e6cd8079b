/** Writes what a scan has seen into one session's journal, each change as the session's or as somebody else's. */
import { databaseOf, fromText, toText } from '../paths';
import type { Contents } from '../store/contents';
import type { ChangeRecord, Journal, SessionRecord } from '../store/journal';
import type { Change } from '../version';
import type { Claims, Touch } from './claims';
import type { Mirror, Seen } from './mirror';

export interface Author {
  record: SessionRecord;
  claims: Claims;
  /** The touches that changed a file, by the stamp that it had before. */
  overwritten: Map<string, Touch>;
  lastStepMs: number;
}

interface Store {
  journal: Journal;
  contents: Contents;
  mirror: Mirror;
}

/** Call it in the scan's transaction. */
export function enterChanges({ journal, contents, mirror }: Store, author: Author, seen: Seen[], nowMs: number): void {
  const { record, claims, overwritten, lastStepMs } = author;

  function enter(change: Change, touch?: Touch): void {
    const { firstMs = nowMs, lastMs = nowMs, call } = touch ?? {};
    const entered: ChangeRecord = { ...change, by: touch ? 'session' : 'other', firstMs, lastMs, call };
    const last = journal.lastChange(record.id, change.path);
    // Between two steps only the first and the last version matter. With no steps, that is so for the whole session.
    const continues = last?.by === entered.by && last.call === call && last.firstMs >= lastStepMs;
    if (!continues) return journal.putChange(record.id, entered);
    if (!last.before && !change.after) return journal.removeChange(last.id);
    journal.putChange(record.id, { ...last, after: change.after, lastMs });
  }

  const paths = new Set(seen.map(({ path }) => path));
  const unclaimed: Change[] = [];
  for (const { changedMs, ...change } of seen) {
    const touch = claims.find(toText(change.path), change.after && changedMs);
    if (!touch) {
      unclaimed.push(change);
      continue;
    }
    enter(change, touch);
    if (touch.path === toText(change.path) && change.before?.stamp && change.after?.kind === 'file') {
      overwritten.set(change.before.stamp, touch);
    }
    // A database has yet to get what is in its log, so its present version is the one to go back to.
    const path = databaseOf(change.path);
    const database = path && !paths.has(path) && mirror.versionOf(path);
    if (database) enter({ path, before: database, after: database }, touch);
  }
  for (const change of unclaimed) {
    // A write through one name of a file changes all its hard links, and has an event for that name alone.
    const touch = overwritten.get(change.before?.stamp ?? '');
    const written = touch && journal.lastChange(record.id, fromText(touch.path))?.after;
    enter(change, written && contents.same(written, change.after) ? touch : undefined);
  }
}
