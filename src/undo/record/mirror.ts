/** The store's copy of a workspace as it was last seen. A scan brings it up to date, and tells what has changed. */
import { basename, dirname } from 'node:path';
import { native } from '../../../native/binding';
import type { LeftOut, LeftOutReason } from '../../model/undo';
import { type Entry, inFolder, isGone, parseListing } from '../disk';
import type { Limits } from '../limits';
import { type BytePath, bytesOf, foldersAbove, isGitObject, isWithin, toText } from '../paths';
import { hasRebuildableName, isMarkedRebuildable } from '../rebuildable';
import { type Contents, hashOf } from '../store/contents';
import type { Database } from '../store/database';
import { VersionReader } from '../store/read-versions';
import { type Change, chunksOf, type Version } from '../version';

/** What is held in memory of a folder. Its entries are loaded only once its listing has changed. */
interface Folder {
  path: BytePath;
  /** Of its listing. Empty if the same listing could hide a change. */
  digest: string;
  folders: string[];
  entries: number;
  bytes: number;
  /** Why nothing in it is kept. */
  leftOut?: LeftOutReason;
  /** Its files that are not kept. */
  without: [name: string, why: LeftOutReason][];
}

export interface Seen extends Change {
  /** When the file's inode last changed. Infinite where that is not known. */
  changedMs: number;
}

export interface Scan {
  /** Only these folders, and any new ones below them. By default, all. */
  only?: Iterable<BytePath>;
  /** Tries again what was left out for lack of room or rights. */
  retry?: boolean;
  /** How many bytes it may add to the store. */
  room: number;
  /** Called before a folder is listed. `isSuspect` if the folder of that name may be another by now. */
  onVisit?(path: BytePath, isSuspect: boolean): void;
  onGone?(path: BytePath): void;
  onChange(change: Seen): void;
}

export interface MirrorPlace {
  root: BytePath;
  number: number;
  /** Folders of the guard's own. */
  excluded: BytePath[];
  limits: Limits;
}

/** Stands for the folder above the workspace, with the workspace as its one entry. */
const ABOVE = '';
const LONGEST_PATH = 3800;

interface Pass extends Scan {
  /** Each folder to visit, with whether all below it is to be visited too. It grows as it is walked, level by level. */
  queue: Map<BytePath, boolean>;
  suspects: Set<BytePath>;
  deadlineMs: number;
  /** What `Contents.added` may reach. */
  mostAdded: number;
}

export class Mirror {
  private readonly folders = new Map<BytePath, Folder>();
  private readonly total = { entries: 0, bytes: 0 };

  constructor(
    private readonly database: Database,
    private readonly contents: Contents,
    private readonly place: MirrorPlace,
  ) {
    const sql = 'SELECT json_group_array(json(summary)) FROM folders WHERE mirror = ?';
    for (const folder of database.records<Folder[]>(sql, place.number).flat()) this.remember(folder.path, folder);
  }

  /** The folders whose entries are kept. */
  keptFolders(): BytePath[] {
    return [...this.folders.values()].flatMap(({ path, leftOut }) => (leftOut || path === ABOVE ? [] : path));
  }

  has(folder: BytePath): boolean {
    return this.folders.has(folder);
  }

  versionOf(path: BytePath): Version | undefined {
    return this.entriesOf(dirname(path)).get(basename(path));
  }

  *entriesBelow(top: BytePath): Generator<[BytePath, Version]> {
    for (const folder of this.folders.keys()) {
      if (isWithin(folder, top))
        for (const [name, version] of this.entriesOf(folder)) yield [`${folder}/${name}`, version];
    }
  }

  /** The folder whose scan shows a change at this path. */
  folderShowing(path: BytePath): BytePath {
    for (const folder of foldersAbove(path)) if (this.folders.has(folder)) return folder;
    return ABOVE;
  }

  leftOut(): LeftOut[] {
    return [...this.folders.values()].flatMap(({ path, leftOut, without }) =>
      leftOut
        ? { path: toText(path), why: leftOut, isFolder: true }
        : without.map(([name, why]) => ({ path: toText(this.pathOf(path, name)), why, isFolder: why === 'mount' })),
    );
  }

  /** Call it in a transaction. If that fails, this mirror is ahead of the database and must be dropped. */
  scan(scan: Scan): void {
    const named = [...(scan.only ?? [])].sort((a, b) => a.length - b.length);
    const pass: Pass = {
      ...scan,
      queue: new Map([ABOVE, ...named].map((path) => [path, !scan.only])),
      suspects: new Set(named),
      deadlineMs: Date.now() + this.place.limits.scanMs,
      mostAdded: this.contents.added + scan.room,
    };
    for (const [path, isDeep] of pass.queue) {
      const parent = this.folders.get(path === this.place.root ? ABOVE : dirname(path));
      const isListed = path === ABOVE || this.folders.has(path) || parent?.folders.includes(basename(path));
      if (isListed) this.visit(path, isDeep, pass);
    }
  }

  private pathOf(folder: BytePath, name: string): BytePath {
    return folder === ABOVE ? this.place.root : `${folder}/${name}`;
  }

  private visit(path: BytePath, isDeep: boolean, pass: Pass): void {
    const known = this.folders.get(path);
    if (known?.leftOut && !pass.retry && known.leftOut !== 'unreadable') return;
    const why = path === ABOVE ? undefined : this.reasonToSkip(path, known, pass);
    if (why) return this.leaveOut(path, why, pass);
    if (path !== ABOVE) pass.onVisit?.(path, pass.suspects.has(path));
    try {
      inFolder(path || dirname(this.place.root), (fd) => this.list(path, fd, pass));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
      // The scan of the folder above tells of one that has gone. One that is closed to us stays as it was last seen.
      if (!known && !isGone(error)) this.leaveOut(path, 'unreadable', pass);
      return;
    }
    if (isDeep) for (const name of this.folders.get(path)?.folders ?? []) this.enqueue(this.pathOf(path, name), pass);
  }

  private enqueue(path: BytePath, { queue }: Pass): void {
    // A folder that has been visited already, but not in depth, is visited again.
    if (queue.get(path) === false) queue.delete(path);
    queue.set(path, true);
  }

  private reasonToSkip(path: BytePath, known: Folder | undefined, pass: Pass): LeftOutReason | undefined {
    if (known && !known.leftOut) return undefined;
    if (path !== this.place.root && hasRebuildableName(path)) return 'rebuildable';
    return path.length > LONGEST_PATH || Date.now() > pass.deadlineMs ? 'no-room' : undefined;
  }

  private list(path: BytePath, fd: number, pass: Pass): void {
    const { root, limits, excluded } = this.place;
    const known = this.folders.get(path);
    const listedMs = Date.now();
    const isNew = !known || known.leftOut !== undefined;
    // A folder that is kept may pass the limit, since its files would otherwise seem to be gone.
    const most = isNew ? Math.max(0, limits.entries - this.total.entries) : 2 * limits.entries;
    const listing = path === ABOVE ? native.listEntry(fd, bytesOf(basename(root))) : native.listFolder(fd, most);
    if (!listing) return isNew ? this.leaveOut(path, 'no-room', pass) : undefined;
    const digest = hashOf(listing);
    if (digest === known?.digest && !(pass.retry && known.without.length > 0)) return;
    const entries = parseListing(listing).filter(({ name }) => !excluded.includes(this.pathOf(path, name)));
    if (isNew && path !== root && path !== ABOVE && isMarkedRebuildable(entries.map(({ name }) => name))) {
      return this.leaveOut(path, 'rebuildable', pass);
    }

    const before = this.entriesOf(path);
    const after = new Map<string, Version>();
    const reader = new VersionReader(this.contents, fd, listedMs);
    let bytes = 0;
    for (const entry of entries) {
      const earlier = before.get(entry.name);
      const isSame = entry.kind !== 'folder' && earlier?.stamp === entry.stamp;
      const others = this.total.bytes - (known?.bytes ?? 0) + bytes;
      const read = (): Version | undefined => {
        const excuse = this.excuse(path, entry, others, pass);
        return excuse ? (reader.recognise(entry, earlier) ?? excuse) : reader.read(entry, earlier);
      };
      const version = isSame && !(pass.retry && earlier.kind === 'left-out') ? earlier : read();
      if (version) after.set(entry.name, version);
      if (version?.kind === 'file') bytes += version.size;
    }
    reader.finish();
    const isSure = after.size === entries.length && [...after.values()].every(({ stamp }) => stamp);
    this.save({ path, digest: isSure ? digest : '', bytes }, after);

    // What was in a folder that was not kept is not known, and must not pass for new.
    const unknown: Version | undefined = known?.leftOut && { kind: 'left-out', why: known.leftOut };
    for (const [name, version] of before) {
      if (!after.has(name)) this.compare(this.pathOf(path, name), version, undefined, Infinity, pass);
    }
    for (const { name, changedMs } of entries) {
      const version = after.get(name);
      if (version) this.compare(this.pathOf(path, name), before.get(name) ?? unknown, version, changedMs, pass);
    }
  }

  /** What stands for an entry that is not to be read. `held` is what the mirror's other files take. */
  private excuse(
    folder: BytePath,
    { kind, size, stamp, isMount }: Entry,
    held: number,
    pass: Pass,
  ): Version | undefined {
    const { fileBytes, storeBytes } = this.place.limits;
    const leftOut = (why: LeftOutReason): Version => ({ kind: 'left-out', why, size, stamp });
    if (isMount && folder !== ABOVE) return leftOut('mount');
    if (kind !== 'file' || size === 0) return undefined;
    if (size > fileBytes && !isGitObject(folder)) return leftOut('too-large');
    const fits = held + size <= storeBytes / 2 && this.contents.added + size <= pass.mostAdded;
    return fits ? undefined : leftOut('no-room');
  }

  private compare(
    path: BytePath,
    before: Version | undefined,
    after: Version | undefined,
    changedMs: number,
    pass: Pass,
  ): void {
    if (before === after) return;
    if (before?.kind === 'folder' && after?.kind !== 'folder') {
      const why = this.folders.get(path)?.leftOut;
      this.forget(path, pass);
      if (why) before = { kind: 'left-out', why };
    }
    if (after?.kind === 'folder' && (after.stamp !== before?.stamp || !this.contents.same(before, after))) {
      pass.suspects.add(path);
      this.enqueue(path, pass);
    } else if (after?.kind === 'folder' && !this.folders.has(path)) this.enqueue(path, pass);
    if (!this.contents.same(before, after)) pass.onChange({ path, before, after, changedMs });
  }

  /** The folder has gone, with all that was in it. */
  private forget(path: BytePath, pass: Pass): void {
    for (const [name, version] of this.entriesOf(path)) {
      this.compare(this.pathOf(path, name), version, undefined, Infinity, pass);
    }
    this.database.run('DELETE FROM folders WHERE mirror = ? AND path = ?', this.place.number, path);
    this.remember(path, undefined);
    pass.onGone?.(path);
  }

  private leaveOut(path: BytePath, why: LeftOutReason, pass: Pass): void {
    if (this.folders.get(path)?.leftOut !== why) this.save({ path, digest: '', bytes: 0, leftOut: why }, new Map());
    pass.onGone?.(path);
  }

  private entriesOf(path: BytePath): Map<string, Version> {
    if (!this.folders.has(path)) return new Map();
    const sql = 'SELECT entries FROM folders WHERE mirror = ? AND path = ?';
    return new Map(this.database.records<[string, Version][]>(sql, this.place.number, path)[0]);
  }

  private save(facts: Pick<Folder, 'path' | 'digest' | 'bytes' | 'leftOut'>, entries: Map<string, Version>): void {
    const folder: Folder = { ...facts, entries: entries.size, folders: [], without: [] };
    for (const [name, version] of entries) {
      if (version.kind === 'folder') folder.folders.push(name);
      if (version.kind === 'left-out') folder.without.push([name, version.why]);
    }
    const columns = [folder, chunksOf([...entries.values()]), [...entries]].map((each) => JSON.stringify(each));
    this.database.run('REPLACE INTO folders VALUES (?, ?, ?, ?, ?)', this.place.number, folder.path, ...columns);
    this.remember(folder.path, folder);
  }

  private remember(path: BytePath, folder: Folder | undefined): void {
    const earlier = this.folders.get(path);
    this.total.entries += (folder?.entries ?? 0) - (earlier?.entries ?? 0);
    this.total.bytes += (folder?.bytes ?? 0) - (earlier?.bytes ?? 0);
    if (folder) this.folders.set(path, folder);
    else this.folders.delete(path);
  }
}
