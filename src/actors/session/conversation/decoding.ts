/** Gives each session's captured bytes to its decoders, and what they make of them to its dialogue. */
import type { Log } from '../../ports';
import type { SupervisedSession } from '../session';
import type { CaptureListener } from '../../../model/attachment';
import type { Chunk } from '../../../model/capture';
import type { SessionKey } from '../../../model/kernel';
import { type Conversation, createConversation, SESSION_BYTES } from '../../../sensors/conversation';
import { Budget } from '../../../sensors/protocols/limits';

/** What the unfinished messages of all sessions may hold. */
const DAEMON_BYTES = 4 * SESSION_BYTES;
/** A session may keep the daemon decoding for this long at a stretch, and for half of the time in the long run. */
const BURST_MS = 5000;
const SHARE = 0.5;

interface Listening {
  conversation: Conversation;
  /** The time that it may still use, as of `atMs`. */
  creditMs: number;
  atMs: number;
}

export interface Conversations extends CaptureListener {
  of(session: SupervisedSession): Conversation;
  /** Frees the connections of a process that has exited or, with no pid, all that is kept for the session. */
  close(serial: number, pid?: number): void;
}

export function openConversations(find: (serial: number) => SupervisedSession | undefined, log: Log): Conversations {
  const budget = new Budget(DAEMON_BYTES);
  const all = new Map<number, Listening>();

  function listeningTo({ dialogue, snapshot }: SupervisedSession): Listening {
    const { serial } = snapshot.context.session;
    const listening = all.get(serial) ?? {
      conversation: createConversation({
        budget,
        onContent: (heard) => dialogue.hear(heard),
        onTrouble: (cause, direction) => dialogue.onTrouble(cause, direction),
        onUnderstood: (direction) => dialogue.onUnderstood(direction),
      }),
      creditMs: BURST_MS,
      atMs: performance.now(),
    };
    all.set(serial, listening);
    return listening;
  }

  function feed(session: SupervisedSession, chunk: Chunk): void {
    if (session.snapshot.value.lifecycle === 'ended') return;
    const listening = listeningTo(session);
    const began = performance.now();
    const credit = Math.min(BURST_MS, listening.creditMs + (began - listening.atMs) * SHARE);
    if (chunk.channel !== 'stdio') session.dialogue.onChunk();
    if (credit > 0) listening.conversation.feed(chunk, credit);
    else listening.conversation.feed({ ...chunk, bytes: Buffer.alloc(0), lost: true });
    Object.assign(listening, { creditMs: credit - (performance.now() - began), atMs: began });
  }

  /** A fault here must not reach the reader of the rings, which serves every session. */
  function toSession<T>(step: (session: SupervisedSession, value: T) => void): (key: SessionKey, value: T) => void {
    return ({ serial }, value) => {
      const session = find(serial);
      try {
        if (session) step(session, value);
      } catch (error) {
        log.error({ session: session?.snapshot.context.session.id, err: error }, 'could not follow a conversation');
      }
    };
  }

  return {
    onChunk: toSession(feed),
    onCapture: toSession(({ dialogue }, report) => dialogue.onCapture(report)),
    onRefusal: toSession(({ dialogue }, refusal) => dialogue.onRefusal(refusal)),
    of: (session) => listeningTo(session).conversation,
    close(serial, pid) {
      all.get(serial)?.conversation.closeProcess(pid);
      if (pid === undefined) all.delete(serial);
    },
  };
}
