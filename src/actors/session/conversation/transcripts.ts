/** Reads the transcripts that the session's agent writes, whenever the wire does not tell everything. */
import { NOTHING_YET } from '../../../model/attachment';
import type { OperationEvent } from '../../../model/kernel';
import { formatOf } from '../../../sensors/transcripts/formats';
import { followTranscript } from '../../../sensors/transcripts/reader';
import type { Self } from '../self';
import type { CoverageMeter } from './coverage';

const POLL_MS = 1000;
/** An agent may write its transcript this long after the wire missed something. */
const LAG_NS = 5e9;
/** An agent writes a prompt down before it sends it, so the wire gets this long to tell the first one. */
const FIRST_REQUEST_NS = 15e9;
const FILES_PER_SESSION = 64;
/** So that a huge file cannot hold up the end of its session. */
const PORTIONS_PER_POLL = 8;

interface Followed {
  path: string;
  pid: number;
  next: ReturnType<typeof followTranscript>;
  /** Another session writes it too, so nothing in it can be put down to either. */
  shared: boolean;
  reported: boolean;
}

export interface SharedTranscripts {
  /** When this daemon started. An earlier one may have reported what is older. */
  sinceMs: number;
  /** The files of every live session. */
  followed: Set<Followed>;
}

export class Transcripts {
  private readonly files = new Map<string, Followed>();
  /** The session is older than this daemon. */
  private joinedLate = false;
  /** The wire has missed something since the last poll. */
  private hasGap = false;
  /** When the wire last fell short. */
  private doubtedNs?: number;
  /** When the first transcript was seen. */
  private firstNs?: number;
  private reading?: Promise<void>;

  constructor(
    private readonly self: Self,
    private readonly shared: SharedTranscripts,
    private readonly meter: CoverageMeter,
  ) {}

  /** Follows the file that was opened for writing, if it is a transcript of the agent's. */
  notice({ resource, facts, outcome, pid, uid, gid }: OperationEvent): void {
    if (!outcome && !facts.includes('child')) this.follow(resource, pid, uid, [gid]);
  }

  /** Follows the transcripts that one of the agent's own processes opened before this daemon started. */
  resume(pid: number, paths: string[]): void {
    this.joinedLate = true;
    for (const path of paths) this.follow(path, pid, this.self.key.uid, []);
  }

  /** The paths of the transcripts, unless they are databases. */
  textFiles(): string[] {
    return 'query' in (formatOf(this.self.key.agent) ?? {}) ? [] : [...this.files.keys()];
  }

  onGap(): void {
    this.hasGap = true;
  }

  poll(): void {
    if (this.self.ended) return;
    this.self.schedule('transcripts', POLL_MS, { type: 'poll-transcripts' });
    if (!this.reading) this.readIfDoubted(LAG_NS);
  }

  /** Reads the files for the last time. Never rejects. */
  async finish(): Promise<void> {
    this.release();
    await this.reading;
    this.self.effects.attempt(() => this.readIfDoubted(Infinity));
    await this.reading;
    this.files.clear();
  }

  /** Leaves the files to other sessions. */
  release(): void {
    this.self.schedule('transcripts');
    for (const file of this.files.values()) this.shared.followed.delete(file);
  }

  private follow(path: string, pid: number, uid: number, gids: number[]): void {
    const { key, snapshot, ports, effects } = this.self;
    const { agent, startedMs } = key;
    const { transcripts } = ports;
    const format = formatOf(agent);
    if (!transcripts || !format?.path.test(path) || this.self.ended) return;
    if (this.files.has(path) || this.files.size >= FILES_PER_SESSION) return;
    // A reply may have passed before the probes were back, however whole the wire is by the next poll.
    if (this.joinedLate) this.hasGap = true;
    const others = [...this.shared.followed].filter((other) => other.path === path);
    for (const other of others) other.shared = true;
    const owner = { uid, gids: [...gids, ...(snapshot.context.profile?.gids ?? [])] };
    const next = followTranscript(
      { agent, format, path, sinceMs: Math.max(startedMs, this.shared.sinceMs) },
      {
        read: (file, from, most) => transcripts.read(file, { ...owner, view: ports.viewOf(key) }, from, most),
        readStore: transcripts.readStore,
      },
    );
    const file = { path, pid, next, shared: others.length > 0, reported: false };
    this.files.set(path, file);
    this.shared.followed.add(file);
    if (this.files.size === 1)
      effects.retry(() => this.self.schedule('transcripts', POLL_MS, { type: 'poll-transcripts' }));
  }

  /** Reads the files if the wire has fallen short within the last `withinNs`. */
  private readIfDoubted(withinNs: number): void {
    const nowNs = this.self.ports.clock.monotonicNs();
    const { value, context } = this.self.snapshot;
    this.firstNs ??= nowNs;
    const mayYetCome = !this.self.ended && nowNs - this.firstNs < FIRST_REQUEST_NS;
    const isEarly = mayYetCome && context.coverageCause === NOTHING_YET;
    const whole = (value.coverage === 'full' || isEarly) && (this.meter.heardBothWays || !this.joinedLate);
    if (this.hasGap || !whole) this.doubtedNs = nowNs;
    this.hasGap = false;
    if (this.doubtedNs === undefined || nowNs - this.doubtedNs > withinNs) return;
    this.reading = this.readFiles().then(() => (this.reading = undefined));
  }

  private async readFiles(): Promise<void> {
    const { key, ports, effects } = this.self;
    const provider = formatOf(key.agent)?.provider ?? '';
    for (const [path, file] of this.files) {
      try {
        for (let portion = 0, more = !file.shared; more && portion < PORTIONS_PER_POLL; portion++) {
          const read = await file.next();
          this.self.send({ type: 'transcript', items: read.items, provider, pid: file.pid });
          ({ more } = read);
        }
      } catch (error) {
        const fields = { session: key.id, path, cause: (error as Error).message };
        if (!file.reported) effects.attempt(() => ports.log.warn(fields, 'a transcript was not read'));
        file.reported = true;
      }
    }
  }
}
