/** What a later daemon needs in order to carry on with the sessions and events that the kernel still holds. */
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../actors/ports';
import type { Snapshot } from '../actors/session/snapshot';
import { writeAtomicSync } from '../model/atomic-write';
import type { RuleBook } from '../model/session';

/** Raise this when `Snapshot` or `RuleBook` changes shape. Entries in another format are discarded. */
const FORMAT = 1;

interface Entries {
  session: Snapshot;
  rules: RuleBook;
}

/** Nothing here throws: without the journal, a restart knows less about a session and enforces the same. */
export interface Journal {
  read<K extends keyof Entries>(kind: K): Entries[K][];
  write<K extends keyof Entries>(kind: K, key: string | number, entry: Entries[K]): void;
  remove(kind: keyof Entries, key: string | number): void;
}

/** For a daemon whose sessions end with it. */
export const NO_JOURNAL: Journal = { read: () => [], write: () => {}, remove: () => {} };

export function journalIn(stateDir: string): string {
  return join(stateDir, 'journal');
}

export function openJournal(stateDir: string, log: Log): Journal {
  const dir = journalIn(stateDir);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const fileOf = (kind: string, key: string | number): string => join(dir, `${kind}-${key}.json`);

  function attempt(file: string, step: () => void): void {
    try {
      step();
    } catch (error) {
      log.warn({ file, err: error }, 'could not update the journal');
    }
  }

  function entryIn<T>(file: string): T[] {
    try {
      const { format, entry } = JSON.parse(readFileSync(file, 'utf8')) as { format: number; entry: T };
      if (format === FORMAT) return [entry];
    } catch (error) {
      log.warn({ file, err: error }, 'discarded a damaged journal entry');
    }
    attempt(file, () => rmSync(file));
    return [];
  }

  return {
    read: <K extends keyof Entries>(kind: K) =>
      readdirSync(dir)
        .filter((name) => name.startsWith(`${kind}-`))
        .flatMap((name) => entryIn<Entries[K]>(join(dir, name))),
    write: (kind, key, entry) =>
      attempt(fileOf(kind, key), () => writeAtomicSync(fileOf(kind, key), JSON.stringify({ format: FORMAT, entry }))),
    remove: (kind, key) => attempt(fileOf(kind, key), () => rmSync(fileOf(kind, key), { force: true })),
  };
}
