/** Where each rule came from, and what that means for the order. */
import { dirname } from 'node:path';
import type { RuleSource } from '../control/ports';
import type { Rule } from '../model/rule';
import { DEFAULT_PACK } from '../policy/default-pack';
import type { PlacedRule } from '../policy/load/diagnostic';
import type { LocalPolicy } from '../policy/load/local';
import type { PolicyFile } from '../policy/load/policies';
import type { Standing } from '../policy/load/precedence';

/** Undefined for a built-in rule. */
export type Sources = (rule: Rule) => RuleSource | undefined;

export interface SourceSettings {
  exceptionsDir?: string;
  /** The default pack was added by `run`, and not chosen by an administrator. */
  packIsLiftable?: boolean;
}

export function sourcesOf(files: PolicyFile[], locals: LocalPolicy[], settings: SourceSettings): Sources {
  // Loading copies a rule, but never its selector.
  const known = new Map<Rule['selector'], Map<string, RuleSource>>();
  function note(kind: RuleSource['kind'], rules: PlacedRule[] = []): void {
    for (const { rule, position } of rules) {
      const named = known.get(rule.selector) ?? new Map<string, RuleSource>();
      known.set(rule.selector, named.set(rule.name, { kind, file: position.file, line: position.line }));
    }
  }
  for (const { path, contents } of files) {
    const isPack = settings.packIsLiftable && dirname(path) === DEFAULT_PACK;
    note(
      dirname(path) === settings.exceptionsDir ? 'exception' : isPack ? 'default pack' : 'administrator',
      contents?.rules,
    );
  }
  for (const { owner, trusted, rules } of locals) {
    note(owner.root.kind === 'home' ? 'user' : trusted ? 'trusted repository' : 'untrusted repository', rules);
  }
  return (rule) => known.get(rule.selector)?.get(rule.name);
}

export function standingOf(sources: Sources): Standing {
  return {
    isException: (rule) => sources(rule)?.kind === 'exception',
    isLiftable: (rule) => sources(rule)?.kind === 'default pack',
  };
}
