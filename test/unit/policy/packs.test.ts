import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../../src/model/package-path';
import { decide } from '../../../src/policy';
import { checkPolicies } from '../../../src/policy/check';
import { withDefaultPack } from '../../../src/policy/default-pack';
import { runTests } from '../../../src/policy/scenario';
import { folder, policy, session } from './fixture';

const DEFAULT = packagePath('policies', 'default');
const OPTIONAL = packagePath('policies', 'optional');

test.each([DEFAULT, ...readdirSync(OPTIONAL).map((name) => `${OPTIONAL}/${name}`)])(
  '%s compiles and passes its own tests, and every rule gives a reason',
  (path) => {
    const loaded = checkPolicies([path]);
    expect(loaded.diagnostics.filter(({ message }) => !message.includes('does not follow the link'))).toEqual([]);
    expect(loaded.files.filter((file) => file.contents.tests.length === 0)).toEqual([]);
    expect(runTests(loaded).filter((result) => !result.passed)).toEqual([]);
    expect(loaded.set.rules.filter((rule) => rule.origin === 'policy' && !rule.reason)).toEqual([]);
  },
);

test('the default pack protects a home that lies in /tmp and holds the workspace', () => {
  const { set } = checkPolicies([DEFAULT]);
  const roots = [
    { kind: 'home', path: '/tmp/t/home' },
    { kind: 'workspace', path: '/tmp/t/home/app' },
  ];
  const rm = (action, path) =>
    decide(set, { ...session, roots }, { action, path, by: ['/usr/bin/rm'], facts: ['child', 'preexisting'] }).effect;
  expect(rm('read', '/tmp/t/home')).toBe('Block');
  expect(rm('delete', '/tmp/t/home/notes')).toBe('Block');
  expect(rm('read', '/tmp/t/home/app/build')).toBe('Allow');
  expect(rm('delete', '/tmp/t/home/app/build/a.o')).toBe('Allow');
  expect(rm('delete', '/tmp/t/other')).toBe('Allow');
});

test('the default pack loads once behind named policies, however much of it they repeat', () => {
  const names = (paths) => checkPolicies(paths).set.rules.map((rule) => `${rule.policy}/${rule.name}`);
  const team = folder({ 'p.yaml': policy([['Block', 'system: { path: /a }']]) });
  const [first] = readdirSync(DEFAULT);
  const copy = folder({ [first]: readFileSync(`${DEFAULT}/${first}`) });
  for (const repeated of [[], [DEFAULT], [`${DEFAULT}/${first}`], [copy]]) {
    expect(names(withDefaultPack([team, ...repeated]))).toEqual(names([team, DEFAULT]));
  }
  expect(names(withDefaultPack([DEFAULT, team]))).toEqual(names([DEFAULT, team]));
});
