import { posix } from 'node:path';
import type { IntentClass } from '../../../model/events';
import type { OperationEvent } from '../../../model/kernel';
import type { ActionName } from '../../../model/operation';

export const CHANGES: ActionName[] = ['write', 'mkdir', 'delete', 'rename', 'chmod', 'chown'];
export const NETWORK: ActionName[] = ['connect', 'resolve'];

const UNEXPECTED: Record<IntentClass, ActionName[]> = {
  read: [...NETWORK, 'exec', ...CHANGES],
  write: [...NETWORK, 'exec'],
  network: ['exec'],
  exec: [],
};

/** Agents carry out their file tools with these, and look after a repository with them. A shell is judged by what it runs. */
const HELPERS =
  /^((ba|da|z)?sh|env|git|rg|grep|ugrep|bfs|find|fd|ls|ps|pgrep|which|uname|getconf|sleep|systemd-inhibit|bwrap|claude(\.exe)?|codex.*|apply_patch)$/;

/** Why an effect does not suit the class of its call, if it does not. */
export function mismatchOf(intent: IntentClass | undefined, event: OperationEvent, exe: string): string | undefined {
  const { action, resource } = event;
  if (!intent || !UNEXPECTED[intent].includes(action)) return undefined;
  if (resource.startsWith('unix:') || (action !== 'exec' && resource.startsWith('/dev/'))) return undefined;
  const program = posix.basename(exe);
  if (action === 'exec' ? HELPERS.test(program) : program === 'git' && CHANGES.includes(action)) return undefined;
  return `a ${intent} tool led to ${action} ${resource}`;
}
