import type { Tally } from '../../model/summary';

/** Counts names, and keeps the order in which they first came. */
export class Tallies {
  private readonly times = new Map<string, number>();

  add(name: string): void {
    this.times.set(name, (this.times.get(name) ?? 0) + 1);
  }

  isEmpty(): boolean {
    return this.times.size === 0;
  }

  all(): Tally[] {
    return [...this.times].map(([name, times]) => ({ name, times }));
  }
}
