/** An alert as an OCSF Detection Finding, with the Host and Security Control profiles. */
import { basename } from 'node:path';
import type { Alert, SyscallEvent } from '../../model/events';
import { sha256Hex } from '../../model/sha256';
import type { Outcome } from '../../model/verdict';
import type { SinkParts } from './sink';

const SEVERITIES: Record<Alert['severity'], object> = {
  info: { severity_id: 1, severity: 'Informational' },
  warn: { severity_id: 3, severity: 'Medium' },
  critical: { severity_id: 5, severity: 'Critical' },
};

const ALLOWED = { action_id: 1, action: 'Allowed' };
const DENIED = { action_id: 2, action: 'Denied' };

const OUTCOMES: Record<Outcome, object> = {
  refused: { ...DENIED, disposition_id: 2, disposition: 'Blocked' },
  killed: { ...DENIED, disposition_id: 99, disposition: 'Killed' },
  happened: { ...ALLOWED, disposition_id: 15, disposition: 'Detected' },
  'dry-run': { ...ALLOWED, disposition_id: 17, disposition: 'Logged' },
};

/** One event can raise an alert for each of several rules, and they share its id. */
export function findingId({ alert_id, policy_name, rule_name }: Alert): string {
  return `${alert_id}-${sha256Hex(JSON.stringify([policy_name, rule_name])).slice(0, 8)}`;
}

function fileAt(path: string): object {
  return { path, name: basename(path) || path, type_id: 0 };
}

function targetOf({ category, operation, resource, argv, hosts }: SyscallEvent): object {
  if (category === 'file') return { file: fileAt(resource) };
  if (category === 'dns') return { query: { hostname: resource } };
  if (operation === 'exec') return { file: fileAt(resource), ...(argv && { data: { cmd_line: argv.join(' ') } }) };
  const [, ip, port] = (category === 'network' && /^\[?([\da-f.:]+)\]?:(\d+)$/.exec(resource)) || [];
  return ip ? { dst_endpoint: { ip, port: Number(port), hostname: hosts?.[0] } } : { data: { resource } };
}

function evidenceOf({ syscall, semantic, action, secret }: Alert, uid: number): object {
  const user = { uid: String(syscall?.uid ?? uid) };
  if (!syscall) return { actor: { user }, data: semantic ?? action ?? secret };
  const { host_pid: pid, host_ppid, comm, exe_path } = syscall;
  const process = { pid, name: comm, ...(exe_path && { file: fileAt(exe_path) }), parent_process: { pid: host_ppid } };
  return { actor: { user, process }, ...targetOf(syscall) };
}

/** `uid` is the session's user. */
export function findingOf(alert: Alert, uid: number, { settings, version }: SinkParts): object {
  const { alert_id, session_id, agent, effect, outcome, rule_name, policy_name, reason, syscall } = alert;
  const time = Date.parse(alert.time);
  return {
    ...{ category_uid: 2, category_name: 'Findings', class_uid: 2004, class_name: 'Detection Finding' },
    ...{ activity_id: 1, activity_name: 'Create', type_uid: 200401, type_name: 'Detection Finding: Create' },
    ...{ status_id: 1, status: 'New' },
    ...SEVERITIES[alert.severity],
    ...OUTCOMES[outcome],
    time,
    message: reason,
    is_alert: alert.severity !== 'info',
    metadata: {
      version: '1.4.0',
      profiles: ['host', 'security_control'],
      product: { name: 'AgentKnox', vendor_name: 'AgentKnox', version },
      correlation_uid: session_id,
    },
    finding_info: {
      uid: findingId(alert),
      title: rule_name,
      desc: reason,
      created_time: time,
      analytic: { name: rule_name, type_id: 1, type: 'Rule' },
    },
    ...(policy_name && { policy: { name: policy_name, version: syscall?.policy_version } }),
    device: { hostname: settings.nodeName, type_id: 0 },
    evidences: [evidenceOf(alert, uid)],
    unmapped: { alert_id, agent, effect, outcome, operation: syscall?.operation },
  };
}
