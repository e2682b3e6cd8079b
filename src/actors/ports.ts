/** Everything that the actors need from outside. Any of it may throw, and each port does only what its name says. */
import type { SessionContext } from '../../statecharts/session';
import type { Authority } from '../model/approval';
import type { Envelope, SemanticContent } from '../model/events';
import type { Kernel, KernelEvent, NamedFile, OperationEvent, SessionKey } from '../model/kernel';
import type { Log } from '../model/log';
import type { SessionFacts, Message } from '../model/operation';
import type { Root } from '../model/root';
import type { PolicySet } from '../model/rule';
import type { SessionSecrets } from '../model/secret-ports';
import type { Source } from '../model/semantic';
import type { Owner, Profile, RuleBook } from '../model/session';
import type { SessionUndo, UndoGaps } from '../model/undo';
import type { Place, View } from '../model/view';
import type { MessageVerdict } from '../policy';
import type { TranscriptPorts } from '../sensors/transcripts/reader';
import type { Clock } from './clock';
import type { Snapshot } from './session/snapshot';

export interface Generation {
  number: number;
  set: PolicySet;
}

export interface PolicyPool {
  armedRules(set: PolicySet, facts: SessionFacts): Promise<number[]>;
  /** What has the kernel stop this session's queries of denied tables, if it has any. */
  tableGuard(set: PolicySet, facts: SessionFacts): Promise<Uint8Array | undefined>;
  decideMessages(set: PolicySet, facts: SessionFacts, messages: Message[]): Promise<MessageVerdict[]>;
  findNamedFiles(
    set: PolicySet,
    facts: SessionFacts,
    place: Place,
  ): Promise<{ roots: Root[]; files: NamedFile[]; secretFiles?: string[]; incomplete?: string[] }>;
}

export interface SessionPorts {
  kernel: Kernel;
  pool: PolicyPool;
  authority?: Authority;
  clock: Clock;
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
  readProfile(context: SessionContext): Promise<Profile>;
  /** Where the daemon finds the session's files. */
  viewOf(session: SessionKey): View;
  /** Lets a process that the kernel has stopped go on: as the agent if it runs a faithful copy of it. */
  checkCopy(session: SessionKey, pid: number): Promise<void>;
  /** Moves the session's processes to a cgroup of their own. Present if that is configured. */
  confine?(session: SessionContext['session']): void;
  /** Whether nobody is there to be asked for an approval. */
  isUnattended(snapshot: Snapshot): boolean;
  /** Tells the kernel so, whose refusals then promise no approval. */
  markUnattended(session: SessionKey): void;
  /** Present unless the conversation is not to be read. */
  transcripts?: {
    /** Reads only a file that the owner could read. */
    read(path: string, owner: Owner, from: number, most: number): ReturnType<TranscriptPorts['read']>;
    readStore: TranscriptPorts['readStore'];
  };
  /** Present unless undo is off. `owner` is asked for only once a workspace is covered. */
  openUndo?(session: SessionContext['session'], owner: () => Owner, onGaps: (gaps: UndoGaps) => void): SessionUndo;
  /** Called once a rule has the session's secrets watched. `profile` gives the newest. */
  openSecrets?(session: SessionContext['session'], profile: () => Profile | undefined): SessionSecrets;
  publish(envelopes: Envelope[]): void;
  /** Counts events that reached the daemon, and were never exported or judged. */
  countLost(events: number, sessionId?: string): void;
  /** Keeps a copy of the session-written file that the event runs. */
  archive(context: SessionContext, event: OperationEvent): void;
  /** Keeps a live session's state, so that a later daemon can carry on from it. */
  save(snapshot: Snapshot): void;
  /** Drops what was saved of a session. */
  discard(sessionId: string): void;
}
