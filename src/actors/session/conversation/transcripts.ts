/** Reads the transcripts that each session's agent writes, whenever the wire does not tell everything. */
import { monotonicNs } from './payloads';
import type { Log } from '../../ports';
import type { SupervisedSession } from '../session';
import { NOTHING_YET } from '../../../model/attachment';
import type { OperationEvent } from '../../../model/kernel';
import { filesWrittenBy } from '../../../sensors/processes';
import { FORMATS } from '../../../sensors/transcripts/formats';
import { followTranscript, type TranscriptPorts } from '../../../sensors/transcripts/reader';
import type { Conversations } from './decoding';

const POLL_MS = 1000;
/** An agent may write its transcript this long after the wire missed something. */
const LAG_MS = 5000;
/** An agent writes a prompt down before it sends it, so the wire gets this long to tell the first one. */
const FIRST_REQUEST_MS = 15_000;
const FILES_PER_SESSION = 64;
/** So that a huge file cannot hold up the end of its session. */
const PORTIONS_PER_POLL = 8;

interface Followed {
  pid: number;
  next: ReturnType<typeof followTranscript>;
  /** Another session writes it too, so nothing in it can be put down to either. */
  shared: boolean;
  reported: boolean;
}

interface Writer {
  files: Map<string, Followed>;
  /** When its first transcript was opened. */
  sinceMs: number;
  /** The dialogue's count of gaps at the last poll. */
  gaps: number;
  /** When the wire last fell short. */
  doubtedMs?: number;
  work: Promise<void>;
  busy: boolean;
}

interface Opener {
  pid: number;
  uid: number;
  gid?: number;
}

export interface Transcripts {
  /** Binds a file to the session, if this is its agent opening a transcript for writing. */
  notice(session: SupervisedSession, event: OperationEvent): void;
  /** Binds the transcripts that one of the agent's own processes opened before this daemon started. */
  resume(session: SupervisedSession, pid: number): void;
  /** Reads the session's files for the last time. Never rejects. */
  finish(session: SupervisedSession): Promise<void>;
  close(): void;
}

export function openTranscripts(
  conversations: Conversations,
  readStore: TranscriptPorts['readStore'],
  log: Log,
  readOwnedPart: (
    file: string,
    owner: { uid: number; gids: number[] },
    from: number,
    most: number,
  ) => ReturnType<TranscriptPorts['read']>,
): Transcripts {
  const writers = new Map<SupervisedSession, Writer>();
  const joinedLate = new WeakSet<SupervisedSession>();
  /** An earlier daemon may have reported what is older. */
  const openedMs = Date.now();

  async function readFiles(session: SupervisedSession, { files }: Writer): Promise<void> {
    const { id, agent } = session.snapshot.context.session;
    const provider = FORMATS[agent]?.provider ?? '';
    for (const [path, file] of files) {
      try {
        for (let portion = 0, more = !file.shared; more && portion < PORTIONS_PER_POLL; portion++) {
          const read = await file.next();
          conversations.of(session).recall(read.items, { provider, pid: file.pid, timeNs: monotonicNs() });
          ({ more } = read);
        }
      } catch (error) {
        if (!file.reported)
          log.warn({ session: id, path, cause: (error as Error).message }, 'a transcript was not read');
        file.reported = true;
      }
    }
  }

  function isWireWhole(session: SupervisedSession, writer: Writer): boolean {
    const { gaps, heardBothWays } = session.dialogue;
    const isNewGap = gaps !== writer.gaps;
    writer.gaps = gaps;
    const { value, context } = session.snapshot;
    const isEarly = context.coverageCause === NOTHING_YET && performance.now() - writer.sinceMs < FIRST_REQUEST_MS;
    return (value.coverage === 'full' || isEarly) && !isNewGap && (heardBothWays || !joinedLate.has(session));
  }

  /** Reads the files if the wire has fallen short within the last `withinMs`. */
  function poll(session: SupervisedSession, writer: Writer, withinMs: number): Promise<void> {
    if (!isWireWhole(session, writer)) writer.doubtedMs = performance.now();
    if (writer.doubtedMs === undefined || performance.now() - writer.doubtedMs > withinMs) return writer.work;
    writer.busy = true;
    writer.work = writer.work.then(() => readFiles(session, writer)).then(() => void (writer.busy = false));
    return writer.work;
  }

  function bind(session: SupervisedSession, path: string, { pid, uid, gid }: Opener): void {
    const {
      session: { agent, startedMs },
      profile,
    } = session.snapshot.context;
    const format = FORMATS[agent];
    if (!format?.path.test(path)) return;
    const writer: Writer = writers.get(session) ?? {
      files: new Map(),
      sinceMs: performance.now(),
      gaps: 0,
      work: Promise.resolve(),
      busy: false,
    };
    if (writer.files.has(path) || writer.files.size >= FILES_PER_SESSION) return;
    // A reply may have passed before the probes were back, however whole the wire is by the next poll.
    if (joinedLate.has(session)) writer.doubtedMs ??= performance.now();
    const others = [...writers.values()].flatMap(({ files }) => files.get(path) ?? []);
    for (const other of others) other.shared = true;
    const owner = { uid, gids: [gid ?? [], profile?.gids ?? []].flat() };
    const next = followTranscript(
      { agent, format, path, sinceMs: Math.max(startedMs, openedMs) },
      { read: (file, from, most) => readOwnedPart(file, owner, from, most), readStore },
    );
    writer.files.set(path, { pid, next, shared: others.length > 0, reported: false });
    writers.set(session, writer);
  }

  const timer = setInterval(() => {
    for (const [session, writer] of writers) if (!writer.busy) void poll(session, writer, LAG_MS);
  }, POLL_MS);

  return {
    notice(session, { action, resource: path, facts, outcome, pid, uid, gid }) {
      if (action !== 'write' || outcome || facts.includes('child')) return;
      bind(session, path, { pid, uid, gid });
    },
    resume(session, pid) {
      const { uid } = session.snapshot.context.session;
      joinedLate.add(session);
      for (const path of filesWrittenBy(pid)) bind(session, path, { pid, uid });
    },
    async finish(session) {
      const writer = writers.get(session);
      writers.delete(session);
      // No first request is to come.
      if (writer) await poll(session, Object.assign(writer, { sinceMs: -Infinity }), Infinity);
    },
    close: () => clearInterval(timer),
  };
}
