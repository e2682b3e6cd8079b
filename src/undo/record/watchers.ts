/** Notes the folders in which anything happens, so that a scan need look at no other. */
import { type FSWatcher, watch } from 'node:fs';
import { type BytePath, bytesOf } from '../paths';

/** Watches come out of an allowance that the user's editor needs too. */
const MOST_WATCHED = 16_384;

export class Watchers {
  /** Some folder could not be watched, so only a scan of all of them finds every change. */
  hasGaps = false;
  private readonly watched = new Map<BytePath, FSWatcher>();
  private stirred = new Set<BytePath>();

  constructor(private readonly onStir: () => void) {}

  /** With `afresh`, a watch that there is already is replaced, in case it is on a folder that has gone. */
  add(path: BytePath, afresh: boolean): void {
    const earlier = this.watched.get(path);
    if (earlier && !afresh) return;
    if (!earlier && this.watched.size >= MOST_WATCHED) return void (this.hasGaps = true);
    const stir = (): void => {
      this.stirred.add(path);
      this.onStir();
    };
    try {
      this.watched.set(path, watch(bytesOf(path), { persistent: false }, stir).on('error', stir));
    } catch (error) {
      this.watched.delete(path);
      this.hasGaps ||= (error as NodeJS.ErrnoException).code !== 'ENOENT';
    }
    earlier?.close();
  }

  remove(path: BytePath): void {
    this.watched.get(path)?.close();
    this.watched.delete(path);
  }

  /** The folders in which something has happened since the last call. */
  take(): Set<BytePath> {
    const { stirred } = this;
    this.stirred = new Set();
    return stirred;
  }

  clear(): void {
    for (const path of this.watched.keys()) this.remove(path);
    this.hasGaps = false;
  }
}
