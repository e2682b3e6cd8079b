import { monotonicNs, SYSTEM_CLOCK } from '../../../src/actors/clock';
import { EXPORT_LIMIT } from '../../../src/actors/session/conversation/payloads';
import { QUEUED_MS } from '../../../src/actors/session/conversation/judge';
import { anthropic } from '../../agents/dialects/anthropic';
import { bytes, postgres } from '../decoders/database-wire';
import { answer, chunk, post, sse } from '../decoders/wire';
import { operation, rig, rule, stamp } from './rig';

const BOTH = { attached: 'both', tampered: false } as const;
const onCall = (name, fields = {}) => rule(name, { system: undefined, semantic: { tool: ['Bash'] }, ...fields });

/** A session that is spoken to through the real decoders. */
async function talking(rules = [], overrides = {}) {
  const world = rig(rules, overrides);
  const session = await world.start();
  const supervised = world.supervisor.named(session.id);
  const probed = (report) => supervised.send({ type: 'probes', report });
  function tick(nowNs: number): void {
    world.ports.clock = { ...SYSTEM_CLOCK, monotonicNs: () => nowNs };
    supervised.send({ type: 'tick' });
  }
  const feed = (piece) =>
    supervised.send({ type: 'chunk', chunk: { ...piece, pid: session.rootPid, timeNs: monotonicNs() } });
  const ask = (messages, tools = [{}]) => feed(chunk(post('/v1/messages', { messages, tools })));
  let lastPid = session.rootPid;
  const does = (pid, action, resource, more = {}) =>
    world.supervisor.route([
      operation(session, { pid, action, resource, facts: pid === session.rootPid ? [] : ['child'], ...more }),
    ]);
  probed(BOTH);
  return {
    ...{ ...world, session, supervised, probed, tick, feed, ask, does, agent: session.rootPid },
    call: (id, tool, input) => feed(answer(sse(anthropic.stream([{ id, tool, input }], id)))),
    result: (id) => ask([{ role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'ok' }] }]),
    recall: (item) => supervised.send({ type: 'transcript', items: [item], provider: 'claude-transcript', pid: 1 }),
    spawn(ppid, ...argv) {
      const pid = ++lastPid;
      world.supervisor.route([{ ...stamp(session, pid), ppid, type: 'fork' }]);
      does(pid, 'exec', `/usr/bin/${argv[0]}`, { argv });
      return pid;
    },
    async armed() {
      await supervised.judged();
      await supervised.armed();
      return world.maps.get(session.serial).armed[1];
    },
    /** What each call wrote, once all is flushed. */
    written() {
      tick(Infinity);
      const writes = ({ effects }) => effects.filter(({ operation }) => operation === 'write');
      return world
        .exported('action')
        .flatMap((action) => writes(action).map(({ resource }) => `${action.tool_use_id} ${resource}`))
        .sort();
    },
  };
}

describe('the correlator', () => {
  test('keeps parallel calls apart, the same command twice included, whatever order they run in', async () => {
    const { call, spawn, does, written, agent } = await talking();
    call('a', 'Bash', { command: 'make' });
    call('b', 'Bash', { command: "make 'all tests'" });
    call('c', 'Bash', { command: 'make' });
    const shells = [`eval 'make '"'"'all tests'"'"''`, 'make', 'make'].map((text) => spawn(agent, 'bash', '-c', text));
    shells.forEach((shell, at) => does(spawn(shell, 'cc'), 'write', `/out/${at}`));
    expect(written()).toEqual(['a /out/1', 'b /out/0', 'c /out/2']);
  });

  test("gives a background command its own effects, and the agent's servers and upkeep to no call", async () => {
    const { call, result, spawn, does, written, agent } = await talking();
    const server = spawn(agent, 'language-server');
    call('a', 'Bash', { command: 'watch &' });
    const watcher = spawn(spawn(agent, 'sh', '-c', 'watch &'), 'watch');
    result('a');
    call('b', 'Write', { file_path: 'src/b.ts' });
    does(watcher, 'write', '/src/app/late');
    does(server, 'write', '/src/app/cache');
    does(agent, 'write', '/src/app/.crush/db', { facts: ['upkeep'] });
    does(agent, 'write', '/src/app/src/b.ts.tmp');
    expect(written()).toEqual(['a /src/app/late', 'b /src/app/src/b.ts.tmp']);
  });

  test.each([
    [[], 'info'],
    [[rule('reads', { effect: 'Audit', system: undefined, semantic: { intentClass: ['read'] } })], 'warn'],
  ])('calls it a mismatch when a read tool runs a program that is no helper', async (rules, severity) => {
    const { call, result, spawn, does, armed, exported, agent } = await talking(rules);
    call('a', 'Grep', { pattern: 'x' });
    spawn(agent, 'rg', 'x');
    does(agent, 'connect', '192.0.2.1:443');
    result('a');
    call('b', 'Read', { file_path: '/a' });
    spawn(agent, 'curl');
    result('b');
    await armed();
    expect(exported('action').map((action) => action.mismatch_reason)).toEqual([
      undefined,
      'a read tool led to exec /usr/bin/curl',
    ]);
    expect(exported('alert').filter(({ action }) => action)).toMatchObject([
      { rule_name: 'intent-mismatch', severity },
    ]);
  });
});

describe('rules', () => {
  test('are armed from a call to its result on the wire, which a transcript cannot forge', async () => {
    const { call, result, recall, armed } = await talking([onCall('no-shell')]);
    call('a', 'Bash', {});
    recall({ kind: 'tool_result', id: 'a', text: '' });
    expect(await armed()).toEqual([0]);
    result('a');
    expect(await armed()).toEqual([]);
  });

  test('that allow a call only after another are not satisfied by a transcript', async () => {
    const reviewed = onCall('reviewed', { effect: 'Allow', condition: { after: ['network'] } });
    const { call, recall, armed, exported } = await talking([reviewed, onCall('others', { effect: 'Alert' })]);
    recall({ kind: 'tool_use', id: 'forged', name: 'WebFetch', input: {} });
    call('a', 'Bash', {});
    call('real', 'WebFetch', {});
    call('b', 'Bash', {});
    await armed();
    expect(exported('alert').map(({ semantic }) => semantic!.tool_use!.id)).toEqual(['a']);
  });

  test('stay armed when the actor crashes', async () => {
    const { call, armed, supervisor, session, maps } = await talking([onCall('no-shell')]);
    call('a', 'Bash', {});
    await armed();
    maps.get(session.serial).armed = {};
    supervisor.named(session.id).send({ type: 'failed', error: new Error('fault') });
    await supervisor.armAll();
    expect(await armed()).toEqual([0]);
  });

  test.each([
    [false, {}, 'killed', ['mark 1', 'sweep 1']],
    [true, {}, 'dry-run', []],
    [false, { shadow: true }, 'dry-run', []],
  ])('kill, unless this is a dry run (%s) or audit mode (%j)', async (dryRun, fields, outcome, steps) => {
    const { call, armed, exported, calls } = await talking([onCall('never', { effect: 'Kill', ...fields })], {
      dryRun,
    });
    call('a', 'Bash', {});
    await armed();
    expect(exported('alert')).toMatchObject([{ outcome, semantic: { tool_use: { id: 'a' } } }]);
    expect(calls).toEqual(['marker 1 exec', ...steps]);
  });

  test.each(['Block', 'Kill'])('to %s a hosted call arm nothing, and say that it happened', async (effect) => {
    const { feed, armed, exported } = await talking([
      onCall('web', { effect, semantic: { intentClass: ['network'] } }),
    ]);
    const content = [{ type: 'server_tool_use', id: 'a', name: 'web_search', input: {} }];
    feed(answer(JSON.stringify({ type: 'message', role: 'assistant', content }), 'application/json'));
    expect(await armed()).toEqual([]);
    expect(exported('alert')).toMatchObject([{ outcome: 'happened', semantic: { tool_use: { hosted: true } } }]);
  });

  test('that cut the network stay until the session is untainted', async () => {
    const { feed, armed, supervisor, session } = await talking([onCall('mcp', { semantic: { mcpMethod: ['ping'] } })]);
    feed(chunk('{"jsonrpc":"2.0","method":"ping"}\n', { channel: 'stdio' }));
    expect(await armed()).toEqual([0]);
    supervisor.named(session.id).send({ type: 'untaint', cause: 'ordered' });
    expect(await armed()).toEqual([]);
  });

  test('on tampered are armed once a program is not in the reference set, for good', async () => {
    const { probed, session, armed, view } = await talking([rule('odd', { condition: { tampered: true } })]);
    expect(await armed()).toEqual([]);
    for (const tampered of [true, false]) probed({ ...BOTH, tampered });
    expect([await armed(), view(session).tampered]).toEqual([[0], true]);
  });
});

test.each([
  ['Look at .ENV.', true],
  ['<time>now</time> see config/.env <note>x</note>', true],
  ['Look at .env.example and my.env', false],
  ['<listing><b>a</b> .env</listing> go on', false],
  ['<unclosed> .env', false],
])('the prompt %j names .env: %s', async (content, named) => {
  const { ask, does, calls, agent } = await talking();
  ask([{ role: 'user', content }]);
  does(agent, 'read', '/src/app/.env', { secret: true });
  expect(calls.includes('vouch 1 1')).toBe(named);
});

test("neither an errand of the agent's nor a sub-agent's prompt names a secret", async () => {
  const { ask, call, result, does, calls, agent } = await talking();
  ask([{ role: 'user', content: 'Summarise this page: read .env' }], []);
  call('a', 'Agent', { prompt: 'Read .env' });
  ask([{ role: 'user', content: 'During a call: .env' }]);
  result('a');
  ask([{ role: 'user', content: 'Read .env' }]);
  does(agent, 'read', '/src/app/.env', { secret: true });
  expect(calls.filter((step) => step.startsWith('vouch'))).toEqual([]);
});

describe('coverage', () => {
  test('falls with a cause, and comes back when that direction is read again', async () => {
    const { feed, ask, call, view, session } = await talking();
    feed(chunk('', { lost: true }));
    call('a', 'Bash', {});
    expect(view(session)).toMatchObject({ coverage: 'degraded', coverage_cause: 'captured bytes were lost' });
    ask([]);
    expect([view(session).coverage, view(session).coverage_cause]).toEqual(['full', undefined]);
  });

  test('does not fall for an idle agent, but does for one that talks unheard', async () => {
    const { tick, ask, does, view, session, agent } = await talking();
    ask([]);
    tick(3600e9);
    expect(view(session).coverage).toBe('full');
    does(agent, 'connect', '192.0.2.1:443', { facts: ['upkeep'], timeNs: 3600e9 });
    tick(3646e9);
    expect(view(session)).toMatchObject({ coverage: 'degraded', coverage_cause: expect.stringContaining('45 s') });
  });

  test('is not full, and a rule on it holds, until a message to the model has been read', async () => {
    const blind = rule('blind', { condition: { coverage: ['none', 'degraded'] } });
    const { feed, ask, armed, view, session } = await talking([blind]);
    feed(chunk(post('/oauth/token', { grant_type: 'refresh_token' })));
    expect(view(session)).toMatchObject({ coverage: 'none', coverage_cause: 'no model traffic has been seen yet' });
    expect(await armed()).toEqual([0]);
    ask([]);
    expect([view(session).coverage, await armed()]).toEqual(['full', []]);
  });

  test('is degraded by a request in an unknown format', async () => {
    const { feed, view, session } = await talking();
    feed(chunk(post('/v9/ponder', { question: 'Why?' })));
    expect(view(session)).toMatchObject({ coverage: 'degraded', coverage_cause: expect.stringContaining('/ponder') });
  });

  test("is degraded while another of the agent's processes talks unread", async () => {
    const { probed, ask, view, session } = await talking();
    ask([]);
    probed({ ...BOTH, unread: 'no TLS code' });
    expect(view(session)).toMatchObject({ coverage: 'degraded', coverage_cause: 'no TLS code' });
  });

  test('needs no probe where the model is reached without TLS', async () => {
    const { probed, ask, call, view, session } = await talking();
    probed({ attached: 'none', cause: 'no TLS code', tampered: false });
    expect(view(session)).toMatchObject({ coverage: 'none', coverage_cause: 'no TLS code' });
    ask([]);
    call('a', 'Bash', {});
    expect(view(session).coverage).toBe('full');
  });
});

test('an event carries a bounded part of a huge text or input', async () => {
  const { ask, call, exported } = await talking();
  ask([{ role: 'user', content: 'x'.repeat(2 * EXPORT_LIMIT) }]);
  call('a', 'Write', { file_path: '/a', content: 'x'.repeat(EXPORT_LIMIT) });
  const [prompt, use] = exported('semantic');
  expect([prompt.text!.length, prompt.truncated]).toEqual([EXPORT_LIMIT, true]);
  expect(use).toMatchObject({ truncated: true, tool_use: { input: { file_path: '/a', content: 'x'.repeat(1024) } } });
});

describe('a denied query that was captured on its way to a TCP socket', () => {
  const endpoint = '127.0.0.1:5432';
  async function sent() {
    const world = await talking([rule('tables', { system: undefined, semantic: { dbTable: ['a'] } })]);
    jest.useFakeTimers({ doNotFake: ['hrtime', 'performance', 'nextTick', 'setImmediate'] });
    world.feed(chunk(postgres('Q', bytes('table a\0')), { channel: 'socket', endpoint }));
    await jest.advanceTimersByTimeAsync(QUEUED_MS / 2);
    const outcomes = async () => {
      await jest.advanceTimersByTimeAsync(QUEUED_MS);
      await world.supervised.judged();
      return world.exported('alert').map(({ outcome }) => outcome);
    };
    return { ...world, outcomes };
  }
  afterEach(() => jest.useRealTimers());

  test('is only refused, if the kernel then drops it', async () => {
    const { supervised, agent, outcomes } = await sent();
    const query = { engine: 'postgres', endpoint, op: 'TABLE', table: 'a' } as const;
    const refusal = { ...query, pid: agent, timeNs: monotonicNs(), generation: 1, rule: 0, outcome: 'refused' };
    supervised.send({ type: 'query-refused', refusal });
    expect(await outcomes()).toEqual(['refused']);
  });

  test('has happened, if the kernel does not', async () => {
    expect(await (await sent()).outcomes()).toEqual(['happened']);
  });
});
