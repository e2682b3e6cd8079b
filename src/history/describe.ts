import type { Alert, SemanticEvent, SyscallEvent } from '../model/events';
import { namesInRename } from '../model/record-words';
import { describeFinding } from '../model/secrets';

/** What was done or said, in a few words. */
export function describeEvent(event: SyscallEvent | SemanticEvent): string {
  if ('verdict' in event) {
    const { operation, resource, argv, hosts } = event;
    const names = namesInRename(event);
    if (names) return `rename ${names.join(' to ')}`;
    const subject = operation === 'exec' && argv ? argv.join(' ') : resource;
    return `${operation} ${subject}${hosts ? ` (${hosts.join(', ')})` : ''}`;
  }
  const { kind, tool_use: call, mcp_method: method, db_query: query } = event;
  if (query) return ['query', query.op, query.table].filter(Boolean).join(' ');
  return call ? `tool call ${call.name}` : `${kind} ${method ?? 'message'}`;
}

/** The same for what raised an alert. */
export function describeAlert({ syscall, semantic, action, secret }: Alert): string {
  if (secret) return describeFinding(secret);
  if (!(syscall ?? semantic ?? action)) return 'the session as a whole';
  const event = syscall ?? semantic;
  return event && !action ? describeEvent(event) : `tool call ${action?.tool_name}`;
}
