/** What is recorded of one session in one workspace, and the undoing of it there. */
import { utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { orUndefined } from '../../model/or-undefined';
import { DEFAULT_LIMITS } from '../limits';
import { type BytePath, fromText } from '../paths';
import { Mirror } from '../record/mirror';
import { Recorder } from '../record/recorder';
import { Contents } from '../store/contents';
import { Database } from '../store/database';
import { lockFile, releaseRoom, tryLock } from '../store/files';
import { Journal, type SessionRecord, type StepRecord } from '../store/journal';
import type { Version } from '../version';
import { apply, type Failure, removeDraft } from './apply';
import { type Operation, versionAt } from './plan';

const CATCH_UP_MS = 30_000;
const BEHIND = "The session's latest changes are not recorded yet.";

export class WorkspaceRecord {
  readonly database: Database;
  readonly journal: Journal;
  /** It writes nothing to the store. */
  readonly reading: Contents;
  readonly writing: Contents;
  private unlock?: () => void;
  private notes: string[] = [];

  constructor(
    private readonly store: string,
    private readonly id: string,
  ) {
    this.database = new Database(store);
    this.journal = new Journal(this.database);
    this.reading = new Contents(this.database, new Map());
    this.writing = new Contents(this.database);
  }

  get session(): SessionRecord {
    const record = this.journal.session(this.id);
    if (!record) throw new Error(`what was kept of session ${this.id} has just been removed for its age or size`);
    return { ...record, notes: [...record.notes, ...this.notes] };
  }

  /** Has the record of a session that has not ended brought up to date: by its keeper, or here if that has died. */
  async catchUp(): Promise<void> {
    const [askedMs, { workspace, mirror }] = [Date.now(), this.session];
    const { store } = this;
    const options = { store, workspace, excluded: [dirname(store)], limits: DEFAULT_LIMITS, collect: async () => [] };
    for (let turn = 0; Date.now() - askedMs < CATCH_UP_MS; turn++) {
      const { endedMs, caughtUpMs = 0 } = this.session;
      if (endedMs !== undefined || caughtUpMs >= askedMs) return;
      const recorder = Recorder.take(options, mirror);
      if (recorder) return recorder.end(recorder.followed).finally(() => recorder.close());
      if (turn === 0) utimesSync(lockFile(store, mirror), new Date(), new Date());
      await pause(20);
    }
    this.notes = [BEHIND];
  }

  /** What was below this folder when a session last looked. */
  lastSeenBelow(folder: BytePath): Iterable<[BytePath, Version]> {
    const { workspace, mirror: number } = this.session;
    const place = { root: fromText(workspace), number, excluded: [], limits: DEFAULT_LIMITS };
    return new Mirror(this.database, this.reading, place).entriesBelow(folder);
  }

  /** Keeps other undos out of this workspace until `close`. Returns false if one is at work. */
  lock(): boolean {
    return (this.unlock ??= tryLock(lockFile(this.store, 'undo'))) !== undefined;
  }

  /** Runs a transaction, if need be in the room that was set aside for a full disk. */
  write<T>(work: () => T): Promise<T> {
    return this.database.write(work).catch(() => {
      releaseRoom(this.store);
      return this.database.write(work);
    });
  }

  /** Call it in a transaction. From its commit on, every version that the undo replaces is safe. */
  announce(step: StepRecord, operations: Operation[]): void {
    const earlier = this.journal.steps(this.id).find(({ kind, timeMs }) => kind === 'undo' && timeMs === step.timeMs);
    this.journal.putStep(this.id, { ...step, id: earlier?.id, open: 'begun' });
    for (const operation of operations) {
      this.journal.putChange(this.id, { ...operation, by: 'undo', firstMs: step.timeMs, lastMs: step.timeMs });
    }
  }

  async carryOut(operations: Operation[]): Promise<Failure[]> {
    const failures = apply(this.reading, operations);
    // If this cannot be written, the next reader settles it.
    await this.settle(failures.length === 0).catch(() => undefined);
    return failures;
  }

  /**
   * Makes the journal tell what an undo that was begun really did. Unless it `isWhole`, it stays open, and the next undo
   * goes on with it. Call it with the lock held.
   */
  async settle(isWhole = false): Promise<void> {
    const step = this.journal.steps(this.id).find(({ open }) => open === 'begun');
    if (!step) return;
    const doubtful = isWhole
      ? []
      : this.journal.changes(this.id).filter(({ by, firstMs }) => by === 'undo' && firstMs === step.timeMs);
    const lastOfEach = new Map(doubtful.map((change) => [change.path, change]));
    for (const folder of new Set([...lastOfEach.keys()].map(dirname))) orUndefined(() => removeDraft(folder));
    await this.write(() => {
      for (const change of lastOfEach.values()) {
        const { reading } = this;
        const current = versionAt(reading, change.path, change.before);
        if (reading.same(current, change.after)) continue;
        // Half way, a folder has another mode, and a path that changes its kind has nothing.
        const isHalfWay = !reading.same(current, change.before) && (!current || current.kind === 'folder');
        if (isHalfWay) this.journal.putChange(this.id, { ...change, after: current });
        else this.journal.removeChange(change.id);
      }
      this.journal.putStep(this.id, { ...step, open: isWhole ? undefined : 'cut-short' });
    });
  }

  close(): void {
    this.unlock?.();
    this.database.close();
  }
}
