/** The meaning of a policy. The kernel's tables are tested against this. */
import type { Fact, Operation, SessionFacts, Message } from '../model/operation';
import type { Root } from '../model/root';
import { SIGNALS, type PolicySet, type Rule, type Signal } from '../model/rule';
import type { Verdict } from '../model/verdict';
import { acceptsContent, acceptsFacts, actionsOf, markersNamed } from './actions';
import { applies, isArmed } from './arming';
import { matchesCommand } from './match/command';
import { matchesDestination } from './match/destination';
import { matchesMessage } from './match/message';
import { matchesPath, ownRoots } from './match/path';
import { isDormant, judgesMessages, keyOf } from './subject';

export type Decision = Verdict & { signals: Signal[] };

/**
 * Every signal rule that matches raises its signal, and the signals adjust the operation's facts. Then the first
 * matching rule decides, passing over those in audit mode. With none, the operation is allowed. Pure.
 */
export function decide(set: PolicySet, session: SessionFacts, operation: Operation): Decision {
  const signals = signalsOf(set, session, operation);
  const adjusted = { ...operation, facts: adjust(operation.facts, signals) };

  const isMatch = (rule: Rule): boolean => !rule.signal && matches(set, rule, session, adjusted);
  // A rule on what is said is armed only once it is due.
  return { ...firstMatch(set, isMatch, (rule) => !judgesMessages(rule) && isDormant(rule, session.due)), signals };
}

/** The same for something said, among the rules that judge messages. No default effect covers it. Pure. */
export function decideMessage(set: PolicySet, session: SessionFacts, message: Message): Verdict {
  const { due, granted } = message.standing ?? {};
  const verdict = firstMatch(
    set,
    (rule) => matchesSaid(rule, session, message),
    (rule) => isDormant(rule, due),
  );
  const rule = set.rules[verdict.rule ?? -1];
  return rule?.effect === 'Ask' && keyOf(rule) === granted ? { ...verdict, effect: 'Audit' } : verdict;
}

/** The indices of the charts' events that a message matches, whatever its verdict. */
export function messageEvents({ rules }: PolicySet, session: SessionFacts, message: Message): number[] {
  return rules.flatMap((rule, index) => (rule.event && matchesSaid(rule, session, message) ? [index] : []));
}

export type MessageVerdict = Verdict & { events: number[] };

/** A message's verdict and the charts' events that it matches. */
export function judgeMessage(set: PolicySet, session: SessionFacts, message: Message): MessageVerdict {
  return { ...decideMessage(set, session, message), events: messageEvents(set, session, message) };
}

function matchesSaid(rule: Rule, session: SessionFacts, message: Message): boolean {
  return (
    judgesMessages(rule) &&
    applies(rule, session) &&
    matchesMessage(rule, message, session.roots) &&
    followsMarker(rule, message)
  );
}

function firstMatch(
  { rules }: PolicySet,
  isMatch: (rule: Rule) => boolean,
  passesOver: (rule: Rule) => boolean,
): Verdict {
  const verdict: Verdict = { effect: 'Allow' };
  for (const [index, rule] of rules.entries()) {
    if (rule.event || !isMatch(rule)) continue;
    if (passesOver(rule)) {
      if (rule.rateLimit) (verdict.rated ??= []).push(index);
    } else if (rule.shadow) verdict.shadow ??= index;
    else return { ...verdict, effect: rule.effect, rule: index };
  }
  return verdict;
}

/** The indices of the charts' events that an operation matches, whatever its verdict. */
export function chartEvents(set: PolicySet, session: SessionFacts, operation: Operation): number[] {
  if (!set.charts?.length) return [];
  const adjusted = { ...operation, facts: adjust(operation.facts, signalsOf(set, session, operation)) };
  return set.rules.flatMap((rule, index) => (rule.event && matches(set, rule, session, adjusted) ? [index] : []));
}

function signalsOf(set: PolicySet, session: SessionFacts, operation: Operation): Signal[] {
  const raised = set.rules.filter((rule) => rule.signal && matches(set, rule, session, operation));
  return SIGNALS.filter((signal) => raised.some((rule) => rule.signal === signal));
}

function adjust(facts: Fact[], signals: Signal[]): Fact[] {
  const link = signals.includes('model-link');
  const adjusted = facts.filter((fact) => !link || (fact !== 'sensitive' && fact !== 'user-unseen'));
  if (link || signals.includes('upkeep')) adjusted.push('upkeep');
  if (signals.includes('code') && facts.includes('agent-written')) adjusted.push('agent-code');
  return adjusted;
}

function matches(set: PolicySet, rule: Rule, session: SessionFacts, operation: Operation): boolean {
  return (
    actionsOf(rule).includes(operation.action) &&
    acceptsFacts(rule, operation.facts) &&
    acceptsContent(rule, operation.action === 'read' ? operation.content : undefined) &&
    isArmed(set, rule, session) &&
    matchesResource(rule, session.roots, operation) &&
    matchesActor(rule, session.roots, operation) &&
    matchesCommand(rule, operation) &&
    matchesDestination(rule, operation) &&
    (rule.system?.exitCode?.some((code) => code === operation.exitCode) ?? true) &&
    followsMarker(rule, operation)
  );
}

function matchesResource(rule: Rule, roots: Root[], { path }: Operation): boolean {
  const { path: patterns, except = [] } = rule.system ?? {};
  if (path === undefined) return patterns === undefined;
  if (patterns && !matchesPath(patterns, path, rule.effect === 'Allow' ? ownRoots(roots) : roots)) return false;
  return !matchesPath(except, path, ownRoots(roots));
}

function matchesActor(rule: Rule, roots: Root[], { by: actors = [], untrusted }: Operation): boolean {
  const { by, exceptBy = [] } = rule.system ?? {};
  const vouchedFor = (patterns: string[]): boolean =>
    !untrusted && actors.some((actor) => matchesPath(patterns, actor, ownRoots(roots)));
  if (vouchedFor(exceptBy)) return false;
  if (!by) return true;
  return rule.effect === 'Allow' ? vouchedFor(by) : actors.some((actor) => matchesPath(by, actor, roots));
}

function followsMarker({ condition }: Rule, { since = {} }: Operation | Message): boolean {
  if (!condition?.after) return true;
  return markersNamed(condition.after).some((marker) => {
    const elapsed = since[marker];
    return elapsed !== undefined && elapsed <= (condition.withinNs ?? Infinity);
  });
}
