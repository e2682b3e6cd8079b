import type { Rule } from '../../model/rule';
import { refuses } from '../../model/verdict';
import { actionsOf } from '../actions';
import { missingInput } from '../arming';
import { matchGlob, splitRoot } from '../../model/glob';
import { judgesMessages, subjectOf } from '../subject';

/** Fields that make a rule narrower as they grow. */
const EXCLUSIONS = ['except', 'exceptBy', 'exceptArgs'];

/** Fields in which an Allow accepts less than any other effect does. */
const STRICTER_FOR_ALLOW = ['program', 'subcommand', 'args', 'argsPrefix', 'argCount', 'by', 'fqdn', 'host'];

/** For each rule, an earlier one that takes all that it could match. Errs towards finding none. */
export function shadowingRules(rules: Rule[]): (Rule | undefined)[] {
  const outlines = rules.map((rule) => {
    const fields = fieldsOf(rule);
    return { rule, actions: actionsOf(rule), fields, entries: [...fields], onMessages: judgesMessages(rule) };
  });
  const deciding = outlines.map(
    ({ rule }) => !rule.shadow && !rule.rateLimit && !yields(rule) && missingInput(rule) === undefined,
  );
  return outlines.map((later, end) => {
    if (later.actions.length === 0) return undefined;
    return outlines.find(
      (earlier, index) =>
        index < end &&
        deciding[index] &&
        earlier.onMessages === later.onMessages &&
        later.actions.every((action) => earlier.actions.includes(action)) &&
        earlier.entries.every(([field, value]) => covers(field, value, later.fields.get(field))) &&
        (earlier.rule.effect !== 'Allow' ||
          later.rule.effect === 'Allow' ||
          !STRICTER_FOR_ALLOW.some((field) => earlier.fields.has(field)) ||
          isRepeat(earlier.fields, later.fields)),
    )?.rule;
  });
}

function yields(rule: Rule): boolean {
  return subjectOf(rule) === 'effect' && !refuses(rule.effect);
}

type Fields = Map<string, unknown>;

function fieldsOf({ selector, system, semantic, condition }: Rule): Fields {
  const fields = new Map(Object.entries<unknown>({ ...selector, ...system, ...semantic, ...condition }));
  fields.delete('op');
  if (selector.agents.includes('*')) fields.delete('agents');
  return fields;
}

/** The same words twice are worth a warning, even if the second rule is left a corner case. */
function isRepeat(earlier: Fields, later: Fields): boolean {
  return JSON.stringify([...earlier]) === JSON.stringify([...later]);
}

function covers(field: string, wide: unknown, narrow: unknown): boolean {
  if (!Array.isArray(wide) || !Array.isArray(narrow)) return wide === narrow;
  if (field === 'args') return wide.every((term) => narrow.some((other) => covers('', term, other)));
  if (field === 'argsPrefix') return wide.every((term, at) => covers('', term, narrow[at]));
  if (EXCLUSIONS.includes(field)) return covers('', narrow, wide);
  const takes = (value: unknown): boolean =>
    wide.includes(value) || (field === 'path' && wide.some((pattern) => coversPath(String(pattern), String(value))));
  return narrow.length > 0 && narrow.every(takes);
}

function coversPath(wide: string, narrow: string): boolean {
  if (wide.endsWith('/**') && narrow.startsWith(wide.slice(0, -2))) return true;
  const rest = splitRoot(narrow)?.rest ?? '';
  if (!wide.includes('*') || /[*?[{\\]/.test(rest)) return false;
  return (wide.startsWith('**') || wide[0] === narrow[0]) && matchGlob(wide, narrow);
}
