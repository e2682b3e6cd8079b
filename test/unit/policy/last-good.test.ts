/** What is in force after a load that goes wrong. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keepVersion, versionOf } from '../../../src/history/versions';
import { packagePath } from '../../../src/model/package-path';
import { loadPolicies } from '../../../src/policy';
import { checkBesideDefaultPack } from '../../../src/policy/check';
import { tryCompile } from '../../../src/policy/compile';
import { loadCompiled } from '../../../src/policy/load/compilable';
import { openLastGood } from '../../../src/reload/last-good';
import { fingerprint } from '../../../src/reload/policy-watcher';
import { folder, policy } from './fixture';

const numbered = (count, when) => policy(Array.from({ length: count }, (_, n) => ['Block', when(n)]));

test.each([
  ['as it was written', (text) => text, 0],
  ['cut short', (text) => text.slice(0, 100), 1],
  ['altered', (text) => text.replace('"Block"', '"Allow"'), 1],
])('with the store %s, broken files come back with their rules and charts', (_, damage, warnings) => {
  const chart = readFileSync(packagePath('statecharts/test-before-commit.yaml'), 'utf8');
  const files = { 'a.yaml': policy([['Block', 'system: { path: /a }']], 'defaultEffect: Alert'), 'b.yaml': chart };
  const [path, stateDir, log] = [folder(files), folder(), { warn: jest.fn() }];
  const good = loadPolicies({ paths: [path], builtins: [] });
  keepVersion(stateDir, versionOf(good, [path]));
  openLastGood(stateDir, log).write(good.files);

  const store = join(stateDir, 'last-good-policies.json');
  writeFileSync(store, damage(readFileSync(store, 'utf8')));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(path, name), `${text}\tx: 1\n`);
  const after = loadPolicies({ paths: [path], builtins: [], previous: { files: openLastGood(stateDir, log).read() } });
  expect(after.files.map(({ valid }) => valid)).toEqual([false, false]);
  expect(after.set).toEqual(good.set);
  expect(log.warn).toHaveBeenCalledTimes(warnings);
});

test('when two files together do not compile, the one that changed is refused, though it is the smaller', () => {
  const tables = (count) => numbered(count, (n) => `semantic: { dbTable: table_number_${n} }`);
  const path = folder({ 'large.yaml': tables(50), 'small.yaml': tables(1) });
  const load = (previous?) => loadCompiled({ paths: [path], builtins: [], previous }, (set) => tryCompile(set, []));
  const previous = load();
  writeFileSync(join(path, 'small.yaml'), tables(30));
  const { files, set } = load(previous);
  expect([files.map(({ valid }) => valid), set]).toEqual([[true, false], previous.set]);
  expect(load().files.map(({ valid }) => valid)).toEqual([false, true]);
});

test('check warns of a set that leaves no room for the default pack', () => {
  const check = (count) =>
    checkBesideDefaultPack([folder({ 'p.yaml': numbered(count, (n) => `system: { path: /${n} }`) })]);
  expect(check(1)).toEqual([]);
  expect(check(1024)).toMatchObject([{ severity: 'warning', message: expect.stringContaining('--no-default-policy') }]);
});

test('the watcher sees every file that the loader reads', () => {
  const path = folder({ 'TEAM.YAML': 'a' });
  const before = fingerprint([path]);
  writeFileSync(join(path, 'TEAM.YAML'), 'longer');
  expect(fingerprint([path])).not.toBe(before);
});
