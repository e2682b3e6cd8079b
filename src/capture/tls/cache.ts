/** Keeps resolutions on disk, by the content of the file that they describe. */
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { writeAtomicSync } from '../../model/atomic-write';
import { trimFolder } from '../../model/folder';
import { orUndefined } from '../../model/or-undefined';
import type { Overrides, Probe, Resolution } from '../../model/probes';
import { sha256Hex } from '../../model/sha256';
import { packageVersion } from '../../model/version';
import { type Elf, ElfError, openElf } from './elf';
import { resolve, sampleDigest } from './resolve';

/** A file that is searched faster than this is not worth an entry. */
const SMALLEST_KEPT = 4 << 20;
const ENTRIES_KEPT = 256;
/** The code on each side of a probe that must be unchanged for an entry to count. */
const GUARD_BYTES = 256;

const stored = z.object({ resolution: z.string(), seal: z.string() });

export interface ResolveRequest {
  path: string;
  overrides: Overrides;
  cacheDir: string;
}

/**
 * A hash of the resolution and the code around its probes. An entry's name hashes only samples, which may miss that
 * code.
 */
function sealOf(elf: Elf, resolution: string): string {
  const hash = createHash('sha256').update(resolution);
  for (const { offset } of (JSON.parse(resolution) as { probes: Probe[] }).probes) {
    const from = Math.max(0, offset - GUARD_BYTES);
    hash.update(elf.read(from, Math.min(offset + GUARD_BYTES, elf.size) - from));
  }
  return hash.digest('hex');
}

function recall(elf: Elf, entry: string): Resolution | undefined {
  const { resolution, seal } = stored.parse(JSON.parse(fs.readFileSync(entry, 'utf8')));
  return seal === sealOf(elf, resolution) ? (JSON.parse(resolution) as Resolution) : undefined;
}

function keep(elf: Elf, cacheDir: string, entry: string, found: Resolution): void {
  const resolution = JSON.stringify(found);
  try {
    fs.mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    writeAtomicSync(entry, JSON.stringify({ resolution, seal: sealOf(elf, resolution) }));
    trimFolder(cacheDir, { files: ENTRIES_KEPT });
  } catch {
    // A full disk costs only the time to search the file again.
  }
}

/** For a malformed file, the result has no probes, and `doubts` says what is wrong. */
export function resolveFile({ path, overrides, cacheDir }: ResolveRequest): Resolution {
  const fd = fs.openSync(path, 'r');
  try {
    const elf = openElf(fd);
    if (elf.size < SMALLEST_KEPT) return resolve(elf, overrides);
    const content = sampleDigest(elf, [{ offset: 0, size: elf.size }]);
    const entry = join(cacheDir, `${sha256Hex(JSON.stringify([packageVersion(), content, overrides]))}.json`);
    const known = orUndefined(() => recall(elf, entry));
    if (known) return known;
    const found = resolve(elf, overrides);
    keep(elf, cacheDir, entry, found);
    return found;
  } catch (error) {
    if (error instanceof ElfError) return { code: '', probes: [], doubts: [error.message] };
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}
