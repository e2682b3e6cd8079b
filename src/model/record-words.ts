/** A record in a few words: what the dashboard shows of it, and so what a search must find. */
import type { Alert, SemanticEvent, SyscallEvent, ToolUse } from './events';
import { describeSecret } from './secrets';
import type { LogRecord } from './history';
import { refuses } from './verdict';
import { commandLine, count, prose } from './wording';

export interface Description {
  label: string;
  text: string;
}

/** The inputs that say most about a tool call, whichever agent made it. */
const TELLING_INPUTS = ['command', 'cmd', 'file_path', 'filePath', 'path', 'url', 'pattern', 'query', 'input'];

/** What a tool call is mostly about: its command, its file or the like. */
export function subjectOfCall({ input }: Partial<ToolUse> = {}): string {
  const telling = TELLING_INPUTS.map((key) => input?.[key]).find((value) => value !== undefined && value !== null);
  if (typeof telling === 'string') return telling;
  if (Array.isArray(telling) && telling.every((word) => typeof word === 'string')) return commandLine(telling);
  return input ? JSON.stringify(input) : '';
}

/** The old and the new name, if the event is a rename. Its `resource` is whichever of them the verdict was about. */
export function namesInRename(event: SyscallEvent): [from: string, to: string] | undefined {
  const { operation, resource, other_path: other, notes } = event;
  if (!other || !notes?.includes('renames')) return undefined;
  return operation === 'rename' ? [resource, other] : [other, resource];
}

/** Takes a wait status. */
export function describeExit(status: number): string {
  return status & 0x7f ? `signal ${status & 0x7f}` : `status ${status >> 8}`;
}

export function describeOperation(event: SyscallEvent): Description {
  const { operation: label, resource, argv, other_path, hosts, ret_val } = event;
  if (label === 'exec' && argv?.length) return { label, text: commandLine(argv) };
  if (label === 'exit') return { label, text: describeExit(ret_val) };
  const names = namesInRename(event);
  if (names) return { label: 'rename', text: names.join(' → ') };
  if (other_path) return { label, text: `${resource} (a hard link to ${other_path})` };
  return { label, text: hosts?.length ? `${resource} (${hosts.join(', ')})` : resource };
}

export function describeMessage(event: SemanticEvent): Description {
  const text = prose(event.text ?? (event.redacted ? '(not recorded)' : ''));
  switch (event.kind) {
    case 'prompt':
      return { label: event.role && event.role !== 'user' ? event.role : 'prompt', text };
    case 'assistant':
      return { label: 'reply', text };
    case 'tool_use':
      return { label: 'tool', text: `${event.tool_use?.name ?? 'tool'}  ${subjectOfCall(event.tool_use)}` };
    case 'tool_result':
      return { label: 'result', text };
    case 'mcp':
      return { label: 'mcp', text: `${event.mcp_method ?? 'response'} ${JSON.stringify(event.mcp_params ?? {})}` };
    case 'db_query':
      return {
        label: 'query',
        text: event.db_query?.stmt_redacted ?? `${event.db_query?.op} ${event.db_query?.table}`,
      };
    case 'usage':
      return { label: 'usage', text: `${count(event.tokens_in ?? 0)} tokens in, ${count(event.tokens_out ?? 0)} out` };
  }
}

/** What set the alert off. */
export function describeTrigger({ syscall, semantic, action, secret }: Alert): Description {
  if (secret) return { label: 'expose', text: describeSecret(secret) };
  if (syscall) return describeOperation(syscall);
  if (semantic) return describeMessage(semantic);
  return { label: 'tool', text: [action?.tool_name, action?.mismatch_reason].filter(Boolean).join(': ') };
}

/** The rule's own words. */
export function reasonOf({ reason }: Alert): string {
  return prose(reason.replace(/^rule ".*?" matched:? ?/, ''));
}

export function describe({ kind, data }: LogRecord): Description {
  switch (kind) {
    case 'syscall':
      return describeOperation(data);
    case 'semantic':
      return describeMessage(data);
    case 'alert':
      return { label: 'alert', text: [data.rule_name, reasonOf(data)].filter(Boolean).join(': ') };
    case 'state':
      return { label: 'state', text: data.cause };
    case 'action':
      return { label: 'effects', text: `${data.tool_name}: ${data.mismatch_reason ?? count(data.effects.length)}` };
    default:
      return { label: kind, text: '' };
  }
}

/** An alert has the id of its event. */
export function idOf({ kind, data }: LogRecord): string {
  if (kind === 'alert') return data.alert_id;
  if (kind === 'action') return data.action_id;
  return 'event_id' in data ? data.event_id : '';
}

/** The word on a record's badge, if it has one. */
export function badgeOf({ kind, data }: LogRecord): string | undefined {
  // What was asked about may have been approved since.
  if (kind === 'alert') return data.approval_id && data.outcome === 'refused' ? 'asked' : data.outcome;
  if (kind !== 'syscall') return undefined;
  if (data.notes?.includes('granted')) return 'approved';
  if (data.verdict === 'Allow') return data.taints?.[0];
  const wentThrough = data.outcome === 'happened' || data.outcome === 'dry-run';
  return wentThrough && refuses(data.verdict) ? data.outcome : data.verdict;
}
