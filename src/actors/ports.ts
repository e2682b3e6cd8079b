/** Everything that the actors need from outside. */
import type { SessionContext } from '../../statecharts/session';
import type { Authority } from '../model/approval';
import type { Envelope, SemanticContent } from '../model/events';
import type { Kernel, KernelEvent, NamedFile, OperationEvent } from '../model/kernel';
import type { Root, SessionFacts } from '../model/operation';
import type { PolicySet } from '../model/rule';
import type { Message, Source } from '../model/semantic';
import type { Profile, RuleBook } from '../model/session';
import type { Verdict } from '../model/verdict';
import type { Snapshot } from './session/snapshot';

export interface Generation {
  number: number;
  set: PolicySet;
}

export interface PolicyPool {
  armedRules(set: PolicySet, facts: SessionFacts): Promise<number[]>;
  /** What has the kernel stop this session's queries of denied tables, if it has any. */
  tableGuard(set: PolicySet, facts: SessionFacts): Promise<Uint8Array | undefined>;
  decideMessages(set: PolicySet, facts: SessionFacts, messages: Message[]): Promise<Verdict[]>;
  findNamedFiles(set: PolicySet, facts: SessionFacts): Promise<{ roots: Root[]; files: NamedFile[] }>;
}

export type Log = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

export interface SessionPorts {
  kernel: Kernel;
  pool: PolicyPool;
  authority?: Authority;
  log: Log;
  nodeName: string;
  dryRun: boolean;
  /** Present unless what was said may be exported as it is. */
  redact?(content: SemanticContent, source: Source): SemanticContent;
  /** Keeps a content that is too long for an event. Returns it without its secrets, which a cut could leave half of. */
  keepBody?(content: SemanticContent, uid: number): { content: SemanticContent; handle: string } | undefined;
  /** The generation in force and, during a reload, the staged one after it. */
  generations(): Generation[];
  ruleBook(generation: number): RuleBook | undefined;
  /** The id of this kernel event, the same each time it is asked for; with no event, a new id. */
  eventId(event?: Pick<KernelEvent, 'seq'>): string;
  /** Reads who runs the session and where. */
  profile(context: SessionContext): Promise<Profile>;
  publish(envelopes: Envelope[]): void;
  /** Keeps a copy of the session-written file that the event runs. */
  archive(context: SessionContext, event: OperationEvent): void;
  /** Called at each change of state, so that a later daemon can carry on from it. */
  save(snapshot: Snapshot): void;
}
