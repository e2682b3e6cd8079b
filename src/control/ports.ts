/** What the control server needs from the daemon, and the JSON shapes that it answers with. */
import type { AuditQuery, AuditRecord } from '../model/audit';
import type { ApprovalPort } from '../model/approval';
import type { ChartDescription } from '../model/chart';
import type { SessionView, Time } from '../model/events';
import type { Fleet, ForwardingStatus } from '../model/fleet';
import type { Exception, Explanation, History } from '../model/history';
import type { InvalidPolicy } from '../model/invalid-policy';
import type { Agent } from '../model/operation';
import type { Order } from '../model/orders';
import type { Root } from '../model/root';
import type { UndoQuestion } from '../model/undo';
import type { Backend, Effect } from '../model/verdict';
import type { WorkerPort } from '../model/worker';

/** One rule in force. The first six keys are the contract's. */
export interface RuleSummary {
  name: string;
  selector: string[];
  effect: Effect;
  semantic: boolean;
  system: boolean;
  condition: boolean;
  policy_name: string;
  origin: 'policy' | 'built-in' | 'default';
  enforced: boolean;
  /** When the rule is enforced on this host, or why it is not. */
  when: string;
  /** Absent for a built-in rule. */
  source?: RuleSource;
  /** For a rule from a user's or a repository's folder: the user whose sessions it selects, and who may see it. */
  uid?: number;
}

export interface RuleSource {
  /** Under a private daemon, the administrator's files are those of `--policy`. */
  kind: 'administrator' | 'default pack' | 'exception' | 'user' | 'trusted repository' | 'untrusted repository';
  file: string;
  line: number;
}

export interface PolicyStatus {
  /** Of everything in force on this host, the built-in rules included. Events carry it. */
  version: string;
  /** Of the administrator's files alone, so the same on every host that has them. `policy check` prints it. */
  digest: string;
  /** How many of `rules` are lasting exceptions, which the digest leaves out. */
  exceptions: number;
  generation: number;
  rules: number;
  files: string[];
  invalid: InvalidPolicy[];
  /** From the latest load. `text` is the whole formatted line, place included. */
  diagnostics: { severity: 'error' | 'warning'; text: string }[];
}

export interface DaemonStatus {
  version: string;
  pid: number;
  started: Time;
  backend: Backend;
  canary: { passed: boolean; detail: string };
  dry_run: boolean;
  scope?: string;
  /** It serves one `agentknox run`, and detects nothing. */
  private?: true;
  /** Variables that `agentknox run` passes on besides its own list. */
  keep_env?: string[];
  /** The setting `capturePrompts`. */
  capture_prompts?: boolean;
  policy: PolicyStatus;
  /** Events lost so far, by where. The server adds the hub's own counts. */
  losses: Record<string, number>;
  /** Why the log cannot be written, while it cannot. */
  log_fault?: string;
  /** Hooks that the kernel skipped, and so did not judge, because one was already running on that CPU. */
  recursion_misses?: number;
  /** On `bpf-trace`, skips of a program that has others to stand in for it. They are not in `recursion_misses`. */
  covered_misses?: number;
  /** Entries, such as a file's taint, that the kernel could not add to a map since the daemon started. */
  failed_updates?: number;
  /** The fallback's gate has a call made again if a signal interrupts its wait. */
  restarts_calls?: boolean;
  /** It serves `Attend`, and keeps sessions off other terminals, so `run` can ask on its own. */
  attends?: boolean;
  /** Absent if the daemon forwards to no aggregator. */
  forwarding?: ForwardingStatus;
}

export interface SessionDetail {
  session: SessionView;
  /** Active chart states as `<chart>.<state path>`. */
  states: string[];
  roots: Root[];
  /** Names of the rules that are armed for the session. */
  armed: string[];
  processes: { pid: number; ppid: number; command: string }[];
}

export interface LaunchRequest {
  /** The caller's own `gate launch` child, waiting to run the command. */
  pid: number;
  /** The number that its seccomp listener has in that process, if it holds one. */
  seccompFd?: number;
  agent: Agent;
  /** Absolute. Absent unless the user named one. */
  workspace?: string;
  moreWorkspaces?: string[];
}

export interface Credentials {
  pid: number;
  uid: number;
  gid: number;
}

/**
 * The server checks access and resolves id prefixes before it calls any of these, so `id` is always the whole id of a
 * session that `sessions` has just listed. The message of an error thrown here goes to the caller.
 */
export interface ControlPorts {
  worker: WorkerPort;
  /** It checks access itself, save that a decider must be in no session. */
  approvals: ApprovalPort;
  /** Active and ended. */
  sessions(): SessionView[];
  inspect(id: string): SessionDetail | Promise<SessionDetail>;
  /** In evaluation order. */
  rules(): RuleSummary[];
  /** The built-in chart, then those in force. */
  charts(): ChartDescription[];
  status(): DaemonStatus;
  /** The log, limited to the sessions of the users that `sees` accepts. It resolves id prefixes itself. */
  history(sees: (uid: number) => boolean): History;
  /** The aggregator that the daemon forwards to, if any. Only for a caller that sees every session. */
  fleet?(): Fleet | undefined;
  /** The exception that `allow` would make. Throws a `Refusal` if there can be none. */
  draftException(explanation: Explanation): Exception;
  /** Resolves once a lasting exception for the explained alert is in force. */
  allow(explanation: Explanation): Promise<Exception>;
  /** Called for active sessions only. Resolves once the kernel has carried the order out. */
  order(id: string, order: Order, by: Credentials): Promise<void>;
  /** Resolves once the new generation is in force. */
  reload(by?: Credentials): Promise<PolicyStatus>;
  /** Resolves once the kernel refuses this loopback port, in place of any earlier one, to every session. */
  fence(port: number): Promise<void>;
  /** Makes a session of the process, whose user is `uid`. Resolves once its command may run. */
  launch(request: LaunchRequest & { uid: number }): Promise<SessionView & { policy_notes?: string[] }>;
  /** What the policy folders of these users and their repositories have given rise to. */
  localDiagnostics?(sees: (uid: number) => boolean): PolicyStatus['diagnostics'];
  /** Resolves once the session has ended and its last event is published; at once if that is so already. */
  ended(id: string): Promise<SessionView>;
  /** Answers with the rights of the user `uid`, whose session it is. */
  askUndo(this: void, uid: number, id: string, question: UndoQuestion): Promise<unknown>;
  auditTrail(query: AuditQuery, visible: (record: AuditRecord) => boolean): AuditRecord[];
  /** A long body's JSON, if it is kept and is of a user whom `sees` accepts. */
  expand(handle: string, sees: (uid: number) => boolean): Buffer | undefined;
  /** Anything but undefined if the process is in a session. */
  sessionOf(pid: number): object | undefined;
  /** SO_PEERCRED of a connected unix socket. */
  peerCredentials(fd: number): Credentials;
}
