/** Keeps the store within its age and its size. Replicas may do this at the same time. */
import { setImmediate } from 'node:timers/promises';
import type { Database, Transaction, Value } from './database';
import { ROW_BYTES } from './schema';
import { listSources } from './sources';

/** Events removed in one transaction, so that ingest never waits long. */
const STEP = 5000;
/** A full store is trimmed to this percentage of its bound, so that it is not full again at once. */
const TRIMMED_PERCENT = 98n;
const DEFAULT_BYTES = 10n << 30n;

/** Removes up to `limit` of the source's oldest events that meet `condition`, whose parameters start at `$3`. */
async function removeOldest(
  { dialect }: Database,
  transaction: Transaction,
  source: string,
  limit: number,
  [condition, ...values]: [string, ...Value[]],
): Promise<number> {
  // Takes the lock that ingest does.
  await transaction.all('UPDATE sources SET events = events WHERE source = $1', source);
  const removed = await transaction.all<{ size: bigint | number }>(
    `DELETE FROM events WHERE id IN (
       SELECT id FROM ${dialect.eventsBy('events_by_source')} WHERE source = $1 AND ${condition} ORDER BY time_ns LIMIT $2
     ) RETURNING ${dialect.size} AS size`,
    ...[source, BigInt(limit), ...values],
  );
  const bytes = removed.reduce((sum, { size }) => sum + Number(size) + ROW_BYTES, 0);
  await transaction.all(
    'UPDATE sources SET events = events - $2, bytes = CASE WHEN bytes > $3 THEN bytes - $3 ELSE 0 END WHERE source = $1',
    ...[source, BigInt(removed.length), BigInt(bytes)],
  );
  return removed.length;
}

async function removeEmptySessions(transaction: Transaction, source: string, beforeNs: bigint): Promise<void> {
  await transaction.all(
    `DELETE FROM sessions WHERE source = $1 AND time_ns < $2
     AND NOT EXISTS (SELECT 1 FROM events WHERE session_id = sessions.id)`,
    ...[source, beforeNs],
  );
}

function expireSome(database: Database, source: string, cutoffNs: bigint): Promise<number> {
  return database.transaction(async (transaction) => {
    const removed = await removeOldest(database, transaction, source, STEP, ['time_ns < $3', cutoffNs]);
    if (removed === STEP) return removed;
    await removeEmptySessions(transaction, source, cutoffNs);
    await transaction.all(
      'DELETE FROM sources WHERE source = $1 AND events = 0 AND last_contact_ns < $2',
      ...[source, cutoffNs],
    );
    return removed;
  });
}

/**
 * Removes the events from before the cutoff, and the sessions and silent sources that then have none. The marks of the
 * logs stay, so a late repeat is still known. Resolves with the events removed.
 */
export async function prune(database: Database, cutoffNs: bigint, signal?: AbortSignal): Promise<number> {
  let total = 0;
  for (const { source } of await listSources(database)) {
    for (let removed = STEP; removed === STEP && !signal?.aborted; total += removed) {
      removed = await expireSome(database, source, cutoffNs);
      await setImmediate();
    }
  }
  return total;
}

/** Alerts and state changes go only when the source has nothing else. */
function evictSome(database: Database, source: string, limit: number): Promise<number> {
  return database.transaction(async (transaction) => {
    let removed = await removeOldest(database, transaction, source, limit, ["kind NOT IN ('alert', 'state')"]);
    if (removed === 0) {
      removed = await removeOldest(database, transaction, source, limit, ['true']);
      await removeEmptySessions(transaction, source, 2n ** 63n - 1n);
    }
    await transaction.all(
      'UPDATE sources SET evicted = evicted + $2, bytes = CASE WHEN $2 = 0 THEN 0 ELSE bytes END WHERE source = $1',
      ...[source, BigInt(removed)],
    );
    return removed;
  });
}

/**
 * Brings a store that is over its bound back under it, at the cost of whichever source holds most, so that one host's
 * flood does not push out another's record. Resolves with the events removed.
 */
export async function trim(database: Database, limitBytes: bigint, signal?: AbortSignal): Promise<number> {
  let total = 0;
  for (let goal = limitBytes; !signal?.aborted; goal = (limitBytes * TRIMMED_PERCENT) / 100n) {
    const sources = await database.all<{ source: string; events: bigint; bytes: bigint; total: bigint }>(
      'SELECT source, events, bytes, CAST(sum(bytes) OVER () AS bigint) AS total FROM sources ORDER BY bytes DESC LIMIT 1',
    );
    const [largest] = sources;
    if (!largest || largest.total <= goal) break;
    const wanted = ((largest.total - goal) * largest.events) / largest.bytes + 1n;
    total += await evictSome(database, largest.source, Math.max(1, Math.min(STEP, Number(wanted))));
    await setImmediate();
  }
  return total;
}

/** A store from before there was a bound may be larger already, and must lose nothing by the upgrade. */
export async function defaultBound(database: Database): Promise<bigint> {
  const [inherited] = await database.all<{ bytes: bigint }>('SELECT bytes FROM inherited');
  const doubled = 2n * (inherited?.bytes ?? 0n);
  return doubled > DEFAULT_BYTES ? doubled : DEFAULT_BYTES;
}
