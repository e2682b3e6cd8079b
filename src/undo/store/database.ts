/** One SQLite file holds all that is kept of one workspace. A crash or a full disk rolls back to its last commit. */
import { closeSync, constants, openSync, statSync } from 'node:fs';
import Sqlite from 'libsql';

const FORMAT = 1;
/** Another process may be in the middle of a first scan. */
const BUSY_MS = 45_000;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS chunks (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS folders (
    mirror INTEGER NOT NULL, path TEXT NOT NULL, summary TEXT NOT NULL, chunks TEXT NOT NULL, entries TEXT NOT NULL,
    PRIMARY KEY (mirror, path));
  CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS steps (id INTEGER PRIMARY KEY, session TEXT NOT NULL, record TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY, session TEXT NOT NULL, path TEXT NOT NULL, chunks TEXT NOT NULL, record TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS changes_by_path ON changes (session, path);
  PRAGMA user_version = ${FORMAT};
`;

type Value = string | number | Buffer;

export class Database {
  private readonly sqlite: Sqlite.Database;
  private readonly statements = new Map<string, Sqlite.Statement>();

  /** Makes the file if there is none. */
  constructor(readonly file: string) {
    if (!statSync(file, { throwIfNoEntry: false })) closeSync(openSync(file, constants.O_CREAT, 0o600));
    this.sqlite = new Sqlite(file);
    // With a rollback journal, and unlike with a write-ahead log, new content is written once and reading needs no room.
    this.sqlite.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF`);
    const [format] = this.column<number>('PRAGMA user_version');
    if (format === 0) {
      this.sqlite.exec(`PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE; ${SCHEMA} COMMIT`);
    } else if (format !== FORMAT) throw new Error(`${file} was written by a later version of AgentKnox`);
  }

  get bytes(): number {
    return statSync(this.file).size;
  }

  /** Returns how many rows it changed. */
  run(sql: string, ...values: Value[]): number {
    return this.prepared(sql).run(values).changes;
  }

  /** The first column of each row. */
  column<T>(sql: string, ...values: Value[]): T[] {
    return this.prepared(sql)
      .all(values)
      .map((row) => Object.values(row as object)[0] as T);
  }

  /** The same, where that column is JSON. */
  records<T>(sql: string, ...values: Value[]): T[] {
    return this.column<string>(sql, ...values).map((text) => JSON.parse(text) as T);
  }

  /** Commits all that `work` writes, or none of it. Only one may be under way. */
  async write<T>(work: () => T | Promise<T>): Promise<T> {
    this.sqlite.exec('BEGIN IMMEDIATE');
    try {
      const result = await work();
      this.sqlite.exec('COMMIT');
      return result;
    } catch (error) {
      // A statement that has failed would report the same failure at its next use.
      this.statements.clear();
      if (this.sqlite.inTransaction) this.sqlite.exec('ROLLBACK');
      throw error;
    }
  }

  /** Gives unused pages back to the file system. */
  shrink(): void {
    this.column('PRAGMA incremental_vacuum');
  }

  close(): void {
    this.statements.clear();
    this.sqlite.close();
  }

  private prepared(sql: string): Sqlite.Statement {
    if (!this.statements.has(sql)) this.statements.set(sql, this.sqlite.prepare(sql));
    return this.statements.get(sql)!;
  }
}
