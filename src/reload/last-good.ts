/** Each policy file's last good contents, kept in the state directory so that they outlive a restart. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { latestVersion } from '../history/versions';
import { writeAtomicSync } from '../model/atomic-write';
import { type Log, orWarn } from '../model/log';
import { sha256Hex } from '../model/sha256';
import type { PolicyFile } from '../policy/load/policies';
import { filesOfVersion } from './files-of-version';

const FORMAT = 1;

/** Nothing here throws. */
export interface LastGood {
  read(): PolicyFile[];
  write(files: PolicyFile[]): void;
}

/** For a daemon that runs nothing under an invalid file. */
export const NO_LAST_GOOD: LastGood = { read: () => [], write: () => {} };

export function openLastGood(stateDir: string, log: Pick<Log, 'warn'>): LastGood {
  const file = join(stateDir, 'last-good-policies.json');
  let written: string | undefined;

  function stored(): PolicyFile[] | undefined {
    if (!existsSync(file)) return undefined;
    written = readFileSync(file, 'utf8');
    const { format, digest, files } = JSON.parse(written) as { format: number; digest: string; files: PolicyFile[] };
    if (format !== FORMAT) throw new Error(`its format is ${format}, and this version reads ${FORMAT}`);
    if (digest !== sha256Hex(JSON.stringify(files))) throw new Error('it is damaged');
    return files;
  }

  /** The record of the policy version that decided last holds the same rules, though not file by file. */
  function recovered(): PolicyFile[] | undefined {
    const version = latestVersion(stateDir);
    return version && filesOfVersion(version);
  }

  const tryReading = (source: typeof stored): PolicyFile[] | undefined =>
    orWarn(log, { file }, 'could not read the last good policies', source);

  return {
    read: () => tryReading(stored) ?? tryReading(recovered) ?? [],
    write(files) {
      const kept = files.flatMap(({ path, contents }) =>
        contents ? { path, contents: { ...contents, tests: [] } } : [],
      );
      const text = JSON.stringify({ format: FORMAT, digest: sha256Hex(JSON.stringify(kept)), files: kept });
      if (text === written) return;
      orWarn(log, { file }, 'could not keep the last good policies', () => {
        writeAtomicSync(file, text, { flush: true });
        written = text;
      });
    },
  };
}
