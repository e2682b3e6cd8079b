/** The rules of users and repositories: whom they select, what they may lift, and what a bad folder costs. */
import fc from 'fast-check';
import { EFFECTS } from '../../../src/model/verdict';
import { decide } from '../../../src/policy';
import { loadLocal } from '../../../src/policy/load/local';
import { withLayers } from '../../../src/policy/load/precedence';
import { load, policy, session } from './fixture';

const HOME = { kind: 'home', path: '/home/ann' };
const REPOSITORY = { kind: 'workspace', path: '/home/ann/app' };
const ADMINISTRATOR = { isException: () => false, isLiftable: () => false };
const PACK = { ...ADMINISTRATOR, isLiftable: () => true };

const reading = (effect: string, path: string) => [effect, `system: { op: read, path: "${path}" }`];

function folder(root, trusted: boolean, ...texts: string[]) {
  const files = texts.map((text, at) => ({ path: `${root.path}/${at}.yaml`, text }));
  return { path: root.path, owner: { uid: session.uid, root }, trusted, digest: '', files };
}

function judge(base: string, standing, ...folders) {
  const layers = folders.map((each) => loadLocal(each));
  expect(layers.filter(({ incomplete }) => incomplete)).toEqual([]);
  const set = withLayers(load(base).set, layers, standing);
  return (path: string, facts = {}, action = 'read') =>
    decide(set, { ...session, ...facts }, { action, path, facts: [] }).effect;
}

const anyPolicy = fc
  .tuple(
    fc.array(
      fc.tuple(
        fc.constantFrom(...EFFECTS),
        fc
          .constantFrom('read', 'write', 'open')
          .chain((op) => fc.constantFrom('/a', '/b', '/*').map((path) => `system: { op: ${op}, path: "${path}" }`)),
      ),
      { minLength: 1, maxLength: 4 },
    ),
    fc.constantFrom(
      '',
      '',
      'locked: true',
      'mode: audit',
      'defaultEffect: Alert',
      'defaultEffect: Ask',
      'defaultEffect: Kill',
    ),
  )
  .map(([rules, more]) => policy(rules, more));

test("whatever the rules, none loosens an administrator's, and an untrusted repository's loosen nobody's", () => {
  const property = fc.property(anyPolicy, anyPolicy, anyPolicy, (base, own, repository) => {
    const user = folder(HOME, true, own);
    const pairs = [
      [judge(base, ADMINISTRATOR), judge(base, ADMINISTRATOR, user, folder(REPOSITORY, true, repository))],
      [judge(base, PACK, user), judge(base, PACK, user, folder(REPOSITORY, false, repository))],
    ];
    for (const [before, after] of pairs) {
      for (const [path, action] of ['/a', '/b', '/c'].flatMap((path) => [
        [path, 'read'],
        [path, 'write'],
      ])) {
        expect(EFFECTS.indexOf(after(path, {}, action))).toBeGreaterThanOrEqual(
          EFFECTS.indexOf(before(path, {}, action)),
        );
      }
    }
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
}, 180_000);

test("an untrusted Block comes before an administrator's Allow and Ask, and its own Allow still makes a hole", () => {
  const base = policy([reading('Allow', '/a'), reading('Ask', '/b')]);
  const own = policy([reading('Block', '/{a,b}'), reading('Allow', '/d/open'), reading('Block', '/d/*')]);
  const effectOf = judge(base, ADMINISTRATOR, folder(REPOSITORY, false, own));
  expect(['/a', '/b', '/d/open', '/d/x'].map((path) => effectOf(path))).toEqual(['Block', 'Block', 'Allow', 'Block']);
});

test("trust lifts the default pack and the user's rules, but not a locked one", () => {
  const user = folder(HOME, true, policy([reading('Block', '/b')]), policy([reading('Block', '/c')], 'locked: true'));
  const effects = (trusted: boolean) => {
    const effectOf = judge(
      policy([reading('Block', '/a')]),
      PACK,
      user,
      folder(REPOSITORY, trusted, policy([reading('Allow', '/*')])),
    );
    return ['/a', '/b', '/c'].map((path) => effectOf(path));
  };
  expect(effects(false)).toEqual(['Block', 'Block', 'Block']);
  expect(effects(true)).toEqual(['Allow', 'Allow', 'Block']);
});

test("a repository's rules select only its user's sessions that started there", () => {
  const effectOf = judge(
    policy([reading('Allow', '/z')]),
    PACK,
    folder(REPOSITORY, false, policy([reading('Block', '/a')])),
  );
  const elsewhere = { kind: 'workspace', path: '/home/ann/other' };
  const others = [{ uid: session.uid + 1 }, { roots: [elsewhere] }, { roots: [elsewhere, REPOSITORY] }];
  expect([{}, ...others].map((facts) => effectOf('/a', facts))).toEqual(['Block', 'Allow', 'Allow', 'Allow']);
});

test('a file that turns invalid or too large keeps its last good rules, and costs its neighbour nothing', () => {
  const [a, b] = ['/a', '/b'].map((path) => policy([reading('Block', path)]));
  const good = loadLocal(folder(HOME, true, a, b));
  for (const bad of ['rules: [', policy(Array.from({ length: 129 }, (_, at) => reading('Block', `/${at}`)))]) {
    expect(loadLocal(folder(HOME, true, bad, b), good)).toMatchObject({ incomplete: false, rules: { length: 2 } });
    expect(loadLocal(folder(HOME, true, bad, b))).toMatchObject({ incomplete: true, rules: { length: 1 } });
  }
});

test('a rule that adds a workspace is refused', () => {
  const text = policy([reading('Ask', '/a')]).replace('effect: Ask', 'effect: Ask, addsWorkspace: true');
  expect(loadLocal(folder(REPOSITORY, false, text)).diagnostics).toMatchObject([
    { severity: 'error', message: expect.stringContaining('only for an administrator') },
  ]);
});
