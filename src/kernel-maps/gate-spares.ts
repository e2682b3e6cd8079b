/**
 * Copies of the gate's seccomp listeners. While a copy is open, a session's calls wait for the next gate; with
 * none, they fail for good. See native/gate/taken_calls.h for the calls that a gate had already taken.
 */
import { closeSync } from 'node:fs';
import { native } from '../../native/binding';

export interface Spares {
  /** Copies the listener that process `pid` holds as `fd`. */
  keepListener(serial: number, pid: number, fd: number): void;
  /** Copies the memory in which the gate `pid` keeps the calls that it has taken. */
  keepCalls(pid: number, fd: number): void;
  /** The fields of a `resume` request, and the sessions that it would resume. */
  resumption(): { fields: number[]; serials: number[] };
  move(from: number, to: number): void;
  drop(serial: number): void;
  close(): void;
}

/** Undefined if the process, or its descriptor, has gone. */
function copyOf(pid: number, fd: number): number | undefined {
  const process = native.openProcess(pid);
  if (process === undefined) return undefined;
  try {
    return native.takeDescriptor(process, fd);
  } finally {
    closeSync(process);
  }
}

export function openSpares(): Spares {
  const listeners = new Map<number, number>();
  let calls: number | undefined;

  function drop(serial: number): void {
    const fd = listeners.get(serial);
    if (fd !== undefined) closeSync(fd);
    listeners.delete(serial);
  }

  return {
    drop,
    keepListener(serial, pid, fd): void {
      const copy = copyOf(pid, fd);
      drop(serial);
      if (copy !== undefined) listeners.set(serial, copy);
    },
    keepCalls(pid, fd): void {
      const copy = copyOf(pid, fd);
      if (copy === undefined) return;
      if (calls !== undefined) closeSync(calls);
      calls = copy;
    },
    resumption: () =>
      calls === undefined
        ? { fields: [], serials: [] }
        : { fields: [calls, ...[...listeners].flat()], serials: [...listeners.keys()] },
    move(from, to): void {
      const fd = listeners.get(from);
      listeners.delete(from);
      if (fd !== undefined) listeners.set(to, fd);
    },
    close(): void {
      [...listeners.keys()].forEach(drop);
      if (calls !== undefined) closeSync(calls);
      calls = undefined;
    },
  };
}
