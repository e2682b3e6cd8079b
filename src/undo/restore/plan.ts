/** Works out what an undo would do in one workspace. It reads the disk, and changes nothing there. */
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { orUndefined } from '../../model/or-undefined';
import type { UndoItem } from '../../model/undo';
import { DRAFT, entryAt, entryIn, failedWith, inFolder } from '../disk';
import { DEFAULT_LIMITS } from '../limits';
import {
  BESIDE,
  type BytePath,
  databaseOf,
  foldersAbove,
  fromText,
  gitDirOf,
  isGitObject,
  isWithin,
  toText,
} from '../paths';
import type { Contents } from '../store/contents';
import type { ChangeRecord } from '../store/journal';
import { VersionReader } from '../store/read-versions';
import type { Change, Version } from '../version';
import { branchIn } from './git-refs';
import { revert, unbrokenRuns } from './revert';

const LONGEST_NAME = 255;
const OWNER_ENTERS_AND_WRITES = 0o300;
const REF = /\/(refs\/.+|packed-refs)$/s;
const OBJECT_FILE = /\/objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/pack-\w+\.(pack|idx))$/;

/** `before` is what is there now, with the stamp that it must still have when it is replaced. */
export type Operation = Change & Pick<ChangeRecord, 'isBeside'>;

export interface Plan {
  operations: Operation[];
  items: UndoItem[];
}

export interface Planning {
  contents: Contents;
  /** Each path's changes from the point to go back to, oldest first. */
  changes: Map<BytePath, ChangeRecord[]>;
  lastSeenBelow(folder: BytePath): Iterable<[BytePath, Version]>;
  /** Only these paths and what is below them. By default, all. */
  paths?: BytePath[];
  all?: boolean;
}

/** What is at the path now. `likely` spares reading it, and stands in for it below a folder that is closed to us. */
export function versionAt(contents: Contents, path: BytePath, likely?: Version): Version | undefined {
  try {
    const entry = entryAt(path);
    if (!entry) return undefined;
    const { stamp, size, kind } = entry;
    if (kind !== 'folder' && likely?.kind !== 'left-out' && likely?.stamp === stamp) return likely;
    if (entry.isMount && kind !== 'folder') return { kind: 'left-out', why: 'mount', stamp };
    const wasTooLarge = likely?.kind === 'left-out' && likely.why === 'too-large' && likely.stamp === stamp;
    const mostBytes = Math.max(DEFAULT_LIMITS.fileBytes, likely?.kind === 'file' ? likely.size : 0);
    if (wasTooLarge || size > mostBytes) return { kind: 'left-out', why: 'too-large', stamp };
    return inFolder(dirname(path), (fd) => {
      const reader = new VersionReader(contents, fd, Infinity);
      const version = reader.read(entry, likely);
      reader.finish();
      return version;
    });
  } catch (error) {
    if (failedWith(error, 'EACCES')) return likely;
    throw error;
  }
}

class Planner {
  private readonly operations = new Map<BytePath, Operation>();
  private readonly items = new Map<BytePath, UndoItem>();
  /** Folders that are known to be there. */
  private readonly provided = new Set<BytePath>();

  constructor(private readonly planning: Planning) {}

  plan(): Plan {
    const { changes, paths } = this.planning;
    const isNamed = (path: BytePath): boolean => paths?.some((named) => isWithin(path, named)) ?? true;
    const chosen = [...changes.keys()].filter((path) => isNamed(path) || isNamed(databaseOf(path) ?? path));
    for (const path of chosen) this.planPath(path);
    if (!this.planning.all) for (const path of chosen) this.keepDatabaseWhole(path);
    this.stayOnBranches();
    this.restorePrunedObjects();
    this.keepFilledFolders();
    this.keepRepositoriesWhole();
    this.keepFilledFolders();
    for (const { path, after } of [...this.operations.values()]) this.provideFolder(dirname(path), after !== undefined);
    const byPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);
    return { operations: [...this.operations.values()].sort(byPath), items: [...this.items.values()].sort(byPath) };
  }

  private tell(path: BytePath, action: UndoItem['action'], isFolder: boolean, more?: Partial<UndoItem>): void {
    this.items.set(path, { path: toText(path), action, isFolder, ...more });
  }

  private planPath(path: BytePath): void {
    const { contents, changes, all } = this.planning;
    const every = changes.get(path) ?? [];
    const own = every.filter(({ by }) => all || by !== 'other');
    const [first, last] = [own[0], own.at(-1)];
    if (!first || !last) return;
    const current = versionAt(contents, path, every.at(-1)!.after);
    // There was no room to keep the session's last version, or no right to read it. Now there is.
    const isLast = last.after?.kind === 'left-out' && last.after.stamp === current?.stamp;
    const known = isLast ? own.with(-1, { ...last, after: current }) : own;
    const { target, conflicts, isMerged, isShared } = all
      ? { target: first.before, isMerged: false, isShared: false, conflicts: undefined }
      : revert(contents, known, current);
    const isFolder = (target ?? current)?.kind === 'folder';
    const shared = !isGitObject(path) && (isShared || (!all && every[0] !== first)) ? { shared: true as const } : {};

    const unkept = [target, ...(conflicts ?? [])].find(
      (version) => version?.kind === 'left-out' && version !== current,
    );
    if (unkept?.kind === 'left-out') return this.tell(path, 'lost', isFolder, { why: unkept.why });
    if (!contents.same(current, target)) {
      // What cannot be kept is never replaced: that could not be taken back.
      if (current?.kind === 'left-out') return this.leave(path, [target], { why: current.why });
      this.operations.set(path, { path, before: current, after: target });
      this.tell(path, isMerged ? 'merge' : target ? 'restore' : 'remove', isFolder, shared);
    }
    if (!conflicts) return;
    const partly = this.operations.has(path) ? { partly: true as const } : {};
    this.tell(path, 'conflict', isFolder, { shared: true, ...partly, beside: this.putBeside(path, conflicts) });
  }

  /**
   * Whoever next opens an SQLite database moves the session's changes from its log into its main file. Then neither file
   * can go back alone, so both stay, and the earlier pair goes beside them.
   */
  private keepDatabaseWhole(log: BytePath): void {
    const { contents, changes } = this.planning;
    const main = databaseOf(log);
    if (!main) return;
    const [ofMain, ofLog] = [main, log].map((path) => changes.get(path)?.filter(({ by }) => by !== 'other') ?? []);
    const earlier = ofMain?.[0]?.before;
    if (earlier?.kind !== 'file' || !ofLog?.some(({ by }) => by === 'session')) return;
    const isShared = (path: BytePath, own: ChangeRecord[]): boolean =>
      unbrokenRuns(contents, own).length > 1 ||
      !contents.same(versionAt(contents, path, changes.get(path)?.at(-1)?.after), own.at(-1)?.after);
    // The third file is an index of the log, which SQLite makes again.
    const index = `${main}-shm`;
    if (this.items.get(index)?.action === 'conflict') this.forget(index);
    if (!isShared(main, ofMain!) && !isShared(log, ofLog)) return;
    for (const path of [main, log, index]) this.forget(path);
    const beside = this.putBeside(main, [earlier])!;
    const [besideLog, earlierLog] = [`${fromText(beside)}-wal`, ofLog[0]!.before];
    if (earlierLog?.kind === 'file' && this.operations.has(fromText(beside)) && !versionAt(contents, besideLog)) {
      this.operations.set(besideLog, { path: besideLog, after: earlierLog, isBeside: true });
    }
    this.tell(main, 'conflict', false, { shared: true, beside });
  }

  private forget(path: BytePath): void {
    for (const place of this.operations.keys()) if (place.startsWith(path + BESIDE)) this.operations.delete(place);
    this.operations.delete(path);
    this.items.delete(path);
  }

  /** Whoever has committed on the session's branch stays on it. */
  private stayOnBranches(): void {
    for (const { path, before, after } of this.operations.values()) {
      if (!path.endsWith('/HEAD') || before?.kind !== 'file' || !after) continue;
      const branch = branchIn(this.planning.contents.read(before));
      if (!branch || this.items.get(`${gitDirOf(path)}/${branch}`)?.action !== 'conflict') continue;
      this.operations.delete(path);
      this.tell(path, 'conflict', false, { shared: true });
    }
  }

  /** A ref that comes back needs its objects, which somebody's `git gc` may have taken for garbage. */
  private restorePrunedObjects(): void {
    const { changes, lastSeenBelow } = this.planning;
    const refs = [...this.operations.values()].filter(({ path, after }) => after?.kind === 'file' && REF.test(path));
    for (const gitDir of new Set(refs.flatMap(({ path }) => gitDirOf(path) ?? []))) {
      const goneMeanwhile = [...changes].map(([path, every]) => [path, every.at(-1)!.before] as const);
      for (const [path, after] of [...goneMeanwhile, ...lastSeenBelow(gitDir)]) {
        if (after?.kind !== 'file' || !isWithin(path, gitDir) || !OBJECT_FILE.test(path)) continue;
        if (this.operations.has(path) || orUndefined(() => entryAt(path))) continue;
        this.operations.set(path, { path, after });
        this.tell(path, 'restore', false);
      }
    }
  }

  /** Leaves what is there, and puts beside it what should have taken its place. */
  private leave(path: BytePath, earlier: (Version | undefined)[], more?: Partial<UndoItem>): void {
    const isFolder = this.operations.get(path)?.before?.kind === 'folder';
    this.operations.delete(path);
    this.tell(path, 'stays', isFolder, { ...more, beside: this.putBeside(path, earlier) });
  }

  /** Returns where the first of them goes. In a git directory only a ref can stand beside another. */
  private putBeside(path: BytePath, versions: (Version | undefined)[]): string | undefined {
    const { contents } = this.planning;
    const gitDir = gitDirOf(path);
    if (gitDir && !path.startsWith(`${gitDir}/refs/`)) return undefined;
    const stem = path.slice(0, dirname(path).length + 1 + LONGEST_NAME - BESIDE.length - 6);
    const places = versions.flatMap((version) => {
      if (version?.kind !== 'file' && version?.kind !== 'link') return [];
      for (let count = 1; ; count++) {
        const place = `${stem}${BESIDE}${count > 1 ? `-${count}` : ''}`;
        const there = this.operations.has(place) ? this.operations.get(place)!.after : versionAt(contents, place);
        if (!there && !this.operations.has(place))
          this.operations.set(place, { path: place, after: version, isBeside: true });
        else if (!contents.same(there, version)) continue;
        return toText(place);
      }
    });
    return places[0];
  }

  private isRemoved(path: BytePath): boolean {
    return this.operations.has(path) && !this.operations.get(path)!.after;
  }

  /** A folder goes only if all that is in it goes. */
  private keepFilledFolders(): void {
    const doomed = [...this.operations.values()].filter(
      (each) => each.before?.kind === 'folder' && each.after?.kind !== 'folder',
    );
    for (const { path, after } of doomed.sort((a, b) => b.path.length - a.path.length)) {
      const names = orUndefined(() => inFolder(path, (fd) => readdirSync(entryIn(fd, '.'), 'latin1'))) ?? [];
      if (!names.every((name) => name === DRAFT || this.isRemoved(`${path}/${name}`))) this.leave(path, [after]);
    }
  }

  /**
   * Somebody may have built on the session's commits, so git's objects go only with their whole repository. And a
   * repository of the session's that others have worked in stays as it is.
   */
  private keepRepositoriesWhole(): void {
    for (const path of [...this.items.keys(), ...this.operations.keys()]) {
      const gitDir = gitDirOf(path);
      if (!gitDir || path === gitDir || this.isRemoved(gitDir)) continue;
      const isSpareObject = isGitObject(path) && (this.isRemoved(path) || this.items.get(path)?.action === 'stays');
      if (!isSpareObject && this.items.get(gitDir)?.action !== 'stays') continue;
      this.operations.delete(path);
      this.items.delete(path);
    }
  }

  /** Sees to it that the folder can be written, and with `mustExist` that it is there. */
  private provideFolder(folder: BytePath, mustExist: boolean): void {
    for (const path of [folder, ...foldersAbove(folder)]) {
      if (this.operations.has(path) || this.provided.has(path)) return;
      const { contents, changes } = this.planning;
      const current = versionAt(contents, path, changes.get(path)?.at(-1)?.after);
      if (current?.kind === 'folder') {
        this.provided.add(path);
        const isClosed = (current.mode & OWNER_ENTERS_AND_WRITES) !== OWNER_ENTERS_AND_WRITES;
        // It is opened for the undo, and then given its mode back.
        if (isClosed) this.operations.set(path, { path, before: current, after: current });
        return;
      }
      if (!mustExist) return;
      if (changes.has(path)) this.planPath(path);
      if (current || this.operations.has(path)) continue;
      this.operations.set(path, { path, after: { kind: 'folder', mode: 0o755 } });
      this.tell(path, 'restore', true);
    }
  }
}

export function plan(planning: Planning): Plan {
  return new Planner(planning).plan();
}
