/** The policy versions that have decided, one file each in the state directory. */
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import { newestFirst, trimFolder } from '../model/folder';
import type { PolicyVersion } from '../model/history';
import type { LoadedPolicies } from '../policy';
import type { PlacedRule } from '../policy/load/diagnostic';

const KEPT = { files: 256, bytes: 128 * 1024 * 1024 };
export const VERSIONS_FOLDER = 'policy-versions';

export function versionOf({ set, files }: LoadedPolicies, paths: string[], local: PlacedRule[] = []): PolicyVersion {
  const sources = [...files.flatMap(({ contents }) => contents?.rules ?? []), ...local].map(
    ({ rule, position: { file, line } }) => ({ policy: rule.policy, rule: rule.name, file, line }),
  );
  return { set, loaded: new Date().toISOString(), paths, sources };
}

/** Writes the version whole or not at all, and removes those loaded longest ago past the limit. */
export function keepVersion(stateDir: string, version: PolicyVersion): void {
  const dir = join(stateDir, VERSIONS_FOLDER);
  mkdirSync(dir, { recursive: true, mode: 0o750 });
  writeAtomicSync(join(dir, `${version.set.version}.json`), JSON.stringify(version));
  trimFolder(dir, KEPT);
}

/** The version that was loaded last, if any. Throws if its file is damaged. */
export function latestVersion(stateDir: string): PolicyVersion | undefined {
  const dir = join(stateDir, VERSIONS_FOLDER);
  const latest = existsSync(dir) ? newestFirst(dir).find(({ path }) => path.endsWith('.json')) : undefined;
  return latest && (JSON.parse(readFileSync(latest.path, 'utf8')) as PolicyVersion);
}

/** Undefined if there is no such version, or a crash has cut its file short. */
export async function readVersion(stateDir: string, version: string): Promise<PolicyVersion | undefined> {
  if (!/^[0-9a-f]{1,64}$/.test(version)) return undefined;
  try {
    return JSON.parse(await readFile(join(stateDir, VERSIONS_FOLDER, `${version}.json`), 'utf8')) as PolicyVersion;
  } catch (error) {
    if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
