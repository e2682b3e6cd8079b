/** The content encodings that a model's server may use. */
import { execFileSync } from 'node:child_process';
import * as zlib from 'node:zlib';

export const zstd = (bytes: Buffer, ...options: string[]) =>
  execFileSync('zstd', ['-c', ...options], { input: bytes, maxBuffer: 1 << 28 });

export const CODINGS: Record<string, (bytes: Buffer) => Buffer> = {
  identity: (bytes) => bytes,
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 1 } }),
  zstd: (bytes) => zstd(bytes),
};

/** Undoes what an agent does to a request's body. */
export function decoded(bytes: Buffer, coding?: string): Buffer {
  if (coding === 'zstd') return zstd(bytes, '-d');
  return coding === 'gzip' ? zlib.gunzipSync(bytes) : bytes;
}
