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
import { printable } from '../model/printable';
import { badgeOf, describe, describeTrigger, type Description } from '../model/record-words';
import { Refusal } from '../model/refusal';
import type { Root } from '../model/root';
import { type Abbreviate, abbreviator } from '../model/wording';
import { partOfCall } from './calls';
import { type Entry, readLines, readRecords } from './segment';
import { rootsIn } from './story';

const DEFAULT_LIMIT = 200;

/** What each entry gave for the text last sought in it, so that paging through a search reads nothing twice. */
const searched = new WeakMap<Entry, { text: string; found: boolean }>();

function holdsText(value: unknown, text: string): boolean {
  if (typeof value === 'string') return value.toLowerCase().includes(text);
  return typeof value === 'object' && value !== null && Object.values(value).some((part) => holdsText(part, text));
}

const squeezed = (text: string): string => text.replace(/\s+/g, ' ').toLowerCase();

/** A message's line breaks are shown as they are, and any other control character as its escape. */
function shows({ label, text }: Description, badge: string | undefined, short: Abbreviate, wanted: string): boolean {
  const row = `${label} ${text} ${badge ?? ''}`;
  const shown = short(row);
  return [...new Set([row, shown, printable(shown)])].some((form) => squeezed(form).includes(wanted));
}

async function search(entries: Entry[], text: string, short: Abbreviate): Promise<Entry[]> {
  const results = [false, true].map((found) => ({ text, found }));
  const hits = new Set<Entry>();
  const unread = entries.filter((entry) => {
    const known = searched.get(entry);
    if (known?.text === text && known.found) hits.add(entry);
    return known?.text !== text;
  });
  const [written, wanted] = [JSON.stringify(text).slice(1, -1), squeezed(text)];
  for await (const batch of readLines(unread)) {
    for (const [entry, line] of batch) {
      const record = JSON.parse(line) as LogRecord;
      const found =
        (line.toLowerCase().includes(written) && holdsText(record.data, text)) ||
        shows(describe(record), badgeOf(record), short, wanted);
      searched.set(entry, results[Number(found)] ?? { text, found });
      if (found) hits.add(entry);
    }
  }
  return entries.filter((entry) => hits.has(entry));
}

/** The entries of a process, and of all that it started. An id may be given out again, so the forks are followed in order. */
function ofFamily(entries: Entry[], root: number): Entry[] {
  const family = new Set([root]);
  return entries.filter(({ kind, detail, pid = -1 }) => {
    const child = kind === 'edge' && detail !== undefined ? Number(detail) : root;
    if (family.has(pid)) family.add(child);
    else if (child !== root) family.delete(child);
    return family.has(pid);
  });
}

export async function pageOf(entries: Entry[], query: EventQuery): Promise<EventPage> {
  const {
    kinds,
    verdicts,
    operations,
    atLeast = 'routine',
    pid,
    call,
    text,
    around,
    offset = 0,
    limit = DEFAULT_LIMIT,
  } = query;
  if (!Number.isInteger(offset) || !Number.isInteger(limit) || limit < 0 || limit > PAGE_LIMIT) {
    throw new Refusal('invalid', `the offset and the limit are whole numbers, and the limit is 0 to ${PAGE_LIMIT}`);
  }
  const weights = WEIGHTS.slice(WEIGHTS.indexOf(atLeast));
  const isOfCall = call === undefined ? undefined : await partOfCall(call, entries);
  const narrowed = (pid === undefined ? entries : ofFamily(entries, pid)).filter(
    (entry) =>
      (!kinds || kinds.includes(entry.kind)) &&
      (!verdicts || (entry.verdict !== undefined && verdicts.includes(entry.verdict))) &&
      weights.includes(entry.weight) &&
      (!operations || (['syscall', 'semantic'].includes(entry.kind) && operations.includes(entry.detail ?? ''))) &&
      (isOfCall?.(entry) ?? true),
  );
  const matching = text ? await search(narrowed, text.toLowerCase(), abbreviator(await rootsIn(entries))) : narrowed;
  let start = offset < 0 ? matching.length + offset : offset;
  if (around !== undefined) {
    const at = matching.findIndex(({ id }) => id === around);
    if (at < 0) throw new Refusal('not-found', 'that event is not among these records');
    start = at - Math.floor(limit / 2);
  }
  start = Math.min(Math.max(start, 0), matching.length);
  return { total: matching.length, offset: start, records: await readRecords(matching.slice(start, start + limit)) };
}

/** Reads back from the end of `entries` until it has `count` that meet the search. `sessionOf` takes a session's id. */
export async function newestAlerts(
  entries: Entry[],
  count: number,
  { text = '', outcomes }: AlertSearch,
  sessionOf: (id: string) => Promise<{ user?: string; roots: Root[] }>,
): Promise<Alert[]> {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const sessions = new Map<string, { user?: string; short: Abbreviate }>();
  function meets(alert: Alert): boolean {
    const { user, short = (same: string) => same } = sessions.get(alert.session_id) ?? {};
    const badge = badgeOf({ kind: 'alert', time: alert.time, data: alert });
    return (
      (outcomes?.includes(alert.outcome) ?? true) &&
      words.every((word) => holdsText([alert, user], word) || shows(describeTrigger(alert), badge, short, word))
    );
  }
  let found: Alert[] = [];
  for (let end = entries.length; end > 0 && found.length < count; end -= PAGE_LIMIT) {
    const records = await readRecords(entries.slice(Math.max(0, end - PAGE_LIMIT), end));
    const alerts = records.map(({ data }) => data as Alert);
    for (const { session_id: id } of words.length > 0 ? alerts : []) {
      if (sessions.has(id)) continue;
      const { user, roots } = await sessionOf(id);
      sessions.set(id, { user, short: abbreviator(roots) });
    }
    found = [...alerts.filter(meets), ...found].slice(-count);
  }
  return found;
}
