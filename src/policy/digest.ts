import { sha256Hex } from '../model/sha256';
import type { PolicyFile } from './load/policies';

/**
 * Names the rules and charts that the files put in force, as they are written. It leaves out all that depends on the
 * host: the built-in rules, where the files lie, and what the links in their patterns lead to.
 */
export function policyDigest(files: PolicyFile[]): string {
  const inForce = files.flatMap(({ contents }) => contents ?? []);
  const rules = inForce.flatMap((contents) => contents.rules.map(({ rule }) => rule));
  const charts = inForce
    .flatMap((contents) => contents.charts)
    .map(({ chart, events }) => [chart.root, chart.selector, events.map(({ rule }) => rule)]);
  return sha256Hex(JSON.stringify([rules, charts])).slice(0, 16);
}
