import type { Batch, Offered } from './batch';
import type { Database, Transaction } from './database';
import { ROW_BYTES } from './schema';

const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);

/** Moves the log's mark past the batch, and gives the part of the batch that lay above it. */
async function advance(transaction: Transaction, batch: Batch): Promise<{ events: Offered[]; gap: bigint }> {
  const { source, logId, events, gaps } = batch;
  if (!logId) return { events, gap: 0n };
  const select = 'SELECT reached FROM logs WHERE source = $1 AND log_id = $2';
  const reached = (await transaction.all<{ reached: bigint }>(select, source, logId))[0]?.reached ?? 0n;
  const end = larger(events.at(-1)?.number ?? 0n, gaps.at(-1)?.last ?? 0n);
  if (end > reached) {
    const upsert = 'INSERT INTO logs VALUES ($1, $2, $3) ON CONFLICT (source, log_id) DO UPDATE SET reached = $3';
    await transaction.all(upsert, source, logId, end);
  }
  return {
    events: events.filter(({ number }) => number > reached),
    gap: gaps.reduce((sum, { first, last }) => sum + larger(0n, last - larger(first - 1n, reached)), 0n),
  };
}

async function keepSessions(transaction: Transaction, source: string, events: Offered[]): Promise<void> {
  const latest = new Map(events.filter(({ view, session }) => view && session).map((event) => [event.session, event]));
  const upsert = `INSERT INTO sessions VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (source, id) DO UPDATE SET agent = $3, time_ns = $4, data = $5`;
  for (const [id, { agent, timeNs, view = '' }] of latest)
    await transaction.all(upsert, source, id, agent, timeNs, view);
}

/** Edges and actions do not name their agent. */
async function fillInAgents(transaction: Transaction, source: string, events: Offered[]): Promise<void> {
  const agents = new Map(events.filter(({ agent }) => agent).map(({ session, agent }) => [session, agent]));
  const select = 'SELECT agent FROM sessions WHERE source = $1 AND id = $2';
  for (const event of events) {
    if (event.agent || !event.session) continue;
    if (!agents.has(event.session)) {
      const [known] = await transaction.all<{ agent: string | null }>(select, source, event.session);
      agents.set(event.session, known?.agent ?? null);
    }
    event.agent = agents.get(event.session) ?? null;
  }
}

/**
 * Stores what is new in the batch, and resolves with how many events that was. The events and the mark that says they
 * are there change in one transaction, so a batch may be sent again, to any replica, at any time.
 */
export function ingest(database: Database, batch: Batch, nowNs: bigint): Promise<number> {
  const { source, heartbeat } = batch;
  return database.transaction(async (transaction) => {
    // First, because it locks the source's row: replicas take turns with one source.
    await transaction.all(
      `INSERT INTO sources (source, last_contact_ns, heartbeat) VALUES ($1, $2, $3)
       ON CONFLICT (source) DO UPDATE SET last_contact_ns = $2, heartbeat = coalesce($3, sources.heartbeat)`,
      ...[source, nowNs, heartbeat],
    );
    const { events, gap } = await advance(transaction, batch);
    if (events.length === 0 && gap === 0n) return 0;
    await keepSessions(transaction, source, events);
    await fillInAgents(transaction, source, events);
    await transaction.insertEvents(source, events);
    await transaction.all(
      `UPDATE sources SET events = events + $2, gap = gap + $3, bytes = bytes + $5,
         last_event_ns = CASE WHEN last_event_ns < $4 THEN $4 ELSE last_event_ns END
       WHERE source = $1`,
      ...[source, BigInt(events.length), gap, events.reduce((newest, { timeNs }) => larger(newest, timeNs), 0n)],
      BigInt(events.reduce((sum, { json }) => sum + Buffer.byteLength(json) + ROW_BYTES, 0)),
    );
    return events.length;
  });
}
