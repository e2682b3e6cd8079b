import { native } from '../../native/binding';
import { loadBackend } from '../../src/kernel-maps/backend';
import { backend } from './columns';

/** The kernel gives up on a program after this many instructions. */
export const VERIFIER_LIMIT = 1_000_000;

/** Loads this backend's programs, attaching none, and gives the instructions that the verifier walked in each. */
export function verifierCounts(): [program: string, instructions: number][] {
  const { object, programs } = loadBackend(backend);
  try {
    return programs.map((name) => [name, native.programStats(object.programFd(name)).verifiedInstructions]);
  } finally {
    object.close();
  }
}
