/** What a session did, in the terms that its user asks about. */
import type { SessionView } from './events';
import type { SecretName } from './secrets';
import type { Outcome } from './verdict';

/** Each list of a summary holds at most this many items. */
export const SUMMARY_LIMIT = 1000;

export const CHANGES = ['created', 'changed', 'deleted', 'renamed'] as const;
export type Change = (typeof CHANGES)[number];

export interface Listed<T> {
  items: T[];
  /** With those that are past the limit. */
  total: number;
}

export interface FileChange {
  /** Relative to the workspace if it is in there. Otherwise it starts with `~/` or `/`. */
  path: string;
  change: Change;
  /** The old name of a renamed file or folder. */
  from?: string;
}

/** Changes that are only counted: ignored by git, git's own, the agent's own, or in a cache or a temporary folder. */
export interface FoldedFiles {
  /** A folder's ends with a slash. */
  path: string;
  files: number;
}

export interface Tally {
  name: string;
  times: number;
}

/** The alerts of one rule that refuses, for one operation and with one outcome. */
export interface RefusedOperation {
  operation: string;
  rule: string;
  outcome: Outcome;
  times: number;
  /** The latest. */
  alert_id: string;
  /** The approval that an Ask rule raised for it. */
  approval_id?: string;
  /** It was asked about, and went ahead afterwards. */
  approved?: true;
}

export interface ModelUse {
  model: string;
  replies: number;
  tokens_in: number;
  tokens_out: number;
}

export interface Summary {
  /** `partial` is as in `RecordedSession`. */
  session: SessionView & { partial?: true };
  /** The difference between the start and now. The workspace's files come first. */
  files: Listed<FileChange> & { counts: Record<Change, number> };
  folded: Listed<FoldedFiles>;
  /** In the order of their first run: those of the tool calls or, with no such call, what the session's shells ran. */
  commands: Listed<Tally>;
  /** Every program that was started, by its name. The most frequent comes first. */
  programs: Listed<Tally>;
  /** As `host:port`, in the order of the first connect. */
  hosts: Listed<Tally>;
  refusals: Listed<RefusedOperation>;
  models: ModelUse[];
  /** The secrets that were found in the conversation. Absent if there are none. */
  rotate?: Listed<SecretName>;
}

export function listed<T>(all: T[]): Listed<T> {
  return { items: all.slice(0, SUMMARY_LIMIT), total: all.length };
}

/** Such as "2 created, 1 changed". Empty if nothing changed. */
export function describeCounts({ counts }: Summary['files']): string {
  const made = CHANGES.filter((change) => counts[change] > 0);
  return made.map((change) => `${counts[change].toLocaleString('en')} ${change}`).join(', ');
}

export function describeFile({ path, from }: FileChange): string {
  return from === undefined ? path : `${from} → ${path}`;
}

export function describeUse({ tokens_in, tokens_out }: ModelUse): string {
  return `${tokens_in.toLocaleString('en')} in, ${tokens_out.toLocaleString('en')} out`;
}

/** What became of an operation that met a rule that refuses. */
export const OUTCOME_VERBS: Record<Outcome, string> = {
  refused: 'refused',
  killed: 'killed at',
  happened: 'could not stop',
  'dry-run': 'would refuse',
};

export function verbOf({ outcome, approved }: RefusedOperation): string {
  return approved ? 'approved' : OUTCOME_VERBS[outcome];
}
