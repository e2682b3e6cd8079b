import { createHash } from 'node:crypto';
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
  return createHash('sha256')
    .update(JSON.stringify([rules, charts]))
    .digest('hex')
    .slice(0, 16);
}
