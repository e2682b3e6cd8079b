import { DEFAULT_SOCKET } from '../../control/address';
import { printable } from '../../model/printable';
import { agentFindings, aliases } from '../doctor/agents';
import type { Diagnosis } from '../doctor/diagnosis';
import { hostFindings } from '../doctor/host';
import { joinDaemon } from '../run/guard';

const LEVEL_WIDTH = 9;
const SUBJECT_WIDTH = 11;

function linesOf({ level, subject, text, fix = [] }: Diagnosis): string[] {
  const margin = ' '.repeat(LEVEL_WIDTH + SUBJECT_WIDTH);
  return [level.padEnd(LEVEL_WIDTH) + subject.padEnd(SUBJECT_WIDTH) + text, ...fix.map((line) => margin + line)];
}

/** Prints what this host can enforce. Resolves to 1 if the guard cannot run here, or runs without one of its policy files. */
export async function doctor(): Promise<number> {
  const silent: Diagnosis[] = [];
  const daemon = await joinDaemon(process.env.AGENTKNOX_SOCKETPATH || DEFAULT_SOCKET).catch((error: Error) => {
    silent.push({ level: 'unknown', subject: 'daemon', text: error.message });
    return undefined;
  });
  const sessions = (await daemon?.client.sessions()) ?? [];
  await daemon?.close();
  const findings = [...hostFindings(daemon?.status), ...silent, ...(await agentFindings(sessions))];
  const lines = [
    ...findings.flatMap(linesOf),
    '',
    "To send agents through `agentknox run`, add these to your shell's start-up file:",
    ...aliases().map((alias) => `  ${alias}`),
  ];
  console.log(lines.map(printable).join('\n'));
  return findings.some(({ level }) => level === 'fail') ? 1 : 0;
}
