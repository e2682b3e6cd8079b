/** Replaces a file in one step: a reader finds the old content or the new, and never a part. A link is not followed. */
import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export interface WriteOptions {
  /** 0o600 by default. */
  mode?: number;
  /** Waits until the content is on the disk, so that it is whole after a power cut too. */
  flush?: boolean;
}

const draftBeside = (path: string): string => join(dirname(path), `.draft-${randomUUID()}`);

export function writeAtomicSync(path: string, content: string | Uint8Array, options?: WriteOptions): void {
  const draft = draftBeside(path);
  try {
    writeFileSync(draft, content, { flag: 'wx', mode: 0o600, ...options });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export async function writeAtomic(path: string, content: string | Uint8Array, options?: WriteOptions): Promise<void> {
  const draft = draftBeside(path);
  try {
    await writeFile(draft, content, { flag: 'wx', mode: 0o600, ...options });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}
