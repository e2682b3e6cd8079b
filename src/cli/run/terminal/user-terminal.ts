/** The terminal that `run` was started on. */
import { constants, fstatSync, openSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { statusOf } from '../../../sensors/processes';

/** `/dev/tty`, as a device number. */
const CONTROLLING = 0x500;

export function inForeground(): boolean {
  const self = statusOf(process.pid);
  return self !== undefined && self.processGroup === self.terminalGroup;
}

/** A pseudo-terminal or a virtual console: the kinds that the kernel keeps sessions from opening. */
function isProtected(device: number): boolean {
  const major = (device >> 8) & 0xfff;
  return (major >= 136 && major <= 143) || (major === 4 && (device & 0xff) < 64);
}

/**
 * Whether `run` can have the terminal to itself. In the background or in a pipeline it shares it with other programs,
 * whose keys it would take.
 */
export function isOursAlone(): boolean {
  const device = statusOf(process.pid)?.terminal ?? 0;
  const isFree = (fd: number): boolean => {
    const stream = fstatSync(fd);
    return isatty(fd) ? [device, CONTROLLING].includes(stream.rdev) : !stream.isFIFO() && !stream.isSocket();
  };
  return isatty(0) && process.env.TERM !== 'dumb' && isProtected(device) && inForeground() && [0, 1, 2].every(isFree);
}

/** Returns a function that writes to the terminal, and blocks as the command's own writes would have. */
export function openDisplay(): (output: Buffer | string) => void {
  const fd = openSync('/dev/tty', constants.O_WRONLY);
  return (output) => {
    try {
      writeFileSync(fd, output);
    } catch {
      // It has hung up, which its input shows too.
    }
  };
}
