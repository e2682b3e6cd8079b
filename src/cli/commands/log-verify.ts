import { existsSync, statSync } from 'node:fs';
import { DEFAULT_STATE_DIR } from '../../control/address';
import { type LogFinding, type Verification, verifyLog } from '../../export/verify';
import { describeLosses } from '../../model/losses';
import { endedRuns } from '../../model/user-store';
import { explainUnreadable } from '../log-access';
import { printResult } from '../output';

const ALTERED = 1;
const INCOMPLETE = 3;

export interface VerifyFlags {
  json?: boolean;
  stateDir?: string;
  walDir?: string;
  key?: string;
}

const lineOf = ({ file, line, kind, text }: LogFinding): string => `${file}${line ? `:${line}` : ''}: ${kind}: ${text}`;

function verifyIn(stateDir: string, walDir?: string, key?: string): Verification {
  return explainUnreadable(stateDir, () => verifyLog(stateDir, walDir, key));
}

/** The caller's past runs and, for root, the host daemon's log. */
function verifyOwn(): Verification {
  const runs = endedRuns();
  if (runs.length === 0) return verifyIn(DEFAULT_STATE_DIR);
  const host = process.getuid?.() === 0 && existsSync(DEFAULT_STATE_DIR);
  const all = [...(host ? [DEFAULT_STATE_DIR] : []), ...runs].map((stateDir) => ({ stateDir, ...verifyIn(stateDir) }));
  const findings = (list: 'faults' | 'notes'): LogFinding[] =>
    all.flatMap((each) => each[list].map((found) => ({ ...found, file: `${each.stateDir}: ${found.file}` })));
  const losses: Record<string, number> = {};
  for (const [where, count] of all.flatMap((each) => Object.entries(each.losses ?? {})))
    losses[where] = (losses[where] ?? 0) + count;
  const bySession = Object.fromEntries(all.flatMap((each) => Object.entries(each.session_losses ?? {})));
  return {
    ok: all.every(({ ok }) => ok),
    keyed: all.every(({ keyed }) => keyed),
    segments: all.reduce((sum, { segments }) => sum + segments, 0),
    records: all.reduce((sum, { records }) => sum + records, 0),
    faults: findings('faults'),
    notes: findings('notes'),
    ...(Object.keys(losses).length > 0 && { losses, session_losses: bySession }),
  };
}

export function logVerify({ stateDir, walDir, key, json }: VerifyFlags): number {
  // A mistyped flag must not read as a log that was removed.
  if (walDir !== undefined && !statSync(walDir, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--wal-dir: ${walDir} is not a folder`);
  if (key !== undefined && (statSync(key, { throwIfNoEntry: false })?.isDirectory() ?? true))
    throw new Error(`--key: ${key} is not a file`);
  const result =
    (stateDir ?? walDir ?? key) === undefined ? verifyOwn() : verifyIn(stateDir ?? DEFAULT_STATE_DIR, walDir, key);
  const { ok, keyed, records, segments, faults, notes, losses = {}, session_losses: sessions = {} } = result;
  const sound = keyed ? 'the log is intact' : 'the hashes fit, but only root can check the keyed checkpoints';
  const flaw = faults.length > 0 ? 'the log was ALTERED' : `the log is INCOMPLETE, with ${describeLosses(losses)}`;
  const lost = Object.entries(sessions).map(([id, counts]) => `session ${id}: ${describeLosses(counts)}`);
  const verdict = `${ok ? sound : flaw}: ${records} records in ${segments} segments`;
  printResult({ json }, result, ...[...notes, ...faults].map(lineOf), ...lost, verdict);
  if (ok) return 0;
  return faults.length > 0 ? ALTERED : INCOMPLETE;
}
