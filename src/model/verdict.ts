/** Weakest to strongest. The index is the kernel's `enum effect`. */
export const EFFECTS = ['Allow', 'Audit', 'Alert', 'Ask', 'Block', 'Kill'] as const;
export type Effect = (typeof EFFECTS)[number];

/** Whether the effect stops the operation. */
export function refuses(effect: Effect): boolean {
  return EFFECTS.indexOf(effect) >= EFFECTS.indexOf('Ask');
}

/** What became of an operation that raised an alert. */
export type Outcome = 'refused' | 'killed' | 'happened' | 'dry-run';

/** In the order in which `auto` tries them. */
export const BACKENDS = ['bpf-lsm', 'bpf-trace', 'fallback'] as const;
export type Backend = (typeof BACKENDS)[number];
/** These two run the same hooks, and differ in how they are attached. */
export type KernelBackend = Exclude<Backend, 'fallback'>;

/** Rules are named by their index in `PolicySet.rules`. */
export interface Verdict {
  effect: Effect;
  /** The rule that decided; absent when nothing matched. */
  rule?: number;
  /** The first rule of an audit-mode policy that matched before the deciding one. */
  shadow?: number;
  /** Outside the kernel: the rules with a rate that matched and were passed over. They count what goes ahead. */
  rated?: number[];
}
