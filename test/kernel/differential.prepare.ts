/** The differential test's cases, with the evaluator's verdicts. Drawing them takes minutes under emulation. */
import type { Operation, SessionFacts } from '../../src/model/operation';
import { packagePath } from '../../src/model/package-path';
import type { PolicySet, Tables } from '../../src/model/rule';
import { RULE_SLOTS } from '../../src/model/tables';
import { armedRules, decide, type Decision } from '../../src/policy';
import { checkPolicies } from '../../src/policy/check';
import { compile } from '../../src/policy/compile';
import { RandomCases } from './random-cases';

const SEED = Number(process.env.AGENTKNOX_SEED ?? 20_240_229);
const OPERATIONS_PER_POLICY = 100;
const POLICY_SIZES = [...Array(90).fill(24), ...Array(10).fill(140), ...Array(2).fill(RULE_SLOTS)];
/** Sets beside the default pack that need a chain of automata. */
const SPLIT_POLICIES = 2;
const OPERATIONS_PER_SPLIT_POLICY = 800;

export interface Round {
  set: PolicySet;
  session: SessionFacts;
  armed: number[];
  tables: Tables;
  trials: { operation: Operation; evaluator: Decision }[];
}

export function prepare(): Round[] {
  const random = new RandomCases(SEED);
  function round(set: PolicySet, count: number, draw: () => Operation): Round {
    const session = random.session();
    const operations = Array.from({ length: count }, draw);
    const trials = operations.map((operation) => ({ operation, evaluator: decide(set, session, operation) }));
    return { set, session, armed: armedRules(set, session), tables: compile(set, []), trials };
  }
  const ordinary = POLICY_SIZES.map((size) =>
    round(random.policy(size), OPERATIONS_PER_POLICY, () => random.operation()),
  );
  const pack = checkPolicies([packagePath('policies/default')]).set;
  const split = Array.from({ length: SPLIT_POLICIES }, () => {
    const set = { ...pack, rules: [...random.multiplyingRules(), ...pack.rules] };
    return round(set, OPERATIONS_PER_SPLIT_POLICY, () => random.multiplyingOperation());
  });
  return [...ordinary, ...split];
}
