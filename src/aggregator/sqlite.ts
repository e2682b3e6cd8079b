import { closeSync, mkdirSync, openSync, readSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import Sqlite from 'libsql';
import limit from 'p-limit';
import type { Database, Dialect, Transaction, Value } from './database';
import { EVENT_INDEXES, FLEET_TABLES, sizeAccounts } from './schema';

const SQLITE_MAGIC = 'SQLite format 3\0';
/** A bbolt file begins with a page header of 16 bytes, and then this. */
const BOLT_MAGIC = 0xed0cdaed;

const SIZE = 'length(CAST(data AS blob))';

const DIALECT: Dialect = {
  beginMigration: 'CREATE TABLE IF NOT EXISTS schema_version (version bigint NOT NULL)',
  migrations: [
    `CREATE TABLE events (
       id integer PRIMARY KEY,
       source text NOT NULL,
       kind text NOT NULL,
       time_ns bigint NOT NULL,
       session_id text,
       agent text,
       rule text,
       data text NOT NULL
     );
     ${EVENT_INDEXES} ${FLEET_TABLES}`,
    sizeAccounts(SIZE),
  ],
  payload: 'data',
  size: SIZE,
  // JSON that is nested too deep for SQLite would otherwise fail the whole query.
  mentions: `EXISTS (
    SELECT 1 FROM json_tree(CASE WHEN json_valid(data) THEN data END) WHERE type = 'text' AND instr(lower(atom), lower(?)) > 0)`,
  holds: (text, part) => `instr(lower(${text}), lower(${part})) > 0`,
  eventsBy: (index) => `events INDEXED BY ${index}`,
};

/** A sender forgets what is acknowledged, so each commit is synced. */
const SETTINGS = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA cache_size = -65536;
  PRAGMA wal_autocheckpoint = 16384;
  PRAGMA journal_size_limit = 134217728;
`;

const INSERT = 'INSERT INTO events (source, kind, time_ns, session_id, agent, rule, data) VALUES (?, ?, ?, ?, ?, ?, ?)';

/** Makes the file if there is none. Throws, having written nothing, if it holds something other than SQLite. */
function claim(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o750 });
  const head = Buffer.alloc(20);
  const fd = openSync(path, 'a+', 0o600);
  try {
    if (readSync(fd, head, 0, head.length, 0) === 0 || head.toString('latin1', 0, 16) === SQLITE_MAGIC) return;
  } finally {
    closeSync(fd);
  }
  throw new Error(
    head.readUInt32LE(16) === BOLT_MAGIC
      ? 'it is a bbolt database, and this aggregator keeps SQLite. The file is untouched. Name another with --bolt-path'
      : 'it is not a SQLite database. The file is untouched. Name another with --bolt-path',
  );
}

/** Calls take turns on one connection. */
export function openSqlite(path: string): Database {
  claim(path);
  // Absolute, because the library takes some names for URLs.
  const sqlite = new Sqlite(resolve(path), { timeout: 5000 }).defaultSafeIntegers(true);
  const tables = sqlite.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all() as { name: string }[];
  if (tables.length > 0 && !tables.some(({ name }) => name === 'schema_version')) {
    sqlite.close();
    throw new Error("it is another program's SQLite database. Name another with --bolt-path");
  }
  sqlite.exec(SETTINGS);
  const inTurn = limit(1);
  const statements = new Map<string, Sqlite.Statement<[Value[]]>>();

  function prepared(sql: string): Sqlite.Statement<[Value[]]> {
    const statement = statements.get(sql) ?? sqlite.prepare<[Value[]]>(sql.replaceAll('$', '?'));
    statements.set(sql, statement);
    return statement;
  }

  const direct: Transaction = {
    all: async <Row>(sql: string, ...parameters: Value[]) => prepared(sql).all(parameters) as Row[],
    script: async (sql) => void sqlite.exec(sql),
    async insertEvents(source, rows) {
      const insert = prepared(INSERT);
      for (const row of rows) insert.run([source, row.kind, row.timeNs, row.session, row.agent, row.rule, row.json]);
    },
  };

  return {
    dialect: DIALECT,
    all: (sql, ...parameters) => inTurn(() => direct.all(sql, ...parameters)),
    transaction: (work) =>
      inTurn(async () => {
        sqlite.exec('BEGIN IMMEDIATE');
        try {
          const result = await work(direct);
          sqlite.exec('COMMIT');
          return result;
        } finally {
          if (sqlite.inTransaction) sqlite.exec('ROLLBACK');
        }
      }),
    close: () =>
      inTurn(() => {
        // The library closes only once its statements are collected, and the file is to be whole without its WAL.
        sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)');
        sqlite.close();
      }),
  };
}
