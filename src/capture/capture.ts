/** Reads the plaintext ring in step with the kernel's events, and keeps each session's agents probed. */
import { setImmediate } from 'node:timers/promises';
import { native } from '../../native/binding';
import type { LoadedKernel } from '../kernel-maps';
import type { CaptureListener } from '../model/attachment';
import type { CaptureRecord } from '../model/capture-wire';
import type { KernelEvent, SessionKey } from '../model/kernel';
import type { Log } from '../model/log';
import { decodeRecords } from './decoder';
import { holdFile } from './tls/mappings';
import type { Config } from '../daemon/config';
import type { Pool } from '../workers/pool';
import { openResolutions } from './resolutions';
import { probeSession, type SessionProbes } from './session-probes';

const BATCH_BYTES = 1 << 20;
/** Every record wakes the reader. */
const NO_TIMEOUT = -1;

export interface CaptureOptions {
  config: Pick<Config, 'semanticEnabled' | 'captureHoldMs' | 'offsetDBPath' | 'stateDir'>;
  kernel: Pick<LoadedKernel, 'capture' | 'drain' | 'session' | 'sessions' | 'members'>;
  pool: Pick<Pool, 'resolve'>;
  listener: CaptureListener;
  /** Passes on the kernel's events, after giving the listener every captured record that came before them. */
  route(events: KernelEvent[]): void;
  log: Log;
}

export interface Capture {
  onEvents(events: KernelEvent[]): void;
  /** Call once the kernel has started. Sessions that exist already are probed too. */
  start(): void;
  /** Resolves these files ahead of time, so that no agent waits for them. Never rejects. */
  prepare(paths: AsyncIterable<string>): Promise<void>;
  close(): Promise<void>;
}

export function openCapture({ config, kernel, pool, listener, route, log }: CaptureOptions): Capture {
  const ring = new native.Ring(kernel.capture.ringFd);
  const resolutions = openResolutions(config, pool, log);
  const sessions = new Map<number, SessionProbes>();
  const onError = (error: unknown): void => log.error({ err: error }, 'capture failed');
  /** Newest first. */
  let queue: CaptureRecord[] = [];
  let removals: Promise<unknown> = Promise.resolve();
  let following: Promise<void> | undefined;
  let scheduled = false;
  let open = true;

  function probesOf({ slot, serial }: SessionKey): SessionProbes | undefined {
    const session = { slot, serial };
    if (sessions.has(serial) || !open || !config.semanticEnabled || !kernel.session(session))
      return sessions.get(serial);
    kernel.capture.watchTransfers(true);
    const probes = probeSession(session, {
      ...{ kernel: kernel.capture, resolutions, onError },
      report: (report) => listener.onCapture(session, report),
      mayTalk: async () => listener.mayTalk?.(session),
    });
    sessions.set(serial, probes);
    for (const pid of kernel.members(session)) probes.onNewCode(pid);
    return probes;
  }

  function end(serial: number): void {
    const removal = sessions.get(serial)?.close();
    removals = removals.then(() => removal);
    sessions.delete(serial);
    if (!sessions.size) kernel.capture.watchTransfers(false);
  }

  function deliver(record: CaptureRecord): void {
    const { session, pid } = record;
    if (record.type === 'chunk') {
      // The secret guard has the same program attached for itself.
      if (!config.semanticEnabled) return;
      if (record.chunk.channel === 'tls') sessions.get(session.serial)?.onPlaintext(pid);
      listener.onChunk(session, record.chunk);
    } else if (record.type === 'refusal') {
      listener.onRefusal(session, record.refusal);
      // The client would wait for an answer that cannot come: libpq does so even after its send has failed.
      kernel.capture.hangUp(pid, record.cookie);
    } else if (record.type === 'exposure') {
      listener.onExposure?.(session, record.exposure);
    } else if (record.type === 'unread') {
      listener.onUnread?.(session, pid);
    } else {
      probesOf(session)?.[record.type === 'code' ? 'onNewCode' : 'onHeldHandshake'](pid);
    }
  }

  function follow(event: KernelEvent): void {
    if (event.type === 'start') probesOf(event);
    else if (event.type === 'end') end(event.serial);
    else if (event.type === 'operation' && event.action === 'exit') sessions.get(event.serial)?.exited(event.pid);
  }

  /** Nothing that goes wrong here may keep events from their sessions. */
  function safely<T>(step: (item: T) => void, item: T): void {
    try {
      step(item);
    } catch (error) {
      onError(error);
    }
  }

  function peek(): CaptureRecord | undefined {
    if (!queue.length) queue = decodeRecords(ring.take(BATCH_BYTES)).reverse();
    return queue.at(-1);
  }

  function deliverUpTo(timeNs: number): void {
    for (let next = peek(); next && next.timeNs <= timeNs; next = peek()) {
      queue.pop();
      safely(deliver, next);
    }
  }

  function onEvents(events: KernelEvent[]): void {
    for (let rest = events; rest[0];) {
      deliverUpTo(rest[0].timeNs);
      const until = queue.at(-1)?.timeNs ?? Infinity;
      const later = rest.findIndex(({ timeNs }) => timeNs >= until);
      const due = later > 0 ? rest.slice(0, later) : rest;
      route(due);
      for (const event of due) safely(follow, event);
      rest = rest.slice(due.length);
    }
    deliverRestSoon();
  }

  /** Schedules delivery of the queued records. They have left the ring, so it will not wake the reader for them. */
  function deliverRestSoon(): void {
    if (!queue.length || scheduled) return;
    scheduled = true;
    void setImmediate().then(() => {
      scheduled = false;
      safely(deliverBatch, undefined);
    });
  }

  function deliverBatch(): void {
    const newest = open && peek() && queue.reduce((time, { timeNs }) => Math.max(time, timeNs), 0);
    if (!newest) return;
    kernel.drain();
    deliverUpTo(newest);
    deliverRestSoon();
  }

  async function read(): Promise<void> {
    while (open) {
      await setImmediate();
      await ring.readable(NO_TIMEOUT);
      deliverBatch();
    }
  }

  return {
    onEvents,
    start(): void {
      if (config.semanticEnabled) kernel.capture.hold(config.captureHoldMs);
      for (const session of kernel.sessions()) safely(probesOf, session);
      following = read().catch(onError);
    },
    async prepare(paths): Promise<void> {
      if (!config.semanticEnabled) return;
      resolutions.refresh();
      try {
        for await (const path of paths) {
          const file = open && (await holdFile(path));
          if (file) await resolutions.of(file).finally(file.close);
        }
      } catch (error) {
        if (open) log.warn({ err: error }, 'could not resolve the installed agents ahead of time');
      }
    },
    async close(): Promise<void> {
      open = false;
      for (const serial of sessions.keys()) end(serial);
      ring.close();
      await Promise.all([following, removals]);
    },
  };
}
