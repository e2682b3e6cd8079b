/** The kernel's events in their exported shapes. */
import type { Alert, Category, Edge, SyscallEvent } from '../../model/events';
import type { Guard, KernelEvent, OperationEvent } from '../../model/kernel';
import type { ActionName } from '../../model/operation';
import type { RuleBook } from '../../model/session';
import { refuses, type Effect, type Outcome } from '../../model/verdict';

type Call = [category: Category, name: string, id: number];

/** The hooks see an operation, not the system call behind it, so each is exported under its usual one. */
const CALLS: Record<ActionName, Call> = {
  read: ['file', 'openat', 257],
  write: ['file', 'openat', 257],
  mkdir: ['file', 'mkdirat', 258],
  delete: ['file', 'unlinkat', 263],
  rename: ['file', 'renameat2', 316],
  chmod: ['file', 'fchmodat', 268],
  chown: ['file', 'fchownat', 260],
  exec: ['process', 'execve', 59],
  connect: ['network', 'connect', 42],
  listen: ['network', 'bind', 49],
  resolve: ['dns', 'dns_query', 1007],
  exit: ['process', 'sched_exit', 1001],
  ptrace: ['process', 'ptrace', 101],
  kill: ['process', 'kill', 62],
  setuid: ['capability', 'setuid', 105],
  io_uring: ['process', 'io_uring_submit', 1010],
  'persist-exec': ['process', 'persist_exec', 1009],
};

const DNS_ANSWER: Call = ['dns', 'dns_answer', 1002];

export const GUARD_REASONS: Record<Guard, string> = {
  'path-limit': 'The path is past the limit of 4,096 bytes.',
  'process-limit': 'The limit is 16,384 processes in a session and 131,072 in all.',
  'session-limit': 'As many sessions are live as the maxSessions setting allows.',
  overload: 'Too many operations were being judged at once. Try again.',
  'session-killed': 'The session has been killed.',
  'self-protection': 'A session may not interfere with AgentKnox.',
  'other-process': 'A session may not trace or read a process outside it, or open its terminal.',
  mount: 'This mount could give a protected file another name.',
  'packet-socket': 'A packet socket would bypass the network rules.',
};

/** On `bpf-trace`. The kernel reports it as an overload that happened. */
const SKIPPED_HOOK = {
  name: 'skipped-hook',
  reason: "The kernel skipped a hook, so this thread's last refused operation went ahead. The process was killed.",
};

const SEVERITIES: Record<Effect, Alert['severity']> = {
  Allow: 'info',
  Audit: 'info',
  Alert: 'warn',
  Ask: 'critical',
  Block: 'critical',
  Kill: 'critical',
};

export type RuleEntry = RuleBook['rules'][number];

/** What every payload of one session shares. */
export interface Stamp {
  eventId: string;
  sessionId: string;
  agent: string;
  nodeName: string;
  exe: string;
  by?: string[];
}

export function categoryOf(action: ActionName): Category {
  return CALLS[action][0];
}

export function ruleAt(book: RuleBook | undefined, index: number, effect: Effect): RuleEntry {
  return book?.rules[index] ?? { name: `#${index}`, policy: 'unknown', origin: 'policy', effect };
}

/** The rule or guard that decided the operation. */
function deciderOf({ guard, verdict, outcome }: OperationEvent, book: RuleBook | undefined): RuleEntry | undefined {
  if (guard) {
    const escaped = guard === 'overload' && outcome === 'happened';
    const named = escaped ? SKIPPED_HOOK : { name: guard, reason: GUARD_REASONS[guard] };
    return { ...named, policy: 'built-in', origin: 'built-in', effect: verdict.effect };
  }
  return verdict.rule === undefined ? undefined : ruleAt(book, verdict.rule, verdict.effect);
}

let latest = { ms: NaN, text: '' };

/** A busy session has many events in each millisecond, and formatting a date is slow. */
function isoTime(timeMs: number): string {
  const ms = Math.trunc(timeMs);
  if (ms !== latest.ms) latest = { ms, text: new Date(ms).toISOString() };
  return latest.text;
}

function syscallOf(event: KernelEvent, stamp: Stamp, call: Call, operation: string, resource: string): SyscallEvent {
  return {
    event_id: stamp.eventId,
    time: isoTime(event.timeMs),
    timestamp_ns: event.timeNs,
    host_ppid: event.ppid,
    host_pid: event.pid,
    host_tid: event.tid,
    ppid: event.local.ppid,
    pid: event.local.pid,
    tid: event.local.tid,
    cpu_id: event.cpu,
    uid: event.uid,
    gid: event.gid,
    pid_ns: event.pidNs,
    mnt_ns: event.mntNs,
    cgroup_id: event.cgroupId,
    syscall_id: call[2],
    name: call[1],
    comm: event.comm,
    exe_path: stamp.exe,
    ret_val: 0,
    category: call[0],
    operation,
    resource,
    session: { session_id: stamp.sessionId, agent: stamp.agent },
    meta: { node_name: stamp.nodeName },
    seq: event.seq,
    verdict: 'Allow',
    policy_version: '',
    process: 'agent',
  };
}

/** `book` holds the rules of the generation that stamped the event, if they are still known. */
export function operationPayload(event: OperationEvent, stamp: Stamp, book: RuleBook | undefined): SyscallEvent {
  const operation = event.action === 'io_uring' ? `io_uring:${event.value}` : event.action;
  const payload = syscallOf(event, stamp, CALLS[event.action], operation, event.resource);
  const decider = deciderOf(event, book);
  const facts = event.facts.filter((fact) => fact !== 'child' && fact !== 'upkeep');
  payload.ret_val = event.value;
  payload.verdict = event.verdict.effect;
  payload.policy_version = book?.version ?? 'unknown';
  if (event.facts.includes('child')) payload.process = 'child';
  if (event.action === 'resolve') payload.dns = { qname: event.resource };
  if (decider) [payload.rule_name, payload.policy_name] = [decider.name, decider.policy];
  if (event.outcome) payload.outcome = event.outcome;
  if (event.argv) payload.argv = event.argv;
  if (event.cwd) payload.cwd = event.cwd;
  if (event.otherPath) payload.other_path = event.otherPath;
  if (event.hosts?.length) payload.hosts = event.hosts;
  if (facts.length > 0) payload.facts = facts;
  if (event.content) payload.content = event.content;
  if (event.alsoReads) payload.also_reads = true;
  if (stamp.by) payload.by = stamp.by;
  if (event.notes) payload.notes = event.notes;
  if (event.tainted.length > 0) payload.taints = event.tainted;
  return payload;
}

/** An answer is never judged, so it carries the version of the rules in force. */
export function answerPayload(
  event: Extract<KernelEvent, { type: 'answer' }>,
  stamp: Stamp,
  version: string,
  byAgent: boolean,
): SyscallEvent {
  return {
    ...syscallOf(event, stamp, DNS_ANSWER, 'resolve', event.qname),
    dns: { qname: event.qname, ...(event.answers.length > 0 && { answers: event.answers }) },
    policy_version: version,
    process: byAgent ? 'agent' : 'child',
  };
}

/** The keys of an alert that come from its rule. */
export function alertKeys(
  rule: RuleEntry,
  outcome: Outcome,
): Omit<Alert, 'alert_id' | 'time' | 'session_id' | 'agent'> {
  return {
    severity: SEVERITIES[rule.effect],
    effect: rule.effect,
    ...(rule.origin !== 'default' && { policy_name: rule.policy }),
    rule_name: rule.name,
    outcome,
    reason: `rule "${rule.name}" matched${rule.reason ? `: ${rule.reason}` : ''}`,
  };
}

function alertOf(syscall: SyscallEvent, { sessionId, agent }: Stamp, rule: RuleEntry, outcome: Outcome): Alert {
  const { event_id, time } = syscall;
  return { alert_id: event_id, time, session_id: sessionId, agent, ...alertKeys(rule, outcome), syscall };
}

/** An alert for the audit-mode rule that matched and one for the deciding rule, each if its effect is Alert or more. */
export function alertsOf(
  event: OperationEvent,
  syscall: SyscallEvent,
  stamp: Stamp,
  book: RuleBook | undefined,
): Alert[] {
  const alerts: Alert[] = [];
  const shadow = event.verdict.shadow === undefined ? undefined : ruleAt(book, event.verdict.shadow, 'Alert');
  if (shadow && SEVERITIES[shadow.effect] !== 'info') {
    alerts.push(alertOf(syscall, stamp, shadow, refuses(shadow.effect) ? 'dry-run' : (event.outcome ?? 'happened')));
  }
  const decider = deciderOf(event, book);
  if (decider && SEVERITIES[event.verdict.effect] !== 'info') {
    alerts.push(alertOf(syscall, stamp, { ...decider, effect: event.verdict.effect }, event.outcome ?? 'happened'));
  }
  return alerts;
}

const EDGE_KINDS: Partial<Record<Category, Edge['kind']>> = {
  process: 'exec',
  file: 'file_touch',
  network: 'connect',
  dns: 'dns',
};

/** The edge that an exported event draws, if any. */
export function edgeOf(syscall: SyscallEvent, sessionId: string): Edge | undefined {
  const kind = EDGE_KINDS[syscall.category];
  if (!kind || syscall.operation === 'exit') return undefined;
  return {
    session_id: sessionId,
    kind,
    time: syscall.time,
    src_pid: syscall.host_pid,
    ...(syscall.resource && { resource: syscall.resource }),
    ref_event: syscall.event_id,
  };
}
