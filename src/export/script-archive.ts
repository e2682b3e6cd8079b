import { createHash } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { growingCache } from '../model/cache';
import type { Reporter } from './event-log';
import { type Owner, readOwnedPart } from './owned-file';
import { redactSecrets } from './secrets';

const FILE_LIMIT = 5 * 1024 * 1024;
/** What one session may add to the archive, so that an agent cannot fill the disk through it. */
const SESSION_LIMIT = 256 * 1024 * 1024;
const BLOCK = 4096;
const QUEUE_LIMIT = 1024;
/** Sessions whose hashes are remembered. */
const SESSIONS_KEPT = 1024;
/** Leaves room in a 255-byte name for the time, the hash and `.meta.json`. */
const NAME_LIMIT = 200;

export interface Script extends Owner {
  sessionId: string;
  pid: number;
  /** Absolute and resolved. */
  path: string;
  reason: 'agent-written-executable' | 'interpreter-script' | 'agent-written-arg';
  argv: string[];
}

export interface ScriptArchive {
  /**
   * Copies the file, and resolves to the copy's path: or to undefined if the session's archive has this content
   * already, or if the file may not or cannot be copied, which is reported. Never rejects.
   */
  store(script: Script): Promise<string | undefined>;
  /** Resolves once every `store` so far has. */
  idle(): Promise<void>;
}

interface Holdings {
  hashes: Set<string>;
  bytes: number;
}

function archiveName(path: string, modified: Date, sha256: string): string {
  const stamp = modified.toISOString().replace(/[-:]|\.\d+Z$/g, '');
  const name = basename(path).replace(/[\p{Cc}\p{Cf}]/gu, '_');
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(NAME_LIMIT));
  return `${stamp}_${sha256.slice(0, 12)}_${name.slice(0, read)}`;
}

/** Writes the copy and its metadata, or neither. A copy from before a restart is left as it is. */
async function writePair(target: string, content: Buffer, meta: string): Promise<boolean> {
  const options = { flag: 'wx', mode: 0o600 };
  try {
    await writeFile(target, content, options);
    await writeFile(`${target}.meta.json`, meta, options);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    await Promise.all([target, `${target}.meta.json`].map((path) => rm(path, { force: true })));
    throw error;
  }
}

/** Keeps what sessions wrote and then ran. */
export function openScriptArchive({ dir, log }: { dir: string; log: Reporter }): ScriptArchive {
  const sessions = growingCache<string, Holdings>(SESSIONS_KEPT);
  let queue: Promise<unknown> = Promise.resolve();
  let queued = 0;
  let overloaded = false;

  function holdingsOf(id: string): Holdings {
    const holdings = sessions.get(id) ?? { hashes: new Set<string>(), bytes: 0 };
    sessions.set(id, holdings);
    return holdings;
  }

  async function copy(script: Script): Promise<string | undefined> {
    const { sessionId, pid, path, reason, argv } = script;
    const { content, modified } = await readOwnedPart(path, script, 0, FILE_LIMIT, FILE_LIMIT);
    const sha256 = createHash('sha256').update(content).digest('hex');
    const holdings = holdingsOf(sessionId);
    if (holdings.hashes.has(sha256)) return undefined;

    const facts = { session_id: sessionId, pid, path, reason, argv: redactSecrets(argv), sha256, size: content.length };
    const meta = `${JSON.stringify({ ...facts, archived_at: new Date().toISOString() }, undefined, 2)}\n`;
    const bytes = holdings.bytes + content.length + Buffer.byteLength(meta) + 2 * BLOCK;
    if (bytes > SESSION_LIMIT) throw new Error(`its session has used up its ${SESSION_LIMIT} bytes`);

    const folder = join(dir, sessionId);
    const target = join(folder, archiveName(path, modified, sha256));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const written = await writePair(target, content, meta);
    holdings.hashes.add(sha256);
    holdings.bytes = bytes;
    return written ? target : undefined;
  }

  function report(script: Script, cause: string): undefined {
    log.warn({ session: script.sessionId, path: script.path, cause }, 'a script was not archived');
  }

  return {
    store(script) {
      if (queued >= QUEUE_LIMIT) {
        if (!overloaded) report(script, `${QUEUE_LIMIT} are waiting; more are skipped until there is room`);
        overloaded = true;
        return Promise.resolve(undefined);
      }
      queued++;
      // One at a time: a file system that hangs then holds one of Node's I/O threads, not all of them.
      const stored = queue
        .then(() => copy(script))
        .catch((error: Error) => report(script, error.message))
        .finally(() => {
          if (--queued === 0) overloaded = false;
        });
      queue = stored;
      return stored;
    },
    idle: async () => void (await queue),
  };
}
