/** Counting against `rateLimit` outside the kernel: the same meaning as bpf/decision/rate.h. */
import type { Rule } from '../model/rule';
import { keyOf } from './subject';

/** One session's windows. Each opens with the first thing that it counts. */
export class Windows {
  private readonly open = new Map<string, { sinceNs: number; count: number }>();

  isFull(rule: Rule, nowNs: number): boolean {
    return (this.current(rule, nowNs)?.count ?? 0) >= (rule.rateLimit?.count ?? Infinity);
  }

  count(rule: Rule, nowNs: number): void {
    const { sinceNs, count } = this.current(rule, nowNs) ?? { sinceNs: nowNs, count: 0 };
    this.open.set(keyOf(rule), { sinceNs, count: count + 1 });
  }

  /** The keys of the rules that apply now, because their windows are full. */
  due(rules: Rule[], nowNs: number): string[] {
    return rules.filter((rule) => rule.rateLimit && this.isFull(rule, nowNs)).map(keyOf);
  }

  private current(rule: Rule, nowNs: number): { sinceNs: number; count: number } | undefined {
    const window = this.open.get(keyOf(rule));
    return window && nowNs - window.sinceNs < (rule.rateLimit?.perNs ?? 0) ? window : undefined;
  }
}
