import { closeSync, fstatSync } from 'node:fs';
import { isatty } from 'node:tty';

/**
 * As it exits, Node restores the terminal's settings, and aborts if the terminal has been closed meanwhile. It passes
 * over a closed descriptor. A terminal that has hung up is a character device that no longer counts as one.
 */
export function surviveHangUp(): void {
  process.on('exit', () => {
    for (const fd of [0, 1, 2]) {
      try {
        if (fstatSync(fd).isCharacterDevice() && !isatty(fd)) closeSync(fd);
      } catch {
        // It is closed already: the script that writes the man pages loads every program into one process.
      }
    }
  });
}
