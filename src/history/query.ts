/** A page of one session's records. */
import type { Alert } from '../model/events';
import {
  type AlertSearch,
  type EventPage,
  type EventQuery,
  type LogRecord,
  PAGE_LIMIT,
  WEIGHTS,
} from '../model/history';
import { Refusal } from '../model/refusal';
import { type Entry, readLines, readRecords } from './segment';

const DEFAULT_LIMIT = 200;

/** What each entry gave for the text last sought in it, so that paging through a search reads nothing twice. */
const searched = new WeakMap<Entry, { text: string; found: boolean }>();

function holdsText(value: unknown, text: string): boolean {
  if (typeof value === 'string') return value.toLowerCase().includes(text);
  return typeof value === 'object' && value !== null && Object.values(value).some((part) => holdsText(part, text));
}

async function search(entries: Entry[], text: string): Promise<Entry[]> {
  const results = [false, true].map((found) => ({ text, found }));
  const hits = new Set<Entry>();
  const unread = entries.filter((entry) => {
    const known = searched.get(entry);
    if (known?.text === text && known.found) hits.add(entry);
    return known?.text !== text;
  });
  const written = JSON.stringify(text).slice(1, -1);
  for await (const batch of readLines(unread)) {
    for (const [entry, line] of batch) {
      const found = line.toLowerCase().includes(written) && holdsText((JSON.parse(line) as LogRecord).data, text);
      searched.set(entry, results[Number(found)] ?? { text, found });
      if (found) hits.add(entry);
    }
  }
  return entries.filter((entry) => hits.has(entry));
}

export async function pageOf(entries: Entry[], query: EventQuery): Promise<EventPage> {
  const { kinds, verdicts, atLeast = 'routine', pid, text, around, offset = 0, limit = DEFAULT_LIMIT } = query;
  if (!Number.isInteger(offset) || !Number.isInteger(limit) || limit < 0 || limit > PAGE_LIMIT) {
    throw new Refusal('invalid', `the offset and the limit are whole numbers, and the limit is 0 to ${PAGE_LIMIT}`);
  }
  const weights = WEIGHTS.slice(WEIGHTS.indexOf(atLeast));
  const narrowed = entries.filter(
    (entry) =>
      (!kinds || kinds.includes(entry.kind)) &&
      (!verdicts || (entry.verdict !== undefined && verdicts.includes(entry.verdict))) &&
      weights.includes(entry.weight) &&
      (pid === undefined || entry.pid === pid),
  );
  const matching = text ? await search(narrowed, text.toLowerCase()) : narrowed;
  let start = offset < 0 ? matching.length + offset : offset;
  if (around !== undefined) {
    const at = matching.findIndex(({ id }) => id === around);
    if (at < 0) throw new Refusal('not-found', 'that event is not among these records');
    start = at - Math.floor(limit / 2);
  }
  start = Math.min(Math.max(start, 0), matching.length);
  return { total: matching.length, offset: start, records: await readRecords(matching.slice(start, start + limit)) };
}

/** Reads back from the end of `entries` until it has `count` that meet the search. `users` is by session id. */
export async function newestAlerts(
  entries: Entry[],
  count: number,
  { text = '', outcomes }: AlertSearch,
  users: Map<string, string>,
): Promise<Alert[]> {
  const words = text.toLowerCase().split(/\s+/);
  const meets = (alert: Alert): boolean =>
    (outcomes?.includes(alert.outcome) ?? true) &&
    words.every((word) => holdsText([alert, users.get(alert.session_id)], word));
  let found: Alert[] = [];
  for (let end = entries.length; end > 0 && found.length < count; end -= PAGE_LIMIT) {
    const records = await readRecords(entries.slice(Math.max(0, end - PAGE_LIMIT), end));
    found = [...records.map(({ data }) => data as Alert).filter(meets), ...found].slice(-count);
  }
  return found;
}
