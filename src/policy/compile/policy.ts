/** Everything in the tables but the automaton: `struct policy`. */
import { catalog } from '../../agents/catalog';
import type { ChartEvent } from '../../model/chart';
import { type ActionName, ACTIONS, FACTS, MARKERS } from '../../model/operation';
import { SIGNALS, type PolicySet, type Rule } from '../../model/rule';
import { PLANE, POLICY, RULE, RULE_FLAG, TABLE_LIMIT } from '../../model/generated/bpf';
import { CONTENTS } from '../../model/secrets';
import { encodeSet, FACT_COMBINATIONS, SET_BYTES } from '../../model/tables';
import { EFFECTS, refuses } from '../../model/verdict';
import { acceptsContent, acceptsFacts, actionsOf, markersNamed } from '../actions';
import { templateRules } from '../arming';
import { stableId } from '../chart/id';
import { isGrantable, judgesMessages, ruleId } from '../subject';
import { constrains } from './patterns';

const LONGEST_WAIT_NS = 2 ** 63;

export function encodePolicy(set: PolicySet, starts: Map<number, number>): Uint8Array {
  const policy = Buffer.alloc(POLICY.size);
  const put = (field: keyof typeof POLICY.at, sets: number[][]): void =>
    sets.forEach((rules, index) => policy.set(encodeSet(rules), POLICY.at[field] + index * SET_BYTES));
  const indices = [...set.rules.keys()];
  const where = (test: (rule: Rule, index: number) => unknown): number[] => {
    const passes = set.rules.map(test);
    return indices.filter((index) => passes[index]);
  };

  const covered = set.rules.map(coveredBy);
  const byAction = ACTIONS.slice(0, TABLE_LIMIT.ACTION_ROWS).map((action) =>
    where((_, index) => covered[index]?.includes(action)),
  );
  const byFacts = Array.from({ length: FACT_COMBINATIONS }, (_, mask) => {
    const facts = FACTS.filter((_, bit) => mask & (1 << bit));
    return where((rule) => acceptsFacts(rule, facts));
  });
  const byPlane = Array.from({ length: PLANE.COUNT }, (_, plane) => where((rule) => !constrains(rule, plane)));
  const pastPath = byPlane.slice(PLANE.ADDRESS, PLANE.VALUE).map((rules) => new Set(rules));
  const byAgent = catalog().numbers.map((agent) => templateRules(set, agent));

  for (const [start, state] of starts) policy.writeUInt32LE(state, POLICY.at.start + start * 4);
  put('action', byAction);
  put('facts', byFacts);
  put('unconstrained', byPlane);
  put('path_only', [where((_, index) => pastPath.every((rules) => rules.has(index)))]);
  put('template', byAgent);
  put('allowing', [where((rule) => rule.effect === 'Allow')]);
  put('refusing', [where((rule) => refuses(rule.effect))]);
  put('signals', [where((rule) => rule.signal)]);
  put('events', [where((rule) => rule.event)]);
  put('names_command', [where(commandOf)]);
  put('names_actor', [where((rule) => rule.system?.by ?? rule.system?.exceptBy)]);
  put('names_provenance', [where((rule) => rule.semantic?.provenance)]);
  for (const [index, rule] of set.rules.entries()) {
    const record = policy.subarray(POLICY.at.rule + index * RULE.size);
    writeRule(record, rule);
    if (!judgesMessages(rule)) writeAuthority(record, rule);
    record.writeUInt32LE(commandOf(rule), RULE.at.command);
    if (rule.event) writeEvent(record, rule.event, set.charts?.findIndex(({ name }) => name === rule.policy) ?? 0);
  }
  return policy;
}

/** The entry of the map `listening`. */
export function encodeListening({ rules }: PolicySet): Uint8Array {
  return encodeSet(rules.flatMap((rule, index) => (coveredBy(rule).includes('listen') ? index : [])));
}

/** The entry of the map `content_rules`. */
export function encodeContents({ rules }: PolicySet): Uint8Array {
  const barred = CONTENTS.map((content) =>
    rules.flatMap((rule, index) => (acceptsContent(rule, content) ? [] : index)),
  );
  return Buffer.concat(barred.map((each) => encodeSet(each)));
}

/** Ports and exit codes share a plane, where either would do for a rule that asks for both. */
function coveredBy(rule: Rule): ActionName[] {
  return rule.system?.exitCode && rule.system.port ? [] : actionsOf(rule);
}

/** For a rule on exits that asks what ran, a hash of all that decides whether an exec matches it. Otherwise 0. */
function commandOf(rule: Rule): number {
  const { path, except, program, subcommand, args, argsPrefix, argCount } = rule.system ?? {};
  // Pinned sessions hold these hashes, so a rule with no `argsPrefix` hashes no place for one.
  const patterns = [
    path,
    except,
    program,
    subcommand,
    args,
    ...(argsPrefix ? [argsPrefix] : []),
    ...(argCount ? [{ argCount }] : []),
  ];
  if (!patterns.some(Boolean) || !actionsOf(rule).includes('exit')) return 0;
  return stableId([...patterns, rule.effect === 'Allow', refuses(rule.effect)]);
}

/** Only for a rule on operations: the daemon counts what is said, and holds its grants. */
function writeAuthority(target: Buffer, rule: Rule): void {
  const { count = 0, perNs = 0 } = rule.rateLimit ?? {};
  if (count || isGrantable(rule)) target.writeBigUInt64LE(ruleId(rule), RULE.at.id);
  target.writeUInt32LE(count, RULE.at.rate_count);
  target.writeUInt32LE(Math.ceil(perNs / 1e6), RULE.at.rate_ms);
}

function writeEvent(target: Buffer, { index, verdicts = [] }: ChartEvent, slot: number): void {
  const mask = verdicts.reduce((bits, effect) => bits | (1 << EFFECTS.indexOf(effect)), 0);
  target.writeUInt8(mask, RULE.at.verdicts);
  target.writeUInt16LE(slot, RULE.at.chart);
  target.writeUInt16LE(index, RULE.at.event);
}

function writeRule(target: Buffer, { effect, signal, shadow, quiet, fence, condition = {} }: Rule): void {
  const after = markersNamed(condition.after ?? []).reduce((mask, marker) => mask | (1 << MARKERS.indexOf(marker)), 0);
  target.writeUInt8(EFFECTS.indexOf(effect), RULE.at.effect);
  target.writeUInt8(signal ? 1 << SIGNALS.indexOf(signal) : 0, RULE.at.signal);
  const flags = (shadow ? RULE_FLAG.SHADOW : 0) | (quiet ? RULE_FLAG.QUIET : 0) | (fence ? RULE_FLAG.FENCE : 0);
  target.writeUInt8(flags, RULE.at.flags);
  target.writeUInt32LE(after, RULE.at.after);
  target.writeBigUInt64LE(BigInt(Math.floor(Math.min(condition.withinNs ?? 0, LONGEST_WAIT_NS))), RULE.at.within_ns);
}
