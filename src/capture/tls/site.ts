import type { Probe } from '../../model/probes';

/** A probe's place, as an address. */
export interface Site extends Omit<Probe, 'offset'> {
  address: number;
}

/** A TLS library is there, but the evidence does not single its functions out. */
export class Doubt extends Error {}

/** The only candidate. Throws a `Doubt` if there are none or several. */
export function only<T>(candidates: T[], what: string): T {
  const [first] = candidates;
  if (first === undefined || candidates.length > 1) throw new Doubt(`${candidates.length} functions could be ${what}`);
  return first;
}

/** A way to find a stripped library's functions from the code that refers to some of its data. */
export interface Lead {
  /** The addresses of that data. */
  targets: number[];
  /** Given the addresses inside the instructions that refer to a target. Throws a `Doubt`. */
  follow(referencesTo: (target: number) => number[]): Site[];
}
