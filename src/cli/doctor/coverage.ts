/** How much of an agent's conversation can be read. */
import { closeSync, openSync } from 'node:fs';
import { NOTHING_YET } from '../../model/attachment';
import type { SessionView } from '../../model/events';
import { directionOf } from '../../model/probes';
import { findAgent } from '../../agents/catalog';
import type { Diagnosis } from './diagnosis';

type Judgement = Omit<Diagnosis, 'subject'>;

const FIX = [
  'Rules on tool calls then depend on its transcript, and come late. No other rule needs capture.',
  'Keep `semanticEnabled` on. If its TLS code is not found, give the offsets with `agentknox offsetdb`.',
];

function observed({ coverage, coverage_cause: cause }: SessionView): Judgement {
  const text = `coverage ${coverage} in its latest session${cause ? ` (${cause})` : ''}`;
  return coverage === 'full' ? { level: 'ok', text } : { level: 'gap', text, fix: FIX };
}

async function expected(path: string): Promise<Judgement> {
  const [{ openElf }, { resolve }] = await Promise.all([
    import('../../capture/tls/elf'),
    import('../../capture/tls/resolve'),
  ]);
  let fd: number | undefined;
  try {
    const { probes } = resolve(openElf((fd = openSync(path, 'r'))));
    const directions = new Set(probes.map(({ convention }) => directionOf(convention)));
    if (directions.size === 2) return { level: 'ok', text: 'coverage full is expected (its TLS code was found)' };
  } catch {
    // A script, or a file that may be run but not read.
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
  return { level: 'unknown', text: 'coverage is known once it runs (its TLS code is in another file)' };
}

/** What the daemon has seen of the agent; or else, what its program promises. `sessions` are oldest first. */
export async function coverageOf(command: string, path: string, sessions: SessionView[]): Promise<Judgement> {
  const latest = sessions.findLast(
    ({ agent, coverage_cause }) => agent === findAgent(command)?.name && coverage_cause !== NOTHING_YET,
  );
  return latest ? observed(latest) : expected(path);
}
