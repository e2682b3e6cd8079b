/** Rules on `op: expose`. Their paths say which files hold secrets, and their effects what becomes of an exposure. */
import type { SessionFacts } from '../model/operation';
import type { PolicySet } from '../model/rule';
import { applies } from './arming';
import { matchesPath, ownRoots } from './match/path';
import { namesExposure } from './subject';

/** Whether the session's secrets are watched at all. */
export function watchesSecrets({ rules }: PolicySet, facts: SessionFacts): boolean {
  return rules.some((rule) => namesExposure(rule) && applies(rule, facts));
}

/**
 * The index of the rule for this file's secrets; none unless some rule names the file. The first that matches decides,
 * and one in audit mode only if there is no other. A rule with no path matches every file that another names.
 */
export function exposureRule({ rules }: PolicySet, facts: SessionFacts, file: string): number | undefined {
  const own = ownRoots(facts.roots);
  const matching = rules.filter((rule) => {
    if (!namesExposure(rule) || !applies(rule, facts)) return false;
    const { path, except = [] } = rule.system ?? {};
    const roots = rule.effect === 'Allow' ? own : facts.roots;
    return (!path || matchesPath(path, file, roots)) && !matchesPath(except, file, own);
  });
  const deciding = matching.find(({ shadow }) => !shadow) ?? matching[0];
  return deciding && matching.some(({ system }) => system?.path) ? rules.indexOf(deciding) : undefined;
}
