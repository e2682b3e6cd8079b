import { join } from 'node:path';
import { readAudit } from '../../export/audit-trail';
import type { AuditRecord } from '../../model/audit';
import { findAccount } from '../../sensors/accounts';
import type { CommonOptions } from '../daemon-link';
import { withSources } from '../history/source';
import { explainUnreadable } from '../log-access';
import { printJson, printLines, printTable } from '../output';

export interface AuditFlags extends CommonOptions {
  stateDir?: string;
  action?: string;
  session?: string;
  limit: number;
}

function describe({ session_id, detail = {} }: AuditRecord): string {
  const shown = Object.entries({ session: session_id, ...detail, settings: undefined });
  return shown
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`)
    .join(' ');
}

export async function audit(options: AuditFlags): Promise<void> {
  const { stateDir, action, session } = options;
  const query = { action: action?.toLowerCase(), session: session?.toLowerCase(), limit: options.limit || 100 };
  const readIn = (folder: string): AuditRecord[] =>
    explainUnreadable(folder, () => readAudit(join(folder, 'wal'), query));
  const records = stateDir
    ? readIn(stateDir)
    : await withSources(options, async (sources) => {
        const lists = await Promise.all(sources.map(async (log) => log.client?.audit(query) ?? readIn(log.stateDir!)));
        const all = lists.flat();
        return lists.length > 1 ? all.sort((a, b) => a.time.localeCompare(b.time)).slice(-query.limit) : all;
      });
  if (options.json) return printJson(records);
  if (records.length === 0) return printLines('no audit records');
  const names = new Map<number | undefined, string>();
  for (const { by } of records) {
    if (by && !names.has(by.uid)) names.set(by.uid, (await findAccount(by.uid))?.name ?? `uid ${by.uid}`);
  }
  const who = ({ by }: AuditRecord): string => names.get(by?.uid) ?? '(daemon)';
  printTable([
    ['TIME', 'WHO', 'ACTION', 'DETAIL'],
    ...records.map((record) => [record.time, who(record), record.action, describe(record)]),
  ]);
}
