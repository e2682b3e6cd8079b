import { randomBytes } from 'node:crypto';
import type { KernelEvent } from '../model/kernel';

/** Ids of the form `ak<12 hex>-<hex>`. A kernel event's comes from its sequence number; the rest are counted. */
export function eventIds(): (event?: Pick<KernelEvent, 'seq'>) => string {
  const [kernelRun, ownRun] = [randomBytes(6).toString('hex'), randomBytes(6).toString('hex')];
  let count = 0;
  return (event) => (event ? `ak${kernelRun}-${event.seq.toString(16)}` : `ak${ownRun}-${(++count).toString(16)}`);
}
