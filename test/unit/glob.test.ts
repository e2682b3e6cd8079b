import fc from 'fast-check';
import { escapeGlob, GlobError, matchGlob, parseGlob, splitRoot } from '../../src/model/glob';

test.each([
  ['/a/*', ['/a/b', '/a/.b', '/a/b\nc', '/a/\ufffd'], ['/a', '/a/b/c', '/A/b']],
  ['/a?c', ['/abc', '/aéc', '/a😀c', '/a\nc'], ['/ac', '/a/c', '/abbc']],
  ['/*??', ['/ab', '/€€'], ['/€', '/😀']],
  ['/[a-cé]', ['/b', '/é'], ['/d', '/è', '/ab']],
  ['/[^a]', ['/b', '/😀'], ['/a', '/']],
  ['/[!a]', ['/!', '/a'], ['/b']],
  ['/[\\]\\-,{]', ['/]', '/-', '/,', '/{'], ['/\\']],
  ['/a\\*', ['/a*'], ['/ab']],
  ['**/x', ['/x', '/a/b/x'], ['/ax', '/x/y']],
  ['/a/**/b', ['/a/b', '/a/x/y/b'], ['/ab', '/a/xb']],
  ['/a/**/**/b', ['/a/b', '/a/x/b'], ['/a/xb']],
  ['/a/**', ['/a/b', '/a/b/c\n/d'], ['/a', '/ab']],
  ['**.pem', ['/a/b.pem'], ['/a.pem/b']],
  ['/a**/b', ['/a/b', '/ax/y/b'], ['/ab']],
  ['/{a,b{c,d},}x', ['/ax', '/bdx', '/x'], ['/bx', '/abx']],
  ['/a/{**/,x}b', ['/a/b', '/a/y/b', '/a/xb'], ['/a/yb']],
  ['/a/*{*,x}', ['/a/b'], ['/a/b/c']],
  ['/{a}{},}{b', ['/{a}{},}{b'], ['/a']],
])('the path pattern %j matches %j and not %j', (pattern, matching, others) => {
  expect([...matching, ...others].filter((text) => matchGlob(pattern, text, 'path'))).toEqual(matching);
});

test('wildcards cross a slash in an argument and not in a name', () => {
  for (const pattern of ['*', '**', 'tools?call']) {
    expect(matchGlob(pattern, 'tools/call', 'argument')).toBe(true);
    expect(matchGlob(pattern, 'tools/call', 'name')).toBe(false);
  }
});

test.each([
  ['/a[', '"[" is never closed'],
  ['/[a-', '"[" is never closed'],
  ['/[]a]', 'has "]" where a character belongs'],
  ['/[a-b-c]', 'has "-" where a character belongs'],
  ['/[z-a]', 'the range "z-a" runs backwards'],
  ['/a\\', 'ends with "\\"'],
  ['/{a,b', '"{" is never closed'],
  ['{a,b}'.repeat(9), 'more than 256 alternatives'],
  ['{'.repeat(4096), 'nested more than 16 deep'],
  ['a'.repeat(4097), 'longer than 4096 characters'],
])('malformed pattern %# is refused with its cause and matches nothing', (pattern, cause) => {
  expect(() => parseGlob(pattern)).toThrow(GlobError);
  expect(() => parseGlob(pattern)).toThrow(cause);
  expect(matchGlob(pattern, pattern)).toBe(false);
});

test('a pattern that makes a backtracking matcher run for years is answered', () => {
  expect(matchGlob(`${'*a'.repeat(40)}b`, 'a'.repeat(4000), 'argument')).toBe(false);
  expect(matchGlob(`${'**/a/'.repeat(40)}b`, `${'/a'.repeat(2000)}/b`)).toBe(true);
});

test('an escaped text matches itself and nothing else, inside braces too', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab/*?[]{},\\^-é'), maxLength: 6 });
  fc.assert(
    fc.property(text, text, (one, other) => {
      const pattern = `{${escapeGlob(one)},z}`;
      return matchGlob(pattern, one) && matchGlob(pattern, other) === (one === other);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ['/a/*', { root: 'absolute', rest: '/a/*' }],
  ['@bus', { root: 'absolute', rest: '@bus' }],
  ['**/a', { root: 'floating', rest: '**/a' }],
  ['~', { root: 'home', rest: '' }],
  ['~/.ssh', { root: 'home', rest: '/.ssh' }],
  ['${workspace}/**', { root: 'workspace', rest: '/**' }],
  ['~root/.ssh', undefined],
  ['${workspace}2', undefined],
  ['*/a', undefined],
  ['a', undefined],
])('%s splits into %j', (pattern, split) => {
  expect(splitRoot(pattern)).toEqual(split);
});
