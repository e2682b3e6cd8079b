/** Follows one workspace, and writes each change into the journal of every session that works there. */
import { realpathSync, statfsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { orUndefined } from '../../model/or-undefined';
import type { LeftOut } from '../../model/undo';
import { type Limits, MIB } from '../limits';
import { type BytePath, fromText } from '../paths';
import { Contents } from '../store/contents';
import { Database } from '../store/database';
import { lockFile, releaseRoom, reserveRoom, tryLock } from '../store/files';
import { Journal, type SessionRecord, type StepRecord } from '../store/journal';
import { bytesInUse, trim } from '../store/retention';
import { Claims, type Touch } from './claims';
import { type Author, enterChanges } from './enter-changes';
import { Mirror, type Seen } from './mirror';
import type { Watchers } from './watchers';

/** What one session has done since it was last asked. */
export interface Report {
  session: string;
  /** The session started in this workspace. */
  isFirst?: boolean;
  touches: Touch[];
  steps: StepRecord[];
  notes: string[];
}

export interface RecorderOptions {
  store: string;
  workspace: string;
  excluded: string[];
  limits: Limits;
  /** Resolves with all that the sessions have done up to now. */
  collect(): Promise<Report[]>;
  watchers?: Watchers;
}

interface Followed extends Author {
  /** Not yet in the journal. */
  steps: StepRecord[];
  isSaved: boolean;
}

const MOST_NAMED = 200;
/** Versions that nothing refers to any more are dropped whenever this much has been added. */
const TRIM_AFTER_BYTES = 256 * MIB;

export const UNWATCHED =
  'The guard was stopped for part of this session. What changed then may count as the work of others: --all reverts that too.';
const LATE_START = 'The session changed files before its start was kept. Those changes may not be undone.';

/** Its methods must be called one at a time. If one rejects, nothing of it is recorded, and it can be called again. */
export class Recorder {
  readonly database: Database;
  private readonly contents: Contents;
  private readonly journal: Journal;
  private readonly sessions = new Map<string, Followed>();
  private loaded?: Mirror;
  /** A scan has failed, so the next must look everywhere. */
  private isBehind = true;
  private addedAtTrim = 0;

  private constructor(
    private readonly options: RecorderOptions,
    readonly number: number,
    private readonly unlock: () => void,
  ) {
    this.database = new Database(options.store);
    this.contents = new Contents(this.database);
    this.journal = new Journal(this.database);
    // Whoever followed these has died. What has changed since goes into their journals before the mirror forgets it.
    for (const record of this.journal.sessions()) {
      if (record.mirror === number && record.endedMs === undefined) this.note(this.follow(record), UNWATCHED);
    }
  }

  /** Takes the mirror of this number, unless it is in use. Two daemons that share a store each have their own. */
  static take(options: RecorderOptions, number: number): Recorder | undefined {
    const unlock = tryLock(lockFile(options.store, number));
    try {
      return unlock && new Recorder(options, number, unlock);
    } catch (error) {
      unlock?.();
      throw error;
    }
  }

  static takeAny(options: RecorderOptions): Recorder {
    for (let number = 0; ; number++) {
      const recorder = Recorder.take(options, number);
      if (recorder) return recorder;
    }
  }

  get followed(): string[] {
    return [...this.sessions.keys()];
  }

  /** Some operation's effect is still to be seen, or some file is open. */
  get isExpecting(): boolean {
    return [...this.sessions.values()].some(({ claims }) => !claims.isEmpty);
  }

  leftOut(): LeftOut[] {
    return this.mirror.leftOut();
  }

  /** Keeps the workspace as it is now, and follows it for this session. One that has a journal goes on with it. */
  async begin(id: string): Promise<void> {
    const earlier = this.journal.session(id);
    const { workspace, store } = this.options;
    const record = { id, workspace, startedMs: Date.now(), leftOut: [], notes: [], ...earlier, mirror: this.number };
    const session = this.sessions.get(id) ?? this.follow({ ...record, endedMs: undefined });
    try {
      await this.look({ everywhere: true, beginning: earlier ? undefined : session });
    } catch (error) {
      if (!earlier) this.sessions.delete(id);
      throw error;
    }
    reserveRoom(store);
  }

  /** Records the sessions' last changes, and stops following them. */
  async end(ids: string[]): Promise<void> {
    await this.look({ everywhere: true, amend: (id) => (ids.includes(id) ? { endedMs: Date.now() } : undefined) });
    for (const id of ids) this.sessions.delete(id);
  }

  /** Records every change up to now, and says so in the journal for a reader who waits. */
  catchUp(): Promise<void> {
    const caughtUpMs = Date.now();
    return this.look({ everywhere: true, amend: () => ({ caughtUpMs }) });
  }

  /** Records the changes in the folders that were stirred or touched. */
  async update(): Promise<void> {
    await this.look({});
    if (this.contents.added - this.addedAtTrim > TRIM_AFTER_BYTES) await this.trim();
  }

  /** Watches every folder. Changes made before that are found by the next scan, which looks everywhere. */
  watch(): void {
    for (const path of this.mirror.keptFolders()) this.options.watchers?.add(path, false);
    this.isBehind = true;
  }

  trim(): Promise<void> {
    this.addedAtTrim = this.contents.added;
    return trim(this.database, this.options.limits);
  }

  close(): void {
    this.database.close();
    this.unlock();
  }

  private get mirror(): Mirror {
    const { workspace, excluded, limits } = this.options;
    const place = { root: fromText(workspace), number: this.number, excluded: excluded.map(fromText), limits };
    return (this.loaded ??= new Mirror(this.database, this.contents, place));
  }

  private follow(record: SessionRecord): Followed {
    const session = {
      record,
      claims: new Claims(),
      overwritten: new Map(),
      steps: [],
      lastStepMs: Date.now(),
      isSaved: false,
    };
    this.sessions.set(record.id, session);
    return session;
  }

  private note(session: Followed, note: string): void {
    if (session.record.notes.includes(note)) return;
    session.record.notes.push(note);
    session.isSaved = false;
  }

  private async hear(): Promise<void> {
    const reports = await this.options.collect();
    const nowMs = Date.now();
    for (const { session: id, touches, steps, notes, isFirst } of reports) {
      const session = this.sessions.get(id);
      if (!session) continue;
      for (const touch of touches) session.claims.add({ ...touch, path: this.throughLinks(touch.path) }, nowMs);
      for (const note of notes) this.note(session, note);
      session.record.isFirst ??= isFirst;
      session.steps.push(...steps);
      session.lastStepMs = Math.max(session.lastStepMs, ...steps.map(({ timeMs }) => timeMs));
      this.isBehind ||= steps.length > 0 && this.options.watchers?.hasGaps === true;
    }
  }

  /** On the fallback, a detected session's event has a name as it was written, which may lead through a link. */
  private throughLinks(path: string): string {
    if (this.mirror.has(fromText(dirname(path)))) return path;
    return orUndefined(() => join(realpathSync.native(dirname(path)), basename(path))) ?? path;
  }

  /** How much a scan may add. It leaves half of the disk's free room to the user. */
  private room(): number {
    const { store, limits } = this.options;
    const { bavail, bsize } = statfsSync(store);
    return Math.min(limits.storeBytes - bytesInUse(store), (bavail * bsize) / 2);
  }

  private async look(how: Look): Promise<void> {
    await this.hear();
    try {
      await this.record(how, this.room());
    } catch {
      // Most likely the disk is full. The earlier versions are safe already, so the changes are noted without new ones.
      releaseRoom(this.options.store);
      await this.record(how, 0);
    }
  }

  private suspectFolders(): Set<BytePath> {
    const folders = this.options.watchers?.take() ?? new Set<BytePath>();
    for (const { claims } of this.sessions.values()) {
      for (const path of claims.paths()) folders.add(this.mirror.folderShowing(fromText(path)));
    }
    return folders;
  }

  private async record({ everywhere, beginning, amend }: Look, room: number): Promise<void> {
    const { watchers } = this.options;
    const scannedMs = Date.now();
    const sessions = [...this.sessions.values()];
    const changes: Seen[] = [];
    const [suspects, isWhole] = [this.suspectFolders(), everywhere || this.isBehind];
    // Nobody waits for the watches of a first start: `watch` sets them afterwards.
    const isFirst = beginning && sessions.length === 1;
    this.isBehind = false;
    try {
      await this.database.write(async () => {
        this.mirror.scan({
          only: isWhole ? undefined : suspects,
          retry: beginning !== undefined,
          room,
          onVisit: isFirst ? undefined : (path, isSuspect) => watchers?.add(path, isSuspect || suspects.has(path)),
          onGone: (path) => watchers?.remove(path),
          onChange: (change) => void (isFirst || changes.push(change)),
        });
        // Only now are the events of all that the scan has seen sure to have come.
        if (changes.length > 0 || beginning) await this.hear();
        for (const session of sessions) {
          if (session === beginning) this.describeStart(session);
          else
            enterChanges(
              { journal: this.journal, contents: this.contents, mirror: this.mirror },
              session,
              changes,
              scannedMs,
            );
          const amended = amend?.(session.record.id);
          if (amended || !session.isSaved) this.journal.putSession({ ...session.record, ...amended });
          for (const step of session.steps) this.journal.putStep(session.record.id, step);
        }
      });
    } catch (error) {
      this.loaded = undefined;
      this.isBehind = true;
      throw error;
    }
    for (const session of sessions) {
      session.claims.expire(scannedMs);
      Object.assign(session, { steps: [], isSaved: true });
    }
  }

  private describeStart(session: Followed): void {
    const isLoss = ({ why }: LeftOut): number => Number(why !== 'rebuildable');
    session.record.leftOut = this.leftOut()
      .sort((a, b) => isLoss(b) - isLoss(a))
      .slice(0, MOST_NAMED);
    if (!session.claims.isEmpty) this.note(session, LATE_START);
  }
}

interface Look {
  everywhere?: boolean;
  /** The session whose start this is. The changes that are found were made before it. */
  beginning?: Followed;
  /** What to change in a session's record, in the same transaction. */
  amend?(id: string): Partial<SessionRecord> | undefined;
}
