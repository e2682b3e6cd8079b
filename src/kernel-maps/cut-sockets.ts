/**
 * Destroys the TCP sockets whose segments the kernel programs have dropped. The sender then gets an error, and
 * nothing is left for TCP to send again once the programs are gone. See native/gate/cut_sockets.c.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { native } from '../../native/binding';
import type { KernelEvent } from '../model/kernel';
import { packagePath } from '../model/package-path';
import { hangUp } from './hang-up';

/** The kernel lists a socket just after it has sent the refusal's event. */
const AFTER_REFUSAL_MS = 10;
/** For a socket whose refusal had no event, or came while no daemon ran. */
const SWEEP_MS = 1000;

export interface CutSockets {
  /** Sweeps soon if one of the events is a refusal. */
  note(events: KernelEvent[]): void;
  /** Sweeps a last time. Call it before detaching the programs. */
  close(): Promise<void>;
}

/** Where the kernel cannot destroy sockets, shuts down those that are still open, and rejects with the cause. */
async function destroyAll(mapFd: number): Promise<void> {
  if (native.entries(mapFd).length === 0) return;
  const child = spawn(packagePath('build', 'gate'), ['cut'], { env: {}, stdio: [mapFd, 'ignore', 'pipe'] });
  const [complaint] = await Promise.all([child.stderr && text(child.stderr), once(child, 'close')]);
  if (!complaint) return;
  for (const { key, value } of native.entries(mapFd)) {
    hangUp(value.readUInt32LE(), key.readBigUInt64LE());
    native.erase(mapFd, key);
  }
  throw new Error(complaint.trim());
}

export function openCutSockets(mapFd: number, onError: (error: unknown) => void): CutSockets {
  let last = Promise.resolve();
  let queued = false;
  let soon: NodeJS.Timeout | undefined;
  const regular = setInterval(sweep, SWEEP_MS).unref();

  function sweep(): void {
    clearTimeout(soon);
    soon = undefined;
    if (queued) return;
    queued = true;
    last = last.then(() => {
      queued = false;
      return destroyAll(mapFd).catch(onError);
    });
  }

  return {
    note(events): void {
      if (!soon && events.some(isRefusal)) soon = setTimeout(sweep, AFTER_REFUSAL_MS);
    },
    close(): Promise<void> {
      clearInterval(regular);
      sweep();
      return last;
    },
  };
}

function isRefusal(event: KernelEvent): boolean {
  return event.type === 'operation' && event.outcome === 'refused';
}

/** The same for programs that an earlier daemon left. A failure must not keep them from being unloaded. */
export async function destroyPinnedCutSockets(pin: string): Promise<void> {
  if (!existsSync(pin)) return;
  const mapFd = native.openPin(pin);
  await destroyAll(mapFd).catch(() => undefined);
  closeSync(mapFd);
}
