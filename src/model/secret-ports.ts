/** What the secret guard needs of the kernel and of the host. */
import type { SessionKey } from './kernel';
import type { Content, FileStamp, ReadResult, Secret } from './secrets';
import type { Effect } from './verdict';

/** The secret guard's part of the kernel. Calls that name an ended session do nothing. */
export interface SecretKernel {
  /** Replaces the session's values, and returns their fingerprints in the same order. `rule` counts in `generation`. */
  watch(session: SessionKey, generation: number, values: { value: string; rule: number; effect: Effect }[]): bigint[];
  /** `keys` is the text that a refused command is shown. */
  mark(session: SessionKey, file: FileStamp, content: Content, keys?: string): void;
  /** The fingerprints of the values that hold the agent's link. */
  held(session: SessionKey): bigint[];
  /** These values hold the link no more. Once none does, what was held is sent. */
  letGo(session: SessionKey, fingerprints: bigint[]): void;
  /** Continues a process that the kernel stopped until a file was read. */
  resume(session: SessionKey, pid: number): void;
  /** Stops watching the session. A held link stays held. */
  release(session: SessionKey): void;
}

/** All that one session's secret guard needs from outside. */
export interface SessionSecrets {
  kernel: SecretKernel;
  environment(): Secret[];
  /** The file is unchanged if it still has the stamp `since`. */
  read(path: string, since: bigint | undefined, isWanted: () => boolean): Promise<ReadResult>;
  /** Those of the texts that the repositories of these files had in their last commit when they were first asked. */
  committed(files: string[], texts: string[]): Promise<Set<string>>;
  /** Has exactly these values, beside other sessions', taken out of all that is stored or sent. */
  redact(values: string[]): void;
  /** Overwrites the values in one of the agent's own files. */
  erase(path: string, values: string[]): Promise<void>;
}
