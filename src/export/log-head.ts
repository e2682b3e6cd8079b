/** The log's key, and its head: a keyed note of where each series begins and ends, without which a cut would not show. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import { type Link, ORIGIN } from './chain';
import { readIfThere, SERIES, type Series } from './log-files';
import { openSealed, readSealed } from './sealed-file';

export const KEY_FILE = 'log.key';
export const HEAD_FILE = 'log.head';
const HEAD_BYTES = 4096;
const DAMAGE_KEPT = 8;
const DAMAGE_LENGTH = 200;

export interface Position extends Link {
  segment: number;
  size: number;
  /** Lines up to this number have rotated away. */
  rotated: number;
}

export interface Head {
  series: Record<Series, Position>;
  /** A daemon is writing, or died while it was. */
  open: boolean;
  /** What the daemon found wrong, so that neither rotation nor a restart hides it. */
  damage: string[];
  /** The log has a ledger of losses, so that removing that shows. */
  ledger?: true;
}

export interface OpenHead {
  key: Buffer;
  series: Head['series'];
  /** The last daemon did not close the log. */
  crashed: boolean;
  noteDamage(text: string): void;
  /** Call once the ledger is written. A new one, where there was one before, is damage. */
  noteLedger(isNew: boolean): void;
  save(): void;
  /** Lets go of the file without marking the log as closed. */
  abandon(): void;
  close(): void;
}

/** Undefined if it is missing, or was not written with this key. With no key, if it is no head at all. */
export function readHead(stateDir: string, key: Buffer | undefined): Head | undefined {
  const head = readSealed(stateDir, HEAD_FILE, key) as Head | undefined;
  if (!head?.series || !Array.isArray(head.damage)) return undefined;
  // A series that the head does not name has not begun.
  const series = { ...emptyHead().series, ...head.series };
  return SERIES.every((name) => series[name]?.n >= 0) ? { ...head, series } : undefined;
}

function emptyHead(): Head {
  const series = SERIES.map((name) => [name, { ...ORIGIN, segment: 0, size: 0, rotated: 0 }]);
  return { series: Object.fromEntries(series) as Head['series'], open: false, damage: [] };
}

/** Makes the key and the head if there are none. Throws if they cannot be written. */
export function openHead(stateDir: string): OpenHead {
  const keyPath = join(stateDir, KEY_FILE);
  const earlierKey = readIfThere(keyPath);
  const key = earlierKey ?? Buffer.from(`${randomBytes(32).toString('hex')}\n`);
  const found = readHead(stateDir, key);
  const head = found ?? emptyHead();
  const crashed = head.open;
  const file = openSealed(stateDir, HEAD_FILE, key, HEAD_BYTES);
  const save = (): void => file.write(head);

  function noteDamage(text: string): void {
    if (head.damage.length < DAMAGE_KEPT)
      head.damage.push(`${new Date().toISOString()}: ${text}`.slice(0, DAMAGE_LENGTH));
  }

  try {
    if (earlierKey && !found) noteDamage(`${HEAD_FILE} was missing or altered, so the chain began anew`);
    head.open = true;
    save();
    // The key comes last and whole, because a key with no head counts as damage.
    if (!earlierKey) {
      file.sync();
      writeAtomicSync(keyPath, key, { flush: true });
    }
  } catch (error) {
    file.close();
    throw error;
  }

  function noteLedger(isNew: boolean): void {
    if (isNew && head.ledger) noteDamage('the ledger of losses was missing or altered, so its counts began anew');
    head.ledger = true;
    save();
  }

  function close(): void {
    head.open = false;
    save();
    file.sync();
    file.close();
  }
  return { key, series: head.series, crashed, noteDamage, noteLedger, save, abandon: file.close, close };
}
