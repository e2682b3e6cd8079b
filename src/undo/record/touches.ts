/** The daemon's side of attribution: what one session has done in one workspace since the keeper last asked. */
import type { OperationEvent } from '../../model/kernel';
import { isWithin } from '../paths';
import { isBelowRebuildable } from '../rebuildable';
import type { Touch } from './claims';

const MOST_PATHS = 200_000;
/** A file's descriptor comes after the event of its opening, and may be looked for in vain at first. */
const OPENING_MS = 2000;

type Deed = Pick<Touch, 'writes' | 'removes' | 'moves'>;

export class Touches {
  /** Some events were dropped here, or lost before. */
  hasLost = false;
  private fresh = new Map<string, Touch>();
  /** Files that may be open for writing. No event tells of the writes themselves, or of the close. */
  private readonly opened = new Map<string, Touch>();

  constructor(private readonly workspace: string) {}

  /** Returns whether the operation concerns this workspace. */
  note({ action, resource, otherPath, notes }: OperationEvent, timeMs: number, call?: string): boolean {
    const touch = (path: string | undefined, deed: Deed): boolean => this.touch(path, deed, timeMs, call);
    if (action === 'delete' && !notes?.includes('renames')) return touch(resource, { removes: true });
    if (action === 'mkdir' || action === 'chmod') return touch(resource, { writes: true });
    // The second name is that of a link's original, through which the file can now be written.
    if (action !== 'rename' && !notes?.includes('renames')) {
      return [resource, otherPath].map((path) => touch(path, { writes: true })).includes(true);
    }
    const [from, to] = action === 'write' ? [otherPath, resource] : [resource, otherPath];
    // Two names can be exchanged, so the old one may be written too.
    const left = touch(from, { writes: true, removes: true, moves: true });
    return touch(to, { writes: true, moves: true }) || left;
  }

  /** `openFiles` lists what the session's processes have open for writing. */
  take(openFiles: () => Set<string>, nowMs: number): Touch[] {
    const { fresh, opened, workspace } = this;
    this.fresh = new Map();
    const open = opened.size > 0 ? openFiles() : undefined;
    for (const [path, earlier] of opened) {
      const isOpen = open?.has(path) === true;
      if (isOpen || earlier.isOpen) {
        fresh.set(path, {
          ...(fresh.get(path) ?? { path, firstMs: nowMs, lastMs: nowMs, call: earlier.call }),
          isOpen,
        });
      }
      if (isOpen || nowMs - earlier.lastMs < OPENING_MS) opened.set(path, { ...earlier, isOpen });
      else opened.delete(path);
    }
    if (this.hasLost) {
      fresh.set(workspace, {
        path: workspace,
        firstMs: nowMs,
        lastMs: nowMs,
        writes: true,
        removes: true,
        moves: true,
      });
    }
    this.hasLost = false;
    return [...fresh.values()];
  }

  private touch(named: string | undefined, deed: Deed, timeMs: number, call?: string): boolean {
    const { workspace, fresh } = this;
    const path = named && deed.moves && isWithin(workspace, named) ? workspace : named;
    if (!path || !isWithin(path, workspace) || isBelowRebuildable(path.slice(workspace.length))) return false;
    const earlier = fresh.get(path);
    if (!earlier && fresh.size >= MOST_PATHS) return (this.hasLost = true);
    const touch = { path, firstMs: timeMs, call, ...earlier, ...deed, lastMs: timeMs, isGone: deed.removes };
    fresh.set(path, touch);
    if (!deed.removes) this.opened.set(path, { ...touch, call, isOpen: this.opened.get(path)?.isOpen });
    return true;
  }
}
