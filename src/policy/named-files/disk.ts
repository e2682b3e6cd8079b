/**
 * A view of the file system that reads each thing once and never throws. Once its budget is spent, it finds nothing
 * more.
 */
import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { followLinks } from '../../model/follow-links';
import { orUndefined } from '../../model/or-undefined';
import type { View } from '../../model/view';

export interface Entry {
  path: string;
  kind: 'file' | 'directory' | 'link' | 'other';
}

export interface Disk {
  entry(path: string): Entry | undefined;
  list(directory: string): Entry[];
  /** Up to `limit` entries below the directory, the shallowest first. Links are not followed. */
  tree(directory: string, limit: number): Entry[];
  isSpent(): boolean;
  isLinked(file: string): boolean;
  /** Where a symbolic link leads, whether or not anything is there. Undefined for a loop. */
  target(link: string): string | undefined;
}

/** Directory entries listed in one search for named files. */
const BUDGET = 100_000;

/** What is in these differs by process, or cannot be marked. */
const VIRTUAL = /^\/(proc|sys|dev(?!\/shm))(\/|$)/;

/** These would use up a search's budget. A pattern that names one still reaches it. */
const BULK = /\/(node_modules|site-packages|\.git\/objects)$/;

export function openDisk(view: View): Disk {
  let budget = BUDGET;
  // Files come and go during a search, and some cannot be seen even by root.
  const stats = remembered((path) => orUndefined(() => lstatSync(view + path, { throwIfNoEntry: false })));
  const list = remembered((directory): Entry[] => {
    if (budget <= 0 || VIRTUAL.test(directory)) return [];
    const found =
      orUndefined(() => readdirSync(view + (directory || '/'), { withFileTypes: true }))?.slice(0, budget) ?? [];
    budget -= found.length;
    return found.map((child) => ({ path: `${directory}/${child.name}`, kind: kindOf(child) }));
  });

  return {
    list,
    entry(path) {
      const found = VIRTUAL.test(path) ? undefined : stats(path || '/');
      return found && { path, kind: kindOf(found) };
    },
    tree(directory, limit) {
      const entries = list(directory).slice(0, limit);
      for (const { path, kind } of entries) {
        if (entries.length >= limit) break;
        if (kind !== 'directory' || BULK.test(path)) continue;
        for (const child of list(path).slice(0, limit - entries.length)) entries.push(child);
      }
      return entries;
    },
    isSpent: () => budget <= 0,
    isLinked: (file) => (stats(file)?.nlink ?? 0) > 1,
    target(link) {
      const steps = followLinks(link);
      for (let step = steps.next(); ;) {
        if (step.done) return step.value;
        const path = step.value;
        if (VIRTUAL.test(path)) return undefined;
        step = steps.next(stats(path)?.isSymbolicLink() ? orUndefined(() => readlinkSync(view + path)) : undefined);
      }
    },
  };
}

function kindOf(file: Pick<Stats, 'isFile' | 'isDirectory' | 'isSymbolicLink'>): Entry['kind'] {
  if (file.isFile()) return 'file';
  if (file.isDirectory()) return 'directory';
  return file.isSymbolicLink() ? 'link' : 'other';
}

function remembered<T>(read: (path: string) => T): (path: string) => T {
  const known = new Map<string, T>();
  return (path) => {
    if (!known.has(path)) known.set(path, read(path));
    return known.get(path) as T;
  };
}
