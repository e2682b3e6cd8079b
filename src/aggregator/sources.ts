import type { FleetSource, Heartbeat, SourceState } from '../model/fleet';
import { degradedBy, disarmedBy } from '../model/host-health';
import { timeOf } from '../model/unix-time';
import type { Database } from './database';

/** Heartbeats that may be missed in a row. */
const PATIENCE = 3;

export interface SourceRow {
  source: string;
  events: bigint;
  gap: bigint;
  evicted: bigint;
  last_event_ns: bigint;
  last_contact_ns: bigint;
  heartbeat: string | null;
}

/** By name, whatever the database's collation. */
export async function listSources(database: Database): Promise<SourceRow[]> {
  const rows = await database.all<SourceRow>('SELECT * FROM sources');
  return rows.sort((a, b) => (a.source < b.source ? -1 : 1));
}

function stateOf(heartbeat: Heartbeat | undefined, silentMs: number): SourceState {
  if (!heartbeat) return 'unknown';
  if (heartbeat.stopping) return 'stopped';
  if (silentMs > PATIENCE * heartbeat.interval_ms) return 'dead';
  if (disarmedBy(heartbeat).length > 0) return 'unprotected';
  if (degradedBy(heartbeat).length > 0) return 'degraded';
  return heartbeat.sessions > 0 ? 'active' : 'idle';
}

export function describeSource(row: SourceRow, nowNs: bigint): FleetSource {
  const heartbeat = row.heartbeat === null ? undefined : (JSON.parse(row.heartbeat) as Heartbeat);
  return {
    source: row.source,
    state: stateOf(heartbeat, Number(nowNs - row.last_contact_ns) / 1e6),
    events: Number(row.events),
    gap: Number(row.gap),
    evicted: Number(row.evicted) || undefined,
    last_event: row.last_event_ns ? timeOf(row.last_event_ns) : undefined,
    last_contact: row.last_contact_ns ? timeOf(row.last_contact_ns) : undefined,
    heartbeat,
  };
}
