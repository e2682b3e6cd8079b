import { renameSync, statSync } from 'node:fs';
import pino, { type Logger } from 'pino';
import { redactLine } from '../export/secrets';
import type { Config } from './config-schema';

export type { Logger };

/** Lines that could not be written wait, up to this much. */
const BACKLOG_BYTES = 16 * 1024 * 1024;

/** A file of the daemon's own moves to `<name>.1` at this size. */
export const FILE_BYTES = 16 * 1024 * 1024;

function rotateWhenFull(stream: ReturnType<typeof pino.destination>, path: string): void {
  let bytes = statSync(path).size;
  stream.on('write', (written: number) => {
    if ((bytes += written) < FILE_BYTES) return;
    bytes = 0;
    try {
      renameSync(path, `${path}.1`);
      stream.reopen();
    } catch {
      // The lines go on to the file that is open, and the next 16 MiB bring another try.
    }
  });
}

/** JSON lines with `level`, `ts` and `msg`. Writes are synchronous, so a daemon's last words are not lost. */
export function createLogger(level: Config['logLevel'], destination: number | string = process.stderr.fd): Logger {
  const stream = pino.destination({ dest: destination, sync: true, maxLength: BACKLOG_BYTES });
  // Unheard, a full disk's error would end the daemon. `akctl status` reports that disk.
  stream.on('error', () => {});
  if (typeof destination === 'string') rotateWhenFull(stream, destination);
  return pino(
    {
      level,
      base: undefined,
      timestamp: () => `,"ts":"${new Date().toISOString()}"`,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: redactLine },
    },
    stream,
  );
}
