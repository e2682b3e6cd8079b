import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatDiagnostic, loadPolicies } from '../../../src/policy';
import { folder, load, policy } from './fixture';

const BLOCK_READ = ['Block', 'system: { op: read, path: /a }'];
const named = (name, spec = '') => policy([BLOCK_READ], spec).replace('r0', name);
const names = ({ set }) => set.rules.map((rule) => rule.name);
const numbered = (count) => policy(Array.from({ length: count }, (_, n) => ['Block', `system: { path: /f${n} }`]));
const systemOf = (fields) => load(policy([['Block', `system: { ${fields} }`]])).set.rules.at(-1).system;

test('a folder loads .yaml and .yml files in byte order, and every document of each', () => {
  const path = folder({
    'b.yml': named('b'),
    'a.yaml': `---\n${named('a1')}---\n${named('a2')}---\n`,
    'Z.yaml': named('Z'),
    'c.yaml.bak': named('c'),
  });
  mkdirSync(join(path, 'sub.yaml'));
  expect(names(loadPolicies({ paths: [path, join(path, 'b.yml')], builtins: [] }))).toEqual(['Z', 'a1', 'a2', 'b']);
});

test('locked rules come first and default effects last, the strongest ahead', () => {
  const text = [named('a', 'defaultEffect: Audit'), named('b', 'defaultEffect: Block'), named('c', 'locked: true')];
  expect(load(text.join('---\n')).set.rules.map(({ name, effect }) => `${name} ${effect}`)).toEqual([
    'c Block',
    'a Block',
    'b Block',
    'default Block',
    'default Audit',
  ]);
});

test.each([
  ['a BOM', (text) => `\ufeff${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['bare CR', (text) => text.replaceAll('\n', '\r')],
  ['trailing spaces', (text) => text.replaceAll('\n', '  \n')],
  ['other letter case', (text) => text.replace('Block', 'BLOCK').replace('read', 'Read').replace('Knox', 'knox')],
])('a file with %s gives the same rules', (_, change) => {
  const loaded = load(change(named('a')));
  expect(loaded.diagnostics).toEqual([]);
  expect(loaded.set).toEqual(load(named('a')).set);
});

test.each([
  ['path: ~', { path: ['~'] }],
  ['dir: ~', { path: ['~/**'] }],
  ['path: /a//b/./c/', { path: ['/a/b/c/**'] }],
  ['dir: "/srv/[id]"', { path: ['/srv/\\[id\\]/**'] }],
  ['path: "unix:/run/x"', { path: ['/run/x'] }],
  ['args: [010, 1.10, no, -9]', { args: [['010'], ['1.10'], ['no'], ['-9']] }],
  ['op: "", preexisting: No', { preexisting: false }],
  ['fqdn: [Example.COM., bücher.example]', { fqdn: ['example.com', 'xn--bcher-kva.example'] }],
  ['cidr: "::ffff:10.0.0.0/104", port: "443"', { cidr: ['10.0.0.0/8'], port: [443] }],
  ['<<: { op: read, path: /a }, path: /b', { op: ['read'], path: ['/b'] }],
])('%s is read as written', (fields, expected) => {
  expect(systemOf(fields)).toEqual(expected);
});

test.each([
  ['1h30m', 5.4e12],
  ['1.5s', 1.5e9],
  ['20µs', 2e4],
])('within: %s is %s ns', (text, expected) => {
  const { set } = load(policy([['Block', `system: {}, condition: { after: read, within: ${text} }`]]));
  expect(set.rules[0].condition.withinNs).toBe(expected);
});

test('a misspelling is reported at its line and column, with the nearest valid spelling', () => {
  const { diagnostics } = load(policy([['Block', 'system: { op: raed, pth: /a }']]));
  expect(diagnostics.map((found) => formatDiagnostic({ ...found, file: 'p' }))).toEqual([
    'p:6:56: unknown op "raed". Did you mean "read"?',
    'p:6:62: unknown key "pth". Did you mean "path"?',
  ]);
});

test.each([
  ['system: { path: .env }', 'Did you mean "**/.env"?'],
  ['system: { path: $HOME/.ssh }', 'Did you mean "~/.ssh"?'],
  ['system: { path: "/a/[b" }', 'never closed'],
  ['system: { path: /a/../b }', 'no ".."'],
  ['system: { path: [] }', 'empty list'],
  ['system: { dir: /home/*/.ssh }', 'plain prefix'],
  ['system: { dir: /a, path: /b/c }', 'nothing below'],
  ['system: { fqdn: "*.example.com" }', 'Did you mean "example.com"?'],
  ['system: { fqdn: "https://example.com" }', 'host name alone'],
  ['system: { port: 70000 }', 'from 0 to 65535'],
  ['system: { program: /usr/bin/git }', 'base name'],
  ['system: { op: read, program: git }', 'needs op exec'],
  ['system: { process: chlid }', 'Did you mean "child"?'],
  ['system: {}, condition: { after: read, within: 5 }', 'not a duration'],
  ['system: {}, condition: { after: read, within: 5s later }', 'not a duration'],
  ['system: { op: read, paths: /a }', 'Did you mean "path"?'],
  ['system: { op: raed }', 'Did you mean "read"?'],
  ['system: { dirr: /a }', 'Did you mean "dir"?'],
  ['system: {}, conditon: { after: read }', 'Did you mean "condition"?'],
  ['system: {}, condition: { within: 5s }', 'needs "after"'],
  ['system: {}, condition: { state: session.taint.taintd }', 'Did you mean "session.taint.tainted"?'],
])('%s makes the file invalid', (when, message) => {
  const { diagnostics, files, set } = load(policy([['Block', when]]));
  expect([files[0].valid, set.rules]).toEqual([false, []]);
  expect(diagnostics).toMatchObject([{ severity: 'error', message: expect.stringContaining(message) }]);
});

test.each([
  [false, 'an unknown key in a rule', named('a').replace('effect:', 'ratelimit: 1, effect:')],
  [false, 'an unknown key in the selection', named('a', 'user: ann')],
  [false, 'an unknown agent', named('a', 'selector: [claude-cod]')],
  [false, 'rules outside the spec', named('a').replace('  rules:', 'rules:')],
  [false, 'a blank field in an Allow', policy([['Allow', 'system: { op: read, path: }']])],
  [true, 'a blank exception in an Allow', policy([['Allow', 'system: { path: /a, except: }']])],
  [true, 'an unknown key in the metadata', named('a').replace('name: p', 'name: p, uid: x')],
  [true, 'an unknown key in a test', named('a', 'tests: [{ given: { op: read, pth: /a }, expect: Allow }]')],
])('validity is %s with %s', (valid, _, text) => {
  const { files, diagnostics } = load(text);
  expect([files[0].valid, diagnostics.length]).toEqual([valid, 1]);
});

test.each([
  ['op: read, path: ', 'has no value, so it constrains nothing'],
  ['path: "/a, /b"', 'is one path'],
  ['path: "/a "', 'ends with a space'],
  ['path: "/[!a]"', 'does not negate'],
  ['program: "curl,wget"', 'is one word'],
  ['subcommand: stash drop', 'is one word'],
  ['args: push --force', 'is one argument'],
  ['args: ~/notes', 'not expanded'],
])('%s is legal but unlikely to be meant', (fields, message) => {
  const { diagnostics } = load(policy([['Block', `system: { ${fields} }`]]));
  expect(diagnostics).toMatchObject([{ severity: 'warning', message: expect.stringContaining(message) }]);
  expect(diagnostics[0].mistake).toBeUndefined();
});

const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['no policy', '# nothing\n'],
  ['"kind" is missing', named('a').replace(/kind.*\n/, '')],
  ['unknown effect "Blok". Did you mean "Block"?', named('a').replace('Block', 'Blok')],
  ['"selector" is empty', named('a', 'selector: []')],
  ['given twice', `${named('a')}kind: AgentKnoxPolicy\n`],
  ['"system" has a list where a mapping belongs', policy([['Block', 'system: [read]']])],
  ['"system" or a "semantic" block', policy([['Block', 'condition: { tampered: true }']])],
  ['Write "provenance: agent-code"', policy([['Block', 'semantic: { taint: agent-code }']])],
  ['unknown provenance', policy([['Block', 'semantic: { provenance: human }']])],
  ['Did you mean "10.0.0.1/32"?', policy([['Block', 'system: { cidr: 10.0.0.1 }']])],
  ['expected true or false', policy([['Block', 'system: { preexisting: maybe }']])],
  ['different roots', policy([['Block', 'system: { dir: ~/a, path: /home/*/a/b }']])],
  ['more than 8 entries', policy([['Block', 'system: { args: [a, b, c, d, e, f, g, h, i] }']])],
  ['in quotes', policy([['Block', 'system: { path: **/.env }']])],
  ['no earlier anchor', 'a: &a [*a]'],
  ['aliases expand the file past', `a0: &a0 x\n${bomb}`],
  ['nested more than', `a: ${'['.repeat(100)}${']'.repeat(100)}`],
  ['the limit is 1 MiB', `${named('a')}#${'x'.repeat(1 << 20)}`],
  ['not UTF-8', Buffer.from(`\ufeff${named('a')}`, 'utf16le')],
])('a file is refused: %s', (message, text) => {
  const { diagnostics, set } = load(text);
  expect(set.rules).toEqual([]);
  expect(diagnostics).toMatchObject([{ severity: 'error', message: expect.stringContaining(message) }]);
});

test('a file that turns invalid keeps its last good rules until it is mended or removed', () => {
  const path = folder({ 'a.yaml': named('a'), 'b.yaml': named('b') });
  let previous;
  const reload = () => names((previous = loadPolicies({ paths: [path], builtins: [], previous })));
  reload();
  writeFileSync(join(path, 'a.yaml'), 'kind: [');
  writeFileSync(join(path, 'b.yaml'), named('b2'));
  expect(reload()).toEqual(['a', 'b2']);
  expect(reload()).toEqual(['a', 'b2']);
  expect(previous.files.map((file) => file.valid)).toEqual([false, true]);
  rmSync(join(path, 'a.yaml'));
  expect(reload()).toEqual(['b2']);
});

test('a folder that has gone keeps its last good rules', () => {
  const path = folder({ 'a.yaml': named('a') });
  const previous = loadPolicies({ paths: [path], builtins: [] });
  rmSync(path, { recursive: true });
  expect(names(loadPolicies({ paths: [path], builtins: [], previous }))).toEqual(['a']);
});

test('1,024 rules load, and the file that grows past them is the one refused', () => {
  const path = folder({ 'a.yaml': numbered(1), 'b.yaml': numbered(1023) });
  const previous = loadPolicies({ paths: [path], builtins: [] });
  expect(previous.set.rules).toHaveLength(1024);
  writeFileSync(join(path, 'a.yaml'), numbered(2));
  const next = loadPolicies({ paths: [path], builtins: [], previous });
  expect(next.set).toEqual(previous.set);
  expect(next.diagnostics[0]).toMatchObject({ file: join(path, 'a.yaml'), message: expect.stringContaining('1025') });
});

test.each([
  [true, 'system: { op: open, dir: /a }', 'system: { op: read, path: /a/b }'],
  [true, 'system: { path: "**/*.pem" }', 'system: { op: read, path: ~/k.pem, process: child }'],
  [true, 'system: { program: git }', 'system: { program: git, subcommand: push }'],
  [false, 'system: { op: read, dir: /a }', 'system: { op: open, path: /a/b }'],
  [false, 'system: { dir: /a, except: /a/b }', 'system: { dir: /a }'],
  [false, 'system: { dir: /a }, condition: { tampered: true }', 'system: { dir: /a }'],
  [false, 'system: {}, semantic: { tool: Bash }', 'system: { dir: /a }'],
])('shadowing is %s for %s then %s', (shadowed, first, second) => {
  const { diagnostics } = load(
    policy([
      ['Audit', first],
      ['Block', second],
    ]),
  );
  expect(diagnostics.map(({ line, message }) => [line, message.includes('shadowed')])).toEqual(
    shadowed ? [[7, true]] : [],
  );
});

test('a chart loads, and lends its states to rules', () => {
  const chart = `kind: AgentKnoxStatechart
metadata: { name: build }
spec:
  selector: ["*"]
  events: { DONE: { system: { op: exit, program: make, exitCode: 0 } } }
  initial: dirty
  states: { dirty: { on: { DONE: clean } }, clean: }`;
  const { diagnostics } = load(`${policy([['Block', 'system: {}, condition: { state: build.clean }']])}---\n${chart}`);
  expect(diagnostics).toEqual([]);
});

test('an edit of a chart is refused while a rule in another file needs the state that it removes', () => {
  const chart = (state) => `kind: AgentKnoxStatechart
metadata: { name: build }
spec: { selector: ["*"], initial: ${state}, states: { ${state}: } }`;
  const rule = (state) => policy([['Block', `system: {}, condition: { state: build.${state} }`]]);
  const path = folder({ 'chart.yaml': chart('old'), 'rule.yaml': rule('old') });
  const previous = loadPolicies({ paths: [path], builtins: [] });
  writeFileSync(join(path, 'chart.yaml'), chart('new'));
  const halfway = loadPolicies({ paths: [path], builtins: [], previous });
  expect(halfway.set).toEqual(previous.set);
  expect(halfway.diagnostics[0].message).toContain('would lose state "build.old", which rule "r0"');
  writeFileSync(join(path, 'rule.yaml'), rule('new'));
  expect(loadPolicies({ paths: [path], builtins: [], previous: halfway }).diagnostics).toEqual([]);
});
