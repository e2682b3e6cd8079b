/** The JSON payloads that leave the daemon. Their keys are a public format: add, never rename. */
import type { LossCounts } from './losses';
import type { AttachPlan } from './probes';
import type { Root } from './root';
import type { Content, SecretFinding } from './secrets';
import type { Effect, Outcome } from './verdict';

/** RFC 3339. */
export type Time = string;

export type Category = 'process' | 'file' | 'network' | 'dns' | 'capability' | 'database';

/** What else a verdict rested on. */
export type Note =
  /** The process runs code that a session wrote. */
  | 'untrusted'
  /** One of `hosts` came from no resolver of the host's. */
  | 'untrusted-host'
  /** The destination is the host's own name server. */
  | 'resolver'
  /** The destination is the agent's own, so taint did not count. */
  | 'taint-spared'
  /** `other_path` is the other name of a rename. */
  | 'renames'
  /** The new name of this rename was in use. The fallback knows that only under `run`. */
  | 'replaces'
  /** The file is the script that this interpreter was started with. */
  | 'script'
  /** A grant lifted the rule's Ask. */
  | 'granted'
  /** The rule applies because its `rateLimit` was passed. */
  | 'over-rate'
  /** The event does not show all of the operation, so nobody can approve it. */
  | 'inexact'
  /** This `exec` is an interpreter's open of a script that a session wrote. */
  | 'interpreted';

export interface SyscallEvent {
  event_id: string;
  time: Time;
  /** Monotonic clock. */
  timestamp_ns: number;
  host_ppid: number;
  host_pid: number;
  host_tid: number;
  ppid: number;
  pid: number;
  tid: number;
  cpu_id: number;
  uid: number;
  gid: number;
  pid_ns: number;
  mnt_ns: number;
  cgroup_id: number;
  syscall_id: number;
  name: string;
  comm: string;
  exe_path: string;
  ret_val: number;
  category: Category;
  operation: string;
  resource: string;
  dns?: { qname: string; answers?: { ip: string; ttl: number }[] };
  session: { session_id: string; agent: string };
  meta?: { node_name?: string };
  /** The kernel's order of events. */
  seq: number;
  verdict: Effect;
  rule_name?: string;
  policy_name?: string;
  /** Identifies the set of policies that gave the verdict. */
  policy_version: string;
  /** Absent for an allowed operation. */
  outcome?: Outcome;
  process: 'agent' | 'child';
  argv?: string[];
  /** The working directory of an exec that met an Ask rule or a rate. */
  cwd?: string;
  /** The approval that this refusal is waiting for, or that was denied. */
  approval_id?: string;
  /** The new name of a rename; the existing name of a link. */
  other_path?: string;
  /** Names that the session resolved to the destination address. */
  hosts?: string[];
  /** What the verdict could depend on besides the resource: see `Fact`. */
  facts?: string[];
  /** What a file that was opened for reading holds. Absent if that is unknown. */
  content?: Content;
  /** Present on an open for both reading and writing, whose `operation` is `write`. */
  also_reads?: true;
  /** Who acts, where that is not just `exe_path`: the program that asks for an exec, or an interpreter and its script. */
  by?: string[];
  notes?: Note[];
  /** Labels that this operation put on the session. */
  taints?: TaintLabel[];
}

export type IntentClass = 'read' | 'write' | 'network' | 'exec';

export interface ToolUse {
  id: string;
  name: string;
  input?: Record<string, unknown>;
  intent_class?: IntentClass;
  /** The vendor's server ran it, not the agent. */
  hosted?: true;
}

export interface DbQuery {
  engine: 'postgres' | 'mysql' | 'mongodb';
  endpoint: string;
  database?: string;
  table?: string;
  /** Every table named, where there are several. */
  tables?: string[];
  op?: string;
  stmt_redacted?: string;
  has_where?: boolean;
}

/** What a decoder can tell from the bytes alone. */
export interface SemanticContent {
  kind: 'prompt' | 'assistant' | 'tool_use' | 'tool_result' | 'mcp' | 'db_query' | 'usage';
  provider?: string;
  model?: string;
  text?: string;
  /** Who wrote a prompt. */
  role?: 'user' | 'system' | 'developer';
  tool_use?: ToolUse;
  tool_result?: ToolUse;
  mcp_method?: string;
  mcp_params?: Record<string, unknown>;
  db_query?: DbQuery;
  tokens_in?: number;
  tokens_out?: number;
}

export interface SemanticEvent extends SemanticContent {
  event_id: string;
  time: Time;
  timestamp_ns: number;
  session_id: string;
  agent: string;
  host_pid: number;
  cgroup_id: number;
  redacted: boolean;
  /** Its text or input was longer than an event carries. */
  truncated?: true;
  /** The handle of the whole, for `akctl log expand`. */
  body?: string;
}

export interface Action {
  action_id: string;
  session_id: string;
  host_pid?: number;
  time: Time;
  tool_use_id?: string;
  tool_name?: string;
  intent_class?: IntentClass;
  effects: { category: Category; operation: string; resource: string; event_id: string }[];
  taint?: string[];
  mismatch?: boolean;
  mismatch_reason?: string;
  confidence: number;
}

export interface Alert {
  alert_id: string;
  time: Time;
  session_id: string;
  agent: string;
  severity: 'info' | 'warn' | 'critical';
  effect: Effect;
  /** Absent for a default effect. */
  policy_name?: string;
  rule_name: string;
  outcome: Outcome;
  /** Begins `rule "<name>" matched`. */
  reason: string;
  /** The approval that this refusal is waiting for, or that was denied. */
  approval_id?: string;
  syscall?: SyscallEvent;
  semantic?: SemanticEvent;
  action?: Action;
  secret?: SecretFinding;
}

export interface Edge {
  session_id: string;
  kind: 'fork' | 'exec' | 'file_touch' | 'connect' | 'dns' | 'tool_use' | 'db_query';
  time: Time;
  src_pid: number;
  resource?: string;
  ref_event?: string;
}

/** A session's start, end, or move to another state of one of its charts. */
export interface StateChange {
  event_id: string;
  time: Time;
  session_id: string;
  /** Active states as `<chart>.<state path>`, after the change. */
  states: string[];
  cause: string;
  ref_event?: string;
  session: SessionView;
  /** What selectors and path patterns were judged by. Absent until the daemon has identified the session. */
  profile?: { groups: string[]; roots: Root[]; clouds?: string[] };
}

export type Coverage = 'full' | 'degraded' | 'none';
export type TaintLabel = 'sensitive' | 'user-unseen';
export type Posture = 'normal' | 'quarantined' | 'killed';

/** `end_time` of a session that is active. */
export const NOT_ENDED: Time = '0001-01-01T00:00:00Z';

export interface SessionView {
  id: string;
  agent: string;
  root_pid: number;
  cgroup_id: number;
  cgroup_path?: string;
  start_time: Time;
  end_time: Time;
  state: 'active' | 'ended';
  members?: number[];
  provider?: string;
  coverage: Coverage;
  /** Why it is not `full`. */
  coverage_cause?: string;
  attach_plan?: AttachPlan;
  /** Events read from the wire by this daemon. */
  wire_intents?: number;
  tainted?: boolean;
  taint_labels?: TaintLabel[];
  tampered?: boolean;
  uid: number;
  user: string;
  workspace?: string;
  /** Its workspace is kept for undo. */
  undo?: true;
  /** What undo does not cover, and why. */
  undo_gaps?: string[];
  posture: Posture;
  origin: 'detected' | 'run' | 'adopted';
  /** The command line of the process that started the session. */
  launched_by?: string;
  /** Operations refused so far. */
  blocks: number;
  /** Events that are missing from its record, by where they were lost. Absent if none is. */
  losses?: LossCounts;
}

export interface Payloads {
  syscall: SyscallEvent;
  semantic: SemanticEvent;
  action: Action;
  alert: Alert;
  edge: Edge;
  state: StateChange;
}

export type EventKind = keyof Payloads;

/** One exported record. `uid` is the session's user, for access checks; it is not written out. */
export type Envelope = { [K in EventKind]: { kind: K; time: Time; uid: number; data: Payloads[K] } }[EventKind];
