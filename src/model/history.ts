/** The log, read back: what `akctl` and the dashboard may ask of it, and the JSON that they get. */
import type { ChartDescription } from './chart';
import type { Alert, EventKind, Payloads, SemanticEvent, SessionView, StateChange, SyscallEvent, Time } from './events';
import type { PolicySet, Rule } from './rule';
import type { Summary } from './summary';
import type { Effect } from './verdict';

/** One line of the log. */
export type LogRecord = { [K in EventKind]: { kind: K; time: Time; data: Payloads[K] } }[EventKind];

export interface RecordedSession extends SessionView {
  /** Records that the log still holds, of all kinds. */
  records: number;
  alerts: number;
  /** What its first process ran. */
  command?: string;
  /** How that process ended, as a wait status. */
  exit?: number;
  /** Some of its records have rotated away or cannot be read, or it ended with no daemon to record that. */
  partial?: true;
}

/**
 * How much a record tells, least first. Key: the conversation, state changes, and what a rule or the taint had a say in.
 * Effects: other changes, execs and connects, and system prompts.
 */
export const WEIGHTS = ['routine', 'effect', 'key'] as const;
export type Weight = (typeof WEIGHTS)[number];

/** Every field that is set must hold. */
export interface EventFilter {
  kinds?: EventKind[];
  /** Keeps the `syscall` and `alert` records with one of these effects. */
  verdicts?: Effect[];
  /** Keeps the `syscall` records with one of these operations, and the `semantic` ones of these kinds. */
  operations?: string[];
  atLeast?: Weight;
  /** This process and all that it started. */
  pid?: number;
  /** A tool call's id: keeps the call, its result and what it caused. */
  call?: string;
  /** Occurs in what the dashboard shows of the record or in one of its text values, in any letter case. */
  text?: string;
}

export const PAGE_LIMIT = 1000;

export interface AlertSearch {
  /** Words that must each be in some string of the alert, or say where it is from, in any letter case. */
  text?: string;
  /** Its `outcome` is one of these. */
  outcomes?: string[];
}

export interface EventQuery extends EventFilter {
  /** Counts among the matching records; if negative, from their end. The default is 0. */
  offset?: number;
  /** An event's whole id. In place of `offset`, the page has that event in its middle. */
  around?: string;
  /** At most `PAGE_LIMIT`. The default is 200. */
  limit?: number;
}

export interface EventPage {
  /** Matching records in all. */
  total: number;
  /** The place of the first of `records` among them. */
  offset: number;
  records: LogRecord[];
}

export interface RecordedProcess {
  pid: number;
  ppid: number;
  /** The arguments of its latest exec. */
  command: string;
  started: Time;
  ended?: Time;
  /** Its latest exec. */
  event_id: string;
}

/** One session at a glance. Each list is oldest first, and holds the newest entries where there are too many. */
export interface Story {
  session: RecordedSession;
  /** Active states as `<chart>.<state path>`. */
  states: string[];
  /** The charts that those states belong to, as the session's latest policy version had them. */
  charts: ChartDescription[];
  /** Up to 1,000. */
  changes: StateChange[];
  /** The change that brought the present taint. */
  tainted_by?: StateChange;
  /** The processes of the latest 2,000 execs and exits, and the first one. */
  processes: RecordedProcess[];
  /** How many earlier ones that leaves out. */
  processes_omitted: number;
  /** Up to 20. */
  tool_calls: SemanticEvent[];
  /** Up to 20. */
  alerts: Alert[];
}

/** A session's states at one of its events. */
export interface Moment {
  states: string[];
  /** The change that entered each state, and the one before it; oldest first. */
  changes: StateChange[];
}

/** The policies as one load found them. */
export interface PolicyVersion {
  set: PolicySet;
  /** When it was last loaded. */
  loaded: Time;
  /** The files and folders that were asked for, in order. */
  paths: string[];
  /** Where each rule from a file was written. */
  sources: { policy: string; rule: string; file: string; line: number }[];
}

/** Why one operation fared as it did. */
export interface Explanation {
  /** Absent for an alert on something said. The alert then holds that, as `semantic` or `action`. */
  event?: SyscallEvent;
  /** Of the policies that decided. */
  policy_version?: string;
  alerts: Alert[];
  /** Whether the operation went ahead. */
  ran: boolean;
  /** The rule that decided or, where only an audit-mode rule raised an alert, that one. Absent if none matched. */
  rule?: {
    name: string;
    policy?: string;
    reason?: string;
    /** Absent for the kernel's own guards, and if the policy version is no longer kept. */
    definition?: Rule;
    file?: string;
    line?: number;
  };
  /** The session just before the operation. */
  session: SessionView;
  profile?: StateChange['profile'];
  states: string[];
  /** How those came about: the changes that entered them, oldest first. */
  causes: StateChange[];
  /** The acting process, then its ancestors, as far as the log shows them. */
  lineage: RecordedProcess[];
  /** The latest prompt before the tool call or, with none, before the operation. */
  prompt?: SemanticEvent;
  /** The call that caused it, by the `action` records. Absent if none did, or while that call has no result yet. */
  tool_call?: SemanticEvent;
  /** Several calls were in flight, and nothing showed which of them it was. */
  tool_call_guessed?: true;
}

/** A policy that lets one kind of operation through. */
export interface Exception {
  name: string;
  /** YAML. */
  text: string;
  /** Where it is kept, once it is in force. */
  file?: string;
}

export interface RuleHits {
  policy_name: string;
  rule_name: string;
  /** Operations in the log that it decided or, in audit mode, alerted on. */
  hits: number;
  last: Time;
}

/**
 * The log as one caller may see it: another user's session is the same as none. Each call first reads what is new, a
 * piece at a time. A session's `id` may be a prefix. A bad one rejects with a `Refusal`.
 */
export interface History {
  /** Oldest first. */
  sessions(): Promise<RecordedSession[]>;
  story(id: string): Promise<Story>;
  summary(id: string): Promise<Summary>;
  /** In order of time. */
  events(id: string, query?: EventQuery): Promise<EventPage>;
  /** `event` is a whole id. */
  moment(id: string, event: string): Promise<Moment>;
  /** The session's lines as they were written, in order of time and in batches. */
  lines(id: string, kinds?: EventKind[]): AsyncIterable<string[]>;
  /** The newest alerts of all sessions that meet the search, oldest first. */
  alerts(limit: number, search?: AlertSearch): Promise<Alert[]>;
  /** Takes the whole id of an alert or a `syscall` event, or a session's for its latest alert. */
  explain(id: string): Promise<Explanation>;
  hits(): Promise<RuleHits[]>;
  /** Undefined if it is no longer kept, or decided for none of the caller's sessions. */
  policy(version: string): Promise<PolicyVersion | undefined>;
}

/** What `akctl` reads, from a daemon or from the files. */
export type Recordings = Pick<History, 'sessions' | 'story' | 'summary' | 'lines' | 'explain' | 'policy'>;
