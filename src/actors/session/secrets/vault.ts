/** The secret values that one session could come by, and the files that hold them. They stay in memory. */
import type { Content, FileReading, Secret } from '../../../model/secrets';

/** For one session. */
export const MOST_VALUES = 4096;
export const MOST_FILES = 4096;
/** A file with more lines in doubt than this is never taken for public. */
const MOST_DOUBTFUL = 64;
/** How much of what the user and the model have written is remembered, in characters. */
const SAID_KEPT = 1 << 20;

export class Vault {
  /** By path. A value stays watched after it has left its file, since it still opens what it opened. */
  readonly files = new Map<string, FileReading>();
  /** By value: where it was found. */
  private readonly sources = new Map<string, Secret[]>();
  /** Texts that were never secret: they are committed, or the conversation had them first. */
  private readonly open = new Set<string>();
  /** Secrets that the user has pasted or approved. */
  private readonly given = new Set<string>();
  private readonly asked = new Set<string>();
  private said = '';
  /** Something was left out for want of room. */
  overflowed = false;

  noteSaid(text: string): void {
    this.said += `\n${text}`;
    if (this.said.length > 2 * SAID_KEPT) this.said = this.said.slice(-SAID_KEPT);
  }

  addSecrets(secrets: Secret[]): void {
    for (const secret of secrets) {
      const known = this.sources.get(secret.value);
      if (known) {
        if (!known.some(({ file }) => file === secret.file)) known.push(secret);
      } else if (this.sources.size >= MOST_VALUES) {
        this.overflowed = true;
      } else {
        this.sources.set(secret.value, [secret]);
        if (this.said.includes(secret.value)) this.open.add(secret.value);
      }
    }
  }

  addFile(path: string, reading: FileReading): void {
    if (this.files.size < MOST_FILES) this.files.set(path, reading);
    else this.overflowed = true;
    this.addSecrets(reading.secrets);
  }

  /** The texts that nobody has yet looked for in a repository. */
  unchecked(): string[] {
    const doubtful = [...this.files.values()].flatMap((file) =>
      file.doubtful.length > MOST_DOUBTFUL ? [] : file.doubtful,
    );
    return [...this.sources.keys(), ...doubtful].filter((text) => !this.asked.has(text) && !this.open.has(text));
  }

  noteChecked(texts: string[]): void {
    for (const text of texts) this.asked.add(text);
  }

  noteCommitted(texts: string[]): void {
    for (const text of texts) this.open.add(text);
  }

  give(values: string[]): void {
    for (const value of values) this.given.add(value);
  }

  /** Every value that must stay out of the log. */
  secretValues(): string[] {
    return [...this.sources.keys()].filter((value) => !this.open.has(value));
  }

  /** For each value that must also stay out of the conversation, the places where it was found. */
  withheld(): Secret[][] {
    return this.secretValues().flatMap((value) => (this.given.has(value) ? [] : [this.sources.get(value)!]));
  }

  contentOf({ secrets, doubtful }: FileReading): Content {
    if (secrets.some(({ value }) => !this.open.has(value))) return 'secret';
    return doubtful.every((text) => this.open.has(text)) ? 'public' : 'unknown';
  }
}
