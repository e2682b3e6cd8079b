import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { packagePath } from '../../../src/model/package-path';
import { printable, printableJson } from '../../../src/model/printable';
import { fakeDaemon, IDS } from './fake-daemon';
import { envelope, scratch, until } from './fixtures';

const BUNDLE = `.cache/akctl-${process.pid}.js`;
const HOSTILE = 'a\x1b]0;x\x07\n\x9b2J\u202eb\u{e0041}';
const SHOWN = 'a\\u001b]0;x\\u0007\\u000a\\u009b2J\\u202eb\\udb40\\udc41';

beforeAll(() => {
  const build = `import('./scripts/bundle.mjs').then((m) => m.bundle('src/cli/akctl.ts', '${BUNDLE}'))`;
  execFileSync(process.execPath, ['-e', build], { cwd: packagePath() });
});
afterAll(() => rmSync(packagePath(BUNDLE)));

function start(...args) {
  const child = spawn(process.execPath, [packagePath(BUNDLE), ...args]);
  const seen = { out: '', err: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (seen.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (seen.err += text));
  return { child, seen, done: once(child, 'close').then(([code]) => ({ code, ...seen })) };
}

async function setUp() {
  const daemon = await fakeDaemon();
  const address = `unix:${daemon.socketPath}`;
  const run = (...args) => start('--addr', address, ...args).done;
  async function output(...args) {
    const { code, out, err } = await run(...args);
    expect({ code, err }).toEqual({ code: 0, err: '' });
    return out;
  }
  return { ...daemon, address, run, output, json: async (...args) => JSON.parse(await output(...args, '--json')) };
}

test('--version goes to standard output', async () => {
  expect(await start('--version').done).toEqual({ code: 0, out: expect.stringMatching(/^\d+\.\d+\.\d+\n$/), err: '' });
});

test('sessions is a table, or says that there are none', async () => {
  const { state, output, json } = await setUp();
  expect((await output('sessions')).split('\n')).toEqual([
    'ID                                    AGENT        PID   COVERAGE  STATE',
    `${IDS.alice}  claude-code  4100  none      active`,
    `${IDS.bob}  codex        52    none      active`,
    `${IDS.ended}  claude-code  4100  none      ended`,
    '',
  ]);
  state.sessions = [];
  expect([await output('sessions'), await json('sessions')]).toEqual(['no sessions\n', []]);
});

test('events and alerts print bare payloads, and take flags as Go does', async () => {
  const { hub, address, run, output } = await setUp();
  expect([await output('alerts'), await output('-json', 'events')]).toEqual(['no alert events\n', '']);
  hub.publish([envelope('alert', { n: 0 }), ...[1, 2, 3].map((n) => envelope('syscall', { n }))]);
  expect(await output('alerts')).toBe('{"n":0}\n');
  const { out } = await start(`-addr=${address}`, 'events', '-kind', 'syscall', '-limit=2').done;
  expect(out).toBe('{"n":2}\n{"n":3}\n');
  expect(await run('events', '--kind=alerts')).toEqual({
    code: 0,
    out: 'no alerts events\n',
    err: expect.stringContaining('The kinds are syscall'),
  });
});

test.each(['SIGINT', 'SIGTERM'])('stream prints its kinds until %s, and exits 0', async (signal) => {
  const { hub, address } = await setUp();
  const { child, seen, done } = start('--addr', address, 'stream', '-kinds', 'alert, edge');
  await until(() => (hub.publish([envelope('syscall', { no: 1 }), envelope('edge', { yes: 1 })]), seen.out));
  child.kill(signal);
  expect(await done).toEqual({ code: 0, err: '', out: expect.stringMatching(/^(\{"yes":1\}\n)+$/) });
});

test('stream ends quietly when its reader goes', async () => {
  const { hub, address } = await setUp();
  const { child, done } = start('--addr', address, 'stream');
  child.stdout.destroy();
  await until(() => (hub.publish([envelope('edge', {})]), child.exitCode !== null));
  expect(await done).toMatchObject({ code: 0, err: '' });
});

test('policy keeps its columns, and says when each rule is enforced', async () => {
  const { state, output, json } = await setUp();
  const base = { effect: 'Block', semantic: false, system: true, condition: false, origin: 'policy', enforced: true };
  state.rules = [{ ...base, name: 'own-files', selector: ['*'], origin: 'built-in', when: 'always' }];
  expect(await output('policy')).toBe('no policies loaded\n');
  state.rules.push(
    { ...base, name: 'no-keys', selector: ['codex', 'crush'], when: 'refused' },
    { ...base, name: 'no-fetch', selector: ['*'], semantic: true, enforced: false, when: 'needs capture' },
  );
  expect((await output('policy')).split('\n')).toEqual([
    'RULE                             SELECTOR         EFFECT  LAYERS          ENFORCED',
    'no-keys                          codex,crush      Block   system          yes: refused',
    'no-fetch                         *                Block   semantic+system no: needs capture',
    '',
  ]);
  expect(await json('policy', '--all')).toEqual(state.rules);
});

test('health and diagnose exit 0 with or without a daemon; other commands exit 1 without', async () => {
  const { server, address, run, output, json } = await setUp();
  expect(await output('health')).toBe('health     SERVING\n');
  expect(await output('diagnose')).toBe(
    `daemon: ${address}\nhealth: OK\nrpcs: Stream, Recent, ListSessions, ListPolicies\n`,
  );
  await server.close();
  expect(await output('health')).toMatch(/^health {5}UNREACHABLE \(no daemon is listening at .*\)\n$/);
  expect(await output('diagnose')).toMatch(/^daemon: .*\nhealth: UNREACHABLE\nhint: .*sudo agentknox/);
  expect(await json('health')).toMatchObject({ status: 'UNREACHABLE' });
  for (const command of ['sessions', 'stream', 'reload']) {
    expect(await run(command)).toEqual({ code: 1, out: '', err: expect.stringMatching(/^akctl: no daemon is /) });
  }
});

test('kill and untaint take a prefix, on the socket only', async () => {
  const { state, server, output, json } = await setUp();
  expect(await output('kill', '01900000-a')).toBe(`killed ${IDS.alice}\n`);
  expect((await json('untaint', '01900000-b')).id).toBe(IDS.bob);
  const overTcp = await start('--addr', server.tcpAddress, 'kill', IDS.bob).done;
  expect(overTcp).toMatchObject({ code: 1, err: expect.stringMatching(/^akctl: TCP is read-only/) });
  expect(state.calls).toEqual([
    ['kill', IDS.alice, 0],
    ['untaint', IDS.bob, 0],
  ]);
});

test('status and reload show the diagnostics, and reload exits 1 on a refused file', async () => {
  const { state, run, output } = await setUp();
  expect(await output('reload')).toBe('policy abc123 is in force: generation 2, rules: 0\n');
  state.policy.diagnostics = [{ severity: 'error', text: '/p/team.yaml:3:1: bad' }];
  expect(await run('reload')).toMatchObject({ code: 1, out: expect.stringMatching(/^\/p\/team.yaml:3:1: bad\n/) });
  expect(await output('status')).toMatch(
    /^backend +fallback\ncanary +failed: .*^events lost +bulk: 3\n.*3:1: bad\n$/ms,
  );
});

test("an agent's text reaches the terminal escaped, and JSON keeps its value", async () => {
  const { state, hub, output, json } = await setUp();
  state.sessions[0].launched_by = HOSTILE;
  hub.publish([envelope('alert', { resource: HOSTILE })]);
  const [shown, alerts] = [await output('inspect', IDS.bob), await output('alerts')];
  expect(shown).toContain(`launched by  ${SHOWN}\n`);
  expect(shown).toContain(`4100  1       ${SHOWN}\n`);
  expect(shown + alerts).toMatch(/^[ -~\n]*$/);
  expect(JSON.parse(alerts).resource).toBe(HOSTILE);
  expect((await json('inspect', IDS.bob)).session.launched_by).toBe(HOSTILE);
});

test('escaping leaves ordinary text alone, and any string whole in JSON', () => {
  expect(printable('naïve 文件 🙂 C:\\x')).toBe('naïve 文件 🙂 C:\\x');
  const text = fc.string({ unit: fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\\', '\x9b', '\ud800')) });
  fc.assert(
    fc.property(text, (value) => JSON.parse(printableJson(value)) === value),
    { seed: 1 },
  );
});

test('policy check and policy test need no daemon', async () => {
  const file = join(scratch(), 'team.yaml');
  const rule = '{ name: r, when: { system: { op: raed } }, effect: Block }';
  writeFileSync(file, `kind: AgentKnoxPolicy\nmetadata: { name: t }\nspec: { selector: ["*"], rules: [${rule}] }\n`);
  const { code, out, err } = await start('policy', 'check', file).done;
  expect([code, out + err]).toEqual([1, expect.stringContaining('Did you mean "read"?')]);
  const tested = await start('policy', 'test', '-json', packagePath('policies/default')).done;
  expect([tested.code, JSON.parse(tested.out).tests[0].passed]).toEqual([0, true]);
});

test.each([['help'], ['-h'], ['--help'], ['-help']])('%s prints usage on stderr and exits 0', async (flag) => {
  expect(await start(flag).done).toEqual({ code: 0, out: '', err: expect.stringMatching(/^Usage: akctl/) });
});

test.each([
  [[], 'missing'],
  [['sesions'], 'Did you mean sessions'],
  [['revoke'], "missing required argument 'id'"],
  [['events', '--limit', 'ten'], 'whole number'],
  [['--addr', 'nowhere', 'sessions'], 'host:port or unix:PATH'],
  [['--tls-ca', 'ca.pem', 'sessions'], 'needs all of'],
])('%j exits 1 with a message', async (args, message) => {
  const { code, out, err } = await start('--addr', `unix:${scratch()}/none`, ...args).done;
  expect([code, out, err.slice(0, 7)]).toEqual([1, '', 'akctl: ']);
  expect(err).toContain(message);
});
