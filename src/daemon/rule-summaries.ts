import type { RuleSummary } from '../control/ports';
import type { PolicySet, Rule } from '../model/rule';
import type { Sources } from '../reload/sources';

const UNTRUSTED = { enforced: false, when: "lifts only its own folder's rules, until `akctl trust`" };

const awaitsTrust = (rule: Rule, sources: Sources): boolean =>
  rule.effect === 'Allow' && sources(rule)?.kind === 'untrusted repository';

/** The set's rules as `akctl policy` lists them. */
export function summarizeRules(
  { rules }: PolicySet,
  sources: Sources,
  enforcementOf: (rule: Rule) => Pick<RuleSummary, 'enforced' | 'when'>,
): RuleSummary[] {
  return rules
    .filter((rule) => !rule.event)
    .map((rule) => ({
      name: rule.name,
      selector: rule.selector.agents,
      effect: rule.effect,
      semantic: rule.semantic !== undefined,
      system: rule.system !== undefined,
      condition: rule.condition !== undefined,
      policy_name: rule.policy,
      origin: rule.origin,
      ...(awaitsTrust(rule, sources) ? UNTRUSTED : enforcementOf(rule)),
      source: sources(rule),
      uid: rule.selector.owner?.uid,
    }));
}
