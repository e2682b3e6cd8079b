/** Counts the events that died with an earlier daemon, by a tally that is pinned beside the kernel's own. */
import type { BpfObject } from '../../native/binding';
import type { KernelEvent } from '../model/kernel';
import { COUNTERS } from '../model/generated/bpf';
import { readWide } from '../model/wire';
import { mapOf } from './bpf-map';

export interface Receipts {
  /** Call once the events are in the log. */
  note(events: KernelEvent[]): void;
  /** Right once the rings have been drained. A batch that was logged in part counts whole. */
  unlogged(): number;
}

/** Call before the rings are first read. */
export function openReceipts(object: BpfObject): Receipts {
  const map = mapOf(object, 'receipts');
  const counters = mapOf(object, 'counters').at(0);
  const { seq, lost_urgent, lost_bulk } = COUNTERS.at;
  const newest = readWide(counters, seq);
  const tally = map.at(0);
  let logged = readWide(tally, 0);
  let owed = newest - readWide(counters, lost_urgent) - readWide(counters, lost_bulk) - logged;

  return {
    note(events): void {
      for (const event of events) if (event.seq <= newest) owed--;
      tally.writeBigUInt64LE(BigInt((logged += events.length)));
      map.set(0, tally);
    },
    unlogged: () => Math.max(0, owed),
  };
}
