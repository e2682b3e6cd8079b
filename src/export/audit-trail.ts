/** Reads audit records back, and passes on those of commands that run with no daemon. */
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { writeAtomicSync } from '../model/atomic-write';
import type { Audit, AuditEntry, AuditQuery, AuditRecord } from '../model/audit';
import { orUndefined } from '../model/or-undefined';
import { readIfThere, segmentName, segmentNumbers } from './log-files';

const INBOX = 'audit-inbox';

/** Undefined for a torn or altered line, which `akctl log verify` reports. */
function recordIn(line: string): AuditRecord | undefined {
  const data = orUndefined(() => (JSON.parse(line) as { data?: AuditRecord }).data);
  return typeof data?.action === 'string' ? data : undefined;
}

/** The newest records that fit, oldest first. */
export function readAudit(
  dir: string,
  { action, session, limit }: AuditQuery,
  visible: (record: AuditRecord) => boolean = () => true,
): AuditRecord[] {
  const fits = (record: AuditRecord): boolean =>
    (!action || `${record.action}.`.startsWith(`${action}.`)) &&
    (!session || record.session_id?.startsWith(session) === true) &&
    visible(record);
  const found: AuditRecord[] = [];
  for (const number of segmentNumbers(dir, 'audit').reverse()) {
    const text = readIfThere(join(dir, segmentName('audit', number)))?.toString() ?? '';
    for (const line of text.split('\n').reverse()) {
      if (found.length >= limit) return found.reverse();
      const record = line && recordIn(line);
      if (record && fits(record)) found.push(record);
    }
  }
  return found.reverse();
}

/** Leaves an entry for the daemon of this state directory to record. Throws if the caller may not write there. */
export function leaveAudit(stateDir: string, entry: AuditEntry): void {
  const inbox = join(stateDir, INBOX);
  const path = join(inbox, `${Date.now()}-${randomUUID()}.json`);
  fs.mkdirSync(inbox, { recursive: true, mode: 0o700 });
  writeAtomicSync(path, JSON.stringify({ ...entry, time: new Date().toISOString() }));
}

/** Records what was left. Who acted is the file's owner, whatever the file says. */
export function collectAudits(stateDir: string, audit: Audit): void {
  const inbox = join(stateDir, INBOX);
  if (!fs.lstatSync(inbox, { throwIfNoEntry: false })?.isDirectory()) return;
  for (const name of fs.readdirSync(inbox).sort()) {
    if (!name.endsWith('.json')) continue;
    const path = join(inbox, name);
    const left = recordIn(`{"data":${readIfThere(path)?.toString()}}`);
    const { uid } = fs.lstatSync(path);
    if (left) audit({ action: left.action, by: { uid }, detail: { ...left.detail, done_at: left.time } });
    fs.rmSync(path);
  }
}
