import type { PolicySet, Tables } from '../../model/rule';
import { POLICY } from '../../model/generated/bpf';
import { ARG_TERMS, ROW_SIZE, RULE_SLOTS } from '../../model/tables';
import { buildAutomaton } from './automaton';
import { encodeCharts } from './charts';
import { CompileError } from './error';
import { rulePatterns } from './patterns';
import { encodePolicy } from './policy';
import { programPatterns } from './programs';
import { encodeRows } from './rows';
import { checkTableGuard } from './table-guard';

export { CompileError };

/**
 * The tables that bpf/shared/tables.h describes, for these rules and agent signatures. Pure.
 * Throws a `CompileError` if they do not fit.
 */
export function compile(set: PolicySet, signatures: string[]): Tables {
  checkLimits(set);
  checkTableGuard(set);
  const { states, starts } = buildAutomaton([...set.rules.flatMap(rulePatterns), ...programPatterns(signatures)]);
  const automaton = encodeRows(states);
  const charts = encodeCharts(set, automaton.length / ROW_SIZE);
  const policy = encodePolicy(set, starts);
  policy.set(charts.slots, POLICY.at.chart);
  return { policy, rows: charts.rows.length > 0 ? Buffer.concat([automaton, charts.rows]) : automaton };
}

function checkLimits({ rules }: PolicySet): void {
  if (rules.length > RULE_SLOTS) {
    throw new CompileError(`there are ${rules.length} rules, built-in ones included, and the limit is ${RULE_SLOTS}`);
  }
  const crowded = rules.find((rule) => (rule.system?.args?.length ?? 0) > ARG_TERMS);
  if (crowded) {
    throw new CompileError(`rule ${JSON.stringify(crowded.name)} has more than ${ARG_TERMS} entries in "args"`);
  }
}
