import { readFileSync, statSync } from 'node:fs';
import { orUndefined } from '../model/or-undefined';
import { packagePath } from '../model/package-path';
import { filesAt } from './load/listing';

export const DEFAULT_PACK = packagePath('policies/default');

/**
 * These paths, and then the default pack. A file of the pack that is among them already, itself or as an exact copy,
 * loads once, where it was named.
 */
export function withDefaultPack(paths: string[]): string[] {
  const pack = filesAt(DEFAULT_PACK);
  const named = paths.flatMap((path) => filesAt(path));
  // The loader reports a file that cannot be read.
  const rest = pack.filter((file) => !named.some((other) => orUndefined(() => haveSameBytes(file, other))));
  return [...paths, ...(rest.length === pack.length ? [DEFAULT_PACK] : rest)];
}

function haveSameBytes(file: string, other: string): boolean {
  return statSync(file).size === statSync(other).size && readFileSync(file).equals(readFileSync(other));
}
