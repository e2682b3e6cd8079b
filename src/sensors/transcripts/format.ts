import type { Item } from '../dialects/dialect';
import type { Fields } from '../protocols/json';

/** One item of a transcript. A record may be written again as it changes, so `key` tells which ones were read. */
export interface Entry {
  key?: string;
  /** Unix time. */
  timeMs: number;
  item: Item;
}

interface Common {
  provider: string;
  /** Matches the end of the file's path. */
  path: RegExp;
}

/** A file that grows by one JSON object a line. */
export interface LineFormat extends Common {
  entries(record: Fields): Entry[];
}

/** One JSON object, which is written again whole as it grows. Its entries need keys. */
export interface DocumentFormat extends Common {
  whole: true;
  entries(document: Fields): Entry[];
}

/** An SQLite database, which all of a user's or a project's sessions share. */
export interface StoreFormat extends Common {
  tables: string[];
  /** Takes a Unix time in milliseconds, and gives the rows written since. */
  query: string;
  entries(row: Fields): Entry[];
}

export type Format = LineFormat | DocumentFormat | StoreFormat;
