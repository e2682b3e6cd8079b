import type { Chart, ChartEvent } from './chart';
import type { Coverage } from './events';
import type { Content } from './secrets';
import type { Selector } from './selector';
import type { Effect } from './verdict';

/** Signal i is bit i of the kernel's `enum signal`. */
export const SIGNALS = ['sensitive', 'spared', 'code', 'persistence', 'model-link', 'upkeep'] as const;
export type Signal = (typeof SIGNALS)[number];

export interface SystemPredicate {
  op?: string[];
  /** Path patterns; a `dir` is here as a pattern too. */
  path?: string[];
  except?: string[];
  program?: string[];
  subcommand?: string[];
  /** Every entry must match some argument. */
  args?: string[][];
  /** Entry n must match argument n. */
  argsPrefix?: string[][];
  /** No argument may match any of these. */
  exceptArgs?: string[];
  /** How many arguments there are, without the program's own name. */
  argCount?: number[];
  by?: string[];
  exceptBy?: string[];
  process?: 'agent' | 'child';
  preexisting?: boolean;
  /** What a file that is opened for reading holds. */
  content?: Content[];
  cidr?: string[];
  port?: number[];
  /** Names with their subdomains. A rule has at most one of this and `host`. */
  fqdn?: string[];
  host?: string[];
  exitCode?: number[];
}

export interface SemanticPredicate {
  tool?: string[];
  mcpMethod?: string[];
  provider?: string[];
  intentClass?: string[];
  taint?: string[];
  provenance?: string[];
  dbEngine?: string[];
  dbTable?: string[];
  dbOp?: string[];
}

export interface Condition {
  after?: string[];
  withinNs?: number;
  sessionState?: ('active' | 'ended')[];
  coverage?: Coverage[];
  tampered?: boolean;
  cloud?: string[];
  exceptCloud?: string[];
  launched?: boolean;
  undo?: boolean;
  state?: string[];
}

/** A rule after loading: plain data, with lists in place of single values and enumerated values in lower case. */
export interface Rule {
  name: string;
  /** The policy's name. */
  policy: string;
  /** `default` stands for a policy's `defaultEffect`. */
  origin: 'policy' | 'built-in' | 'default';
  effect: Effect;
  reason?: string;
  /** Only recorded, and evaluation goes on: a rule of a policy in audit mode, or one that is `yielding`. */
  shadow?: true;
  /** It follows tool calls and does not refuse, so it must not hide the later rule that does. */
  yielding?: true;
  locked?: true;
  /** The rule refuses, and is passed over by the first `count` things that match it in a window of `perNs`. */
  rateLimit?: { count: number; perNs: number };
  /** It comes after the rules of all other policies. */
  trailing?: true;
  /** An Ask whose approval makes the file's repository a workspace of the session. */
  addsWorkspace?: true;
  /** An Ask whose approval is remembered for the workspace. */
  remember?: true;
  /** A built-in rule that matches only a call that the decision provider refuses. */
  external?: true;
  /** A built-in rule that comes after the policies' rules, and before their default effects. */
  last?: true;
  /** A built-in rule that refuses without an event. */
  quiet?: true;
  /** A built-in rule on a tree that is too large and busy to have its files watched one by one. */
  unwatched?: true;
  /** A built-in rule that closes a TCP port of the guard's own. It does not count as restricting the network. */
  fence?: true;
  /** A built-in rule that leaves the agent its model and its own files. */
  sparing?: true;
  /** A built-in rule that decides nothing and raises this signal when it matches. Its effect is Allow. */
  signal?: Signal;
  /** It decides nothing, and steps a chart when it matches. Its effect is Audit. */
  event?: ChartEvent;
  selector: Selector;
  system?: SystemPredicate;
  semantic?: SemanticPredicate;
  condition?: Condition;
}

/** Every rule in force, in the order of evaluation: built-in, locked, the rest, then defaults, strongest first. */
export interface PolicySet {
  /** A digest of the rules. */
  version: string;
  /** The charts' events come last. */
  rules: Rule[];
  charts?: Chart[];
}

/** A `PolicySet` in the kernel's form: see bpf/shared/tables.h. */
export interface Tables {
  /** One `struct policy`. */
  policy: Uint8Array;
  /** One `struct set`: the rules that apply to `listen`. */
  listening: Uint8Array;
  /** One `struct content_rules`. */
  contents: Uint8Array;
  /** An array of `union row`. */
  rows: Uint8Array;
}
