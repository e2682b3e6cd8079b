/** The secret guard's shared types. See docs/internals/secrets.md. */

/** What a file holds. The index is the kernel's `enum content`. */
export const CONTENTS = ['unknown', 'secret', 'public'] as const;
export type Content = (typeof CONTENTS)[number];

/** What the kernel did with a value that was on its way to the agent. The index is its `enum fate`. */
export const FATES = ['refused', 'held', 'passed'] as const;
export type Fate = (typeof FATES)[number];

/** The path by which rules and alerts know the environment that the session started with. */
export const ENVIRONMENT = '/proc/self/environ';

export interface SecretName {
  file: string;
  key: string;
}

export interface Secret extends SecretName {
  value: string;
}

/** What an alert says of a secret. `shown` means that it was found in the conversation. */
export interface SecretFinding extends SecretName {
  fate: Fate | 'shown';
  /** The name of the process that wrote or read it. */
  comm?: string;
  /** How it was written in the conversation, such as `base64`. */
  form?: string;
}

export function describeSecret({ file, key }: SecretName): string {
  return `${key} of ${file === ENVIRONMENT ? 'the environment' : file}`;
}

export function describeFinding(finding: SecretFinding): string {
  const { fate, comm, form } = finding;
  const how = fate === 'shown' ? `to the model${form === 'plain' ? '' : `, as ${form}`}` : comm && `through ${comm}`;
  return ['expose', describeSecret(finding), how, fate === 'held' && "(the agent's link was held)"]
    .filter(Boolean)
    .join(' ');
}

/** The kernel's word that it found a value. */
export interface Exposure {
  fingerprint: bigint;
  fate: Fate;
  pid?: number;
  comm?: string;
}

/** A file as it was at one moment. */
export interface FileStamp {
  file: Uint8Array;
  stamp: bigint;
}

/** What the daemon found in a file. */
export interface FileReading extends FileStamp {
  /** Where its path leads. */
  target: string;
  /** Those that can be watched. */
  secrets: Secret[];
  keys: string[];
  /** The file's other parts that may be secret: values that are too short to watch, and lines that are no settings. */
  doubtful: string[];
}

/** A file that is not wanted, is too large, or is not the user's to read has only its stamp. */
export type ReadResult = FileReading | (FileStamp & { secrets?: undefined }) | 'unchanged' | 'gone';
