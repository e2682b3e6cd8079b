import { writeSync } from 'node:fs';
import { printable } from '../../model/printable';

/** The status when AgentKnox itself fails, as `env` and `timeout` have it. */
export const OWN_FAILURE = 125;

/** Writes to the descriptor itself: `process.stderr` would make a pipe that the command shares non-blocking. */
export function tell(message: string): void {
  const lines = message.split('\n').map((line) => `agentknox: ${printable(line)}\n`);
  try {
    writeSync(2, lines.join(''));
  } catch {
    // No one is listening, and the exit status must still be the command's.
  }
}
