/** Reads a copy of an agent's SQLite database. The engine is WebAssembly, so a crafted file cannot reach the daemon. */
import initSqlJs from 'sql.js';
import type { Agent } from '../../model/operation';
import type { Entry } from './format';
import { formatOf } from './formats';

const LOG_HEADER = 32;
const FRAME_HEADER = 24;
/** Where a database's header says whether it has a write-ahead log. */
const JOURNAL_MODE = { at: 18, plain: 1 };

export interface StoreCopy {
  agent: Agent;
  database: Uint8Array;
  /** Its write-ahead log, which may be empty. */
  log: Uint8Array;
  sinceMs: number;
}

/** The database with the log's committed pages written in. Frames left from before a checkpoint have an older salt. */
function withLog(database: Uint8Array, log: Buffer): Buffer {
  const pageSize = log.length >= LOG_HEADER ? log.readUInt32BE(8) : 0;
  const frames: Buffer[] = [];
  const step = FRAME_HEADER + pageSize;
  for (let at = LOG_HEADER; pageSize >= 512 && at + step <= log.length; at += step) {
    if (log.compare(log, 16, 24, at + 8, at + 16) !== 0) break;
    frames.push(log.subarray(at, at + step));
  }
  const committed = frames.slice(0, frames.findLastIndex((frame) => frame.readUInt32BE(4) > 0) + 1);
  const size = (committed.at(-1)?.readUInt32BE(4) ?? 0) * pageSize || database.length;
  const merged = Buffer.concat([database], Math.min(size, database.length + log.length));
  for (const frame of committed) frame.copy(merged, (frame.readUInt32BE(0) - 1) * pageSize, FRAME_HEADER);
  return merged.fill(JOURNAL_MODE.plain, JOURNAL_MODE.at, JOURNAL_MODE.at + 2);
}

/** Rejects if the copy is not that agent's database. */
export async function readStore({ agent, database, log, sinceMs }: StoreCopy): Promise<Entry[]> {
  const format = formatOf(agent);
  if (!format || !('query' in format)) throw new Error(`${agent} keeps no database`);
  const { Database } = await initSqlJs();
  const store = new Database(withLog(database, Buffer.from(log.buffer, log.byteOffset, log.length)));
  try {
    // A view in a table's place could compute for ever.
    const [views] = store.exec("SELECT lower(name) FROM sqlite_master WHERE lower(type) = 'view'");
    if (views?.values.some(([name]) => format.tables.includes(String(name)))) throw new Error('a table is a view');
    const entries: Entry[] = [];
    store.each(
      format.query,
      [sinceMs],
      (row) => entries.push(...format.entries(row)),
      () => undefined,
    );
    return entries;
  } finally {
    store.close();
  }
}
