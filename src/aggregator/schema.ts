import type { Database } from './database';

/**
 * Each index gives one filter's events in the order of a page. The columns after `id` let further filters be applied
 * without reading the rows.
 */
export const EVENT_INDEXES = `
  CREATE INDEX events_by_time ON events (time_ns, id);
  CREATE INDEX events_by_source ON events (source, time_ns, id, kind, agent);
  CREATE INDEX events_by_kind ON events (kind, time_ns, id, source, agent);
  CREATE INDEX events_by_agent ON events (agent, time_ns, id, kind) WHERE agent IS NOT NULL;
  CREATE INDEX events_by_session ON events (session_id, time_ns, id, kind) WHERE session_id IS NOT NULL;
  CREATE INDEX events_by_rule ON events (rule, time_ns, id, kind, source, agent) WHERE rule IS NOT NULL;
`;

/** `logs.reached` is the highest number that a source has sent from that log. */
export const FLEET_TABLES = `
  CREATE TABLE sources (
    source text PRIMARY KEY,
    events bigint NOT NULL DEFAULT 0,
    gap bigint NOT NULL DEFAULT 0,
    last_event_ns bigint NOT NULL DEFAULT 0,
    last_contact_ns bigint NOT NULL DEFAULT 0,
    heartbeat text
  );
  CREATE TABLE logs (source text NOT NULL, log_id text NOT NULL, reached bigint NOT NULL, PRIMARY KEY (source, log_id));
  CREATE TABLE sessions (
    source text NOT NULL,
    id text NOT NULL,
    agent text,
    time_ns bigint NOT NULL,
    data text NOT NULL,
    PRIMARY KEY (source, id)
  );
  CREATE INDEX sessions_by_time ON sessions (time_ns);
`;

/** About what an event takes besides its payload: its labels, and its entries in the indexes. */
export const ROW_BYTES = 400;

/** Adds each source's size, and in `inherited` the store's size at this migration. `size` is the dialect's. */
export const sizeAccounts = (size: string): string => `
  ALTER TABLE sources ADD bytes bigint NOT NULL DEFAULT 0;
  ALTER TABLE sources ADD evicted bigint NOT NULL DEFAULT 0;
  UPDATE sources SET bytes = (SELECT coalesce(sum(${size} + ${ROW_BYTES}), 0) FROM events WHERE source = sources.source);
  CREATE TABLE inherited (bytes bigint NOT NULL);
  INSERT INTO inherited SELECT coalesce(sum(bytes), 0) FROM sources;
`;

/** Brings the schema up to date, or changes nothing and throws. Resolves with the versions before and after. */
export function migrate(database: Database): Promise<{ from: number; to: number }> {
  const { beginMigration, migrations } = database.dialect;
  const to = migrations.length;
  return database.transaction(async (transaction) => {
    await transaction.script(beginMigration);
    const [row] = await transaction.all<{ version: bigint }>('SELECT version FROM schema_version');
    const from = Number(row?.version ?? 0);
    if (from > to) {
      throw new Error(`its schema has version ${from}, and this aggregator knows up to ${to}. Run a newer aggregator`);
    }
    for (const migration of migrations.slice(from)) await transaction.script(migration);
    if (from < to) await transaction.script(`DELETE FROM schema_version; INSERT INTO schema_version VALUES (${to})`);
    return { from, to };
  });
}
