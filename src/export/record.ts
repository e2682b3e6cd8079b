import type { Envelope, EventKind, Time } from '../model/events';
import { redactResource, redactSecrets } from './secrets';

export const EVENT_KINDS = ['syscall', 'semantic', 'action', 'alert', 'edge', 'state'] as const satisfies EventKind[];

/** An envelope whose payload has been redacted and serialised, once, for every sink. */
export interface EventRecord {
  kind: EventKind;
  time: Time;
  uid: number;
  json: string;
  /** Its session's id. */
  session?: string;
  /** It outlives its segment of the log. */
  lasting?: boolean;
}

/** The kinds that bulk traffic must never displace. */
export function isUrgent(kind: EventKind): boolean {
  return kind === 'alert' || kind === 'state';
}

/** Whether a record is kept by age. Reads, what they returned and the model's prose are kept by size. */
function isLasting({ kind, data }: Envelope): boolean {
  if (kind === 'syscall') return data.operation !== 'read' || data.taints !== undefined;
  if (kind === 'edge') return data.kind !== 'file_touch';
  if (kind !== 'semantic') return true;
  return data.kind === 'prompt' ? data.role === 'user' : data.kind !== 'tool_result' && data.kind !== 'assistant';
}

/** Events and edges are nearly all of the traffic, so only their keys that can hold a secret are searched. */
function withoutSecrets({ kind, data }: Envelope): object {
  if (kind !== 'syscall' && kind !== 'edge') return redactSecrets(data);
  const resource = data.resource && redactResource(data.resource);
  const plain = resource === data.resource ? data : { ...data, resource };
  if (kind === 'edge' || !(data.argv ?? data.dns ?? data.other_path ?? data.hosts)) return plain;
  const { argv, dns, other_path, hosts } = data;
  return { ...plain, ...redactSecrets({ argv, dns, hosts }), other_path: other_path && redactResource(other_path) };
}

export function recordOf(envelope: Envelope): EventRecord {
  const { kind, time, uid } = envelope;
  const session = envelope.kind === 'syscall' ? envelope.data.session?.session_id : envelope.data.session_id;
  return { kind, time, uid, session, json: JSON.stringify(withoutSecrets(envelope)), lasting: isLasting(envelope) };
}
