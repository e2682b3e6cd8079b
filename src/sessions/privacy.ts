/** With `capturePrompts: false`, keeps prompts and tool inputs from leaving by way of a command line. */
import type { Envelope, SyscallEvent } from '../model/events';
import { redactArguments } from '../sensors/redaction';

function hideArguments(event: SyscallEvent): SyscallEvent {
  return event.argv ? { ...event, argv: redactArguments(event.argv, event.process === 'agent') } : event;
}

export function withoutPrompts(envelope: Envelope): Envelope {
  if (envelope.kind === 'syscall') return { ...envelope, data: hideArguments(envelope.data) };
  if (envelope.kind !== 'alert' || !envelope.data.syscall) return envelope;
  return { ...envelope, data: { ...envelope.data, syscall: hideArguments(envelope.data.syscall) } };
}
