import { armedRules, decide, enforcement, templateRules } from '../../../src/policy';
import { judge, load, policy, session } from './fixture';

const read = (path, more = {}) => ({ action: 'read', path, ...more });
const connect = (address, more = {}) => ({ action: 'connect', address, port: 443, ...more });
const git = (...args) => ({ action: 'exec', path: '/usr/bin/git', argv: ['git', ...args] });

test('the first match decides, whatever its strength, and the default covers the rest', () => {
  const effect = judge(
    [
      ['Audit', 'system: { path: /a/open }'],
      ['Kill', 'system: { dir: /a }'],
    ],
    'defaultEffect: Block',
  );
  expect(['/a/open', '/a/b/c', '/a'].map((path) => effect(read(path)))).toEqual(['Audit', 'Kill', 'Block']);
  expect(effect({ action: 'exit' })).toBe('Allow');
});

test('a rule in audit mode is recorded, and evaluation goes on', () => {
  const rules = [['Kill', 'system: { op: read }']];
  const { set } = load(`${policy(rules, 'mode: audit')}---\n${policy([['Alert', 'system: { op: read }']])}`);
  expect(decide(set, session, read('/a', { facts: [] }))).toEqual({ effect: 'Alert', rule: 1, shadow: 0, signals: [] });
});

test.each([
  ['read', ['read']],
  ['write', ['write', 'mkdir']],
  ['open', ['read', 'write', 'mkdir']],
  ['delete', ['delete', 'rename']],
  ['rename', ['rename']],
])('op: %s covers %j', (op, expected) => {
  const effect = judge([['Block', `system: { op: ${op} }`]]);
  const actions = ['read', 'write', 'mkdir', 'delete', 'rename', 'chmod', 'exec'];
  expect(actions.filter((action) => effect({ action, path: '/a' }) === 'Block')).toEqual(expected);
});

test('a rule whose only value is a mistake matches nothing rather than everything', () => {
  for (const fields of ['op: raed', 'path: a', 'process: kid', 'args: ["[a"]', 'port: x', 'fqdn: "*.a"']) {
    const { set } = load(policy([['Block', `system: { ${fields} }`]]));
    const operations = [read('/a'), git('[a'), connect('10.0.0.1', { hosts: [{ name: 'b.a', trusted: true }] })];
    for (const operation of operations) expect(decide(set, session, { facts: [], ...operation }).effect).toBe('Allow');
    expect(set.rules).toEqual([]);
  }
});

test('a root reached through a link can restrict but never grant', () => {
  const linked = { roots: [...session.roots, { kind: 'home', path: '/mnt/keys', as: '/.ssh' }] };
  const key = read('/mnt/keys/id');
  expect(judge([['Block', 'system: { dir: ~/.ssh }']])(key, linked)).toBe('Block');
  expect(judge([['Block', 'system: { dir: ~/.ssh }']])(read('/mnt/keys2/id'), linked)).toBe('Allow');
  expect(judge([['Allow', 'system: { dir: ~/.ssh }']], 'defaultEffect: Block')(key, linked)).toBe('Block');
  expect(judge([['Block', 'system: { except: ~/.ssh/* }']])(key, linked)).toBe('Block');
});

test('an untrusted process gains nothing from exceptBy or from the by of an Allow', () => {
  const by = ['/usr/bin/node', '/opt/tool.js'];
  for (const effect of [
    judge([['Block', 'system: { exceptBy: /opt/tool.js }']]),
    judge([['Allow', 'system: { by: /opt/* }']], 'defaultEffect: Block'),
  ]) {
    expect(effect(read('/a', { by }))).toBe('Allow');
    expect(effect(read('/a', { by, untrusted: true }))).toBe('Block');
  }
});

test.each([
  ['Block', ['-C', 'x', 'push', '-fu']],
  ['Block', ['push', ...Array(2000).fill('ref'), '--force']],
  ['Block', ['push', 'origin', '+refs/heads/main']],
  ['Block', ['status', 'x'.repeat(128 * 1024 - 11)]],
  ['Allow', ['status', 'x'.repeat(128 * 1024 - 12)]],
  ['Allow', ['push', '--force-with-lease']],
  ['Allow', ['log', 'push', '-f']],
  ['Allow', ['-C', 'push', 'fetch', '-f']],
])('arguments are judged one by one: %s, case %#', (expected, args) => {
  const effect = judge([['Block', 'system: { program: git, subcommand: push, args: [[-f, --force, "+*"]] }']]);
  expect(effect(git(...args))).toBe(expected);
});

test('the name as invoked satisfies a Block and not an Allow', () => {
  const disguised = { action: 'exec', path: '/usr/bin/curl', invoked: '/tmp/git', argv: ['git'] };
  expect(judge([['Block', 'system: { program: git }']])(disguised)).toBe('Block');
  expect(judge([['Allow', 'system: { program: git }']], 'defaultEffect: Block')(disguised)).toBe('Block');
});

test('an address is judged by where it leads', () => {
  const effect = judge([['Block', 'system: { cidr: [127.0.0.0/8, "::1/128"], port: 443 }']]);
  for (const address of ['127.0.0.9', '::ffff:127.0.0.1', '0.0.0.0', '::'])
    expect(effect(connect(address))).toBe('Block');
  for (const address of ['128.0.0.1', '::127.0.0.1']) expect(effect(connect(address))).toBe('Allow');
  expect(effect(connect('127.0.0.1', { port: 80 }))).toBe('Allow');
  expect(effect(read('/a'))).toBe('Allow');
});

test('fqdn covers subdomains on label boundaries, and only a trusted name satisfies an Allow', () => {
  const effect = judge([['Allow', 'system: { fqdn: a.example }']], 'defaultEffect: Block');
  const to = (name, trusted = true) => effect(connect('10.0.0.1', { hosts: [{ name, trusted }] }));
  expect([to('a.example'), to('X.A.Example'), to('xa.example'), to('a.example', false)]).toEqual([
    'Allow',
    'Allow',
    'Block',
    'Block',
  ]);
});

test('after needs its marker, and within bounds its age', () => {
  const effect = judge([['Block', 'system: { op: connect }, condition: { after: open, within: 5s }']]);
  const since = [{}, { exec: 1 }, { write: 5e9 }, { read: 5e9 + 1 }];
  expect(since.map((since) => effect(connect('10.0.0.1', { since })))).toEqual(['Allow', 'Allow', 'Block', 'Allow']);
});

test('a label with no op is about the network or about running the file', () => {
  const facts = ['sensitive', 'agent-written'];
  const effects = (when) =>
    [connect('10.0.0.1'), read('/a'), git()].map((operation) => judge([['Block', when]])({ ...operation, facts }));
  expect(effects('semantic: { taint: sensitive }')).toEqual(['Block', 'Allow', 'Allow']);
  expect(effects('semantic: { taint: data-flow }, system: { op: [read, connect] }')).toEqual([
    'Block',
    'Allow',
    'Allow',
  ]);
  expect(effects('semantic: { provenance: agent-written }')).toEqual(['Allow', 'Allow', 'Block']);
});

test.each([
  ['selector: [codex]', '', false, false],
  ['selector: [Claude-Code]', '', true, true],
  ['users: [bob, 1000]', '', true, false],
  ['users: bob', '', false, false],
  ['groups: staff', '', true, false],
  ['workspaces: ~/*', '', true, false],
  ['workspaces: /srv/**', '', false, false],
  ['', 'condition: { coverage: none, tampered: false, state: session.taint.clean }', true, true],
  ['', 'condition: { coverage: degraded }', false, false],
  ['', 'condition: { after: network }', true, true],
  ['', 'semantic: { tool: Bash }', false, false],
])('%s %s: armed %s, in the template %s', (spec, more, armed, inTemplate) => {
  const { set } = load(policy([['Block', `system: {}, ${more}`]], spec));
  expect(armedRules(set, session)).toEqual(armed ? [0] : []);
  expect(templateRules(set, 'claude-code')).toEqual(inTemplate ? [0] : []);
});

test('until its settings are known, an agent counts as on the clouds that it can use', () => {
  const { set } = load(policy([['Block', 'system: {}, condition: { exceptCloud: google }']]));
  expect([templateRules(set, 'claude-code'), templateRules(set, 'unknown')]).toEqual([[], [0]]);
});

test.each([
  ['system: { op: delete }', 'bpf-lsm', true, /^refused beforehand$/],
  ['system: { op: delete }', 'fallback', true, /under `agentknox run`/],
  ['system: { op: connect, port: 22 }', 'fallback', true, /^refused beforehand$/],
  ['system: { op: connect, path: /run/x }', 'fallback', true, /under `agentknox run`/],
  ['system: { op: ptrace }', 'bpf-lsm', false, /reported afterwards/],
  ['system: { op: query }', 'bpf-lsm', true, /^best-effort: reported afterwards/],
  ['semantic: { dbTable: users }', 'bpf-lsm', true, /refused before it is sent/],
  ['semantic: { intentClass: read }', 'bpf-lsm', true, /^best-effort: armed while/],
  ['semantic: { mcpMethod: ping, tool: Bash }', 'bpf-lsm', false, /tool of an MCP message/],
])('a Block on %s says when it is enforced on %s', (when, backend, enforced, words) => {
  const [rule] = load(policy([['Block', when]])).set.rules;
  expect(enforcement(rule, backend)).toEqual({ enforced, when: expect.stringMatching(words) });
});
