import { LRUCache } from 'lru-cache';

/** How long a captured query may sit in its socket's queue before it counts as delivered. */
export const QUEUED_MS = 5000;
const PROCESS_LIMIT = 64;

/**
 * The kernel's refusals of queries. A query is captured as its send returns, but over TCP the kernel may read and drop
 * its packets only later.
 */
export class Refusals {
  private readonly latestNs = new LRUCache<number, number>({ max: PROCESS_LIMIT });
  private readonly waiting = new Set<() => void>();

  note(pid: number, timeNs: number): void {
    this.latestNs.set(pid, timeNs);
    for (const check of this.waiting) check();
  }

  /** Whether the kernel stops a query of this process after `timeNs`. */
  follows(pid: number, timeNs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const settle = (stopped: boolean): void => {
        clearTimeout(timer);
        this.waiting.delete(check);
        resolve(stopped);
      };
      const check = (): void => {
        if ((this.latestNs.get(pid) ?? 0) > timeNs) settle(true);
      };
      const timer = setTimeout(settle, QUEUED_MS, false);
      this.waiting.add(check);
      check();
    });
  }
}
