/** The log's key, and its head: a keyed note of where each series begins and ends, without which a cut would not show. */
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import { type Link, macOf, ORIGIN } from './chain';
import { readIfThere, SERIES, type Series } from './log-files';

export const KEY_FILE = 'log.key';
export const HEAD_FILE = 'log.head';
/** The head is rewritten in place at one size, so that it needs no room on a full disk. */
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
}

export interface OpenHead {
  key: Buffer;
  series: Head['series'];
  /** The last daemon did not close the log. */
  crashed: boolean;
  noteDamage(text: string): void;
  save(): void;
  close(): void;
}

/** Undefined if it is missing, or was not written with this key. With no key, if it is no head at all. */
export function readHead(stateDir: string, key: Buffer | undefined): Head | undefined {
  const [, mac, json = ''] = /^(\w+) (.*)\n/.exec(readIfThere(join(stateDir, HEAD_FILE))?.toString() ?? '') ?? [];
  if (key && mac !== macOf({ key, name: HEAD_FILE }, json)) return undefined;
  try {
    const head = JSON.parse(json) as Head;
    return Array.isArray(head.damage) && SERIES.every((name) => head.series[name].n >= 0) ? head : undefined;
  } catch {
    return undefined;
  }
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
  const { O_WRONLY, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const fd = fs.openSync(join(stateDir, HEAD_FILE), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);

  function save(): void {
    const json = JSON.stringify(head);
    const text = `${macOf({ key, name: HEAD_FILE }, json)} ${json}\n`.padEnd(HEAD_BYTES);
    if (fs.writeSync(fd, text, 0) < HEAD_BYTES) throw new Error(`${HEAD_FILE} was written in part`);
  }

  function noteDamage(text: string): void {
    if (head.damage.length < DAMAGE_KEPT)
      head.damage.push(`${new Date().toISOString()}: ${text}`.slice(0, DAMAGE_LENGTH));
  }

  try {
    if (fs.fstatSync(fd).nlink > 1) throw new Error(`${HEAD_FILE} is a link to another file`);
    if (earlierKey && !found) noteDamage(`${HEAD_FILE} was missing or altered, so the chain began anew`);
    head.open = true;
    save();
    // The key comes last and whole, because a key with no head counts as damage.
    if (!earlierKey) {
      fs.fsyncSync(fd);
      writeAtomicSync(keyPath, key, { flush: true });
    }
  } catch (error) {
    fs.closeSync(fd);
    throw error;
  }

  function close(): void {
    head.open = false;
    save();
    fs.fsyncSync(fd);
    fs.closeSync(fd);
  }
  return { key, series: head.series, crashed, noteDamage, save, close };
}
