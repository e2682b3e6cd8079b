/** Finds code by the byte patterns of `signatures.json`. */
import type { Elf } from './elf';
import { windows } from './search';

/** Where the pattern matches. Two matches are as bad as many, so the search ends there. */
export function findPattern(elf: Elf, pattern: string): number[] {
  const bytes = pattern.split(/\s+/).map((byte) => (byte.startsWith('?') ? '.' : `\\x${byte}`));
  const expression = new RegExp(bytes.join(''), 'gs');
  const found = new Set<number>();
  for (const window of windows(elf, elf.code)) {
    for (const { index } of window.bytes.toString('latin1').matchAll(expression)) {
      if (found.add(window.address + index).size > 1) return [...found];
    }
  }
  return [...found];
}
