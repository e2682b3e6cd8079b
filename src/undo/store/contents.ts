/** The bytes of files, in chunks that are named by their hash and so kept once. */
import { createHash } from 'node:crypto';
import { MIB } from '../limits';
import type { Content, Version } from '../version';
import type { Database } from './database';

export const CHUNK_BYTES = MIB;
/** Smaller files of one folder that are read together share a chunk, since a row for each would take far longer. */
export const SMALL_BYTES = 16 * 1024;

export const hashOf = (bytes: Buffer | string): string =>
  createHash('sha256').update(bytes).digest('base64url').slice(0, 27);

export class Contents {
  /** What has been added to the database, in bytes. */
  added = 0;
  private last?: { hash: string; bytes: Buffer };

  /** With `aside`, new chunks go there and not into the database, or nowhere if they are too large to be merged. */
  constructor(
    private readonly database: Database,
    private readonly aside?: Map<string, Buffer>,
  ) {}

  /** Returns the chunk's name. */
  put(bytes: Buffer): string {
    const hash = hashOf(bytes);
    if (!this.aside) {
      this.added += this.database.run('INSERT OR IGNORE INTO chunks VALUES (?, ?)', hash, bytes) * bytes.length;
    } else if (bytes.length < CHUNK_BYTES) this.aside.set(hash, Buffer.from(bytes));
    return hash;
  }

  /** Keeps bytes that are already in memory. */
  keep(bytes: Buffer): Content {
    const chunks: string[] = [];
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) chunks.push(this.put(bytes.subarray(at, at + CHUNK_BYTES)));
    return { chunks, size: bytes.length };
  }

  *pieces({ chunks, at = 0, size }: Content): Generator<Buffer> {
    if (chunks.length === 1) yield this.chunk(chunks[0]!).subarray(at, at + size);
    else for (const hash of chunks) yield this.chunk(hash);
  }

  read(content: Content): Buffer {
    return Buffer.concat([...this.pieces(content)]);
  }

  sameBytes(one: Content, other: Content): boolean {
    if (one.size !== other.size) return false;
    if (one.chunks.join() === other.chunks.join() && (one.at ?? 0) === (other.at ?? 0)) return true;
    return one.size < SMALL_BYTES && this.read(one).equals(this.read(other));
  }

  same(one: Version | undefined, other: Version | undefined): boolean {
    if (!one || !other) return one === other;
    if (one.kind === 'file') return other.kind === 'file' && one.mode === other.mode && this.sameBytes(one, other);
    if (one.kind === 'link') return other.kind === 'link' && one.target === other.target;
    if (one.kind === 'folder') return other.kind === 'folder' && one.mode === other.mode;
    return other.kind === 'left-out' && one.stamp === other.stamp;
  }

  private chunk(hash: string): Buffer {
    const held = this.last?.hash === hash ? this.last.bytes : this.aside?.get(hash);
    if (held) return held;
    const [stored] = this.database.column<ArrayBuffer>('SELECT bytes FROM chunks WHERE hash = ?', hash);
    const bytes = stored && Buffer.from(stored);
    if (!bytes || hashOf(bytes) !== hash) throw new Error(`${this.database.file} is damaged: it lacks chunk ${hash}`);
    this.last = { hash, bytes };
    return bytes;
  }
}
