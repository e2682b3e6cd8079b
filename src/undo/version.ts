/** What is at a path at one moment. Where there is nothing, the version is undefined. */
import type { LeftOutReason } from '../model/undo';

/** `size` bytes of these chunks, end to end, from `at`. */
export interface Content {
  chunks: string[];
  at?: number;
  size: number;
}

export type Version = {
  /** That of the entry which it was read from. Absent if the entry may have changed since with no new stamp. */
  stamp?: string;
} & (
  | ({ kind: 'file'; mode: number } & Content)
  | { kind: 'link'; target: string }
  | { kind: 'folder'; mode: number }
  | { kind: 'left-out'; why: LeftOutReason; size?: number }
);

export type FileVersion = Extract<Version, { kind: 'file' }>;

export interface Change {
  path: string;
  before?: Version;
  after?: Version;
}

export function chunksOf(versions: (Version | undefined)[]): string[] {
  return [...new Set(versions.flatMap((version) => (version?.kind === 'file' ? version.chunks : [])))];
}
