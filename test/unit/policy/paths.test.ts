import { lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { matchGlob } from '../../../src/model/glob';
import { resolveLinks } from '../../../src/policy/load/resolve';
import { withinDirectory } from '../../../src/policy/load/within-directory';
import { folder, judge, load, policy } from './fixture';

const systemOf = (effect, fields) => load(policy([[effect, `system: { ${fields} }`]])).set.rules[0].system;

test('path and dir together match exactly what both match', () => {
  const joined = (parts, maxLength) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => `/${chosen.join('/')}`);
  const pattern = joined(['a', 'b', '*', '**', 'a*', '**b', '?', '[^a]', '{a,b/a}'], 4);
  const names = ['a', 'b', 'ab'];
  let both = 0;
  fc.assert(
    fc.property(pattern, joined(names, 2), joined(names, 3), (pattern, dir, below) => {
      for (const path of [dir + below, below, dir]) {
        const expected = matchGlob(pattern, path) && path.startsWith(`${dir}/`);
        both += Number(expected);
        expect(withinDirectory(pattern, `${dir}/`).some((found) => matchGlob(found, path))).toBe(expected);
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(both).toBeGreaterThan(100);
});

test('a floating path is held inside a dir that starts at a root', () => {
  const effect = judge([['Block', 'system: { path: "**/*.pem", dir: "${workspace}/tls" }']]);
  const paths = ['/home/ann/app/tls/a/k.pem', '/home/ann/app/k.pem', '/home/ann/app/tls/k.txt'];
  expect(paths.map((path) => effect({ action: 'read', path }))).toEqual(['Block', 'Allow', 'Allow']);
});

function links() {
  const root = folder();
  mkdirSync(`${root}/real`);
  symlinkSync('real', `${root}/bin`);
  symlinkSync(`${root}/real/../nc.openbsd`, `${root}/real/nc`);
  symlinkSync('loop', `${root}/loop`);
  return root;
}

test('a refusing rule also names each step of a chain of links', () => {
  const root = links();
  expect(systemOf('Block', `path: ${root}/bin/nc`).path).toEqual(
    ['bin/nc', 'real/nc', 'nc.openbsd'].map((name) => `${root}/${name}`),
  );
  expect(systemOf('Block', `path: "${root}/{x,bin}/new/*.sh"`).path).toContain(`${root}/real/new/*.sh`);
});

test('a loop of links, and links that differ by process, are left as written', () => {
  const patterns = [`${links()}/loop/x`, '/proc/self/environ'];
  expect(systemOf('Block', `path: [${patterns}]`).path).toEqual(patterns);
});

test.each([
  ['Allow', 'path'],
  ['Audit', 'path'],
  ['Allow', 'by'],
  ['Block', 'except'],
  ['Block', 'exceptBy'],
])('a link that a session could have made does not widen the %s rule by its %s', (effect, field) => {
  const pattern = `${links()}/bin/**`;
  const { set, diagnostics } = load(policy([[effect, `system: { ${field}: ${pattern} }`]]));
  expect(set.rules[0].system[field]).toEqual([pattern]);
  expect(diagnostics[0].message).toContain('does not follow the link');
});

test("a link of the system's widens an exception only if it is older than the policy", () => {
  const placed = { rule: { name: 'r', effect: 'Block', system: { except: ['/var/run/x'] } }, position: {} };
  const made = lstatSync('/var/run').ctimeMs;
  expect(resolveLinks(placed, made + 1, []).rule.system.except).toContain(`${realpathSync('/var/run')}/x`);
  expect(resolveLinks(placed, made - 1, []).rule.system.except).toEqual(['/var/run/x']);
});
