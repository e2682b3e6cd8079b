import fc from 'fast-check';
import { catalog } from '../../src/agents/catalog';
import { ACTIONS } from '../../src/model/operation';
import type { Rule, SystemPredicate, Tables } from '../../src/model/rule';
import { KIND, PLANE, POLICY, RULE, START } from '../../src/model/generated/bpf';
import { ROW_SIZE, RULE_SLOTS, SET_BYTES } from '../../src/model/tables';
import { compile, CompileError } from '../../src/policy/compile';
import { mirrored } from '../../src/policy/compile/mirror';
import { buildAutomaton } from '../../src/policy/compile/automaton';
import { rulePatterns } from '../../src/policy/compile/patterns';
import { encodePolicy } from '../../src/policy/compile/policy';
import { encodeRows } from '../../src/policy/compile/rows';
import { matchGlob, type GlobMode } from '../../src/model/glob';
import { mirror, readSet, walk } from './table-walker';

function rule(fields: Partial<Rule>, index: number): Rule {
  return { name: `r${index}`, policy: 'p', origin: 'policy', effect: 'Block', selector: { agents: ['*'] }, ...fields };
}
const compileRules = (rules: Partial<Rule>[], signatures: string[] = []) =>
  compile({ version: '', rules: rules.map(rule) }, signatures);
const tablesOf = (...predicates: SystemPredicate[]) => compileRules(predicates.map((system) => ({ system })));
const pathTables = (...patterns: string[]) => tablesOf(...patterns.map((pattern) => ({ path: [pattern] })));

describe('the automaton agrees with matchGlob', () => {
  const pieces = [...'aab///.é😀?*', '**', '**/', '/**', '[a-b]', '[^a]', '[é-😀]', '{a,b/}', '{,*}', '\\*'];
  const glob = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 4 });
  const text = fc.string({ unit: fc.constantFrom(...'aaabb///.*\né€😀'), maxLength: 5 });

  test.each<[keyof SystemPredicate, GlobMode, string, number, number]>([
    ['path', 'path', '/', START.PATH_ABSOLUTE, PLANE.PATH],
    ['except', 'path', '**', START.PATH_FLOATING, PLANE.PATH_EXCEPT],
    ['exceptBy', 'path', '/', START.BY_ABSOLUTE, PLANE.BY_EXCEPT],
    ['program', 'name', '', START.PROGRAM, PLANE.PROGRAM],
    ['subcommand', 'argument', '', START.SUBCOMMAND, PLANE.SUBCOMMAND],
  ])('on %s', (field, mode, prefix, start, plane) => {
    const rules = fc.array(
      fc.array(
        glob.map((rest) => prefix + rest),
        { minLength: 1, maxLength: 2 },
      ),
      { maxLength: 5 },
    );
    const subject = text.map((rest) => ({ path: `/${rest}`, name: rest.replaceAll('/', ''), argument: rest })[mode]);
    let matches = 0;
    fc.assert(
      fc.property(rules, fc.array(subject, { minLength: 40, maxLength: 40 }), (lists, subjects) => {
        const tables = tablesOf(...lists.map((patterns) => ({ [field]: patterns })));
        for (const one of subjects) {
          const expected = lists.flatMap((list, at) => (list.some((each) => matchGlob(each, one, mode)) ? [at] : []));
          expect([one, walk(tables, start, one).planes[plane]]).toEqual([one, expected]);
          matches += expected.length;
        }
      }),
      { seed: 7, numRuns: 60 },
    );
    expect(matches).toBeGreaterThan(300);
  });

  test('on mirrored patterns and text', () => {
    let matches = 0;
    const pattern = fc.tuple(fc.constantFrom('/', '**'), glob, glob).map((parts) => parts.join(''));
    fc.assert(
      fc.property(pattern, fc.array(text, { minLength: 40, maxLength: 40 }), (path, rests) => {
        const only = rule({ system: { path: [path] } }, 0);
        const patterns = rulePatterns(only, 0).map(mirrored);
        fc.pre(patterns.every(Boolean));
        const { states, starts } = buildAutomaton(patterns.flat());
        const tables = { rows: encodeRows(states), policy: encodePolicy({ version: '', rules: [only] }, starts) };
        const start = path.startsWith('/') ? START.PATH_ABSOLUTE : START.PATH_FLOATING;
        for (const subject of rests.map((rest) => `/${rest}`)) {
          const found = walk(tables, start, mirror(Buffer.from(subject))).planes[PLANE.PATH].length > 0;
          expect([subject, found]).toEqual([subject, matchGlob(path, subject)]);
          matches += Number(found);
        }
      }),
      { seed: 7, numRuns: 300 },
    );
    expect(matches).toBeGreaterThan(300);
  });

  test('on ranges of characters of every length', () => {
    const edges = [0x7f, 0x800, 0xfff, 0x1234, 0xd000, 0xffff, 0x10040, 0x3ffff, 0x10fffe];
    const ranges = edges.flatMap((low, at) => edges.slice(at).map((high) => [low, high] as const));
    const tables = pathTables(...ranges.map(([low, high]) => `/[${String.fromCodePoint(low, 0x2d, high)}]`));
    for (const char of edges.flatMap((edge) => [edge - 64, edge - 1, edge, edge + 1])) {
      const expected = ranges.flatMap(([low, high], at) => (low <= char && char <= high ? [at] : []));
      expect(walk(tables, START.PATH_ABSOLUTE, `/${String.fromCodePoint(char)}`).planes[PLANE.PATH]).toEqual(expected);
    }
  });
});

test('wildcards match bytes that are not UTF-8', () => {
  const tables = pathTables('/a/*.pem', '/a/**', '/**/*.pem');
  const path = Buffer.from('/a/\xff\xc3\n\x80.pem', 'latin1');
  expect(walk(tables, START.PATH_ABSOLUTE, path).planes[PLANE.PATH]).toEqual([0, 1, 2]);
});

test('each root has its own start, and a start with no pattern is dead', () => {
  const tables = pathTables('~', '~/x', '${workspace}/x', '/x', '@x', '/[');
  expect(walk(tables, START.PATH_HOME, '').planes[PLANE.PATH]).toEqual([0]);
  expect(walk(tables, START.PATH_HOME, '/x').planes[PLANE.PATH]).toEqual([1]);
  expect(walk(tables, START.PATH_WORKSPACE, '/x').planes[PLANE.PATH]).toEqual([2]);
  expect(walk(tables, START.PATH_ABSOLUTE, '/x').planes[PLANE.PATH]).toEqual([3]);
  expect(walk(tables, START.PATH_ABSOLUTE, '@x').planes[PLANE.PATH]).toEqual([4]);
  expect(walk(tables, START.PATH_FLOATING, '').state).toBe(0);
  expect(tables.rows.subarray(0, ROW_SIZE).some(Boolean)).toBe(false);
});

describe('a directory', () => {
  const tables = tablesOf(
    { path: ['/srv/keys/**'], except: ['/srv/keys/public/*'] },
    { path: ['/srv/{blue,green}/**/id'] },
    { path: ['**/.env', '**/*.pem', '**/*/x'] },
    { path: ['**/.git/config'] },
    { path: ['~/.ssh/id_*'] },
  );
  const inside = (start: number, directory: string) => walk(tables, start, `${directory}/`, 'below');

  test.each([
    ['/srv', START.PATH_ABSOLUTE, [0, 1], [0]],
    ['/srv/keys', START.PATH_ABSOLUTE, [0], [0]],
    ['/srv/keys/public', START.PATH_ABSOLUTE, [], [0]],
    ['/srv/blue/a/b', START.PATH_ABSOLUTE, [1], []],
    ['/srv/key', START.PATH_ABSOLUTE, [], []],
    ['/a/b', START.PATH_FLOATING, [], []],
    ['/a/.git', START.PATH_FLOATING, [3], []],
    ['/a/.git/objects', START.PATH_FLOATING, [], []],
    ['', START.PATH_HOME, [4], []],
    ['/.ssh', START.PATH_HOME, [4], []],
  ])('%j has below it the patterns that it has entered', (directory, start, paths, exceptions) => {
    const { planes } = inside(start, directory);
    expect([planes[PLANE.BELOW], planes[PLANE.BELOW_EXCEPT]]).toEqual([paths, exceptions]);
  });

  test('is in the same state as another exactly when the same patterns are left to match', () => {
    const floating = (directory: string) => inside(START.PATH_FLOATING, directory).state;
    const absolute = (directory: string) => inside(START.PATH_ABSOLUTE, directory).state;
    expect(floating('/a/x')).toBe(floating('/b/.en/y'));
    expect(floating('/a/x')).not.toBe(floating('/a/.git'));
    expect(absolute('/srv/blue')).toBe(absolute('/srv/green/deep'));
    expect(absolute('/srv/blue')).not.toBe(absolute('/srv/red'));
  });
});

test('addresses, ports and host names', () => {
  const tables = tablesOf(
    { cidr: ['10.16.0.0/12'], port: [443], fqdn: ['a.example'] },
    { cidr: ['0.0.0.0/0'], port: [80, 65535], fqdn: ['x.a.example'] },
    { cidr: ['10.31.0.9/32', 'fc00::/7'] },
  );
  const address = (...bytes: number[]) => walk(tables, START.ADDRESS, Uint8Array.from(bytes)).planes[PLANE.ADDRESS];
  const port = (...bytes: number[]) => walk(tables, START.PORT, Uint8Array.from(bytes)).planes[PLANE.PORT];
  const host = (name: string) => walk(tables, START.HOST, name).planes[PLANE.HOST];
  expect([15, 16, 31, 32].map((byte) => address(4, 10, byte, 0, 9))).toEqual([[1], [0, 1], [0, 1, 2], [1]]);
  expect([0xfb, 0xfd, 10].map((byte) => address(6, byte, ...Array(15).fill(16)))).toEqual([[], [2], []]);
  expect([port(1, 187), port(187, 1), port(255, 255)]).toEqual([[0], [], [1]]);
  expect(['a.example', 'y.x.a.example', 'xa.example', 'a.example.org'].map(host)).toEqual([[0], [0, 1], [], []]);
});

test('each entry of args has its plane, and only a literal short option matches in a cluster', () => {
  const tables = tablesOf({ args: [['-{f,d}', '+*'], ['-f'], ['-?']] }, { args: Array(8).fill(['-f']) });
  const entries = (start: number, text: string) => walk(tables, start, text).planes.slice(PLANE.ARG, PLANE.VALUE);
  expect(entries(START.ARG, '-f')).toEqual([[0, 1], [0, 1], [0, 1], [1], [1], [1], [1], [1]]);
  expect(entries(START.ARG, '+a/b').slice(0, 3)).toEqual([[0], [], []]);
  expect(entries(START.CLUSTER, 'd').slice(0, 3)).toEqual([[0], [], []]);
});

describe('programs', () => {
  const defaults = compileRules([]);
  const value = (tables: Tables, start: number, text: string) => walk(tables, start, text).planes[PLANE.VALUE]!;
  const agents = (tables: Tables, start: number, text: string) =>
    value(tables, start, text).flatMap((bit) => catalog().numbers[bit] ?? []);

  test.each([
    ['claude', ['claude-code']],
    ['Claude.exe', ['claude-code']],
    ['codex-linux-sandbox', []],
    ['/h/.local/share/claude/versions/2.1.358', ['claude-code']],
    ['claude-desktop', []],
    ['crush', ['crush']],
    ['copilot', ['copilot']],
    ['opencode.exe', ['opencode']],
    ['claudette', []],
    ['my-codex', []],
  ])('the executable %s is %j', (name, expected) => {
    expect(agents(defaults, START.SIGNATURE, name)).toEqual(expected);
  });

  test.each([
    ['/p/node_modules/.bin/gemini', ['gemini']],
    ['/p/node_modules/@google/gemini-cli/bundle/gemini.js', ['gemini']],
    ['/p/node_modules/@github/copilot/npm-loader.js', ['copilot']],
    ['/p/node_modules/@charmland/crush/run-crush.js', ['crush']],
    ['/p/@OPENAI/CODEX/BIN/CODEX.JS', ['codex']],
    ['/h/src/gemini/app.js', []],
    ['/p/claude-notes/main.js', []],
    ['/p/.claude/hook.js', []],
    ['/p/gemini.json', []],
  ])('the script %s is %j', (path, expected) => {
    expect(agents(defaults, START.SCRIPT_SIGNATURE, path)).toEqual(expected);
  });

  test('configured signatures replace the defaults and are plain text', () => {
    const tables = compileRules([], ['Claude-Code', 'bot*']);
    const found = ['claude', 'codex', 'bot*-2', 'bots'].map((name) => agents(tables, START.SIGNATURE, name));
    expect(found).toEqual([['claude-code'], [], ['unknown'], []]);
  });

  test.each([
    [['node', 'nodejs', 'bun', 'deno', 'python', 'python3', 'python3.11'], KIND.INTERPRETER | KIND.AGENT_HOST],
    [['sh', 'bash', 'dash', 'zsh', 'perl5.36.0', 'ruby3.1', 'php8.2', 'Rscript', 'tsx', 'ts-node'], KIND.INTERPRETER],
    [['ld-linux-x86-64.so.2', 'ld-musl-x86_64.so.1', 'ld.so', 'ld-2.31.so'], KIND.LOADER],
    [['env'], KIND.ENV],
    [['sha256sum', 'bunzip2', 'node_exporter', 'python3-config', 'ld', 'envsubst'], 0],
  ])('%j are of kind %i', (names, kind) => {
    const kinds = names.map((name) => value(defaults, START.KIND, name).reduce((mask, bit) => mask | (1 << bit), 0));
    expect(kinds).toEqual(names.map(() => kind));
  });

  test('an option takes a value only for its own program', () => {
    const taking = ['git\0-C', 'git\0-p', 'ls\0-C', 'git\0-Cx'].filter(
      (text) => value(defaults, START.OPTION, text).length,
    );
    expect(taking).toEqual(['git\0-C']);
  });
});

test('the sets and the rule records say what each rule is', () => {
  const { policy } = compileRules([
    { effect: 'Allow', signal: 'code', system: { op: ['read'], path: ['**/a'], process: 'child' } },
    { effect: 'Kill', shadow: true, quiet: true, condition: { after: ['open'], withinNs: 5e9 } },
    { effect: 'Alert', selector: { agents: ['codex'] }, system: { op: ['exec'], exceptBy: ['/a'], args: [['x']] } },
    { effect: 'Ask', semantic: { provenance: ['agent-written'] } },
    { effect: 'Alert', system: { op: ['exit'], exitCode: [1] } },
  ]);
  const set = (field: keyof typeof POLICY.at, index = 0) => readSet(policy, POLICY.at[field] + index * SET_BYTES);
  const action = (name: (typeof ACTIONS)[number]) => set('action', ACTIONS.indexOf(name));
  const record = (index: number) =>
    Buffer.from(policy).toString('hex', ...[index, index + 1].map((at) => POLICY.at.rule + at * RULE.size));

  expect([action('read'), action('exec'), action('exit')]).toEqual([[0, 1], [1, 2, 3], [4]]);
  expect(set('facts', 0)).toEqual([1, 2, 4]);
  expect(set('facts', 0b101)).toEqual([0, 1, 2, 3, 4]);
  expect(set('unconstrained', PLANE.PATH)).toEqual([1, 2, 3, 4]);
  expect(set('unconstrained', PLANE.ARG)).toEqual([0, 1, 3, 4]);
  expect(set('unconstrained', PLANE.ARG + 1)).toEqual([0, 1, 2, 3, 4]);
  for (const plane of [PLANE.PATH_EXCEPT, PLANE.BY_EXCEPT, PLANE.BELOW, PLANE.BELOW_EXCEPT, PLANE.VALUE]) {
    expect(set('unconstrained', plane)).toEqual([]);
  }
  expect(set('template', catalog().numbers.indexOf('codex'))).toContain(2);
  expect(set('template', catalog().numbers.indexOf('gemini'))).not.toContain(2);
  expect([set('allowing'), set('refusing'), set('signals')]).toEqual([[0], [1, 3], [0]]);
  expect([set('names_actor'), set('names_provenance')]).toEqual([[2], [3]]);
  expect([record(0), record(1)]).toEqual(['0004'.padEnd(80, '0'), '050003000700000000f2052a01'.padEnd(80, '0')]);
});

describe('patterns that would multiply past one automaton', () => {
  const UUID = '0a1b2c3d-0000-4é00-8000-00000000beef';
  const ANY_UUID = UUID.replace(/[^-]/g, '?');

  test.each<[string, (n: number) => string, (n: number) => string]>([
    ['a directory and an extension', (n) => `**/folder${n}/**/*.e${n}`, (n) => `/x/folder${n}/y/z.e${n}`],
    ['a word in a name', (n) => `**/*word${n}x*`, (n) => `/x/a-word${n}x.txt`],
    ['a UUID', (n) => `**/*-${ANY_UUID}.j${n}`, (n) => `/x/key-a-${UUID}.j${n}`],
    ['a directory and a UUID', (n) => `**/folder${n}/**/*-${ANY_UUID}.json`, (n) => `/folder${n}/y/k-${UUID}.json`],
  ])('a hundred rules on %s each match their own files', (_, pattern, file) => {
    const numbers = [...Array(100).keys()];
    const tables = pathTables(...numbers.map(pattern));
    const matched = (path: string) => walk(tables, START.PATH_FLOATING, path).planes[PLANE.PATH];
    expect(numbers.map((n) => matched(file(n)))).toEqual(numbers.map((n) => [n]));
    expect(matched(file(100))).toEqual([]);
  });

  test('a directory still tells what can match below it', () => {
    const tables = pathTables(`**/*-${ANY_UUID}.json`, `**/*-${ANY_UUID}/key`, '**/keys/**/*.pem');
    const inside = (directory: string) => walk(tables, START.PATH_FLOATING, `${directory}/`, 'below');
    expect(inside('/a').states.length).toBeGreaterThan(1);
    expect(inside('/a/b').states).toEqual(inside(`/c/x-${UUID}.json/d`).states);
    expect(inside('/a/b').states).not.toEqual(inside(`/a/x-${UUID}`).states);
    expect(['/a', `/x-${UUID}`, '/keys/a'].map((path) => inside(path).planes[PLANE.BELOW])).toEqual([[], [1], [2]]);
  });

  test('a set that fits one automaton is walked once', () => {
    const tables = pathTables('**/a/**/*.x', '**/b/**/*.y', '**/*-??.z');
    expect(walk(tables, START.PATH_FLOATING, '/a').states).toHaveLength(1);
  });
});

describe('limits', () => {
  const many = (count: number, system: (index: number) => SystemPredicate) =>
    Array.from({ length: count }, (_, at) => system(at));

  test('every slot can hold a directory rule, at a few states each', () => {
    const tables = tablesOf(...many(RULE_SLOTS, (at) => ({ path: [`**/d${at}/**`], program: [`*p${at}.*`] })));
    expect(walk(tables, START.PATH_FLOATING, '/d1087/d64/x').planes[PLANE.PATH]).toEqual([64, 1087]);
    expect(tables.rows.length / ROW_SIZE).toBeLessThan(RULE_SLOTS * 10);
  });

  test('the patterns of one rule do not multiply each other', () => {
    const tables = tablesOf({ path: [...'abcdefghijklmnopqrst'].map((letter) => `**/*${letter}-key*`) });
    expect(walk(tables, START.PATH_FLOATING, '/x/a-key.t-key.old').planes[PLANE.PATH]).toEqual([0]);
    expect(tables.rows.length / ROW_SIZE).toBeLessThan(1000);
  });

  test('one rule more is refused', () => {
    expect(() => tablesOf(...many(RULE_SLOTS + 1, () => ({})))).toThrow(/1089 rules.* the limit is 1088/);
  });

  test('a ninth entry of args is refused', () => {
    expect(() => tablesOf({ args: Array(9).fill(['x']) })).toThrow(/rule "r0" has more than 8 entries/);
  });

  test('too many states are refused, and the pattern that needs them is named', () => {
    const attempt = () => pathTables('**/.env', `**/*a${'[a-z]'.repeat(18)}a*`, '/a/long/and/innocent/path/**/x');
    expect(attempt).toThrow(
      expect.objectContaining({
        constructor: CompileError,
        message: expect.stringMatching(/65,535 automaton states.*"\*\*\/\*a\[a-z].*" in rule "r1" of policy "p"/),
      }),
    );
  });
});
