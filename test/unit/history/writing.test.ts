/** The policies that `learn` and `allow` write. */
import fc from 'fast-check';
import { exceptionFor } from '../../../src/history/exception';
import { generalize } from '../../../src/history/generalize';
import { learn } from '../../../src/history/learn';
import { printable } from '../../../src/model/printable';
import { decide, decideMessage } from '../../../src/policy';
import { load, policy, session } from '../policy/fixture';
import { recorder } from './recorder';

const ALL = policy([['Block', 'system: {}']]);
const name = fc.oneof(
  fc.constantFrom('a', '.env', 'id_rsa', '12345', '*', '{x,y}', '[a', 'a\\', '${workspace}', "it's #: ", 'a\n\u202eb'),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 4 }).filter((text) => !/[/\0]|^\.\.?$/.test(text)),
);
const path = fc
  .tuple(
    fc.constantFrom('', '/etc', '/tmp', '/home/ann', '/home/ann/app'),
    fc.array(name, { minLength: 1, maxLength: 3 }),
  )
  .map(([root, names]) => [root, ...names].join('/'));

async function learned(log) {
  const history = log.history();
  return (await learn(history, await history.sessions(), 'learned', () => undefined)).policy;
}

function judgeBy(text) {
  const { set } = load(text);
  return (operation, facts = {}) => decide(set, { ...session, ...facts }, { facts: ['child'], ...operation }).effect;
}

test('whatever the names, a learned policy loads, prints as it is and replays with no block', async () => {
  const op = fc.constantFrom('read', 'write', 'mkdir', 'delete', 'chmod', 'exec');
  const property = fc.asyncProperty(fc.array(fc.tuple(op, path), { minLength: 1, maxLength: 40 }), async (events) => {
    const log = recorder();
    for (const [operation, resource] of events) log.act(operation, resource);
    const text = await learned(log);
    expect(text.split('\n').map(printable).join('\n')).toBe(text);
    expect(await log.replayed(text)).toMatchObject({ decisions: events.length, refused: 0, uncertain: 0 });
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
}, 180_000);

test('a learned policy refuses unseen secrets in folders that it allows, and what was refused before', async () => {
  const log = recorder();
  for (const file of ['app/.env', 'app/a.ts', ...[...'abcdef'].flatMap((each) => [each, `.tool/${each}`])]) {
    log.act('read', `/home/ann/${file}`);
  }
  log.refuse('read', '/home/ann/diary');
  const effectOf = judgeBy(await learned(log));
  const reads = (...files) => files.map((file) => effectOf({ action: 'read', path: `/home/ann/${file}` }));
  expect(reads('app/.env', 'app/new.ts', '.tool/new')).toEqual(['Allow', 'Allow', 'Allow']);
  expect(new Set(reads('app/web/.env', '.tool/token.json', '.ssh/id_rsa', 'diary', 'g'))).toEqual(new Set(['Block']));
});

test('destinations are learned by name where there is one, with their ports', async () => {
  const log = recorder();
  log.act('resolve', 'Registry.Example.com');
  log.act('connect', '192.0.2.53:53', { notes: ['resolver'] });
  log.act('connect', '192.0.2.1:443', { hosts: ['registry.example.com'] });
  log.act('connect', '192.0.2.2:22', { hosts: ['forged.example'], notes: ['untrusted-host'] });
  log.act('connect', 'unix:@bus');
  const text = await learned(log);
  expect(await log.replayed(text)).toMatchObject({ decisions: 5, refused: 0, uncertain: 0 });
  const to = (host, port) =>
    judgeBy(text)({ action: 'connect', address: '192.0.2.9', port, hosts: [{ name: host, trusted: true }] });
  expect([to('registry.example.com', 443), to('registry.example.com', 22), to('forged.example', 22)]).toEqual([
    'Allow',
    'Block',
    'Block',
  ]);
});

test('a renamed name is allowed with what is below it, and a write in /proc opens no more than its kind', async () => {
  const log = recorder();
  log.act('rename', '/home/ann/.tool.4711', { other_path: '/home/ann/.tool', notes: ['renames'] });
  log.act('write', '/proc/7/task/8/comm');
  const effectOf = judgeBy(await learned(log));
  const paths = [
    '/home/ann/.tool/x',
    '/home/ann/.tool.9999/x',
    '/proc/9/task/10/comm',
    '/proc/sys/kernel/core_pattern',
  ];
  expect(paths.map((each) => effectOf({ action: 'write', path: each }))).toEqual(['Allow', 'Allow', 'Allow', 'Block']);
});

test('paths fold into few patterns, but programs stay named', () => {
  const bin = [...'abcde'].map((each) => `/usr/bin/${each}`);
  expect(generalize([...bin, '/etc/passwd', '/etc/group', '~/.x.tmp.48213'], 'read')).toEqual([
    '/usr/**',
    '/etc/{group,passwd}',
    '~/.x.tmp.*',
  ]);
  expect(generalize(bin, 'exec')).toEqual(['/usr/bin/{a,b,c,d,e}']);
});

async function excepted(log, alert, rules = ALL) {
  const { text } = exceptionFor(await log.history().explain(alert), log.set);
  return `${text}---\n${rules}`;
}

test('an exception lets its own path through, whatever the name, and no neighbour', async () => {
  const property = fc.asyncProperty(path, async (file) => {
    const log = recorder(ALL);
    const effectOf = judgeBy(await excepted(log, log.refuse('read', file)));
    const read = (each) => effectOf({ action: 'read', path: each, by: ['/usr/bin/cat'] });
    expect([file, `${file}/x`, `${file}x`].map(read)).toEqual(['Allow', 'Block', 'Block']);
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
}, 180_000);

test('an agent cannot choose a name that widens an exception', async () => {
  const log = recorder(ALL);
  const effectOf = judgeBy(await excepted(log, log.refuse('read', '/keys/id_rs\x01')));
  const read = (path) => effectOf({ action: 'read', path, by: ['/usr/bin/cat'] });
  expect(['/keys/id_rs\x01', '/keys/id_rsa'].map(read)).toEqual(['Allow', 'Block']);
  for (const lost of ['\ufffd', '<redacted:secret>']) {
    const call = log.say({ kind: 'tool_use', tool_use: { name: lost } });
    for (const alert of [log.refuse('read', `/keys/${lost}`), log.alert({ semantic: call })])
      await expect(excepted(log, alert)).rejects.toThrow('the exact name');
  }
});

test('an exception holds only for the same arguments, caller, agent, user and workspace', async () => {
  const log = recorder(policy([['Block', 'system: { op: exec, subcommand: push }']]));
  const push = { argv: ['git', 'push', '-f', 'origin', 'my branch'], by: ['/usr/bin/bash'] };
  const effectOf = judgeBy(await excepted(log, log.refuse('exec', '/usr/bin/git', push)));
  const same = { action: 'exec', path: '/usr/bin/git', ...push };
  expect(effectOf(same)).toBe('Allow');
  expect([
    effectOf({ ...same, argv: ['git', 'push', '-f', 'origin', 'main'] }),
    effectOf({ ...same, argv: ['git', 'clean', ...push.argv] }),
    effectOf({ ...same, argv: [...push.argv, 'main'] }),
    effectOf({ ...same, argv: ['git', 'push', '-f', 'my branch', 'origin'] }),
    effectOf({ ...same, by: ['/usr/bin/node'] }),
    effectOf(same, { agent: 'codex' }),
    effectOf(same, { uid: 1001 }),
    effectOf(same, { roots: [{ kind: 'workspace', path: '/home/ann/other' }] }),
  ]).toEqual(Array(8).fill('Block'));
});

test('an exception matches the argument that the log has redacted', async () => {
  const log = recorder(ALL);
  const by = ['/usr/bin/bash'];
  const alert = log.refuse('exec', '/usr/bin/gh', {
    argv: ['gh', '--token=<redacted:secret>', '<redacted:secret>'],
    by,
  });
  const effectOf = judgeBy(await excepted(log, alert));
  const run = (line) => effectOf({ action: 'exec', path: '/usr/bin/gh', argv: ['gh', ...line.split(' ')], by });
  expect(['--token=abc def', '--other def', '--token=abc --force'].map(run)).toEqual(['Allow', 'Block', 'Block']);
});

test('no exception is written for a command that a rule cannot name whole', async () => {
  const log = recorder(ALL);
  for (const args of [[...'abcdefghi'], ['a', ''], ['a'.repeat(1001)]]) {
    const alert = log.refuse('exec', '/usr/bin/gh', { argv: ['gh', ...args], by: ['/usr/bin/bash'] });
    await expect(excepted(log, alert)).rejects.toThrow('names a whole command');
  }
});

test('an exception for a host leaves its subdomains and other ports refused', async () => {
  const log = recorder(ALL);
  const effectOf = judgeBy(await excepted(log, log.refuse('connect', '192.0.2.1:443', { hosts: ['example.com'] })));
  const to = (name, port) =>
    effectOf({ action: 'connect', address: '192.0.2.9', port, hosts: [{ name, trusted: true }], by: ['/usr/bin/cat'] });
  expect([to('example.com', 443), to('a.example.com', 443), to('example.com', 22)]).toEqual([
    'Allow',
    'Block',
    'Block',
  ]);
});

test('an exception for a program that runs what a session wrote names that program, and follows no link', async () => {
  const log = recorder(ALL);
  const [path, by] = ['/home/ann/app/.env', ['/usr/bin/node', '/home/ann/app/node_modules/vite/bin/vite.js']];
  const effectOf = judgeBy(await excepted(log, log.refuse('read', path, { by, notes: ['untrusted'] })));
  const vite = { action: 'read', path, by, untrusted: true };
  const roots = [...session.roots, { kind: 'workspace', path: '/home/ann/.ssh/id_rsa', as: '/.env' }];
  expect([
    effectOf(vite),
    effectOf({ ...vite, by: ['/usr/bin/cat'], untrusted: false }),
    effectOf({ ...vite, path: '/home/ann/.ssh/id_rsa' }, { roots }),
  ]).toEqual(['Audit', 'Block', 'Block']);
});

test('an exception for a query names its engine, operation and table', async () => {
  const rules = policy([['Block', 'semantic: { dbOp: delete }']]);
  const log = recorder(rules);
  const query = { engine: 'postgres', endpoint: '127.0.0.1:5432', op: 'delete', table: 'cache' };
  const { set } = load(
    await excepted(log, log.alert({ semantic: log.say({ kind: 'db_query', db_query: query }) }), rules),
  );
  const effectOn = (table) => decideMessage(set, session, { query: { ...query, table }, taint: [] }).effect;
  expect(['cache', 'users'].map(effectOn)).toEqual(['Allow', 'Block']);
});

test('no exception is written where it would lift nothing', async () => {
  const log = recorder(policy([['Block', 'system: { op: read, path: /secret }']]));
  const moved = log.refuse('rename', '/secret', { other_path: '/open', notes: ['renames'] });
  await expect(excepted(log, moved)).rejects.toThrow('out of the reach of rule "r0"');
  await expect(excepted(log, log.act('read', '/a').event_id)).rejects.toThrow('raised no alert');
  const alert = log.refuse('read', '/secret');
  const explanation = await log.history().explain(alert);
  const since = load(policy([['Block', 'system: { op: read }']], 'locked: true').replace('name: p', 'name: later'));
  expect(() => exceptionFor(explanation, since.set)).toThrow('of policy "later" is locked');
});

test('no exception is written for a rule that adds a workspace', async () => {
  const log = recorder(
    policy([['Ask', 'system: { op: read, path: /a }']]).replace('effect: Ask', 'effect: Ask, addsWorkspace: true'),
  );
  await expect(excepted(log, log.refuse('read', '/a'))).rejects.toThrow('run --workspace');
});
