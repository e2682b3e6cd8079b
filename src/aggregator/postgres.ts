import { Pool, type PoolClient, type QueryConfig, TypeOverrides, types } from 'pg';
import type { Database, Dialect, EventRow, Transaction, Value } from './database';
import { EVENT_INDEXES, FLEET_TABLES, sizeAccounts } from './schema';

const CONNECT_MS = 5000;
const STATEMENT_MS = 60_000;
/** A replica that is cut off in mid-transaction holds its source's lock for this long. */
const ABANDONED_MS = 20_000;

/** The layout of BoanLab's aggregator, which may be there already. */
const ORIGINAL = `
  CREATE TABLE IF NOT EXISTS events (
    id bigserial PRIMARY KEY,
    source text NOT NULL,
    kind text NOT NULL,
    ts timestamptz NOT NULL,
    data jsonb NOT NULL
  );
`;

/** Changing the types fills the new columns in one pass, where an update would leave a dead copy of each row. */
const LABELLED = `
  DROP INDEX IF EXISTS events_ts_idx, events_source_kind_idx;
  ALTER TABLE events ADD time_ns bigint, ADD session_id text, ADD agent text, ADD rule text, ADD exact text;
  ALTER TABLE events
    ALTER source TYPE text COLLATE "C",
    ALTER kind TYPE text COLLATE "C",
    ALTER time_ns TYPE bigint USING (extract(epoch FROM ts) * 1000000)::bigint * 1000,
    ALTER time_ns SET NOT NULL,
    ALTER session_id TYPE text COLLATE "C"
      USING nullif(left(coalesce(data->>'session_id', data#>>'{session,session_id}'), 256), ''),
    ALTER agent TYPE text COLLATE "C" USING nullif(left(coalesce(data->>'agent', data#>>'{session,agent}'), 256), ''),
    ALTER rule TYPE text COLLATE "C"
      USING nullif(left(coalesce(data->>'rule_name', substring(data->>'reason' FROM '^rule "(.*?)" matched')), 256), '');
  ${EVENT_INDEXES} ${FLEET_TABLES}
  INSERT INTO sources (source, events, last_event_ns) SELECT source, count(*), max(time_ns) FROM events GROUP BY source;
  ANALYZE events;
`;

/** jsonb does not keep a payload's text, so its size is noted as it arrives. Earlier rows have none. */
const SIZE = 'coalesce(events.bytes, octet_length(data::text))';
const SIZED = `ALTER TABLE events ADD bytes integer; ${sizeAccounts(SIZE)}`;

const DIALECT: Dialect = {
  beginMigration: `
    SELECT pg_advisory_xact_lock(hashtext('agentknox schema'));
    CREATE TABLE IF NOT EXISTS schema_version (version bigint NOT NULL)`,
  migrations: [ORIGINAL, LABELLED, SIZED],
  payload: 'coalesce(exact, data::text)',
  size: SIZE,
  mentions: `EXISTS (
    SELECT 1 FROM jsonb_path_query(data, 'strict $.**') AS part
    WHERE jsonb_typeof(part) = 'string' AND strpos(lower(part #>> '{}'), lower(?)) > 0)`,
  holds: (text, part) => `strpos(lower(${text}), lower(${part})) > 0`,
  eventsBy: () => 'events',
};

const INSERT = `
  INSERT INTO events (source, kind, time_ns, ts, session_id, agent, rule, exact, bytes, data)
  SELECT $1, e->>0, (e->>1)::bigint, timestamptz 'epoch' + (e->>1)::bigint / 1000 * interval '1 microsecond',
    e->>2, e->>3, e->>4, e->>5, (e->>6)::integer, e->7
  FROM jsonb_array_elements($2) AS e`;

/** jsonb refuses a zero and half a surrogate pair. A payload that may hold one is also kept as text, in `exact`. */
function tuple({ kind, timeNs, session, agent, rule, json }: EventRow): string {
  const exact = /\\u(0000|d[89a-f])/i.test(json) ? json : null;
  const data = exact?.replace(/\\(u0000|ud[89a-f]..|.)/gi, (escape) => (escape.length > 2 ? '\\ufffd' : escape));
  return `${JSON.stringify([kind, String(timeNs), session, agent, rule, exact, Buffer.byteLength(json)]).slice(0, -1)},${data ?? json}]`;
}

/** A URL for either of libpq's forms. No error repeats the text, which may hold a password. */
function urlOf(dsn: string): string {
  if (/^postgres(ql)?:\/\//.test(dsn)) return `${dsn}${dsn.includes('?') ? '&' : '?'}uselibpqcompat=true`;
  const pairs = [...dsn.matchAll(/\s*(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s'\\])+))/gy)];
  if (pairs.map(([pair]) => pair).join('') !== dsn) {
    throw new Error('--postgres-dsn is neither a postgres:// URL nor a list such as "host=db user=agentknox"');
  }
  const settings = new URLSearchParams({ uselibpqcompat: 'true' });
  for (const [, key = '', quoted, bare = ''] of pairs) settings.set(key, (quoted ?? bare).replace(/\\(.)/g, '$1'));
  return `postgres:///${encodeURI(settings.get('dbname') ?? '')}?${settings}`;
}

async function all<Row>(client: Pool | PoolClient, text: string, values: Value[]): Promise<Row[]> {
  const query: QueryConfig & { query_timeout: number } = { text, values, query_timeout: STATEMENT_MS };
  return (await client.query(query)).rows as Row[];
}

/** Connects as needed, so it outlives a restart of the server. */
export function openPostgres(dsn: string): Database {
  const parsers = new TypeOverrides();
  parsers.setTypeParser(types.builtins.INT8, BigInt);
  const pool = new Pool({
    connectionString: urlOf(dsn.trim()),
    fallback_application_name: 'agentknox-aggregator',
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_MS,
    types: parsers,
  });
  // A connection that breaks fails its statement or leaves the pool. Unheard, the event would end the process.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));

  return {
    dialect: DIALECT,
    all: (sql, ...parameters) => all(pool, sql, parameters),
    async transaction(work) {
      const client = await pool.connect();
      const transaction: Transaction = {
        all: (sql, ...parameters) => all(client, sql, parameters),
        script: async (sql) => void (await client.query(sql)),
        insertEvents: async (source, rows) => void (await all(client, INSERT, [source, `[${rows.map(tuple).join()}]`])),
      };
      try {
        await transaction.all(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${ABANDONED_MS}`);
        const result = await work(transaction);
        await transaction.all('COMMIT');
        client.release();
        return result;
      } catch (error) {
        // Closing rolls back, and cannot wait on a server that has gone.
        client.release(true);
        throw error;
      }
    },
    close: () => pool.end(),
  };
}
