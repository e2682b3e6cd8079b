/** Which rules apply to a session, whatever it does. */
import { findAgent } from '../agents/catalog';
import { chartOf, isActive, type Chart } from '../model/chart';
import type { Agent, SessionFacts } from '../model/operation';
import type { Condition, PolicySet, Rule } from '../model/rule';
import type { Owner, Selector } from '../model/selector';
import type { Call } from '../model/semantic';
import { SESSION_REGIONS } from '../model/session';
import { refuses } from '../model/verdict';
import { actionsNamed, markersNamed } from './actions';
import { matchesCall, matchesMessage } from './match/message';
import { matchesPath, ownRoots } from './match/path';
import { clashOf, followsCalls, isDormant, keyOf, namesExposure, namesQuery, subjectOf } from './subject';

/** The states of the built-in chart that a rule may name. */
export const SESSION_STATES = Object.entries(SESSION_REGIONS).flatMap(([region, states]) =>
  states.map((state) => `session.${region}.${state}`),
);

/** The indices of the rules whose selector and session-wide conditions hold, and that nothing said holds back. */
export function armedRules(set: PolicySet, facts: SessionFacts): number[] {
  const charts = chartsFor(set, facts);
  return set.rules.flatMap((rule, index) => (isArmed(set, rule, leftToKernel(charts, rule, facts)) ? [index] : []));
}

/** Brings an earlier answer of `armedRules` up to date with the calls in flight. It looks at few rules, and is quick. */
export function withCalls(set: PolicySet, armed: number[], facts: SessionFacts): number[] {
  const before = new Set(armed);
  return set.rules.flatMap((rule, index) =>
    (followsCalls(rule) ? isArmed(set, rule, facts) : before.has(index)) ? [index] : [],
  );
}

/** The indices of the rules that a database query of this session can match. */
export function queryRules(set: PolicySet, facts: SessionFacts): number[] {
  return set.rules.flatMap((rule, index) => (namesQuery(rule) && applies(rule, facts) ? [index] : []));
}

/**
 * The rules armed from an agent's first instruction, when nothing but its kind is known. It may read its cloud's login
 * before the daemon has seen its settings, so until then it counts as on every cloud that it can use, and on `unknown`.
 */
export function templateRules(set: PolicySet, agent: Agent): number[] {
  const facts = { ...newSession(agent), clouds: ['unknown', ...Object.keys(findAgent(agent)?.clouds ?? {})] };
  const charts = chartsFor(set, facts).filter(({ selector }) => !isNarrowed(selector));
  return set.rules.flatMap((rule, index) =>
    !isNarrowed(rule.selector) && isArmed(set, rule, leftToKernel(charts, rule, facts)) ? [index] : [],
  );
}

/** A session that has done nothing yet, with no user and no roots. */
export function newSession(agent: Agent): SessionFacts {
  return {
    agent,
    user: '',
    uid: -1,
    groups: [],
    roots: [],
    state: 'active',
    coverage: 'none',
    tampered: false,
    taint: [],
    states: ['session.lifecycle.active', 'session.coverage.none', 'session.taint.clean', 'session.posture.normal'],
  };
}

/** Whether the selector depends on who runs the agent, or where. */
export function isNarrowed({ users, groups, workspaces, owner }: Selector): boolean {
  return (users ?? groups ?? workspaces ?? owner) !== undefined;
}

/** What the rule depends on that nothing supplies, if anything. Such a rule is never armed. */
export function missingInput(rule: Rule): string | undefined {
  const { system, condition } = rule;
  const clash = clashOf(rule);
  if (clash) return clash;
  if (system?.op && !namesQuery(rule) && !namesExposure(rule) && actionsNamed(system.op).length === 0)
    return `op: ${system.op.join(', ')}`;
  if (condition?.after && markersNamed(condition.after).length === 0) return `after: ${condition.after.join(', ')}`;
  return undefined;
}

/** Whether the rule's selector and session-wide conditions hold. */
export function applies(rule: Rule, facts: SessionFacts): boolean {
  return selects(rule.selector, facts) && holds(rule.condition ?? {}, facts) && missingInput(rule) === undefined;
}

/** Whether the kernel should judge operations by this rule of the set. */
export function isArmed(set: PolicySet, rule: Rule, facts: SessionFacts): boolean {
  if (!applies(rule, facts)) return false;
  const subject = subjectOf(rule);
  if (subject === 'operation') return true;
  if (subject !== 'effect' && facts.tripped?.includes(keyOf(rule))) return true;
  if (subject === 'message') return false;
  const calls = (facts.calls ?? []).filter((call) => matchesCall(rule, call));
  if (subject === 'effect') return calls.length > 0;
  const spared = (call: Call): boolean => isDormant(rule, call.standing?.due) || isGranted(rule, call);
  return calls.some((call) => !spared(call) && !isLetThrough(set, rule, call, facts));
}

function isGranted(rule: Rule, { standing }: Call): boolean {
  return rule.effect === 'Ask' && standing?.granted === keyOf(rule);
}

/** Whether a rule on the call itself comes first and does not refuse it, as in a list of the tools that are allowed. */
function isLetThrough({ rules }: PolicySet, rule: Rule, call: Call, facts: SessionFacts): boolean {
  const first = rules
    .slice(0, rules.indexOf(rule))
    .find(
      (earlier) =>
        subjectOf(earlier) === 'call' &&
        !earlier.shadow &&
        !isDormant(earlier, call.standing?.due) &&
        !earlier.condition?.after &&
        applies(earlier, facts) &&
        matchesMessage(earlier, { call, taint: facts.taint }, facts.roots),
    );
  return first !== undefined && (!refuses(first.effect) || isGranted(first, call));
}

/** The charts that the session runs. */
export function chartsFor({ charts = [] }: PolicySet, facts: SessionFacts): Chart[] {
  return charts.filter(({ selector }) => selects(selector, facts));
}

/** The kernel knows where a session is in these charts, and leaves out the rule itself. So here its states hold. */
function leftToKernel(charts: Chart[], { condition }: Rule, facts: SessionFacts): SessionFacts {
  const named = condition?.state?.filter((state) => charts.some(({ name }) => name === chartOf(state)));
  return named ? { ...facts, states: [...facts.states, ...named] } : facts;
}

function selects({ agents, users, groups, workspaces, owner }: Selector, facts: SessionFacts): boolean {
  return (
    (agents.includes('*') || agents.includes(facts.agent)) &&
    (users?.some((user) => user === facts.user || user === String(facts.uid)) ?? true) &&
    (groups?.some((group) => facts.groups.includes(group)) ?? true) &&
    (!workspaces || worksIn(workspaces, facts)) &&
    (!owner || isOwnedBy(owner, facts))
  );
}

/** Of several workspaces, only the one that the session started in brings its policies. */
function isOwnedBy({ uid, root }: Owner, facts: SessionFacts): boolean {
  const roots = ownRoots(facts.roots).filter(({ kind }) => kind === root.kind);
  return uid === facts.uid && (root.kind === 'home' ? roots : roots.slice(0, 1)).some(({ path }) => path === root.path);
}

function worksIn(patterns: string[], facts: SessionFacts): boolean {
  const roots = ownRoots(facts.roots);
  return roots.some((root) => root.kind === 'workspace' && matchesPath(patterns, root.path, roots));
}

function holds(
  { sessionState, coverage, tampered, cloud, exceptCloud, launched, undo, state }: Condition,
  facts: SessionFacts,
): boolean {
  const isUsed = (name: string): boolean => facts.clouds?.includes(name) ?? false;
  return (
    (sessionState?.includes(facts.state) ?? true) &&
    (coverage?.includes(facts.coverage) ?? true) &&
    (tampered === undefined || tampered === facts.tampered) &&
    (cloud?.some(isUsed) ?? true) &&
    !exceptCloud?.some(isUsed) &&
    (undo === undefined || undo === (facts.undo ?? false)) &&
    (launched === undefined || launched === (facts.launched ?? false)) &&
    (state?.some((name) => isActive(name, facts.states)) ?? true)
  );
}
