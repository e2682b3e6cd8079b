/** Resolves files in the pool, each once, under the administrator's overrides as they are now. */
import { join } from 'node:path';
import pLimit from 'p-limit';
import { growingCache } from '../model/cache';
import type { Log } from '../model/log';
import type { Overrides, Resolution } from '../model/probes';
import type { HeldFile } from './tls/mappings';
import { readOffsetDb, readSignatures, signaturesBeside } from './tls/overrides';
import { type Identity, identityJudge } from './tls/plan';
import type { Config } from '../daemon/config';
import type { Pool } from '../workers/pool';

const FILES_KEPT = 1024;

export interface Resolutions {
  /** Reads the overrides again. A file that has turned invalid keeps what it last held. */
  refresh(): void;
  of(file: HeldFile): Promise<Resolution & { identity: Identity }>;
}

export function openResolutions(
  { offsetDBPath, stateDir }: Pick<Config, 'offsetDBPath' | 'stateDir'>,
  pool: Pick<Pool, 'resolve'>,
  log: Log,
): Resolutions {
  const cacheDir = join(stateDir, 'resolved');
  const known = growingCache<string, Promise<Resolution>>(FILES_KEPT);
  const judge = identityJudge();
  // The pool's other thread stays free for arming.
  const oneAtATime = pLimit(1);
  const complaints = new Set<string>();
  let overrides: Overrides = { offsets: {}, signatures: [] };

  function read<T>(reader: () => T, previous: T): T {
    try {
      return reader();
    } catch (error) {
      const { message } = error as Error;
      if (!complaints.has(message)) log.error({}, `${message}. The file is not used as it stands`);
      complaints.add(message);
      return previous;
    }
  }

  function start({ path, identity }: HeldFile): Promise<Resolution> {
    const request = { path, overrides, cacheDir };
    const resolving = oneAtATime(() => pool.resolve(request));
    known.set(identity, resolving);
    resolving.catch(() => known.delete(identity));
    return resolving;
  }

  return {
    refresh(): void {
      const next = {
        offsets: read(() => readOffsetDb(offsetDBPath), overrides.offsets),
        signatures: read(() => readSignatures(signaturesBeside(offsetDBPath)), overrides.signatures),
      };
      if (JSON.stringify(next) !== JSON.stringify(overrides)) known.clear();
      overrides = next;
    },
    async of(file) {
      const resolution = await (known.get(file.identity) ?? start(file));
      return { ...resolution, identity: judge(resolution, overrides.offsets) };
    },
  };
}
