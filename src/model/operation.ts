import type { Coverage, TaintLabel, DbQuery } from './events';
import type { Root } from './root';
import type { Content } from './secrets';
import type { Call, Standing } from './semantic';

/** What a process does, as rules see it. The index is the kernel's `enum action`. */
export const ACTIONS = [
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
  'exit',
  'ptrace',
  'kill',
  'setuid',
  'io_uring',
  'persist-exec',
  'listen',
] as const;
export type ActionName = (typeof ACTIONS)[number];

/**
 * What `after` can name. A tool call leaves the marker of its class, and a database query leaves `query`. Pinned
 * sessions hold their markers in this order.
 */
export const MARKERS = [...ACTIONS.filter((action) => action !== 'listen'), 'network', 'query', 'listen'] as const;
export type Marker = (typeof MARKERS)[number];

/** Fact i is bit i of the kernel's `enum fact`. `upkeep` is an agent talking to its model or using its own files. */
export const FACTS = [
  'child',
  'preexisting',
  'agent-written',
  'agent-code',
  'sensitive',
  'user-unseen',
  'upkeep',
] as const;
export type Fact = (typeof FACTS)[number];

/** The name in an agent's file. A configured signature, or any other command under `run`, is `unknown`. */
export type Agent = string;

export interface HostName {
  name: string;
  /** From the host's own resolvers or its hosts file. Only such a name can satisfy an Allow. */
  trusted: boolean;
}

/** One thing to decide. An open for reading and writing is two, and so is a rename. */
export interface Operation {
  action: ActionName;
  /** The resolved path of a file, program or unix socket; `@name` for an abstract socket. */
  path?: string;
  /** For exec: the path as the caller gave it. */
  invoked?: string;
  /** For exec: every argument from argv[0] on. */
  argv?: string[];
  address?: string;
  port?: number;
  /** The names known for `address`, or the name that a query asks for. */
  hosts?: HostName[];
  exitCode?: number;
  /** The acting process's executable, and its script if it is an interpreter. */
  by?: string[];
  /** The acting process runs code that a session wrote, so `exceptBy` and an Allow's `by` give it nothing. */
  untrusted?: boolean;
  facts: Fact[];
  /** For a read: what the file holds. Absent if that is unknown. */
  content?: Content;
  /** Nanoseconds since the session last left each marker. */
  since?: Partial<Record<Marker, number>>;
}

/** What is known of a session, apart from any one operation. It decides which rules are armed. */
export interface SessionFacts {
  agent: Agent;
  user: string;
  uid: number;
  groups: string[];
  roots: Root[];
  state: 'active' | 'ended';
  coverage: Coverage;
  tampered: boolean;
  /** The clouds through which the agent reaches its model. */
  clouds?: string[];
  /** It was started by `agentknox run`. */
  launched?: boolean;
  /** Its workspace is kept for undo. */
  undo?: boolean;
  taint: TaintLabel[];
  /** Active chart states as `<chart>.<state path>`. */
  states: string[];
  /** Tool calls in flight. */
  calls?: Call[];
  /** Refusing rules that matched something already said, by `keyOf`. Each cuts the session's network. */
  tripped?: string[];
  /** For the evaluator alone: the rules on operations whose rate has been reached, by `keyOf`. */
  due?: string[];
}

/** Something said, to be decided. */
export interface Message {
  provider?: string;
  call?: Call;
  mcpMethod?: string;
  query?: DbQuery;
  standing?: Standing;
  /** The session's labels at the time. */
  taint: TaintLabel[];
  /** Nanoseconds since the session last left each marker. */
  since?: Partial<Record<Marker, number>>;
}
