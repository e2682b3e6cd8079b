/** A session's behaviour, on a simulated clock and with no kernel. */
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Generations } from '../../../src/reload/generations';
import { NO_LAST_GOOD } from '../../../src/reload/last-good';
import { journalIn, NO_JOURNAL, openJournal } from '../../../src/sessions/journal';
import { anthropic } from '../../agents/dialects/anthropic';
import { answer, chunk, post, sse } from '../decoders/wire';
import { folder, load, policy } from '../policy/fixture';
import { operation, rig, rule } from './rig';
import { simulatedClock } from './simulated-clock';

const WHEN_QUARANTINED = ['Block', 'system: { op: exec }, condition: { state: session.posture.quarantined }'];
const onCall = (name, effect) => rule(name, { effect, system: undefined, semantic: { tool: ['Bash'] } });
const boom = () => {
  throw new Error('boom');
};

function simulated(rules, overrides = {}) {
  const { clock, pass, timers } = simulatedClock();
  const world = rig(rules, { clock, ...overrides });
  const hear = (session, piece) =>
    world.send(session, { type: 'chunk', chunk: { ...piece, pid: session.rootPid, timeNs: clock.monotonicNs() } });
  return {
    ...{ ...world, pass, timers, hear },
    call: (session, id, tool) => hear(session, answer(sse(anthropic.stream([{ id, tool, input: {} }], id)))),
    armed: ({ serial }, generation = 1) => world.maps.get(serial).armed[generation],
  };
}

describe('a fault in the conversation', () => {
  test("while events are joined to calls loses neither that session's events nor the next one's", async () => {
    const { start, hear, supervisor, ports, exported, lost } = simulated([]);
    const [victim, neighbour] = [await start(), await start()];
    hear(victim, chunk(post('/v1/messages', { messages: [{ role: 'user', content: 'Read .env' }], tools: [{}] })));
    const vouch = (ports.kernel.vouch = jest.fn(boom));
    supervisor.route([operation(victim, { resource: '/src/app/.env', secret: true }), operation(neighbour)]);
    expect(vouch).toHaveBeenCalled();
    expect([exported('syscall').map(({ session }) => session.session_id), lost()]).toEqual([['id-1', 'id-2'], 0]);
  });

  test('at a tick reaches neither the daemon nor the next session', async () => {
    const { start, call, pass, supervisor, ports, armed } = simulated([onCall('no-shell', 'Block')]);
    const sessions = [await start(), await start()];
    for (const session of sessions) {
      call(session, 'a', 'Bash');
      supervisor.route([operation(session, { action: 'write', resource: '/src/app/f' })]);
    }
    await pass(3601_000);
    const { eventId } = ports;
    ports.eventId = jest.fn(eventId).mockImplementationOnce(boom);
    ports.kernel.arm = jest.fn(ports.kernel.arm).mockImplementationOnce(boom);
    expect(supervisor.reconcile(() => {})).toBe(true);
    expect(sessions.map((session) => armed(session))).toEqual([[0], []]);
    await pass(50);
    expect(armed(sessions[0])).toEqual([]);
  });
});

describe('a reload', () => {
  async function quarantined() {
    const dir = folder({ 'p.yaml': policy([WHEN_QUARANTINED]) });
    const audits: string[] = [];
    let active = 0;
    const world = simulated([], { generations: () => generations.live() });
    Object.assign(world.ports.kernel, {
      ...{ generation: () => active, stage: () => active + 1, flip: () => active++ },
      ...{ drain() {}, reasonWriter: { learn() {} } },
    });
    const generations: Generations = new Generations({
      ...{ kernel: world.ports.kernel, journal: NO_JOURNAL, log: world.ports.log, paths: [dir], builtins: [] },
      ...{ audit: ({ action }) => void audits.push(action), compile: async () => ({}), keep() {} },
      lastGood: NO_LAST_GOOD,
      armAll: () => world.supervisor.armAll(),
      onFlipped: () => world.supervisor.living().forEach((session) => session.send({ type: 'flipped' })),
    });
    await generations.reload();
    const session = await world.start();
    world.send(session, { type: 'quarantine', cause: 'ordered' });
    await world.pass(0);
    const rewrite = (rules) => writeFileSync(join(dir, 'p.yaml'), policy(rules));
    return { ...world, session, generations, audits, rewrite, active: () => active };
  }

  test('is refused while a live session cannot be armed, and works once it can', async () => {
    const { ports, session, generations, audits, armed, active } = await quarantined();
    const { arm } = ports.kernel;
    ports.kernel.arm = (key, generation, rules) => (generation === 2 ? boom() : arm(key, generation, rules));
    await expect(generations.reload()).rejects.toThrow('could not be armed for session id-1');
    expect([active(), generations.live().length, armed(session), audits.at(-1)]).toEqual([1, 1, [0], 'policy.refuse']);
    expect(generations.status().diagnostics).toMatchObject([{ severity: 'error' }]);

    ports.kernel.arm = arm;
    await generations.reload();
    expect([active(), armed(session, 2)]).toEqual([2, [0]]);
  });

  test('outlasts a passing fault', async () => {
    const { ports, session, generations, armed, active } = await quarantined();
    ports.pool.armedRules = jest.fn(ports.pool.armedRules).mockImplementationOnce(boom);
    await generations.reload();
    expect([active(), armed(session, 2)]).toEqual([2, [0]]);
  });

  test("that is refused leaves the session's denied tables as they were", async () => {
    const { ports, generations, rewrite, start } = await quarantined();
    await start();
    const guardTables = (ports.kernel.guardTables = jest.fn());
    const { arm } = ports.kernel;
    ports.kernel.arm = (key, generation, rules) => (key.serial === 2 ? boom() : arm(key, generation, rules));
    rewrite([['Block', 'semantic: { dbTable: a }']]);
    await expect(generations.reload()).rejects.toThrow('id-2');
    expect(new Set(guardTables.mock.calls.map(([, generation]) => generation))).toEqual(new Set([1]));
  });
});

test("a quarantine does not wait for its own session's search for named files", async () => {
  const { start, send, pass, ports, generations, supervisor, armed } = simulated(
    load(policy([WHEN_QUARANTINED])).set.rules,
  );
  const session = await start();
  ports.pool.findNamedFiles = () => new Promise(() => {});
  generations.push({ ...generations[0], number: 2 });
  void supervisor.armAll();
  await pass(0);
  send(session, { type: 'quarantine', cause: 'ordered' });
  await pass(0);
  expect([armed(session, 1), armed(session, 2)]).toEqual([[0], [0]]);
});

describe('what is said', () => {
  test('gets its Kill and its alert when the pool fails', async () => {
    const { start, call, pass, ports, exported, calls, lost } = simulated([onCall('never', 'Kill')]);
    const session = await start();
    ports.pool.decideMessages = () => Promise.reject(new Error('three workers died'));
    call(session, 'a', 'Bash');
    await pass(0);
    expect(exported('alert')).toMatchObject([{ rule_name: 'never', outcome: 'killed' }]);
    expect([calls.at(-1), lost()]).toEqual(['sweep 1', 0]);
  });

  test('past the limit of what may wait for a verdict is counted, and coverage says so', async () => {
    const { start, hear, ports, lost, view, send, supervisor } = simulated([onCall('no-shell', 'Alert')]);
    const session = await start();
    send(session, { type: 'probes', report: { attached: 'both', tampered: false } });
    ports.pool.decideMessages = () => new Promise(() => {});
    hear(session, chunk('{"jsonrpc":"2.0","method":"ping"}\n'.repeat(1026), { channel: 'stdio' }));
    expect([lost(), view(session).coverage_cause]).toEqual([2, 'too much was said to judge']);
    supervisor.stop();
    expect(lost()).toBe(1026);
  });

  test.each([
    ['by the pool', onCall('no-shell', 'Block'), 1],
    ['as it is screened, and not by the pool again', onCall('no-shell', 'Ask'), 0],
  ])('is evaluated %s', async (_, only, tasks) => {
    const { start, call, pass, ports, exported } = simulated([only]);
    const session = await start();
    const decide = (ports.pool.decideMessages = jest.fn(ports.pool.decideMessages));
    call(session, 'a', 'Bash');
    await pass(0);
    expect([decide.mock.calls.length, exported('alert').length]).toEqual([tasks, 1]);
  });

  test("has its call's rule armed before anything is exported", async () => {
    const { start, call, ports, armed } = simulated([onCall('no-shell', 'Block')]);
    const session = await start();
    const armedAtExport = [];
    ports.publish = ([{ data }]) => data.tool_use && armedAtExport.push(armed(session));
    call(session, 'a', 'Bash');
    expect(armedAtExport).toEqual([[0]]);
  });
});

describe('a transcript', () => {
  const PATH = '/home/ann/.claude/projects/app/0.jsonl';
  function writing() {
    const line = { type: 'user', timestamp: '2031-01-01T00:00:00Z', message: { role: 'user', content: 'Hello' } };
    const file = Buffer.from(`${JSON.stringify(line)}\n`);
    const read = async (_, __, from) => ({ content: file.subarray(from), size: file.length });
    const world = simulated([], { transcripts: { read } });
    return {
      ...world,
      texts: () => world.exported('semantic').map(({ text }) => text),
      async open() {
        const session = await world.start();
        world.supervisor.route([operation(session, { action: 'write', resource: PATH })]);
        return session;
      },
    };
  }

  test('is read each second while the wire is not, and leaves no timer behind', async () => {
    const { open, pass, texts, end, timers } = writing();
    const session = await open();
    await pass(999);
    expect(texts()).toEqual([]);
    await pass(1);
    expect(texts()).toEqual(['Hello']);
    end(session);
    expect(timers.size).toBe(0);
  });

  test('is read to its end before the session counts as finished', async () => {
    const { open, texts, end, supervisor } = writing();
    const session = await open();
    end(session);
    await supervisor.named(session.id).finished;
    expect(texts()).toEqual(['Hello']);
  });

  test('that two sessions write is put down to neither', async () => {
    const { open, pass, texts } = writing();
    await open();
    await open();
    await pass(3000);
    expect(texts()).toEqual([]);
  });
});

test('an operation that an Ask rule refused raises an approval, whose id is in its records', async () => {
  const ask = (_, request) => void (request.approval_id = 'abc');
  const authority = { ask, welcome() {}, dismiss() {} };
  const { start, supervisor, exported } = simulated([rule('asks', { effect: 'Ask' })], { authority });
  supervisor.route([operation(await start(), { verdict: { effect: 'Ask', rule: 0 }, outcome: 'refused' })]);
  expect([...exported('syscall'), ...exported('alert')]).toMatchObject([
    { approval_id: 'abc' },
    { approval_id: 'abc' },
  ]);
});

test('a message that changes nothing is neither announced nor saved', async () => {
  const save = jest.fn();
  const { start, send, exported } = simulated([], { save });
  const session = await start();
  const before = [exported('state').length, save.mock.calls.length];
  for (const type of ['release', 'untaint', 'tick', 'arm', 'approved']) send(session, { type, cause: '', rule: '' });
  expect([exported('state').length, save.mock.calls.length]).toEqual(before);
});

test('a session carries on from the journal of version 0.1.0', async () => {
  const stateDir = folder();
  mkdirSync(journalIn(stateDir));
  copyFileSync(join(__dirname, 'session-0.1.0.json'), join(journalIn(stateDir), 'session-id-1.json'));
  const tripped = rule('mcp', { system: undefined, semantic: { mcpMethod: ['ping'] } });
  const { enrol, supervisor, ports, view, armed } = simulated([tripped, ...load(policy([WHEN_QUARANTINED])).set.rules]);
  const [session] = enrol();
  const [snapshot] = openJournal(stateDir, ports.log).read('session');
  expect(await supervisor.restore(snapshot).armed()).toBe(true);
  expect(armed(session)).toEqual([0, 1]);
  expect(view(session)).toMatchObject({ posture: 'quarantined', coverage: 'degraded', tainted: true, blocks: 1 });
});
