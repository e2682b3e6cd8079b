/** The fields that let an Allow be no wider than it looks: `host`, `argsPrefix` and `op: listen`. */
import { judge, load, policy } from './fixture';

const ALL_ELSE = 'defaultEffect: Block';

test('host is one name, in any letter case, without its subdomains', () => {
  const effect = judge([['Allow', 'system: { op: resolve, host: GitHub.com. }']], ALL_ELSE);
  const names = ['github.com', 'GITHUB.com.', 'gist.github.com', 'evilgithub.com', 'com'];
  const effects = names.map((name) => effect({ action: 'resolve', hosts: [{ name, trusted: true }] }));
  expect(effects).toEqual(['Allow', 'Allow', 'Block', 'Block', 'Block']);
  expect(effect({ action: 'resolve', hosts: [{ name: 'github.com', trusted: false }] })).toBe('Block');
});

test.each([
  ['pr view', 'Allow'],
  ['pr list --web', 'Allow'],
  ['pr close 1 --comment view', 'Block'],
  ['view pr', 'Block'],
  ['-R x pr view', 'Block'],
  ['pr viewer', 'Block'],
  ['pr', 'Block'],
])('argsPrefix [pr, [view, list]] gives "gh %s" %s', (words, expected) => {
  const effect = judge([['Allow', 'system: { program: gh, argsPrefix: [pr, [view, list]] }']], ALL_ELSE);
  expect(effect({ action: 'exec', path: '/usr/bin/gh', argv: ['gh', ...words.split(' ')] })).toBe(expected);
});

test('listening on every address is not listening on loopback, and no default covers it', () => {
  const effect = judge([['Ask', 'system: { op: listen, cidr: 127.0.0.0/8 }']], ALL_ELSE);
  const effects = ['127.0.0.1', '0.0.0.0'].map((address) => effect({ action: 'listen', address, port: 80 }));
  expect(effects).toEqual(['Ask', 'Allow']);
});

test.each([
  ['host: "*.a.test"', 'Use "fqdn"'],
  ['host: a.test, fqdn: b.test', 'not both'],
  ['op: listen, host: a.test', '"host" needs op connect or resolve'],
  ['op: listen, path: /a', '"path" needs op'],
  ['op: read, argsPrefix: a', '"argsPrefix" needs op exec or exit'],
  ['argsPrefix: [a, b, c, d, e], args: [f, g, h, i]', 'more than 8 entries in all'],
])('%s is an error', (fields, message) => {
  expect(load(policy([['Block', `system: { ${fields} }`]])).diagnostics).toMatchObject([
    { message: expect.stringContaining(message) },
  ]);
});

test('a shorter prefix shadows a longer one, but not the same words in another order', () => {
  const warnings = (later) =>
    load(policy(['[pr, view]', later].map((words) => ['Block', `system: { argsPrefix: ${words} }`]))).diagnostics;
  expect(warnings('[pr, view, x]')).toHaveLength(1);
  expect(warnings('[view, pr]')).toEqual([]);
  expect(warnings('[pr]')).toEqual([]);
});
