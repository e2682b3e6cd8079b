/** What the daemon learns about a session beyond the kernel's own record. */
import type { Chart } from './chart';
import type { Endpoint, KernelEvent, NameService } from './kernel';
import type { HomeLink, Root } from './root';
import type { Rule } from './rule';
import type { View } from './view';

/** The regions of the built-in chart, and the states of each. */
export const SESSION_REGIONS = {
  lifecycle: ['starting', 'active', 'ended'],
  coverage: ['none', 'degraded', 'full'],
  taint: ['clean', 'tainted'],
  posture: ['normal', 'quarantined', 'killed'],
} as const;

/** Read once, when the session starts. */
export interface Profile {
  user: string;
  groups: string[];
  gids: number[];
  /** The homes, then the workspace and a worktree's common git directory. */
  roots: Root[];
  endpoints: Endpoint[];
  /** The clouds through which the agent reaches its model. */
  clouds?: string[];
  cgroup?: { path: string; id: number };
  homeLink?: HomeLink;
  /** In a container: what is mounted from a home of the host, as roots that count if a rule names them. */
  mounted?: Root[];
  nameService?: NameService;
  /** Its paths, or its workspace's, name other files than they do for the daemon. */
  contained?: boolean;
  launchedBy?: string;
  /** It was started with the variable CI set. */
  inCi?: boolean;
  /** Its workspace is kept for undo. */
  undo?: boolean;
  /** What the session's user should be told. */
  warnings: string[];
}

/** The user on whose behalf the daemon reads a file. */
export interface Owner {
  uid: number;
  gids: number[];
  /** Where their paths lead, if not to the daemon's own files. */
  view?: View;
}

/** A kernel event, with the program that its process was running at the time. */
export interface Observation {
  event: KernelEvent;
  exe: string;
  /** Who acts, where that is not just `exe`. */
  by?: string[];
}

export interface ProcessNode {
  pid: number;
  ppid: number;
  exe: string;
  /** What it interprets. */
  script?: string;
}

/** Enough of one generation's rules to explain the events that it stamped. */
export interface RuleBook {
  generation: number;
  version: string;
  rules: Pick<Rule, 'name' | 'policy' | 'origin' | 'effect' | 'reason'>[];
  charts?: Chart[];
}
