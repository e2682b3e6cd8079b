import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { backendFix } from '../../control/lsm';
import type { DaemonStatus } from '../../control/ports';
import type { Protection } from '../../model/dashboard';
import { orUndefined } from '../../model/or-undefined';

type Ready = Partial<Pick<DaemonStatus, 'backend' | 'canary'>>;

function readyLineOf(stateDir: string): Ready {
  const lines = readFileSync(join(stateDir, 'daemon.log'), 'utf8').split('\n');
  return JSON.parse(lines.findLast((line) => line.includes('"msg":"ready"')) ?? '{}') as Ready;
}

/** Only root can try a backend, so with no daemon this goes by what the latest of these runs logged at its start. */
export function lastProtection(runs: string[]): Protection | null {
  for (const run of runs) {
    const { backend, canary } = orUndefined(() => readyLineOf(run)) ?? {};
    if (backend && canary) return { backend, dry_run: false, fix: backendFix(canary) };
  }
  return null;
}
