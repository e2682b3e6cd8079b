/** Everything that a session can be told. Messages are plain data. */
import type { CaptureReport, QueryRefusal } from '../../model/attachment';
import type { Chunk } from '../../model/capture';
import type { KernelEvent } from '../../model/kernel';
import type { Root } from '../../model/root';
import type { Exposure } from '../../model/secrets';
import type { Heard } from '../../model/semantic';
import type { ProcessNode, Profile } from '../../model/session';
import type { UndoGaps } from '../../model/undo';
import type { Item } from '../../sensors/dialects/dialect';

/** From the kernel, the capture layer, a person or a reload. */
type FromOutside =
  /** The session's share of the kernel's events, in order. */
  | { type: 'events'; events: KernelEvent[] }
  | { type: 'chunk'; chunk: Chunk }
  /** The state of the TLS probes has changed. */
  | { type: 'probes'; report: CaptureReport }
  | { type: 'query-refused'; refusal: QueryRefusal }
  | { type: 'exposure'; exposure: Exposure }
  /** The process is stopped until the files that the session has opened are searched for secrets. */
  | { type: 'awaits-reading'; pid: number }
  /** Processes that were running before the daemon saw the session. */
  | { type: 'members'; members: ProcessNode[] }
  /** The files that one of the agent's own processes had open for writing when this daemon started. */
  | { type: 'open-files'; pid: number; paths: string[] }
  | { type: 'kill' | 'quarantine' | 'release' | 'untaint'; cause: string }
  /** A person has approved what this rule refused. */
  | { type: 'approved'; rule: string }
  /** Another session, which has these roots, is using a service that runs in this one. */
  | { type: 'client'; roots: Root[] }
  /** A person has made these folders workspaces too. */
  | { type: 'workspaces'; paths: string[] }
  /** Arm for every generation that is in force or staged. */
  | { type: 'arm' }
  /** The staged generation has come into force. */
  | { type: 'flipped' };

type FromSupervisor =
  | { type: 'start'; cause: string }
  /** Comes every few seconds. Events may have been lost, so the session takes the kernel's word for its state. */
  | { type: 'tick' }
  /** The kernel no longer has the session, and its last event was lost. */
  | { type: 'gone' }
  /** The back-off after a fault is over. */
  | { type: 'restart' }
  | { type: 'stop' };

/** What a session tells itself, when a timer runs out or some work that it began is over. */
type FromItself =
  | { type: 'profiled'; profile: Profile }
  | { type: 'armed'; warnings?: string[] }
  | { type: 'heard'; heard: Heard }
  /** Verdicts have come for messages that were waiting. */
  | { type: 'judged' }
  /** The kernel has not stopped this denied query, and no longer can. */
  | { type: 'query-delivered'; id: number }
  | { type: 'poll-transcripts' }
  | { type: 'transcript'; items: Item[]; provider: string; pid: number }
  /** What undo cannot keep has changed. */
  | { type: 'undo-gaps'; gaps: UndoGaps }
  /** These texts are in a repository's last commit. */
  | { type: 'committed'; texts: string[] }
  /** The kernel has other values to watch. */
  | { type: 'secrets-changed' }
  | { type: 'secrets-overflowed' }
  | { type: 'exposures-gathered' }
  | { type: 'chart-timer'; name: string }
  | { type: 'failed'; error: unknown };

export type SessionMessage = FromOutside | FromSupervisor | FromItself;
