/** What a later daemon needs in order to carry on with the sessions and events that the kernel still holds. */
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Snapshot } from '../actors/session/snapshot';
import { writeAtomicSync } from '../model/atomic-write';
import { type Log, orWarn } from '../model/log';
import type { RuleBook } from '../model/session';
import { ENTRY_SCHEMAS } from './journal-schema';

/** Raise this when `Snapshot` or `RuleBook` changes shape. Entries in another format are set aside. */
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

  const attempt = (file: string, step: () => void): void => orWarn(log, { file }, 'could not update the journal', step);

  /** The kernel still holds the session, so it is adopted anew. The file is kept for whoever asks what went wrong. */
  function entryIn<K extends keyof Entries>(kind: K, file: string): Entries[K][] {
    try {
      const { format, entry } = (JSON.parse(readFileSync(file, 'utf8')) ?? {}) as { format: number; entry: Entries[K] };
      if (format !== FORMAT) throw new Error(`expected format ${FORMAT}, got ${format}`);
      const [issue] = ENTRY_SCHEMAS[kind].safeParse(entry).error?.issues ?? [];
      if (issue) throw new Error(`${['entry', ...issue.path].join('.')}: ${issue.message}`);
      return [entry];
    } catch (error) {
      log.error({ file, cause: (error as Error).message }, 'set a damaged journal entry aside, as *.damaged');
      attempt(file, () => renameSync(file, `${file}.damaged`));
      return [];
    }
  }

  return {
    read: <K extends keyof Entries>(kind: K) =>
      readdirSync(dir)
        .filter((name) => name.startsWith(`${kind}-`) && name.endsWith('.json'))
        .flatMap((name) => entryIn(kind, join(dir, name))),
    write: (kind, key, entry) =>
      attempt(fileOf(kind, key), () => writeAtomicSync(fileOf(kind, key), JSON.stringify({ format: FORMAT, entry }))),
    remove: (kind, key) => attempt(fileOf(kind, key), () => rmSync(fileOf(kind, key), { force: true })),
  };
}
