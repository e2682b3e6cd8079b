import { readdirSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { packagePath } from '../../../src/model/package-path';
import { armedRules, enforcement, loadPolicies, openChartRun, templateRules } from '../../../src/policy';
import { newSession } from '../../../src/policy/arming';
import { nextOf } from '../../../src/policy/chart/flatten';
import { checkPolicies } from '../../../src/policy/check';
import { runTests } from '../../../src/policy/scenario';
import { dice, EVENTS, randomChart, reference } from '../../kernel/random-charts';
import { folder, load, policy } from './fixture';

const GO = { system: { op: 'write', path: '/go' } };
const TWO = { events: { GO }, initial: 'a', states: { a: { on: { GO: 'b' } }, b: null } };
const chart = (spec, name = 'c') =>
  `${stringify({ kind: 'AgentKnoxStatechart', metadata: { name }, spec: { selector: ['*'], ...spec } })}---\n`;
const withA = (a) => chart({ ...TWO, states: { a: { on: { GO: 'b' }, ...a }, b: null } });
const numbered = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));
const switches = (count) =>
  chart({
    events: numbered(count, (n) => [`E${n}`, { ...GO }]),
    type: 'parallel',
    states: numbered(count, (n) => [`r${n}`, { initial: 'a', states: { a: { on: { [`E${n}`]: 'b' } }, b: {} } }]),
  });

test.each([
  ['an unknown target', withA({ on: { GO: 'bb' } }), 'error', 'unknown state "bb". Did you mean "b"?'],
  ['an unknown initial state', chart({ ...TWO, initial: 'aa' }), 'error', 'unknown state "aa"'],
  ['no initial state', chart({ ...TWO, initial: undefined }), 'error', 'needs "initial"'],
  ['an unknown event', withA({ on: { GO: 'b', G0: 'b' } }), 'error', 'unknown event "G0". Did you mean "GO"?'],
  ['an unreachable state', withA({ on: { GO: 'a' } }), 'mistake', 'state "c.b" is unreachable'],
  ['an unused event', chart({ ...TWO, events: { GO, NO: GO } }), 'warning', 'no state has a transition on "NO"'],
  ['an action', withA({ entry: 'run' }), 'error', 'unknown key "entry"'],
  ['a guard', withA({ on: { GO: { target: 'b', guard: 'x' } } }), 'error', 'unknown key "guard"'],
  ['a bad delay', withA({ after: { soon: 'b' } }), 'error', '"soon" is not a duration'],
  ['a timer that stays', withA({ after: { '1s': 'a' } }), 'error', 'a timer must leave its state'],
  ['a dot in a name', chart(TWO, 'a.b'), 'error', 'cannot name a chart'],
  ['the built-in name', chart(TWO, 'session'), 'error', 'the built-in chart'],
  ['a repeated name', chart(TWO) + chart(TWO), 'error', 'another chart named "c"'],
  [
    'a rule on an unknown state',
    chart(TWO) + policy([['Block', 'system: {}, condition: { state: c.bb }']]),
    'error',
    '"c.b"?',
  ],
  ['too many combinations', switches(40), 'error', 'more than 256 ways'],
  ['too many charts', Array.from({ length: 17 }, (_, n) => chart(TWO, `c${n}`)).join(''), 'error', 'the limit is 16'],
])('%s is reported', (_, text, level, message) => {
  const found = load(text).diagnostics.map((each) => [each.mistake ? 'mistake' : each.severity, each.message]);
  expect(found).toEqual([[level, expect.stringContaining(message)]]);
});

test('a finding has the line and column of its target', () => {
  const text = withA({ on: { GO: 'nowhere' } });
  const [{ line, column }] = load(text).diagnostics;
  expect(text.split('\n')[line - 1].slice(column - 1)).toBe('nowhere');
});

test('a chart can move to another file in one reload, and a newcomer cannot take its name', () => {
  const path = folder({ 'a.yaml': chart(TWO, 'x'), 'b.yaml': chart(TWO) });
  const previous = loadPolicies({ paths: [path], builtins: [] });
  const reload = (a, b) => {
    writeFileSync(`${path}/a.yaml`, a);
    writeFileSync(`${path}/b.yaml`, b);
    return loadPolicies({ paths: [path], builtins: [], previous }).files.map(({ valid }) => valid);
  };
  expect(reload(chart(TWO), chart(TWO, 'x'))).toEqual([true, true]);
  expect(reload(chart(TWO), chart(TWO))).toEqual([false, true]);
});

test('`akctl policy` tells what a rule on a state depends on', () => {
  const when = (text) => {
    const path = folder({ 'p.yaml': text + policy([['Block', 'system: { op: exec }, condition: { state: c.b }']]) });
    const { set } = loadPolicies({ paths: [path], builtins: [], partial: true });
    return enforcement(set.rules[0], 'bpf-lsm', set).when;
  };
  expect([when(chart(TWO)), when(withA({ after: { '1s': 'b' } })), when('')]).toEqual([
    'refused beforehand',
    'refused beforehand; the timers and semantic events of chart c need the daemon',
    'not enforced: no chart has the state c.b',
  ]);
});

test('a chart at the limit loads', () => {
  expect(load(switches(8)).set.charts[0].flat).toHaveLength(256);
});

test("names that an object inherits are a chart's to use", () => {
  const states = { constructor: { on: { toString: 'valueOf' } }, valueOf: {} };
  const { set } = load(chart({ events: { toString: GO }, initial: 'constructor', states }));
  const run = openChartRun(set, newSession('codex'));
  run.fire([set.rules.length - 1], 'Allow');
  expect(run.states()).toEqual(['c.valueOf']);
});

test('the kernel is given a rule on any state of a chart, but only for the sessions that the chart selects', () => {
  const rule = policy([['Block', 'system: {}, condition: { state: c.b }']]);
  const { set } = load(chart({ ...TWO, users: ['ann'] }) + rule);
  const isArmed = (armed) => armed.includes(set.rules.findIndex(({ name }) => name === 'r0'));
  const armedFor = (user) => armedRules(set, { ...newSession('codex'), user });
  expect([armedFor('ann'), armedFor('bob'), templateRules(set, 'codex')].map(isArmed)).toEqual([true, false, false]);
});

test.each([false, true])('random charts run as in plain xstate (timers: %s), and so does their table', (timed) => {
  const roll = dice(7);
  for (let round = 0; round < 40; round++) {
    const random = randomChart('c', roll, timed);
    const { set } = load(chart({ events: Object.fromEntries(EVENTS.map((event) => [event, GO])), ...random.config }));
    const [model, run, { flat }] = [reference(random), openChartRun(set, newSession('codex')), set.charts[0]];
    let index = 0;
    for (let step = 0; step < 25; step++) {
      const [event, pause] = [EVENTS[roll(EVENTS.length)], timed ? roll(3000) : 0];
      model.wait(pause);
      run.wait(pause);
      model.send(event);
      run.fire([set.rules.findIndex(({ name }) => name === event)], 'Allow');
      index = nextOf(flat[index], event) ?? index;
      expect(run.states()).toEqual(model.leaves());
      if (!timed) expect(flat[index].leaves).toEqual(model.leaves());
    }
  }
});

test('a test fails if the states that it names are not active', () => {
  const tests = 'tests: [{ given: { op: write, path: /go }, expect: Allow, states: c.a }]';
  expect(runTests(load(chart(TWO) + policy([['Block', 'system: { path: /x }']], tests)))).toMatchObject([
    { passed: false, expected: { states: ['c.a'] }, actual: { states: ['c.b'] } },
  ]);
});

test.each(readdirSync(packagePath('statecharts')).filter((file) => file.endsWith('.yaml')))(
  'statecharts/%s has no finding and passes its tests, beside the default pack',
  (file) => {
    const loaded = checkPolicies([packagePath('policies/default'), packagePath('statecharts', file)]);
    const results = runTests(loaded).filter((result) => result.file.endsWith(file));
    expect(loaded.diagnostics).toEqual([]);
    expect(results.length).toBeGreaterThan(3);
    expect(results.filter(({ passed }) => !passed)).toEqual([]);
  },
);
