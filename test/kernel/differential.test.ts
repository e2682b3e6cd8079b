import { readFileSync } from 'node:fs';
import { deserialize } from 'node:v8';
import type { Operation, SessionFacts } from '../../src/model/operation';
import type { PolicySet, Rule } from '../../src/model/rule';
import { decide, type Decision } from '../../src/policy';
import { openSimulator } from '../harness/simulator';
import { inGuest } from '../harness/until';
import { prepare, type Round } from './differential.prepare';

interface Case {
  set: PolicySet;
  session: SessionFacts;
  operation: Operation;
  evaluator: Decision;
  kernel: Decision;
}

const cases: Case[] = [];

beforeAll(() => {
  const rounds: Round[] = inGuest ? deserialize(readFileSync('test/kernel/differential.prepared')) : prepare();
  const simulator = openSimulator();
  try {
    for (const { set, session, armed, tables, trials } of rounds) {
      simulator.load(tables);
      for (const { operation, evaluator } of trials) {
        cases.push({ set, session, operation, evaluator, kernel: simulator.decide(armed, session.roots, operation) });
      }
    }
  } finally {
    simulator.close();
  }
});

const summary = ({ effect, rule, shadow, signals }: Decision) => `${effect} by ${rule}, shadow ${shadow}, [${signals}]`;
const shorten = (_: string, value: unknown) =>
  typeof value === 'string' && value.length > 80 ? `${value.slice(0, 40)}... (${value.length})` : value;

function report({ set, session, operation, evaluator, kernel }: Case): string {
  const named = [evaluator.rule, evaluator.shadow, kernel.rule, kernel.shadow];
  const rules = set.rules.filter((rule, index) => rule.signal || named.includes(index));
  const details = [operation, session.roots, ...rules].map((part) => JSON.stringify(part, shorten));
  return [`evaluator: ${summary(evaluator)}`, `kernel: ${summary(kernel)}`, ...details].join('\n');
}

test('the kernel and the evaluator agree on 10,000 random policies and operations', () => {
  const differing = cases.filter(({ evaluator, kernel }) => summary(evaluator) !== summary(kernel));
  expect(cases.length).toBeGreaterThanOrEqual(10_000);
  expect({ count: differing.length, first: differing.slice(0, 3).map(report) }).toEqual({ count: 0, first: [] });
});

test('a rule decides many of the cases, and not all', () => {
  const share = cases.filter(({ kernel }) => kernel.rule !== undefined).length / cases.length;
  expect(share).toBeGreaterThan(0.3);
  expect(share).toBeLessThan(0.8);
});

const FIELDS = [
  ...(['path', 'except', 'by', 'exceptBy', 'program', 'subcommand', 'args'] as const),
  ...(['cidr', 'port', 'fqdn', 'process', 'preexisting'] as const),
];

test.each<[string, (rule: Rule, decided: Case) => unknown]>([
  ...FIELDS.map((field): [string, (rule: Rule) => unknown] => [field, (rule) => rule.system?.[field] !== undefined]),
  ['taint', (rule) => rule.semantic?.taint],
  ['provenance', (rule) => rule.semantic?.provenance],
  ['within', (rule) => rule.condition?.withinNs],
  ...(['path', 'except', 'by', 'program', 'subcommand', 'args'] as const).map(
    (field): [string, (rule: Rule) => unknown] => [
      `${field} in a chain of automata`,
      (rule) => rule.policy === 'multiplying' && rule.system[field],
    ],
  ),
  ...(['path', 'program'] as const).map((field): [string, (rule: Rule) => unknown] => [
    `a mirrored ${field}`,
    (rule) => rule.policy === 'multiplying' && rule.system[field]?.[0].includes('??'),
  ]),
  ['a number past 64', (_, { kernel }) => kernel.rule! > 64],
  ['a number past 1,000', (_, { kernel }) => kernel.rule! > 1000],
  ['an audit-mode rule before them', (_, { kernel }) => kernel.shadow !== undefined],
  ['a signal beside them', (_, { kernel }) => kernel.signals.length > 0],
])('the deciding rules include some with %s', (_, holds) => {
  const found = cases.filter((one) => one.kernel.rule !== undefined && holds(one.set.rules[one.kernel.rule]!, one));
  expect(found.length).toBeGreaterThanOrEqual(10);
});

// These ask only the evaluator, about the cases that every kernel gets.
if (!inGuest) {
  test.each<[string, (original: Case) => Partial<Case>]>([
    ['linked roots', ({ session }) => ({ session: { ...session, roots: session.roots.filter((root) => !root.as) } })],
    ['an untrusted process', ({ operation }) => ({ operation: { ...operation, untrusted: false } })],
    ['the name as invoked', ({ operation }) => ({ operation: { ...operation, invoked: operation.path } })],
    [
      'an untrusted host name',
      ({ operation }) => ({
        operation: { ...operation, hosts: operation.hosts?.map(({ name }) => ({ name, trusted: true })) },
      }),
    ],
    [
      'the limit on arguments',
      ({ operation }) => ({ operation: { ...operation, argv: operation.argv?.with(0, 'short') } }),
    ],
  ])('some verdicts turn on %s', (_, without) => {
    const turns = (original: Case) => {
      const { set, session, operation } = { ...original, ...without(original) };
      return summary(decide(set, session, operation)) !== summary(original.evaluator);
    };
    expect(cases.some(turns)).toBe(true);
  });
}
