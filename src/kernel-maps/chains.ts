/** On `bpf-trace`, each hook is a chain of programs: see bpf/hooks/chain.h. */
import { closeSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { native } from '../../native/binding';
import { word } from './bpf-map';

/** The map that says whether a daemon's chains are whole. It is pinned beside their links, under this name. */
export const CHAIN_WHOLE = 'chain_whole';

/** The ends of a chain's names, in the order of attaching. On one function, the program attached last runs first. */
export const CHAIN_PARTS = ['_spare3', '_spare2', '_spare1', '_trace', '_probe'];

/** Whether another program stands in for this one when the kernel skips it. */
export const isInChain = (program: string): boolean => CHAIN_PARTS.some((end) => program.endsWith(end));

/** A whole chain takes a missing verdict for a skipped program, so it must be told before it is taken apart. */
export function setChainsWhole(mapFd: number, whole: boolean): void {
  native.update(mapFd, word(0), word(Number(whole)));
}

/** The same, for the chains whose links are pinned in `directory`, if there are any. */
export function setPinnedChainsWhole(directory: string, whole: boolean): void {
  const path = join(directory, CHAIN_WHOLE);
  if (!existsSync(path)) return;
  const map = native.openPin(path);
  setChainsWhole(map, whole);
  closeSync(map);
}
