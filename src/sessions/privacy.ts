/** With `capturePrompts: false`, keeps prompts and tool inputs from leaving by way of a command line. */
import { redactSecrets } from '../export/secrets';
import type { Envelope, SyscallEvent } from '../model/events';
import { argumentsOf } from '../sensors/processes';
import { redactArguments } from '../sensors/redaction';

function hideArguments(event: SyscallEvent): SyscallEvent {
  return event.argv ? { ...event, argv: redactArguments(event.argv, event.process === 'agent') } : event;
}

export function withoutPrompts(envelope: Envelope): Envelope {
  if (envelope.kind === 'syscall') return { ...envelope, data: hideArguments(envelope.data) };
  if (envelope.kind !== 'alert' || !envelope.data.syscall) return envelope;
  return { ...envelope, data: { ...envelope.data, syscall: hideArguments(envelope.data.syscall) } };
}

/** A running process's command line, as it may be shown. It is taken for an agent's, which may hold a prompt. */
export function commandLineOf(pid: number, capturePrompts: boolean): string | undefined {
  const argv = argumentsOf(pid);
  return argv && (capturePrompts ? redactSecrets(argv) : redactArguments(argv, true)).join(' ');
}
