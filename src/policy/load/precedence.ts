/**
 * Where a user's or a repository's rules go among the others. The first match decides, so each goes as early as it can
 * without coming before a stronger rule that it may not lift. It then tightens what follows it, and loosens nothing else.
 */
import type { PolicySet, Rule } from '../../model/rule';
import { EFFECTS, refuses } from '../../model/verdict';
import { actionsOf } from '../actions';
import { RESOLVER_SOCKETS } from '../builtins';
import { judgesMessages, namesExposure } from '../subject';
import type { PlacedRule } from './diagnostic';
import { namesHost, versionFor, yieldTo } from './policies';

export interface Layer {
  rules: PlacedRule[];
  trusted: boolean;
}

/** What the set's rules are to a layer, other than the administrator's. */
export interface Standing {
  /** A lasting exception, which lifts local rules too. */
  isException(rule: Rule): boolean;
  /** A rule that nobody chose, so that a trusted layer may lift it: the default pack's, under `run`. */
  isLiftable(rule: Rule): boolean;
}

export function strengthOf({ effect }: Rule): number {
  return EFFECTS.indexOf(effect);
}

function mayMeet(a: Rule, b: Rule): boolean {
  const [theirs, own] = [a.selector.owner, b.selector.owner];
  const elsewhere =
    theirs?.root.kind === 'workspace' && own?.root.kind === 'workspace' && theirs.root.path !== own.root.path;
  if ((theirs && theirs.uid !== own?.uid) || elsewhere || a.signal) return false;
  const actions = actionsOf(a);
  if (namesExposure(a) && namesExposure(b)) return true;
  return (judgesMessages(a) && judgesMessages(b)) || actionsOf(b).some((action) => actions.includes(action));
}

/** An Ask ahead of another would let its own approval stand for the other's. */
function wouldLift(rule: Rule, other: Rule): boolean {
  return strengthOf(other) > strengthOf(rule) || (other.effect === 'Ask' && rule.effect === 'Ask');
}

function insert(rules: Rule[], { rules: own, trusted }: Layer, standing: Standing): void {
  const placed = new Set<Rule>();
  for (const { rule } of own) {
    const comesFirst = (other: Rule): boolean => {
      if (rule.origin === 'default' && other.origin !== 'default') return true;
      if (other.origin === 'built-in' && !other.last) return true;
      if (standing.isException(other)) return !rule.locked;
      if (other.locked && !other.selector.owner) return true;
      if (!mayMeet(other, rule)) return false;
      if (placed.has(other) || other.locked) return true;
      const liftable = trusted && (other.selector.owner !== undefined || standing.isLiftable(other));
      return !liftable && wouldLift(rule, other);
    };
    rules.splice(rules.findLastIndex(comesFirst) + 1, 0, rule);
    placed.add(rule);
  }
}

/** The set with these layers' rules in it. A later layer may lift an earlier one if it is trusted, so users' come first. */
export function withLayers(set: PolicySet, layers: Layer[], standing: Standing): PolicySet {
  if (layers.every(({ rules }) => rules.length === 0)) return set;
  const deciding = set.rules.filter((rule) => !rule.event);
  const resolvers = set.rules.includes(RESOLVER_SOCKETS)
    ? []
    : layers.flatMap(({ rules }) => rules.find(({ rule }) => namesHost(rule)) ?? []);
  const afterBuiltins = deciding.findLastIndex((rule) => rule.origin === 'built-in' && !rule.last) + 1;
  deciding.splice(
    afterBuiltins,
    0,
    ...resolvers.map(({ rule }) => ({ ...RESOLVER_SOCKETS, selector: { agents: ['*'], owner: rule.selector.owner } })),
  );
  for (const layer of layers) insert(deciding, layer, standing);
  const rules = [
    ...deciding.map((rule, index) => (rule.selector.owner ? yieldTo(rule, deciding.slice(index + 1)) : rule)),
    ...set.rules.filter((rule) => rule.event),
  ];
  return { ...set, rules, version: versionFor(rules, set.charts ?? []) };
}

/** Whether trust could change what the rules do. */
export function mayLoosen(rules: PlacedRule[]): boolean {
  return rules.some(
    ({ rule }) => rule.origin === 'policy' && !rule.shadow && (!refuses(rule.effect) || rule.effect === 'Ask'),
  );
}
