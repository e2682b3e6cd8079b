/** Keeps a gate running for one state directory, and tells it what to hold for each session. */
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { openSpares } from './gate-spares';
import { GateGone, type Reply, request, spawnGate } from './gate-socket';

/** `PROTOCOL` in native/gate/control.c. */
const PROTOCOL = 1;
const RETRY_MS = 1000;
/** How long a new gate's sessions wait for their marks, so that one hung file system does not hold them all. */
const MARKING_MS = 5000;

export interface GateOptions {
  stateDir: string;
  /** The `answer` program. */
  programFd: number;
  /** The `members` map. With no daemon, the gate stays until it is empty. */
  membersFd: number;
  /** For a private daemon: the gate holds these links until it has killed every member and destroyed the cut sockets. */
  keep?: { linkFds: number[]; socketFds: number[] };
  /** A dead gate has been replaced, so `pids` is new. */
  onReplaced(): void;
  /** These sessions lost their listeners with it, and cannot go on. */
  onLost(serials: number[]): void;
  /** A dead gate could not be replaced, or a mark not restored. Replacing it is tried again. */
  onError?(error: unknown): void;
}

export interface Gate {
  /** The gate and its watchdog. */
  readonly pids: number[];
  /** Replaces the session's marks. A directory's mark covers the files directly in it. Missing paths are skipped. */
  watch(serial: number, paths: string[]): Promise<void>;
  /** Takes the seccomp listener that process `pid` holds as descriptor `fd`. */
  listen(serial: number, pid: number, fd: number): Promise<void>;
  /** Files a listener under another serial. */
  handOver(from: number, to: number): Promise<void>;
  release(serial: number): Promise<void>;
  /** The sessions that have marks or a listener, those from before this daemon included. */
  serials(): number[];
  isListening(serial: number): boolean;
  /** Whether it has an interrupted call made again. A gate that an earlier version left running may not. */
  restartsCalls(): boolean;
  /** With `keep`, the gate goes on for as long as sessions live. Otherwise this resolves once it has exited. */
  close(options: { keep: boolean }): Promise<void>;
}

interface Held {
  paths: string[];
  listening: boolean;
}

/** Joins the gate that an earlier daemon left in `stateDir`, or starts one. */
export async function startGate(options: GateOptions): Promise<Gate> {
  const { stateDir } = options;
  const held = new Map<number, Held>();
  const queues = new Map<number, Promise<unknown>>();
  const spares = openSpares();
  let closing = false;
  let link = await join(options);
  let restarts = await knowsRestarts(stateDir);
  let replacing = Promise.resolve();

  function heldFor(serial: number): Held {
    const entry = held.get(serial) ?? { paths: [], listening: false };
    held.set(serial, entry);
    return entry;
  }

  /** One session's requests run in order, and never wait for another session's. */
  function inTurn(serial: number, step: () => Promise<void>): Promise<void> {
    const result = Promise.allSettled([queues.get(serial), replacing]).then(step);
    const tail: Promise<unknown> = Promise.allSettled([result]).then(
      () => queues.get(serial) === tail && queues.delete(serial),
    );
    queues.set(serial, tail);
    return result;
  }

  /** A gate that is gone needs no telling: its replacement is set up from `held`. */
  async function tell(fields: (string | number)[]): Promise<void> {
    await request(stateDir, fields).catch(ignoreGone);
  }

  function supervise(): void {
    void link.closed.then(() => {
      replacing = replacing.then(replace);
    });
  }

  async function replace(): Promise<void> {
    while (!closing) {
      try {
        link = await join(options);
        restarts = await knowsRestarts(stateDir);
        break;
      } catch (error) {
        options.onError?.(error);
        await delay(RETRY_MS);
      }
    }
    if (closing) return;
    supervise();
    await restore().catch((error: unknown) => options.onError?.(error));
  }

  /** Marks come first, so that no session goes on without its own. A gate that dies meanwhile is replaced again. */
  async function restore(): Promise<void> {
    options.onReplaced();
    const watching = [...held].map(([serial, { paths }]) => tell(['watch', serial, ...paths]));
    const marked = Promise.all(watching.map((each) => each.catch((error: unknown) => options.onError?.(error))));
    await Promise.race([marked, delay(MARKING_MS, undefined, { ref: false })]);
    const resumed = await resume().catch((error: unknown): number[] => {
      options.onError?.(error);
      return [];
    });
    await keepCalls();
    const lost = [...held].filter(([serial, { listening }]) => listening && !resumed.includes(serial));
    for (const [, entry] of lost) entry.listening = false;
    options.onLost(lost.map(([serial]) => serial));
  }

  /** Hands the spare listeners to the new gate. Resolves with their sessions. */
  async function resume(): Promise<number[]> {
    const { fields, serials } = spares.resumption();
    if (serials.length > 0) await tell(['resume', ...fields]);
    return serials;
  }

  /** A gate of the first release has no such memory, so its sessions cannot be resumed. */
  async function keepCalls(): Promise<void> {
    const reply = await request(stateDir, ['calls']).catch(() => undefined);
    if (reply) spares.keepCalls(Number(link.words[0]), Number(reply.words[0]));
  }

  for (const word of link.words.slice(2)) {
    const [serial = 0, fd] = word.split(':').map((part) => parseInt(part, 10));
    heldFor(serial).listening = word.endsWith('L');
    if (fd !== undefined) spares.keepListener(serial, Number(link.words[0]), fd);
  }
  await keepCalls();
  supervise();

  return {
    get pids(): number[] {
      return link.words.slice(0, 2).map(Number);
    },
    watch: (serial, paths) =>
      inTurn(serial, () => {
        heldFor(serial).paths = paths;
        return tell(['watch', serial, ...paths]);
      }),
    listen: (serial, pid, fd) =>
      inTurn(serial, async () => {
        await request(stateDir, ['listen', serial, pid, fd]);
        heldFor(serial).listening = true;
        spares.keepListener(serial, pid, fd);
      }),
    handOver: (from, to) =>
      inTurn(to, async () => {
        await request(stateDir, ['handover', from, to]);
        heldFor(from).listening = false;
        heldFor(to).listening = true;
        spares.move(from, to);
      }),
    release: (serial) =>
      inTurn(serial, async () => {
        spares.drop(serial);
        if (held.delete(serial)) await tell(['release', serial]);
      }),
    serials: () => [...held.keys()],
    restartsCalls: () => restarts,
    isListening: (serial) => held.get(serial)?.listening ?? false,
    async close({ keep }): Promise<void> {
      closing = true;
      await replacing;
      if (!keep) await stopGate(stateDir);
      spares.close();
      link.socket.destroy();
    },
  };
}

/** Ends the gate in `stateDir`, if there is one, and resolves once it has let go of everything. */
export async function stopGate(stateDir: string): Promise<void> {
  if (!existsSync(stateDir)) return;
  const reply = await request(stateDir, ['stop']).catch(ignoreGone);
  await reply?.closed;
}

/** The reply holds the two pids, then each held serial, with `:<descriptor>L` if it has a listener. */
async function join({ stateDir, programFd, membersFd, keep }: GateOptions): Promise<Reply> {
  const hello = ['hello', PROTOCOL, programFd, membersFd, keep ? 1 : 0, ...(keep?.linkFds ?? [])];
  const survivor = await request(stateDir, hello).catch(ignoreGone);
  if (!survivor) await spawnGate(stateDir);
  const reply = survivor ?? (await request(stateDir, hello));
  if (keep) await request(stateDir, ['sockets', ...keep.socketFds]).catch(ignoreGone);
  return reply;
}

function knowsRestarts(stateDir: string): Promise<boolean> {
  return request(stateDir, ['restarts']).then(
    () => true,
    () => false,
  );
}

function ignoreGone(error: unknown): undefined {
  if (error instanceof GateGone) return undefined;
  throw error;
}
