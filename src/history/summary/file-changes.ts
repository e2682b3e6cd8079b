/** The net effect of a session's file operations: what differs between its start and now. */
import { dirname, resolve } from 'node:path';
import type { SyscallEvent } from '../../model/events';
import { namesInRename } from '../../model/record-words';
import type { FileChange } from '../../model/summary';

/** `__O_TMPFILE`: the open makes a file that has no name. */
const UNNAMED = 0o20000000;
const NOT_ON_DISK = /^\/(dev(?!\/shm\/)|proc|sys)\//;

/** What became of one path. */
interface Place {
  existed: boolean;
  exists: boolean;
  /** It was made as a folder. */
  folder?: boolean;
  /** Where the file that is here now was at the start, if a rename brought it. */
  from?: string;
  /** That file has been written, or its mode or owner changed. */
  modified?: boolean;
}

export class FileChanges {
  private readonly places = new Map<string, Place>();
  /** Every folder above one of the places. */
  private readonly parents = new Set<string>();
  /** Files that were read and are older than the session. Not every backend says that a rename replaced a file. */
  private readonly old = new Set<string>();

  /** Takes the operations on files that went ahead, in order. */
  add(event: SyscallEvent): void {
    const { operation, resource, facts, notes, ret_val: flags } = event;
    const preexisting = facts?.includes('preexisting') ?? false;
    if (!resource.startsWith('/') || NOT_ON_DISK.test(resource)) return;
    if (operation === 'read') return void (preexisting && this.old.add(resource));
    // The fallback reports some names as the caller wrote them.
    const path = resolve(resource);
    const [from, to] = namesInRename(event)?.map((name) => resolve(name)) ?? [];
    if (from && to) return this.rename(from, to, notes?.includes('replaces') ?? false);
    if (operation === 'mkdir') {
      if (!preexisting) Object.assign(this.placeAt(path, false), { exists: true, folder: true });
    } else if (operation === 'delete') {
      this.vacate(this.placeAt(path, preexisting));
    } else if (!(operation === 'write' && flags & UNNAMED)) {
      const place = this.placeAt(path, preexisting);
      if (!place.exists) place.folder = false;
      Object.assign(place, { exists: true, modified: true });
    }
  }

  /** With absolute paths. A folder is listed only if it was renamed, or if nothing in it was touched. */
  net(): FileChange[] {
    const all = [...this.places];
    const isRename = ({ existed, exists, from }: Place): boolean =>
      !existed && exists && from !== undefined && !this.places.get(from)?.exists;
    const moved = new Set(all.flatMap(([, place]) => (isRename(place) ? [place.from] : [])));
    return all.flatMap(([path, place]): FileChange[] => {
      const { existed, exists, folder, from, modified } = place;
      if (isRename(place)) return [{ path, change: 'renamed', from }];
      if (folder || this.parents.has(path)) return [];
      if (!existed) return exists ? [{ path, change: 'created' }] : [];
      if (!exists) return moved.has(path) ? [] : [{ path, change: 'deleted' }];
      return from === path && !modified ? [] : [{ path, change: 'changed' }];
    });
  }

  /** `existed` counts only the first time that the path is seen. */
  private placeAt(path: string, existed: boolean): Place {
    let place = this.places.get(path);
    if (place) return place;
    this.places.set(path, (place = { existed, exists: existed, from: existed ? path : undefined }));
    for (let above = dirname(path); !this.parents.has(above); above = dirname(above)) this.parents.add(above);
    return place;
  }

  private vacate(place: Place): void {
    Object.assign(place, { exists: false, from: undefined, modified: false });
  }

  private move(source: Place, target: Place): void {
    const { folder, from, modified } = source;
    Object.assign(target, { exists: true, folder, from, modified });
    this.vacate(source);
  }

  private rename(from: string, to: string, replaces: boolean): void {
    const source = this.placeAt(from, true);
    // `mv` first tries a rename that fails if the new name is in use, and both tries are recorded.
    if (from === to || !source.exists) return;
    this.move(source, this.placeAt(to, replaces || this.old.has(to)));
    if (!this.parents.has(from)) return;
    for (const [path, place] of [...this.places].filter(([name]) => name.startsWith(`${from}/`))) {
      if (place.exists) this.move(place, this.placeAt(to + path.slice(from.length), false));
    }
  }
}
