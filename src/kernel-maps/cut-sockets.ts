/**
 * Destroys the TCP sockets whose segments the kernel programs have dropped. The sender then gets an error, and
 * nothing is left for TCP to send again once the programs are gone. See native/gate/cut_sockets.c.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type BpfObject, native } from '../../native/binding';
import type { KernelEvent } from '../model/kernel';
import { packagePath } from '../model/package-path';
import { hangUp } from './hang-up';

/** The kernel lists a socket just after it has sent the refusal's event. */
const AFTER_REFUSAL_MS = 10;
/** For a socket whose refusal had no event, or came while no daemon ran. */
const SWEEP_MS = 1000;

const JUDGE_UNSENT = 'judge_unsent';

/** The map of cut sockets; and the map and the program with which the bytes that a socket still holds are judged. */
export type SocketFds = [cut: number, ...judging: number[]];

export function socketFdsOf(object: BpfObject): SocketFds {
  return [object.mapFd('cut_sockets'), object.mapFd('sockets'), object.programFd(JUDGE_UNSENT)];
}

export interface CutSockets {
  /** Sweeps soon if one of the events is a refusal. */
  note(events: KernelEvent[]): void;
  /** Has unsent bytes judged, and sweeps. Call it when a session has ended. */
  judgeUnsent(): void;
  /** Does that a last time. Call it before detaching the programs. */
  close(): Promise<void>;
}

/** Where the kernel cannot destroy sockets, shuts down those that are still open, and rejects with the cause. */
async function destroyAll([mapFd, ...judging]: SocketFds): Promise<void> {
  if (judging.length === 0 && native.entries(mapFd).length === 0) return;
  const args = judging.length === 0 ? ['cut'] : ['cut', '--unsent'];
  const child = spawn(packagePath('build', 'gate'), args, { env: {}, stdio: [mapFd, 'ignore', 'pipe', ...judging] });
  const [complaint] = await Promise.all([child.stderr && text(child.stderr), once(child, 'close')]);
  if (!complaint) return;
  for (const { key, value } of native.entries(mapFd)) {
    hangUp(value.readUInt32LE(), key.readBigUInt64LE());
    native.erase(mapFd, key);
  }
  throw new Error(complaint.trim());
}

export function openCutSockets(fds: SocketFds, onError: (error: unknown) => void): CutSockets {
  let last = Promise.resolve();
  let queued = false;
  let judging = false;
  let soon: NodeJS.Timeout | undefined;
  const regular = setInterval(sweep, SWEEP_MS).unref();

  function sweep(): void {
    clearTimeout(soon);
    soon = undefined;
    if (queued) return;
    queued = true;
    last = last.then(() => {
      const chosen: SocketFds = judging ? fds : [fds[0]];
      queued = judging = false;
      return destroyAll(chosen).catch(onError);
    });
  }

  function judgeUnsent(): void {
    judging = true;
    sweep();
  }

  return {
    judgeUnsent,
    note(events): void {
      if (!soon && events.some(isRefusal)) soon = setTimeout(sweep, AFTER_REFUSAL_MS);
    },
    close(): Promise<void> {
      clearInterval(regular);
      judgeUnsent();
      return last;
    },
  };
}

function isRefusal(event: KernelEvent): boolean {
  return event.type === 'operation' && event.outcome === 'refused';
}

/** Pins the program that judges unsent bytes, so that `destroyPinnedCutSockets` needs no daemon. */
export function pinJudge(object: BpfObject, layout: string): void {
  rmSync(join(layout, JUDGE_UNSENT), { force: true });
  native.pin(object.programFd(JUDGE_UNSENT), join(layout, JUDGE_UNSENT));
}

/** The same for programs that an earlier daemon left. A failure must not keep them from being unloaded. */
export async function destroyPinnedCutSockets(layout: string): Promise<void> {
  const [cut, tags, judge] = [
    join(layout, 'maps/cut_sockets'),
    join(layout, 'maps/sockets'),
    join(layout, JUDGE_UNSENT),
  ];
  if (!existsSync(cut)) return;
  const fds: SocketFds = [
    native.openPin(cut),
    ...(existsSync(judge) ? [tags, judge] : []).map((pin) => native.openPin(pin)),
  ];
  await destroyAll(fds).catch(() => undefined);
  for (const fd of fds) closeSync(fd);
}
