import type { SystemPredicate } from '../../model/rule';
import { refuses } from '../../model/verdict';
import { diagnostic, quote, type Diagnostic, type PlacedRule } from './diagnostic';
import { linkTargets } from './links';

/**
 * The rule, with what the links in its absolute patterns lead to. Where a wider pattern would let more through, a
 * link counts only if root alone could have made it, and did so before the policy file last changed.
 */
export function resolveLinks(placed: PlacedRule, changedMs: number, diagnostics: Diagnostic[]): PlacedRule {
  const { rule, position } = placed;
  if (!rule.system) return placed;
  const system: SystemPredicate = { ...rule.system };
  for (const field of ['path', 'except', 'by', 'exceptBy'] as const) {
    const patterns = system[field];
    if (!patterns) continue;
    const grants = field === 'except' || field === 'exceptBy' || !(refuses(rule.effect) || rule.shadow);
    const targets = patterns.flatMap(linkTargets);
    const doubted = targets.filter((target) => grants && target.plantedMs > changedMs);
    const followed = targets.filter((target) => !doubted.includes(target)).map((target) => target.pattern);
    system[field] = [...new Set([...patterns, ...followed])];

    const lost = doubted.findLast((target) => !system[field]?.includes(target.pattern));
    if (!lost) continue;
    const message =
      `"${field}" of rule ${quote(rule.name)} does not follow the link ${quote(lost.link)}, ` +
      `which a session could have made. Name ${quote(lost.pattern)} if that is meant`;
    diagnostics.push(diagnostic(position, 'warning', message));
  }
  return { rule: { ...rule, system }, position };
}
