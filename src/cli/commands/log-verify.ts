import { statSync } from 'node:fs';
import { DEFAULT_STATE_DIR } from '../../control/address';
import { type LogFinding, verifyLog } from '../../export/verify';
import { describeLosses } from '../../model/losses';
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

export function logVerify({ stateDir = DEFAULT_STATE_DIR, walDir, key, json }: VerifyFlags): number {
  // A mistyped flag must not read as a log that was removed.
  if (walDir !== undefined && !statSync(walDir, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--wal-dir: ${walDir} is not a folder`);
  if (key !== undefined && (statSync(key, { throwIfNoEntry: false })?.isDirectory() ?? true))
    throw new Error(`--key: ${key} is not a file`);
  const result = explainUnreadable(stateDir, () => verifyLog(stateDir, walDir, key));
  const { ok, keyed, records, segments, faults, notes, losses = {}, session_losses: sessions = {} } = result;
  const sound = keyed ? 'the log is intact' : 'the hashes fit, but only root can check the keyed checkpoints';
  const flaw = faults.length > 0 ? 'the log was ALTERED' : `the log is INCOMPLETE, with ${describeLosses(losses)}`;
  const lost = Object.entries(sessions).map(([id, counts]) => `session ${id}: ${describeLosses(counts)}`);
  const verdict = `${ok ? sound : flaw}: ${records} records in ${segments} segments`;
  printResult({ json }, result, ...[...notes, ...faults].map(lineOf), ...lost, verdict);
  if (ok) return 0;
  return faults.length > 0 ? ALTERED : INCOMPLETE;
}
