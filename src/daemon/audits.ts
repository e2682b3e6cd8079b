/** What the daemon puts on record about itself, and its side of `akctl audit`. */
import { collectAudits, readAudit } from '../export/audit-trail';
import { LOG_LIMITS } from '../export/event-log';
import type { LogLimits } from '../export/log-files';
import { redactSecrets } from '../export/secrets';
import type { AuditRecord } from '../model/audit';
import { orWarn } from '../model/log';
import { packageVersion } from '../model/version';
import type { Config } from './config';
import type { Parts } from './parts';
import { withoutUrlSecrets } from './sinks';

type AuditParts = Pick<Parts, 'config' | 'hub' | 'log'>;

export function logLimits({ logRetentionDays, logRetentionMiB }: Config): LogLimits {
  return {
    ...LOG_LIMITS,
    retentionMs: logRetentionDays && logRetentionDays * 24 * 60 * 60_000,
    keptSegments: logRetentionMiB && Math.max(2, Math.ceil((logRetentionMiB * 2 ** 20) / LOG_LIMITS.segmentBytes)),
  };
}

/** Never throws. */
export function takeLeftAudits({ config, hub, log }: AuditParts): void {
  orWarn(log, {}, 'could not take the audit records that commands left', () =>
    collectAudits(config.stateDir, hub.audit),
  );
}

function lastSettings({ config, log }: AuditParts): Record<string, unknown> | undefined {
  const read = (): AuditRecord[] => readAudit(config.walDir, { action: 'daemon.start', limit: 1 });
  const [start] = orWarn(log, {}, 'could not read the earlier settings from the audit records', read) ?? [];
  return start?.detail?.settings as Record<string, unknown> | undefined;
}

/** Settings are read only at a start, so that is when a change shows. Returns what records the stop. */
export function auditStart(parts: AuditParts): () => void {
  const { config, hub } = parts;
  const by = { uid: Number(process.env.SUDO_UID ?? process.getuid?.()), pid: process.pid };
  const settings: Record<string, unknown> = redactSecrets({ ...withoutUrlSecrets(config) });
  const before = lastSettings(parts) ?? settings;
  takeLeftAudits(parts);
  hub.audit({ action: 'daemon.start', by, detail: { version: packageVersion(), settings } });
  for (const setting of Object.keys({ ...before, ...settings })) {
    const [from = null, to = null] = [before[setting], settings[setting]];
    if (JSON.stringify(from) === JSON.stringify(to)) continue;
    hub.audit({ action: 'setting.change', by, detail: { setting, from, to } });
  }
  return () => hub.audit({ action: 'daemon.stop' });
}
