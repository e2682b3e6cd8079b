import { argumentTerms } from './match/command';
import { chartOf, nodesOf } from '../model/chart';
import type { ActionName } from '../model/operation';
import type { PolicySet, Rule } from '../model/rule';
import { refuses, type Backend } from '../model/verdict';
import { actionsOf, OBSERVED } from './actions';
import { isNarrowed, missingInput } from './arming';
import { guardsTables } from './compile/table-guard';
import { timersOf } from './chart/machine';
import { judgesMessages, namesExposure, subjectOf } from './subject';

export interface Enforcement {
  /** False if the rule's effect is never brought about. */
  enforced: boolean;
  when: string;
}

const BEFOREHAND = 'refused beforehand';
const AFTERWARDS = 'reported afterwards';
const UNDER_RUN = 'refused beforehand under `agentknox run`, otherwise reported and the offending child killed';
const UNSENT = 'a plaintext query is refused before it is sent';
const QUERIES: Record<Backend, string> = {
  'bpf-lsm': UNSENT,
  'bpf-trace': UNSENT,
  fallback: "a plaintext query is dropped over TCP; over a unix socket it is reported, and the session's network cut",
};

/** When a rule of the set takes effect on a backend, in words for `akctl policy`. */
export function enforcement(rule: Rule, backend: Backend, set?: PolicySet): Enforcement {
  const own = byItself(rule, backend);
  if (rule.rateLimit) own.when = `past ${rule.rateLimit.count} in ${rule.rateLimit.perNs / 1e9}s: ${own.when}`;
  const named = rule.condition?.state?.filter((state) => chartOf(state) !== 'session') ?? [];
  if (!own.enforced || named.length === 0) return own;
  const chart = set?.charts?.find(({ root }) => nodesOf(root).some(({ path }) => named.includes(path)));
  if (!chart) return { enforced: false, when: `not enforced: no chart has the state ${named.join(' or ')}` };
  const spoken = set?.rules.some((each) => each.event && each.policy === chart.name && subjectOf(each) !== 'operation');
  if (!spoken && timersOf(chart.root).length === 0) return own;
  return { enforced: true, when: `${own.when}; the timers and semantic events of chart ${chart.name} need the daemon` };
}

function byItself(rule: Rule, backend: Backend): Enforcement {
  const missing = missingInput(rule);
  if (missing) return { enforced: false, when: `not enforced: the kernel cannot judge ${missing}` };
  if (namesExposure(rule)) return { enforced: !rule.shadow, when: onExposure(rule, backend) };
  const actions = actionsOf(rule);
  if ((actions.length === 0 && !judgesMessages(rule)) || hasEmptyList(rule)) {
    return { enforced: false, when: 'not enforced: it can never match' };
  }
  if (rule.yielding)
    return { enforced: rule.effect !== 'Allow', when: 'best-effort: recorded, and later rules decide' };
  if (rule.shadow) return { enforced: false, when: 'audit mode: only reported' };
  if (guardsTables(rule)) return { enforced: true, when: QUERIES[backend] };
  if (subjectOf(rule) !== 'operation') return { enforced: true, when: `best-effort: ${inConversation(rule, backend)}` };
  if (!refuses(rule.effect))
    return { enforced: true, when: rule.effect === 'Allow' ? 'always' : 'allowed and reported' };
  if (actions.every((action) => isOnlyObserved(action, rule))) {
    return { enforced: false, when: `not enforced: only ${AFTERWARDS}` };
  }

  const narrowed = isNarrowed(rule.selector) ? '; armed once the daemon has identified the session' : '';
  return { enforced: true, when: timings(rule, backend) + narrowed };
}

function onExposure({ effect, shadow }: Rule, backend: Backend): string {
  if (effect === 'Allow') return 'not watched';
  if (shadow || !refuses(effect)) return shadow ? 'audit mode: only reported' : 'allowed and reported';
  const held = "the agent's link is held until a person agrees";
  return backend === 'fallback' ? held : `a write to the agent is refused; if it reads a value by itself, ${held}`;
}

function timings(rule: Rule, backend: Backend): string {
  const groups = new Map<string, ActionName[]>();
  for (const action of actionsOf(rule)) {
    const when = timing(action, rule, backend);
    groups.set(when, [...(groups.get(when) ?? []), action]);
  }
  return [...groups].map(([when, members]) => (groups.size === 1 ? when : `${members.join(', ')}: ${when}`)).join('; ');
}

/** All of these need the session's traffic to be read, and the daemon to be running. */
function inConversation(rule: Rule, backend: Backend): string {
  if (!refuses(rule.effect)) return rule.effect === 'Allow' ? 'allowed' : 'allowed and reported';
  if (rule.effect === 'Kill' && subjectOf(rule) !== 'effect') return 'the session is killed once this is seen';
  if (subjectOf(rule) === 'message') return `${AFTERWARDS}, and the session's network is cut`;
  return `armed while a matching tool call is in flight; ${timings(rule, backend)}`;
}

function hasEmptyList({ selector, system = {}, semantic = {}, condition = {} }: Rule): boolean {
  const required = { ...selector, ...system, ...semantic, ...condition, except: undefined, exceptBy: undefined };
  return [...Object.values(required), ...argumentTerms(system)].some((value) => Array.isArray(value) && !value.length);
}

/** A signal can be refused only if it leaves the session. */
function isOnlyObserved(action: ActionName, { system }: Rule): boolean {
  return OBSERVED.includes(action) && !(action === 'kill' && system?.preexisting);
}

function timing(action: ActionName, rule: Rule, backend: Backend): string {
  if (isOnlyObserved(action, rule)) return AFTERWARDS;
  if (backend !== 'fallback') return BEFOREHAND;
  switch (action) {
    case 'exec':
      return 'refused, or killed before its first instruction';
    case 'read':
      return 'refused beforehand for watched files, otherwise reported and the offending child killed';
    case 'connect':
      return rule.system?.path ? UNDER_RUN : BEFOREHAND;
    case 'kill':
      return 'refused beforehand under `agentknox run`';
    case 'resolve':
    case 'listen':
      return BEFOREHAND;
    default:
      return UNDER_RUN;
  }
}
