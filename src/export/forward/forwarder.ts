import { setTimeout as sleep } from 'node:timers/promises';
import type { Heartbeat, Uplink } from '../../model/fleet';
import type { Log } from '../../model/log';
import { Backlog, type Load } from './backlog';
import { type Cursor, openCursor, saveCursor } from './cursor';

export interface Pace {
  /** Between looks at a log that had nothing new. */
  pollMs: number;
  /** After a first failure. It doubles up to `longestRetryMs`. */
  retryMs: number;
  longestRetryMs: number;
  /** How long `close` may try. */
  farewellMs: number;
}

const PACE: Pace = { pollMs: 1000, retryMs: 250, longestRetryMs: 15_000, farewellMs: 2000 };

export interface ForwarderOptions {
  /** The log's directory. */
  dir: string;
  kinds: readonly string[];
  uplink: Uplink;
  heartbeat(): Heartbeat;
  /** Told how many records were gone before they could be sent. */
  onGap(records: number): void;
  log: Log;
  pace?: Pace;
}

export interface Forwarder {
  /** Why it is retrying, if it is. */
  error(): string | undefined;
  /** Sends a last heartbeat, and with `drain` the rest of the log before it, if that takes no more than a moment. */
  close(options: { drain: boolean }): Promise<void>;
}

/** Sends the log and a heartbeat until closed, retrying whatever fails. It owns `uplink` from here on. */
export function startForwarder({ dir, kinds, uplink, log, pace = PACE, ...host }: ForwarderOptions): Forwarder {
  const closing = new AbortController();
  const errors = new Map<string, string>();
  let cursor: Cursor | undefined;
  let backlog: Backlog | undefined;
  let unsent: Load | undefined;
  let outOfTime = false;
  let countsAreStale = false;

  /** Sends one shipment. Resolves with whether that was the last for now. */
  async function forward(): Promise<boolean> {
    const before = (cursor ??= await openCursor(dir, log));
    unsent ??= await (backlog ??= new Backlog(dir, before, kinds)).next().catch((error: unknown) => {
      backlog = undefined;
      throw error;
    });
    const { shipment, caughtUp } = unsent;
    if (shipment.events.length + shipment.gaps.length > 0) await uplink.ship(shipment);
    // The heartbeat holds each session's count of refusals, which must not lag behind the events.
    if (shipment.events.some(({ json }) => json.includes('"outcome":'))) countsAreStale = true;
    ({ cursor } = unsent);
    unsent = undefined;
    const records = shipment.gaps.reduce((sum, { first, last }) => sum + last - first + 1, 0);
    if (records > 0) host.onGap(records);
    if (cursor.number > before.number) await saveCursor(dir, cursor);
    return caughtUp;
  }

  async function beat(): Promise<number> {
    countsAreStale = false;
    const heartbeat = host.heartbeat();
    await uplink.beat({ ...heartbeat, forward_error: errors.get('log') });
    return heartbeat.interval_ms;
  }

  /** `step` resolves with the time until its next turn. */
  async function repeat(job: string, step: () => Promise<number>): Promise<void> {
    const { signal } = closing;
    for (let failures = 0, waitMs; !signal.aborted; await sleep(waitMs, 0, { signal }).catch(() => undefined)) {
      try {
        waitMs = await step();
        failures = 0;
        if (errors.delete(job) && errors.size === 0) log.info({}, 'forwarding again');
      } catch (error) {
        const { message } = error as Error;
        if (![...errors.values()].includes(message)) log.warn({ error: message }, 'cannot forward; retrying');
        errors.set(job, message);
        // At random, so that a fleet does not come back all at once.
        waitMs = Math.min(pace.longestRetryMs, pace.retryMs * 2 ** failures++) * (0.5 + Math.random() / 2);
      }
    }
  }

  const running = Promise.all([
    repeat('log', async () => {
      if (!(await forward())) return 0;
      // If it fails, the next one that is due says why.
      if (countsAreStale) await beat().catch(() => undefined);
      return pace.pollMs;
    }),
    repeat('heartbeat', beat),
  ]);

  async function farewell(drain: boolean): Promise<void> {
    await running;
    for (let done = !drain; !done && !outOfTime;) done = await forward();
    await uplink.beat({ ...host.heartbeat(), stopping: true });
  }

  return {
    error: () => [...errors.values()][0],
    async close({ drain }) {
      closing.abort();
      const cutOff = setTimeout(() => {
        outOfTime = true;
        uplink.close();
      }, pace.farewellMs);
      // What is not sent now is still in the log at the next start.
      await farewell(drain).catch(() => undefined);
      clearTimeout(cutOff);
      uplink.close();
    },
  };
}
