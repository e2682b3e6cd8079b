/** What the store needs of SQLite or PostgreSQL. */

export type Value = string | bigint | null;

/** One event, with the labels that it is found by. */
export interface EventRow {
  kind: string;
  timeNs: bigint;
  session: string | null;
  agent: string | null;
  rule: string | null;
  json: string;
}

export interface Statements {
  /** Parameters are `$1`, `$2` and so on. Every integer comes back as a bigint. */
  all<Row>(sql: string, ...parameters: Value[]): Promise<Row[]>;
}

export interface Transaction extends Statements {
  /** Several statements, with no limit on their time. */
  script(sql: string): Promise<void>;
  insertEvents(source: string, rows: EventRow[]): Promise<void>;
}

export interface Dialect {
  /** Holds off other replicas until the transaction ends, and makes the table `schema_version` if there is none. */
  beginMigration: string;
  /** Each leads to the version that is one above its index. Released ones never change. */
  migrations: string[];
  /** An event's payload as text. */
  payload: string;
  /** The bytes of an event's payload. */
  size: string;
  /** Whether some string in the payload holds the text that `?` stands for, in any letter case. */
  mentions: string;
  /** Whether the one text holds the other, in any letter case. */
  holds(text: string, part: string): string;
  /** The table of events, to be read by this index unless the planner knows better. */
  eventsBy(index: string): string;
}

export interface Database extends Statements {
  dialect: Dialect;
  /** What `work` did is on disk when this resolves. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
