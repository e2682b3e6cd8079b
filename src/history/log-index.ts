/** All the log's files, by session. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { SessionView } from '../model/events';
import { catchUp, type Entry, isRescue, type Segment, type Share } from './segment';

/** The index of a full log takes about 100 MB, so it is let go when no one has asked for this long. */
const IDLE_MS = 5 * 60_000;
/** A log that rotates faster than it can be read gets an answer from what was read. */
const ROUNDS = 3;

export interface SessionLog {
  /** From its latest state change. */
  view: SessionView;
  shares: Share[];
  /** The lowest number among its records that have moved out of `wal`, if any has. */
  firstMoved?: number;
  /** A line of `wal` from the time when it ran is missing or unreadable. */
  spansGap: boolean;
}

async function listSegments(dir: string): Promise<string[]> {
  const found = (await readdir(dir)).flatMap((name) => {
    const [, series, number] = /^(alerts|kept|spared|wal)-(\d+)\.jsonl$/.exec(name) ?? [];
    return series ? [{ name, series, number: Number(number) }] : [];
  });
  // What was moved to another series is older than anything still in `wal`.
  return found
    .sort((a, b) => a.series.localeCompare(b.series) || a.number - b.number)
    .map(({ name }) => join(dir, name));
}

/** The number of each record of `wal` that the next one does not follow. */
function gapsIn(segments: Segment[]): number[] {
  const runs = segments.flatMap((segment) => segment.runs);
  return runs.flatMap(([, last], at) => ((runs[at + 1]?.[0] ?? 0) > last + 1 ? [last] : []));
}

/** Undefined for a session with no state change left. */
function logOf(parts: { path: string; share: Share }[], gaps: number[]): SessionLog | undefined {
  const shares = parts.map(({ share }) => share);
  const view = shares.toSorted((a, b) => a.viewOrder - b.viewOrder).findLast((share) => share.view)?.view;
  if (!view) return undefined;
  const firstOf = ({ entries }: Share): number => entries[0]?.order ?? 0;
  const moved = parts.filter(({ path }) => isRescue(path)).map(({ share }) => firstOf(share));
  const first = Math.min(...shares.map(firstOf));
  const last = view.state === 'ended' ? Math.max(...shares.map(({ entries }) => entries.at(-1)?.order ?? 0)) : Infinity;
  const spansGap = gaps.some((gap) => gap >= first && gap < last);
  return { view, shares, firstMoved: moved.length > 0 ? Math.min(...moved) : undefined, spansGap };
}

/**
 * Returns a function that reads what is new and lists the sessions by id. One with no state change left has no known
 * user, and is not listed.
 */
export function openLogIndex(dir: string): () => Promise<Map<string, SessionLog>> {
  const oneAtATime = pLimit(1);
  let segments: Segment[] = [];
  const forget = setTimeout(() => void oneAtATime(() => void (segments = [])), IDLE_MS).unref();

  async function refresh(): Promise<void> {
    // A rotation during the reading moves records to a file that has been read already.
    for (let round = 0, listed = await listSegments(dir); round < ROUNDS; round++) {
      segments = listed.map(
        (path) => segments.find((known) => known.path === path) ?? { path, indexed: 0, shares: new Map(), runs: [] },
      );
      for (const segment of segments) await catchUp(segment);
      listed = await listSegments(dir);
      if (segments.every(({ path }) => listed.includes(path))) return;
    }
  }

  return () =>
    oneAtATime(async () => {
      forget.refresh();
      await refresh();
      const parts = new Map<string, { path: string; share: Share }[]>();
      for (const { path, shares } of segments) {
        for (const [id, share] of shares) if (!parts.get(id)?.push({ path, share })) parts.set(id, [{ path, share }]);
      }
      const gaps = gapsIn(segments);
      const logs = [...parts].map(([id, own]) => [id, logOf(own, gaps)] as const);
      return new Map(logs.filter((pair): pair is [string, SessionLog] => pair[1] !== undefined));
    });
}

/** By a session's oldest share. */
const timelines = new WeakMap<Share, { sizes: string; entries: Entry[] }>();

/** A session's entries in the order in which things happened. Do not change the result. */
export function timeline({ shares }: SessionLog): Entry[] {
  const [first] = shares;
  if (!first) return [];
  const sizes = shares.map(({ entries }) => entries.length).join();
  if (timelines.get(first)?.sizes !== sizes) timelines.set(first, { sizes, entries: afterCauses(merge(shares)) });
  return timelines.get(first)?.entries ?? [];
}

/** The log has a record twice if the daemon died while moving it. */
function merge(shares: Share[]): Entry[] {
  const all = ([] as Entry[]).concat(...shares.map(({ entries }) => entries)).sort((a, b) => a.order - b.order);
  return all.filter(({ order, id }, at) => order === 0 || order !== all[at - 1]?.order || id !== all[at - 1]?.id);
}

/** The log has a batch's state changes after all of its events. This puts each right after the one that caused it. */
function afterCauses(all: Entry[]): Entry[] {
  const caused = new Map<string | undefined, Entry[]>();
  for (const entry of all) {
    if (entry.kind === 'state' && entry.detail && !caused.get(entry.detail)?.push(entry))
      caused.set(entry.detail, [entry]);
  }

  const ordered: Entry[] = [];
  const placed = new Set<Entry>();
  let due: Entry[] | undefined;
  for (const entry of all) {
    if (due && entry.kind !== 'edge' && entry.kind !== 'alert') {
      ordered.push(...due);
      for (const change of due) placed.add(change);
      due = undefined;
    }
    if (entry.kind === 'state') {
      if (placed.has(entry)) continue;
      placed.add(entry);
    }
    ordered.push(entry);
    if (entry.kind === 'syscall') due = caused.get(entry.id)?.filter((change) => !placed.has(change));
  }
  return due ? ordered.concat(due) : ordered;
}
