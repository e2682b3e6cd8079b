/** Reads the offset DB and `signatures.json`. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Overrides } from '../../model/probes';

export const BUILD_ID = /^([0-9a-f]{2})+$/i;
export const SIGNATURE_BYTES = { min: 8, max: 256 };

const pattern = z
  .string()
  .trim()
  .regex(
    new RegExp(
      `^([0-9a-f]{2}|\\?\\??)(\\s+([0-9a-f]{2}|\\?\\??)){${SIGNATURE_BYTES.min - 1},${SIGNATURE_BYTES.max - 1}}$`,
      'i',
    ),
    `expected ${SIGNATURE_BYTES.min} to ${SIGNATURE_BYTES.max} hex bytes, with ?? for any`,
  );
const offsets = z.record(z.string(), z.int().nonnegative());
const offsetDb = z.record(z.string().regex(BUILD_ID), offsets, {
  error: ({ code }) => (code === 'invalid_key' ? 'expected a build-id in hex' : undefined),
});
const signatureFile = z.record(z.string(), z.object({ _offsets: offsets.optional() }).catchall(pattern));

/** A file that is missing or blank holds nothing. Throws if it is malformed. */
function readJson<T>(path: string, schema: z.ZodType<T>): T {
  try {
    const result = schema.safeParse(JSON.parse(readFileSync(path, 'utf8').trim() || '{}'));
    if (result.success) return result.data;
    throw new Error(
      result.error.issues.map((issue) => [issue.path.join('.'), issue.message].filter(Boolean).join(': '))[0],
    );
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return schema.parse({});
    throw new Error(`${path}: ${(error as Error).message}`, { cause: error });
  }
}

export function readOffsetDb(path: string): Overrides['offsets'] {
  return Object.fromEntries(Object.entries(readJson(path, offsetDb)).map(([id, entry]) => [id.toLowerCase(), entry]));
}

export function readSignatureFile(path: string): Record<string, Record<string, unknown>> {
  return readJson(path, signatureFile);
}

export function signaturesBeside(offsetDbPath: string): string {
  return join(dirname(offsetDbPath), 'signatures.json');
}

export function readSignatures(path: string): Overrides['signatures'] {
  return Object.values(readSignatureFile(path)).flatMap((provider) =>
    Object.entries(provider).flatMap(([name, pattern]) => (typeof pattern === 'string' ? [{ name, pattern }] : [])),
  );
}
