import { closeSync, readdirSync, readlinkSync } from 'node:fs';
import { native } from '../../native/binding';

/** Undefined if the process, or its descriptor, has gone. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** Calls `visit` for each of the process's sockets, until it returns true. */
function eachSocket(pid: number, visit: (process: number, fd: number) => boolean): void {
  const process = native.openProcess(pid);
  if (process === undefined) return;
  try {
    for (const fd of unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      // Closing a copy of a file's descriptor can wait on its file system.
      const isSocket = unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`))?.startsWith('socket:');
      if (isSocket && visit(process, Number(fd))) return;
    }
  } finally {
    closeSync(process);
  }
}

/** Ends the connection of the process's socket with this cookie. No other socket ever has the same one. */
export function hangUp(pid: number, cookie: bigint): void {
  eachSocket(pid, (process, fd) => native.hangUp(process, fd, cookie));
}

/** Has TCP send at once what it could not. After a long hold, its own timer would take a minute or more. */
export function pushSockets(pid: number): void {
  eachSocket(pid, (process, fd) => {
    const socket = native.takeDescriptor(process, fd);
    if (socket === undefined) return false;
    native.pushSocket(socket);
    closeSync(socket);
    return false;
  });
}
