/** How far the log has been forwarded, kept in a file beside it. */
import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { writeAtomic } from '../../model/atomic-write';
import type { Log } from '../../model/log';
import { orUndefined } from '../../model/or-undefined';
import { sha256Hex } from '../../model/sha256';
import { segmentNumbers } from '../log-files';
import { type Line, SeriesReader } from './lines';

const FILE = 'forward-cursor.json';

const cursorSchema = z.object({
  /** Changes whenever the log's numbers start over, so that the aggregator does not take them for repeats. */
  logId: z.string().min(1),
  /** Every record up to this one is dealt with. */
  number: z.int().nonnegative(),
  /** A line of `wal` that is at or before that record. */
  landmark: z.object({ segment: z.int(), offset: z.int().nonnegative(), digest: z.string() }).optional(),
});

export type Cursor = z.infer<typeof cursorSchema>;

export function landmarkOf({ segment, offset, number, json }: Line): NonNullable<Cursor['landmark']> {
  return { segment, offset, digest: sha256Hex(`${number} ${json}`) };
}

/** After a crash the file holds this cursor or an earlier one. */
export async function saveCursor(dir: string, cursor: Cursor): Promise<void> {
  await writeAtomic(join(dir, FILE), `${JSON.stringify(cursor)}\n`, { flush: true });
}

/** Whether these are still the files that the cursor was made for. */
async function fits(dir: string, { number, landmark }: Cursor): Promise<boolean> {
  const line = await new SeriesReader(dir, 'wal', landmark).peek();
  const [oldest = 0] = segmentNumbers(dir, 'wal');
  if (!landmark || landmark.segment < oldest) return !line || line.number > number;
  return line !== undefined && landmarkOf(line).digest === landmark.digest;
}

/** The saved cursor. With none that fits, a new one, saved already, that stands before the oldest record in `wal`. */
export async function openCursor(dir: string, log: Log): Promise<Cursor> {
  const text = await readFile(join(dir, FILE), 'utf8').catch((error: NodeJS.ErrnoException) =>
    error.code === 'ENOENT' ? undefined : Promise.reject(error),
  );
  if (text !== undefined) {
    const saved = orUndefined(() => cursorSchema.parse(JSON.parse(text)));
    if (saved && (await fits(dir, saved))) return saved;
    const cause = saved ? 'the event log was replaced' : `${FILE} is damaged`;
    log.warn({ dir }, `${cause}; forwarding starts over from the oldest record`);
  }
  const first = await new SeriesReader(dir, 'wal').peek();
  const cursor = { logId: randomUUID(), number: first ? first.number - 1 : 0 };
  await saveCursor(dir, cursor);
  return cursor;
}
