/** What the kernel tells the daemon, and what the daemon may ask of it. */
import type { Claims } from './approval';
import type { ChartPosition } from './chart';
import type { Note, TaintLabel } from './events';
import type { ActionName, Agent, Fact, Marker } from './operation';
import type { HomeLink, Root } from './root';
import type { Content } from './secrets';
import type { View } from './view';
import type { Tables } from './rule';
import type { Backend, Outcome, Verdict } from './verdict';

/** A slot is reused once its session has ended; a serial never is. */
export interface SessionKey {
  slot: number;
  serial: number;
}

/** Refusals that no rule asked for. The index is the kernel's `enum guard`, less one. */
export const GUARDS = [
  'path-limit',
  'process-limit',
  'session-limit',
  'overload',
  'session-killed',
  'self-protection',
  'other-process',
  'mount',
  'packet-socket',
] as const;
export type Guard = (typeof GUARDS)[number];

/** The kernel's own record of a session. */
export interface KernelSession extends SessionKey {
  /** A UUIDv7, the same for every daemon that reads this session. */
  id: string;
  agent: Agent;
  rootPid: number;
  uid: number;
  cgroupId: number;
  /** Unix time. */
  startedMs: number;
  taint: TaintLabel[];
  killed: boolean;
}

interface EventBase extends SessionKey {
  seq: number;
  /** Monotonic clock. */
  timeNs: number;
  /** Unix time. */
  timeMs: number;
  pid: number;
  tid: number;
  ppid: number;
  /** The same three, as the process's own namespace numbers them. */
  local: { pid: number; tid: number; ppid: number };
  uid: number;
  gid: number;
  cpu: number;
  cgroupId: number;
  pidNs: number;
  mntNs: number;
  comm: string;
}

export interface OperationEvent extends EventBase {
  type: 'operation';
  action: ActionName;
  /** The generation of tables whose rules `verdict` counts in. */
  generation: number;
  verdict: Verdict;
  guard?: Guard;
  /** Absent unless the effect refuses. */
  outcome?: Outcome;
  facts: Fact[];
  /** A path, `ip:port`, `[ip6]:port`, `unix:<path>`, a DNS name, or the number of a process, uid or opcode. */
  resource: string;
  /** The other name in a rename or link. */
  otherPath?: string;
  argv?: string[];
  /** For an exec that met an Ask rule or a rate. */
  cwd?: string;
  hosts?: string[];
  /** Open flags; an exit's wait status; a signal; an io_uring opcode. */
  value: number;
  /** An open for writing that reads too. */
  alsoReads: boolean;
  /** Labels that this very operation put on the session. */
  tainted: TaintLabel[];
  /** A read that brings `user-unseen`, whether or not the session had that label already. */
  secret?: true;
  /** What a file that is opened for reading holds. Absent if that is unknown. */
  content?: Content;
  /** The daemon has yet to search the file, as it is now, for secrets. */
  unread?: true;
  /** An exec, or an interpreter's open of its script, of a file that a session wrote. */
  runsWritten?: 'executable' | 'script';
  notes?: Note[];
  /** For a connect to the same agent in another session: that session's serial. */
  sharesWith?: number;
}

/** An operation has moved a chart. */
export interface StepEvent extends EventBase {
  type: 'step';
  /** The rule that is the chart's event, in this generation. */
  rule: number;
  generation: number;
  to: ChartPosition;
  cause: Pick<OperationEvent, 'seq' | 'action' | 'resource'>;
}

export type KernelEvent =
  | OperationEvent
  | StepEvent
  /** A session's first event. `cwd` is where it started. */
  | (EventBase & { type: 'start'; session: KernelSession; cwd: string; adopted: boolean })
  /** `pid` is the new process and `ppid` its parent. */
  | (EventBase & { type: 'fork' })
  | (EventBase & { type: 'answer'; qname: string; answers: { ip: string; ttl: number }[] })
  /** The process is stopped until `resumeCopy`, since it may be a copy of the agent. */
  | (EventBase & { type: 'copy' })
  /** The last member has exited. */
  | (EventBase & { type: 'end' });

/** A destination that the agent's own processes keep under a taint rule. */
export type Endpoint = { host: string } | { address: string; port: number };

/** A container's own hosts file, as the names of each address, and its name servers. */
export interface NameService {
  names: [address: string, names: string[]][];
  resolvers: string[];
}

/** The part of a session's kernel state that its actor owns. */
export interface Control {
  roots: Root[];
  endpoints: Endpoint[];
  homeLink?: HomeLink;
  nameService?: NameService;
  /** Any member dies at its next hook. */
  killed: boolean;
}

/** A file that exists now and that some refusing rule names. */
export interface NamedFile {
  path: string;
  /** It has other hard links. */
  linked: boolean;
}

export interface Adoption {
  pid: number;
  agent: Agent;
  /** The process is `gate launch`, and what it runs next is the agent. */
  launcher?: boolean;
  taint?: TaintLabel[];
}

/** What the kernel needs to know of the host before any actor has spoken. */
export interface HostFacts {
  /** Resolved home directories, by uid. */
  homes: Map<number, string>;
  /** The hosts file's names, by address. */
  names: Map<string, string[]>;
  resolvers: string[];
}

export interface RingReader {
  /** Delivers everything that the rings hold now. */
  drain(): void;
  close(): Promise<void>;
}

/** The grants that the kernel holds. It alone counts their uses. */
export interface GrantTable {
  /** Replaces the session's entry for the same rule and action, unless that is this very grant's. */
  put(session: SessionKey, rule: bigint, claims: Claims): void;
  entries(): { id: string; serial: number; used: number }[];
  remove(picks: (id: string, serial: number) => boolean): void;
  /** Has the session's open sockets judged again. */
  rejudge(session: SessionKey): void;
}

/** The calls that the gate holds while a person is asked about them. Only the fallback holds any, under `run`. */
export interface HeldCalls {
  /** Has the session's calls held for this long from now. With 0, those that are held are refused. */
  attend(session: SessionKey, ms: number): void;
  /** Says what becomes of the call that this process is held in, if there is one. */
  order(pid: number, state: 'WAIT' | 'RETRY' | 'REFUSE'): void;
}

export interface Losses {
  /** Verdicts and state changes that found both rings full. */
  urgent: number;
  bulk: number;
  /** Taken from the rings by a daemon that died before it had logged them. */
  crash: number;
}

/** The only way from user space to the kernel's maps. Calls that name an ended session do nothing. */
export interface Kernel {
  readonly backend: Backend;
  /** The generation in force. It goes on counting across a restart. */
  generation(): number;
  /** Loads tables as the next generation, whose number it returns. They decide nothing until `flip`. */
  stage(tables: Tables): number;
  flip(): void;
  /** Arms exactly these rules, in the generation in force or the staged one. Any other generation is ignored. */
  arm(session: SessionKey, generation: number, rules: number[]): void;
  /** Has queries judged by this `struct table_guard` at once, unless a later generation's is in force. */
  guardTables(session: SessionKey, generation: number, guard: Uint8Array | undefined): void;
  control(session: SessionKey, control: Control): void;
  /** Makes rules hold for the files' other hard links and, on the fallback, has the gate watch their opens. */
  watchFiles(session: SessionKey, files: NamedFile[], view: View): Promise<void>;
  /** Hands the seccomp listener that `gate launch` holds as descriptor `fd` to the gate. Fallback only. */
  gate(session: SessionKey, pid: number, fd: number): Promise<void>;
  /** Enrols a running process and its descendants. Throws if it is out of scope, in a session, or past a limit. */
  adopt(adoption: Adoption): KernelSession;
  sessions(): KernelSession[];
  session(session: SessionKey): KernelSession | undefined;
  /** The session that a process belongs to. */
  sessionOf(pid: number): SessionKey | undefined;
  members(session: SessionKey): number[];
  /** The members whose executable is the agent itself, and not an interpreter or a launcher of it. */
  agentProcesses(session: SessionKey): number[];
  /** Lets a process that a `copy` event named go on: as the agent if it is `faithful`, and otherwise as a child. */
  resumeCopy(session: SessionKey, pid: number, faithful: boolean): void;
  /** Every session's members by serial, for the cost of one call of `members`. */
  census(): Map<number, number[]>;
  /** Sends SIGKILL to every member. Mark the session with `control` first, so that none can fork away. */
  sweep(session: SessionKey): void;
  /**
   * While it is on, writes to open files are judged too, and the children that no hook can hold back are frozen. Arm the
   * session for its posture first. Asking for what is so already does nothing.
   */
  quarantine(session: SessionKey, on: boolean): void;
  untaint(session: SessionKey): void;
  /** Where the session is in each chart that has a place in it. Undefined once it has ended. */
  positions(session: SessionKey): ChartPosition[] | undefined;
  /** Compare-and-swap: returns whether the session was still at `from`. With no `to`, gives up the chart's place. */
  moveChart(session: SessionKey, from: ChartPosition, to?: ChartPosition): boolean;
  /** Lifts `user-unseen` if the session has made exactly this many `secret` reads since it was last clean. */
  vouch(session: SessionKey, reads: number): void;
  /** Leaves a marker, dated now. */
  mark(session: SessionKey, marker: Marker): void;
  /** Drops what user space wrote for a session that has ended. */
  release(session: SessionKey): Promise<void>;
  losses(): Losses;
  /** The session's part of those, also after it has ended. */
  lossesOf(session: SessionKey): Omit<Losses, 'crash'>;
  /** Stays the same for as long as the kernel's state, and so its counts, outlive the daemons. */
  readonly instance: string;
}
