import type { Rule } from '../../model/rule';

/** Why a set of rules does not fit the kernel's tables. It is plain data, so it can leave a worker thread. */
export interface Misfit {
  message: string;
  /** By a rule's index: how much of the fault is that rule's. */
  blame: Record<number, number>;
}

/** The rules pass a limit of the kernel's tables. The message names the limit. */
export class CompileError extends Error implements Misfit {
  constructor(
    message: string,
    readonly blame: Misfit['blame'],
  ) {
    super(message);
  }
}

/** Equal blame for each of the rules that the test picks. */
export function blameOn(rules: Rule[], isAtFault: (rule: Rule) => unknown): Misfit['blame'] {
  return Object.fromEntries(rules.flatMap((rule, index) => (isAtFault(rule) ? [[index, 1]] : [])));
}
