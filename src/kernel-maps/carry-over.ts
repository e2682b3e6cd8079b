/** Enrols afresh the sessions that live under another layout of pinned state. */
import { readFileSync } from 'node:fs';
import { catalog } from '../agents/catalog';
import type { BpfObject } from '../../native/binding';
import type { Kernel, KernelSession } from '../model/kernel';
import { COUNTERS, MEMBER } from '../model/generated/bpf';
import { mapOf } from './bpf-map';
import { earlierMembers } from './pins';

export interface Carried {
  session: KernelSession;
  /** What the gate knows it by. */
  earlierSerial: number;
}

/** Call before attaching. The gate and the journal still know sessions by the earlier layout's serials. */
export function skipEarlierSerials(object: BpfObject, stateDir: string): void {
  const serials = [...earlierMembers(stateDir).values()].map((member) => member.readUInt32LE(MEMBER.at.serial));
  const highest = serials.reduce((a, b) => Math.max(a, b), 0);
  const counters = mapOf(object, 'counters');
  const entry = counters.at(0);
  if (entry.readUInt32LE(COUNTERS.at.serial) >= highest) return;
  entry.writeUInt32LE(highest, COUNTERS.at.serial);
  counters.set(0, entry);
}

/** Makes a session of each member whose parent is none. Their taint cannot be read, so they are taken to have it. */
export function carryOver(
  stateDir: string,
  roster: Pick<Kernel, 'adopt' | 'sessionOf'>,
  onError: (pid: number, error: unknown) => void,
): Carried[] {
  const members = earlierMembers(stateDir);
  const roots = [...members].filter(([pid]) => !members.has(parentOf(pid) ?? pid)).sort(([a], [b]) => a - b);
  return roots.flatMap(([pid, member]) => {
    if (roster.sessionOf(pid)) return [];
    const agent = catalog().numbers[member.readUInt32LE(MEMBER.at.agent)] ?? 'unknown';
    try {
      const session = roster.adopt({ pid, agent, taint: ['sensitive', 'user-unseen'] });
      return [{ session, earlierSerial: member.readUInt32LE(MEMBER.at.serial) }];
    } catch (error) {
      onError(pid, error);
      return [];
    }
  });
}

function parentOf(pid: number): number | undefined {
  try {
    return Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  } catch {
    return undefined;
  }
}
