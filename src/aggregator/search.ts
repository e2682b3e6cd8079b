/** Reads events and sessions from the store. */
import type { SearchRequest, ReadCalls, WireRecord } from '../control/fleet-protocol';
import type { FleetSession, FleetSource } from '../model/fleet';
import { invalid, label } from './batch';
import type { Database, Dialect, Value } from './database';
import { describeSource, listSources } from './sources';

const DEFAULT_LIMIT = 1000;
const MOST = 10_000;
const MOST_TERMS = 8;
/** The kinds that may be most of a host's events. */
const BULK_KINDS = ['syscall', 'edge'];

type Filter = Partial<SearchRequest>;
/** SQL with a `?` for each value. It is left out if its first value is null. */
type Condition = [string, ...Value[]];

function limitOf(limit = 0): bigint {
  if (limit > MOST) throw invalid(`the limit is ${limit}, and one answer holds at most ${MOST} records`);
  return BigInt(limit || DEFAULT_LIMIT);
}

/** What follows a statement's table, with its parameters. */
function clauses(conditions: Condition[], order: string, limit: bigint): [string, ...Value[]] {
  const given = conditions.filter(([, first]) => first !== null);
  const text = `WHERE ${given.map(([sql]) => sql).join(' AND ') || 'true'} ORDER BY ${order} LIMIT ?`;
  let count = 0;
  return [text.replaceAll('?', () => `$${++count}`), ...given.flatMap(([, ...values]) => values), limit];
}

/** A page goes on from the time and id of the record before, so new events do not shift it. */
function placeOf(page = ''): Value[] {
  if (page === '') return [null];
  const place = (/^(-?\d{1,19})\.(\d{1,19})$/.exec(page)?.slice(1) ?? []).map(BigInt);
  if (place.length === 0 || place.some((part) => BigInt.asIntN(64, part) !== part)) {
    throw invalid('the page is not one that an earlier answer named');
  }
  return place;
}

/** The one id that is or starts so. With none, the text itself, which finds nothing. */
async function wholeId(database: Database, prefix: string | null): Promise<string | null> {
  if (prefix === null) return null;
  async function next(comparison: string, id: string, start: string): Promise<string | undefined> {
    const select = `SELECT session_id FROM events WHERE session_id ${comparison} $1 ORDER BY session_id LIMIT 1`;
    const [row] = await database.all<{ session_id: string }>(select, id);
    return row?.session_id.startsWith(start) ? row.session_id : undefined;
  }
  const first = (await next('>=', prefix, prefix)) ?? prefix;
  const second = first === prefix ? undefined : await next('>', first, prefix);
  if (second) throw invalid(`"${prefix}" fits several sessions, such as ${first} and ${second}`);
  return first;
}

function terms(what: string, given: string[]): string[] {
  const found = [...new Set(given.flatMap((term) => label(term) ?? []))];
  if (found.length > MOST_TERMS) throw invalid(`a search takes at most ${MOST_TERMS} ${what}`);
  return found;
}

/** Walking a payload is slow. So a word that JSON writes as it is must first be somewhere in the payload's text. */
function mentioning({ holds, mentions, payload }: Dialect, word: string): Condition {
  const inText = /^[\w.@:=-]*/.exec(word)?.[0] ?? '';
  return [`(${holds('source', '?')} OR CASE WHEN ${holds(payload, '?')} THEN ${mentions} END)`, word, inText, word];
}

/** The index of the filter that is likely to leave the fewest events. */
function narrowest({ session, rule, source, kind, agent }: Filter): string {
  if (session) return 'events_by_session';
  if (rule) return 'events_by_rule';
  if (kind && !BULK_KINDS.includes(kind)) return 'events_by_kind';
  if (source) return 'events_by_source';
  if (agent) return 'events_by_agent';
  return kind ? 'events_by_kind' : 'events_by_time';
}

/** One page, newest first. */
export async function search(database: Database, filter: Filter): Promise<ReadCalls['Search']['response']> {
  const limit = limitOf(filter.limit);
  const outcomes = terms('outcomes', filter.outcomes ?? []);
  const [rest, ...values] = clauses(
    [
      ['source = ?', label(filter.source)],
      ['kind = ?', label(filter.kind)],
      ['session_id = ?', await wholeId(database, label(filter.session))],
      ['agent = ?', label(filter.agent)],
      ['rule = ?', label(filter.rule)],
      ['time_ns >= ?', BigInt(filter.since_unix_nano ?? 0) || null],
      ['time_ns < ?', BigInt(filter.until_unix_nano ?? 0) || null],
      ['(time_ns, id) < (?, ?)', ...placeOf(filter.page)],
      [`data->>'outcome' IN (${outcomes.map(() => '?').join()})`, outcomes[0] ?? null, ...outcomes.slice(1)],
      ...terms('words', filter.text?.split(/\s+/) ?? []).map((word) => mentioning(database.dialect, word)),
    ],
    'time_ns DESC, id DESC',
    limit + 1n,
  );
  const { payload, eventsBy } = database.dialect;
  const rows = await database.all<{ id: bigint; source: string; kind: string; time_ns: bigint; json: string }>(
    `SELECT id, source, kind, time_ns, ${payload} AS json FROM ${eventsBy(narrowest(filter))} ${rest}`,
    ...values,
  );
  const page = rows.slice(0, Number(limit));
  const last = rows.length > page.length ? page.at(-1) : undefined;
  const records = page.map(({ source, kind, time_ns, json }): WireRecord => {
    return { source, kind, time_unix_nano: String(time_ns), data: Buffer.from(json) };
  });
  return { records, next_page: last ? `${last.time_ns}.${last.id}` : '' };
}

/** A state change is the last word on a session only until its host says more, or falls silent. */
function asOfNow(session: FleetSession['session'], host?: FleetSource): FleetSession['session'] {
  if (session.state !== 'active' || !host) return session;
  const told = host.heartbeat?.blocks?.[session.id];
  return {
    ...session,
    ...(typeof told === 'number' && { blocks: Math.max(told, session.blocks || 0) }),
    state: host.state === 'dead' || host.state === 'stopped' ? 'unknown' : 'active',
  };
}

export async function listSessions(database: Database, filter: Filter, nowNs: bigint): Promise<FleetSession[]> {
  const conditions: Condition[] = [
    ['source = ?', label(filter.source)],
    ['agent = ?', label(filter.agent)],
    ['id = ?', label(filter.session)],
  ];
  const [rest, ...values] = clauses(conditions, 'time_ns DESC', limitOf(filter.limit));
  const rows = await database.all<{ source: string; data: string }>(
    `SELECT source, data FROM sessions ${rest}`,
    ...values,
  );
  const hosts = new Map((await listSources(database)).map((row) => [row.source, describeSource(row, nowNs)]));
  return rows.map(({ source, data }) => ({
    source,
    session: asOfNow(JSON.parse(data) as FleetSession['session'], hosts.get(source)),
  }));
}
