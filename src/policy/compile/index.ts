import { argumentTerms } from '../match/command';
import type { PolicySet, Tables } from '../../model/rule';
import { POLICY } from '../../model/generated/bpf';
import { ARG_TERMS, ROW_SIZE, RULE_SLOTS } from '../../model/tables';
import { encodeCharts } from './charts';
import { blameOn, CompileError, type Misfit } from './error';
import { buildParts } from './parts';
import { rulePatterns } from './patterns';
import { encodeContents, encodeListening, encodePolicy } from './policy';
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
  const { states, starts } = buildParts([...set.rules.flatMap(rulePatterns), ...programPatterns(signatures)]);
  const automaton = encodeRows(states);
  const charts = encodeCharts(set, automaton.length / ROW_SIZE);
  const policy = encodePolicy(set, starts);
  policy.set(charts.slots, POLICY.at.chart);
  const rows = charts.rows.length > 0 ? Buffer.concat([automaton, charts.rows]) : automaton;
  return { policy, listening: encodeListening(set), contents: encodeContents(set), rows };
}

/** As `compile`, but rules that do not fit give the reason as a value. */
export function tryCompile(set: PolicySet, signatures: string[]): Tables | Misfit {
  try {
    return compile(set, signatures);
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    return { message: error.message, blame: error.blame };
  }
}

function checkLimits({ rules }: PolicySet): void {
  if (rules.length > RULE_SLOTS) {
    throw new CompileError(
      `there are ${rules.length} rules, built-in ones included, and the limit is ${RULE_SLOTS}`,
      blameOn(rules, () => true),
    );
  }
  const crowded = rules.find((rule) => argumentTerms(rule.system).length > ARG_TERMS);
  if (crowded) {
    throw new CompileError(
      `rule ${JSON.stringify(crowded.name)} has more than ${ARG_TERMS} entries in "args"`,
      blameOn(rules, (rule) => rule === crowded),
    );
  }
}
