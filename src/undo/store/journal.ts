/** What happened in a workspace during each session: its steps, and each change with the versions on both sides. */
import type { LeftOut } from '../../model/undo';
import { type Change, chunksOf } from '../version';
import type { Database } from './database';

export interface SessionRecord {
  id: string;
  workspace: string;
  /** It is the workspace that the session started in. */
  isFirst?: boolean;
  /** The number of the mirror that follows the workspace for it. */
  mirror: number;
  startedMs: number;
  /** When a reader last had the record brought up to date. */
  caughtUpMs?: number;
  endedMs?: number;
  leftOut: LeftOut[];
  /** Where the record is not exact. */
  notes: string[];
}

export interface StepRecord {
  kind: 'prompt' | 'call' | 'undo';
  timeMs: number;
  label: string;
  call?: string;
  /** An undo whose changes are recorded, and not yet known to be made. */
  open?: 'begun' | 'cut-short';
}

export interface ChangeRecord extends Change {
  by: 'session' | 'other' | 'undo';
  /** When the first and the last of the operations behind it were made. An undo's have the time of its step. */
  firstMs: number;
  lastMs: number;
  call?: string;
  /** An undo put this earlier version beside a file that others had changed too. */
  isBeside?: boolean;
}

export type Stored<T> = T & { id: number };

const WITH_ID = "json_set(record, '$.id', id)";

export class Journal {
  constructor(private readonly database: Database) {}

  sessions(): SessionRecord[] {
    return this.database.records('SELECT record FROM sessions');
  }

  session(id: string): SessionRecord | undefined {
    return this.database.records<SessionRecord>('SELECT record FROM sessions WHERE id = ?', id)[0];
  }

  putSession(record: SessionRecord): void {
    this.database.run('REPLACE INTO sessions VALUES (?, ?)', record.id, JSON.stringify(record));
  }

  removeSession(id: string): void {
    for (const table of ['steps', 'changes']) this.database.run(`DELETE FROM ${table} WHERE session = ?`, id);
    this.database.run('DELETE FROM sessions WHERE id = ?', id);
  }

  steps(session: string): Stored<StepRecord>[] {
    return this.database.records(`SELECT ${WITH_ID} FROM steps WHERE session = ? ORDER BY id`, session);
  }

  /** Replaces the step if it has an id. */
  putStep(session: string, { id = 0, ...step }: StepRecord & { id?: number }): void {
    this.database.run('REPLACE INTO steps VALUES (nullif(?, 0), ?, ?)', id, session, JSON.stringify(step));
  }

  /** Oldest first. */
  changes(session: string): Stored<ChangeRecord>[] {
    return this.database.records(`SELECT ${WITH_ID} FROM changes WHERE session = ? ORDER BY id`, session);
  }

  lastChange(session: string, path: string): Stored<ChangeRecord> | undefined {
    const sql = `SELECT ${WITH_ID} FROM changes WHERE session = ? AND path = ? ORDER BY id DESC LIMIT 1`;
    return this.database.records<Stored<ChangeRecord>>(sql, session, path)[0];
  }

  /** Replaces the change if it has an id. */
  putChange(session: string, { id = 0, ...change }: ChangeRecord & { id?: number }): void {
    const [chunks, record] = [JSON.stringify(chunksOf([change.before, change.after])), JSON.stringify(change)];
    this.database.run(
      'REPLACE INTO changes VALUES (nullif(?, 0), ?, ?, ?, ?)',
      id,
      session,
      change.path,
      chunks,
      record,
    );
  }

  removeChange(id: number): void {
    this.database.run('DELETE FROM changes WHERE id = ?', id);
  }
}
