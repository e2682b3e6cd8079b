import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { growingCache } from '../model/cache';
import type { Log } from '../model/log';
import type { Owner } from '../model/session';
import { sha256Hex } from '../model/sha256';
import { type ArchiveRoom, diskBytes, META, openArchiveRoom } from './archive-room';
import { readOwnedPart } from './owned-file';
import { redactSecrets } from './secrets';
import { redactKnown } from './secrets/known';

const MIB = 1024 * 1024;
const FILE_LIMIT = 5 * MIB;
const DEFAULT_MIB = 512;
/** The part of the archive that one session may hold. */
const SESSION_SHARE = 0.5;
/** Of a compiled program that a session builds again and again, the first copy stays, and this many of the latest. */
const REBUILDS_KEPT = 2;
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
  reason: 'agent-written-executable' | 'interpreter-script';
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

interface Build {
  copy: string;
  sha256: string;
}

interface Holdings {
  hashes: Set<string>;
  /** The copies of each compiled program, by its path, oldest first. */
  builds: Map<string, Build[]>;
}

const isCompiled = (content: Buffer): boolean => content.toString('latin1', 0, 4) === '\x7fELF';

/** Returns the copy that this build makes one too many, if any. */
function noteBuild(holdings: Holdings, path: string, build: Build): string | undefined {
  const builds = [...(holdings.builds.get(path) ?? []), build];
  const [superseded] = builds.length > 1 + REBUILDS_KEPT ? builds.splice(1, 1) : [];
  holdings.builds.set(path, builds);
  if (superseded) holdings.hashes.delete(superseded.sha256);
  return superseded?.copy;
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
    await writeFile(target + META, meta, options);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    await Promise.all([target, target + META].map((path) => rm(path, { force: true })));
    throw error;
  }
}

export interface ArchiveOptions {
  dir: string;
  limitMiB?: number;
  log: Log;
}

/** Keeps what sessions wrote and then ran. */
export function openScriptArchive({ dir, limitMiB = DEFAULT_MIB, log }: ArchiveOptions): ScriptArchive {
  const sessionLimit = limitMiB * MIB * SESSION_SHARE;
  // Read at the first copy, so that it does not hold up the start.
  let opened: ArchiveRoom | undefined;
  const sessions = growingCache<string, Holdings>(SESSIONS_KEPT);
  let queue: Promise<unknown> = Promise.resolve();
  let queued = 0;
  let overloaded = false;

  function holdingsOf(id: string): Holdings {
    const holdings = sessions.get(id) ?? { hashes: new Set<string>(), builds: new Map() };
    sessions.set(id, holdings);
    return holdings;
  }

  async function copy(script: Script): Promise<string | undefined> {
    const { sessionId, pid, path, reason, argv } = script;
    const { content, modified } = await readOwnedPart(path, script, 0, FILE_LIMIT, FILE_LIMIT);
    const sha256 = sha256Hex(content);
    const holdings = holdingsOf(sessionId);
    if (holdings.hashes.has(sha256)) return undefined;

    const kept = Buffer.from(redactKnown(content.toString('latin1')), 'latin1');
    const about = { session_id: sessionId, pid, path, reason, argv: redactSecrets(argv), sha256, size: content.length };
    const facts = { ...about, ...(!kept.equals(content) && { redacted: true }) };
    const meta = `${JSON.stringify({ ...facts, archived_at: new Date().toISOString() }, undefined, 2)}\n`;
    const bytes = diskBytes(kept.length, Buffer.byteLength(meta));
    const room = (opened ??= await openArchiveRoom(dir, limitMiB * MIB));
    if (room.heldBy(sessionId) + bytes > sessionLimit)
      throw new Error(`its session has used up its ${sessionLimit} bytes`);
    const copies = await room.makeRoom(bytes);
    if (copies > 0) log.info({ copies }, 'the script archive is full, so earlier copies were removed');

    const folder = join(dir, sessionId);
    const target = join(folder, archiveName(path, modified, sha256));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const written = await writePair(target, kept, meta);
    holdings.hashes.add(sha256);
    if (!written) return undefined;
    room.add(sessionId, target, bytes);
    const superseded = isCompiled(content) && noteBuild(holdings, path, { copy: target, sha256 });
    if (superseded) await room.remove(sessionId, superseded);
    return target;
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
