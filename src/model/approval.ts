/** Approvals and grants, in the JSON shapes that callers get. Their keys are a public format: add, never rename. */
import type { SyscallEvent, Time } from './events';
import type { Rule } from './rule';

/**
 * What a person can be asked about. `tool` is a call that the model made, `mcp` a message to an MCP server,
 * and `expose` the showing of a file's secrets to the model.
 */
export const ASKED_OPS = [
  'read',
  'write',
  'mkdir',
  'delete',
  'rename',
  'chmod',
  'chown',
  'exec',
  'connect',
  'resolve',
  'listen',
  'tool',
  'mcp',
  'expose',
] as const;
export type AskedOp = (typeof ASKED_OPS)[number];

/** One exact action. A grant covers it and nothing else. The agent chose all of its text. */
export interface ExactAction {
  op: AskedOp;
  /** A resolved path, `ip:port`, `unix:<path>`, a DNS name, a tool's name or an MCP method. */
  resource: string;
  /** The other name in a rename or link. */
  other_path?: string;
  /** The two paths are a rename's. */
  renames?: true;
  /** A write that reads too. */
  also_reads?: true;
  /** For exec: every argument, with argv[0] cut to its base name; and the working directory. */
  argv?: string[];
  cwd?: string;
  /** The user that the process runs as. Absent for `tool` and `mcp`. */
  uid?: number;
  /** For `tool` and `mcp`: the arguments, and the SHA-256 of the tool's descriptor if one was seen. For `expose`: `keys`. */
  input?: Record<string, unknown>;
  descriptor?: string;
}

/** How far a yes reaches. `uses` limits `timed` and `session`, which otherwise have no count. */
export type Terms =
  | { scope: 'once' }
  | { scope: 'timed'; seconds: number; uses?: number }
  | { scope: 'session'; uses?: number }
  | { scope: 'workspace' };

/** An action that an Ask rule refused. */
export interface Approval {
  id: string;
  /** `expired`: its session ended, or its rule no longer asks. */
  state: 'pending' | 'approved' | 'denied' | 'expired';
  session_id: string;
  agent: string;
  /** The session's user. */
  uid: number;
  user: string;
  workspace?: string;
  policy_name: string;
  rule_name: string;
  /** The rule's. */
  reason?: string;
  action: ExactAction;
  /** The action as one line. */
  summary: string;
  /** Names that the session resolved to the destination. */
  hosts?: string[];
  /** Why the session wants it, in the session's own words. */
  note?: string;
  requested: Time;
  /** How often the action was tried. */
  attempts: number;
  decided?: Time;
  /** A user's name, or the decision provider's. */
  decided_by?: string;
  grant_id?: string;
}

/** What a grant's token says, and its signature covers. */
export interface Claims {
  id: string;
  approval_id: string;
  scope: Terms['scope'];
  /** One of the two: a grant remembered for a workspace serves each session that its user starts there. */
  session_id?: string;
  workspace?: string;
  uid: number;
  policy_name: string;
  rule_name: string;
  action: ExactAction;
  /** Absent for no limit. */
  uses?: number;
  issued: Time;
  expires: Time;
  granted_by: string;
}

export interface Grant extends Claims {
  /** `suspended`: its rule is no Ask now, so it lifts nothing. It is active again if the rule goes back to asking. */
  state: 'active' | 'suspended' | 'spent' | 'expired' | 'revoked';
  summary: string;
  used: number;
}

/** What one person may do, by the id of each approval or grant. */
export interface Rights {
  /** The scopes in which they may approve each pending approval. */
  approve: Record<string, Terms['scope'][]>;
  deny: string[];
  reopen: string[];
  revoke: string[];
}

/** A pending approval, and the scopes in which the person who attends its session may give it. */
export interface OpenQuestion {
  approval: Approval;
  scopes: Terms['scope'][];
}

/** An action that has not been tried yet. `rule` is a rule's name, or `policy/name`. */
export interface Proposal {
  rule: string;
  action: ExactAction;
}

/** Who looks. Someone sees their own sessions' approvals, and those that they may decide. */
export interface Viewer {
  uid?: number;
  seesAll: boolean;
}

/** Who decides. Whoever calls the port has made sure that this process is in no session. */
export interface Decider {
  uid: number;
  pid: number;
}

/**
 * The port checks `approvers`, resolves id prefixes and writes the audit record. It rejects with a `Refusal`,
 * whose message is meant for the caller.
 */
export interface ApprovalPort {
  /** Whether this user is an approver for the sessions of the user `owner`. */
  mayDecide(uid: number, owner: number): Promise<boolean>;
  /** Oldest first, in every state. */
  list(viewer: Viewer): Promise<{ approvals: Approval[]; grants: Grant[] }>;
  /**
   * Says whether the person is there to answer, which holds for a few seconds. Meanwhile the session's calls wait for
   * their approvals, where they can. Resolves to nothing for someone who is no approver.
   */
  attend(session: string, present: boolean, by: Decider): Promise<OpenQuestion[]>;
  /** Resolves once the retry would pass. */
  approve(id: string, terms: Terms, by: Decider): Promise<Grant>;
  /** The same action in that session is not asked about again. */
  deny(id: string, by: Decider): Promise<Approval>;
  /** Takes a denial back. That is for an approver, or the person who denied. */
  reopen(id: string, by: Decider): Promise<Approval>;
  rights(uid: number): Promise<Rights>;
  revoke(id: string, by: Decider): Promise<Grant>;
  /** Signs a grant for an action that has not been tried. It does nothing until it is redeemed. */
  issue(session: string, proposal: Proposal, terms: Terms, by: Decider): Promise<{ token: string }>;
  /** Verifies a token, and puts its grant in force. Each token can be redeemed once. */
  redeem(session: string, token: string, by: Decider): Promise<Grant>;
  /** For a session itself, named by its whole id: raises an approval, or adds the note to the one that is pending. */
  request(session: string, proposal: Proposal, note?: string): Promise<Approval>;
}

/** What a session's actor asks about a tool call or an MCP message. None of these throws. */
export interface Authority {
  /** Why the decision provider refuses the call, if it does. */
  objection(session: string, action: ExactAction, intents: string[]): string | undefined;
  /** Takes one use of a grant, if one covers the action. */
  useGrant(session: string, rule: Rule, action: ExactAction): boolean;
  /** Raises an approval and sets the request's `approval_id`, unless nobody can be asked. */
  ask(session: string, request: ApprovalRequest): void;
  /** Gives the session the grants that are remembered for its workspace, once that is known. */
  welcome(session: string): void;
  /** Drops the approvals and grants of a session that has ended. */
  dismiss(session: string): void;
}

/** What an Ask rule has refused: an operation, by its record, or something said. */
export type ApprovalRequest = SyscallEvent | { rule: Rule; action: ExactAction; approval_id?: string };

/** The parts of `ip:port` or `[ip6]:port`. */
export function destinationOf(resource: string): { address: string; port: number } | undefined {
  const [, v4, v6, port] = /^(?:([\d.]+)|\[([\da-f.:]+)\]):(\d{1,5})$/i.exec(resource) ?? [];
  return port && Number(port) <= 0xffff ? { address: v4 ?? v6 ?? '', port: Number(port) } : undefined;
}

/** JSON that is the same for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    typeof inner === 'object' && inner !== null && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}
