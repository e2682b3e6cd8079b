import { constants } from 'node:fs';
import { lstat, open, rename } from 'node:fs/promises';
import type { Alert } from '../../model/events';
import { feed } from './feed';
import { findingOf } from './ocsf';
import type { Sink, SinkParts } from './sink';

const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;

const DEFAULT_MIB = 256;

/** Moves a file that has no room for `bytes` more to `<path>.1`, in place of the one before. */
async function rotate(path: string, bytes: number, limit: number): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (stats?.isFile() && stats.size > 0 && stats.size + bytes > limit) await rename(path, `${path}.1`);
}

/** Opens the file each time, so that it can be rotated with no signal. A failed write leaves no part of a line. */
async function append(path: string, text: string): Promise<void> {
  const file = await open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    await file.appendFile(text).catch(async (error: unknown) => {
      await file.truncate(stats.size);
      throw error;
    });
  } finally {
    await file.close();
  }
}

export function openFindingsFile(path: string, parts: SinkParts): Sink {
  return feed(parts, ({ kind }) => kind === 'alert', {
    name: 'ocsf',
    batch: 64,
    async deliver(records) {
      const findings = records.map(({ json, uid }) => findingOf(JSON.parse(json) as Alert, uid, parts));
      const text = findings.map((finding) => `${JSON.stringify(finding)}\n`).join('');
      await rotate(path, Buffer.byteLength(text), (parts.settings.ocsfFileMiB ?? DEFAULT_MIB) * 2 ** 20);
      await append(path, text);
    },
  });
}
