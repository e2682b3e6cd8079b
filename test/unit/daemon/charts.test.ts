/** The actor's side of the charts, on a kernel that holds one position. */
import { monotonicNs } from '../../../src/actors/clock';
import { anthropic } from '../../agents/dialects/anthropic';
import { answer, sse } from '../decoders/wire';
import { load } from '../policy/fixture';
import { rig, stamp } from './rig';

const CHART = `kind: AgentKnoxStatechart
metadata: { name: c }
spec:
  selector: "*"
  events:
    POKE: { system: { op: write } }
    FETCH: { semantic: { tool: WebFetch } }
  initial: idle
  states:
    idle: { on: { POKE: busy, FETCH: online } }
    busy: { on: { POKE: { target: busy, reenter: true } }, after: { 10s: idle } }
    online: {}`;
const { set } = load(CHART);
const [chart] = set.charts;

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

async function running() {
  const world = rig([]);
  world.generations[0].set = set;
  let position = { chart: chart.id, state: 0, index: 0, count: 0 };
  Object.assign(world.ports.kernel, {
    positions: () => [position],
    moveChart(_, from, to) {
      const same = from.state === position.state && from.count === position.count;
      if (same) position = to;
      return same;
    },
  });
  const session = await world.start();
  return {
    ...world,
    session,
    inKernel: () => chart.flat[position.index].leaves[0],
    causes: () => world.exported('state').flatMap(({ cause }) => (cause.startsWith('c: ') ? cause.slice(3) : [])),
    /** Steps the kernel, and returns the function that delivers the event. */
    poke() {
      const index = chart.flat[position.index].next.POKE;
      position = { ...position, state: chart.flat[index].id, index, count: position.count + 1 };
      const cause = { seq: 1, action: 'write', resource: '/f' };
      const step = { ...stamp(session), timeMs: Date.now(), type: 'step', rule: 0, generation: 1, to: position, cause };
      return () => world.supervisor.route([step]);
    },
  };
}

test('a timer steps the kernel, and starts again when its state is re-entered', async () => {
  const { poke, inKernel, causes } = await running();
  poke()();
  jest.advanceTimersByTime(9000);
  poke()();
  jest.advanceTimersByTime(9999);
  expect(inKernel()).toBe('c.busy');
  jest.advanceTimersByTime(1);
  expect(inKernel()).toBe('c.idle');
  expect(causes()).toEqual(['started', 'POKE (write /f)', 'POKE (write /f)', 'after 10s in c.busy']);
});

test('a timer loses to a step that is still in the ring', async () => {
  const { poke, inKernel } = await running();
  poke()();
  jest.advanceTimersByTime(9999);
  const deliver = poke();
  jest.advanceTimersByTime(100);
  deliver();
  jest.advanceTimersByTime(5000);
  expect(inKernel()).toBe('c.busy');
});

test('a lost step is made up for, and changes nothing if it turns up', async () => {
  const { poke, supervisor, causes, exported } = await running();
  const deliver = poke();
  supervisor.reconcile(() => {});
  jest.advanceTimersByTime(1000);
  deliver();
  expect(causes()).toEqual(['started', 'reconciled with the kernel']);
  expect(exported('state').at(-1).states).toContain('c.busy');
});

test('a timer goes on counting across a crash of the actor', async () => {
  const { poke, inKernel, supervisor, session } = await running();
  poke()();
  jest.advanceTimersByTime(6000);
  supervisor.named(session.id).send({ type: 'failed', error: new Error('fault') });
  await jest.advanceTimersByTimeAsync(4000);
  expect(inKernel()).toBe('c.idle');
});

test('a tool call steps the kernel, and raises no alert', async () => {
  const { supervisor, session, inKernel, causes, exported } = await running();
  const call = answer(sse(anthropic.stream([{ id: 'a', tool: 'WebFetch', input: { url: 'https://a.test' } }], 'a')));
  supervisor.named(session.id).send({ type: 'chunk', chunk: { ...call, pid: session.rootPid, timeNs: monotonicNs() } });
  await supervisor.named(session.id).judged();
  expect([inKernel(), causes().at(-1), exported('alert')]).toEqual(['c.online', 'FETCH (tool WebFetch)', []]);
});

test('a tool call in a transcript steps no chart', async () => {
  const { supervisor, session, inKernel, exported } = await running();
  const supervised = supervisor.named(session.id);
  const call = { kind: 'tool_use', id: 'a', name: 'WebFetch', input: {} } as const;
  supervised.send({ type: 'transcript', items: [call], provider: 'claude-transcript', pid: session.rootPid });
  await supervised.judged();
  expect([exported('semantic').length, inKernel()]).toEqual([1, 'c.idle']);
});

test('a reload replaces the child actor of a chart that changed, and stops that of one that is gone', async () => {
  const { poke, generations, send, session, logged, exported } = await running();
  poke()();
  generations[0] = { number: 2, set: load(CHART.replaceAll('busy', 'working')).set };
  send(session, { type: 'flipped' });
  expect(logged).toEqual([]);
  expect(exported('state').at(-1)).toMatchObject({
    cause: 'c: the chart changed',
    states: expect.arrayContaining(['c.idle']),
  });
  generations[0] = { number: 3, set: { version: 'v3', rules: [] } };
  send(session, { type: 'flipped' });
  expect([logged, exported('state').at(-1).states.length]).toEqual([[], 4]);
});
