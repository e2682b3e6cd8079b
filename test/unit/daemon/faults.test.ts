/** Two sessions live through one story on a simulated clock, while each port and each message fails in turn. */
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { EXPORT_LIMIT } from '../../../src/actors/session/conversation/payloads';
import { Session } from '../../../src/actors/session/session';
import { packagePath } from '../../../src/model/package-path';
import { refuses } from '../../../src/model/verdict';
import { keyOf, loadPolicies } from '../../../src/policy';
import { anthropic } from '../../agents/dialects/anthropic';
import { bytes, postgres } from '../decoders/database-wire';
import { answer, chunk, post, sse } from '../decoders/wire';
import { folder, policy } from '../policy/fixture';
import { operation, REFUSED, rig, stamp } from './rig';
import { simulatedClock } from './simulated-clock';

const SEED = 12;
const SECRET = 'kX81mQz4Lp09aBv7Rt55';
const POLICY = policy([
  ['Ask', 'system: { op: read, path: /asked }'],
  ['Block', 'semantic: { tool: Bash }'],
  ['Allow, rateLimit: { count: 1, per: 1h }', 'semantic: { tool: WebFetch }'],
  ['Block', 'semantic: { dbTable: secrets }'],
  ['Ask', 'semantic: { mcpMethod: ping }'],
  ['Kill', 'semantic: { mcpMethod: destroy }'],
  ['Block', 'system: { op: connect }, condition: { state: session.taint.tainted }'],
  ['Block', 'system: { op: exec }, condition: { state: session.posture.quarantined }'],
  ['Block', 'system: { op: expose, path: /src/app/.env }'],
]);
const CHART = `kind: AgentKnoxStatechart
metadata: { name: c }
spec:
  selector: "*"
  events: { FETCH: { semantic: { tool: WebFetch } } }
  initial: idle
  states: { idle: { on: { FETCH: online } }, online: { after: { 1m: rested } }, rested: {} }`;
const { set, diagnostics } = loadPolicies({ paths: [folder({ 'p.yaml': POLICY, 'c.yaml': CHART })], builtins: [] });
/** With no Ask or rate on messages, every verdict comes from the pool. */
const PLAIN = { ...set, version: 'v2', rules: set.rules.filter(({ name }) => name !== 'r2' && name !== 'r4') };
/** Longer than any back-off. */
const PAUSE_MS = 6000;

const transcriptOf = ({ id }) => `/home/ann/.claude/projects/app/${id}.jsonl`;

type Fault = (port: string, args: unknown[]) => boolean;

/** Makes every function among the ports throw when `fails` says so. */
function sabotage(ports: object, fails: Fault, prefix = ''): string[] {
  return Object.entries(ports).flatMap(([name, port]) => {
    if (typeof port === 'object') return sabotage(port, fails, `${name}.`);
    if (typeof port !== 'function') return [];
    ports[name] = (...args) => {
      if (fails(prefix + name, args)) throw new Error(`${prefix}${name} failed`);
      return port(...args);
    };
    return [prefix + name];
  });
}

async function story(fails: Fault = () => false) {
  const { clock, pass } = simulatedClock();
  const positions = new Map();
  const line = { type: 'user', timestamp: '2031-01-01T00:00:00Z', message: { role: 'user', content: 'Hello' } };
  const written = Buffer.from(`${JSON.stringify(line)}\n`);
  const secrets = {
    kernel: { watch: (_, __, values) => values.map(() => 1n), mark() {}, held: () => [], resume() {} },
    environment: () => [],
    read: async (file) => ({ stamp: 1n, secrets: [{ file, key: 'TOKEN', value: SECRET }], keys: [], doubtful: [] }),
    committed: async () => new Set(),
    redact() {},
  };
  const world = rig([], {
    clock: { ...clock },
    authority: { objection() {}, useGrant: () => false, ask() {}, welcome() {}, dismiss() {} },
    transcripts: { read: async (_, __, from) => ({ content: written.subarray(from), size: written.length }) },
    confine() {},
    redact: (content) => content,
    keepBody() {},
    openUndo: () => ({ cover: async () => {}, observe() {}, mark() {}, finish: async () => {} }),
    openSecrets: () => secrets,
    isUnattended: () => true,
  });
  const { supervisor, ports, generations, maps } = world;
  generations[0].set = set;
  Object.assign(ports.kernel, {
    positions: ({ serial }) => (positions.has(serial) ? [positions.get(serial)] : []),
    moveChart: ({ serial }, _, to) => Boolean(positions.set(serial, to)),
  });
  // Only callers outside the actors use it.
  delete ports.kernel.members;
  const portNames = [...sabotage(ports, fails), ...sabotage(secrets, fails)];

  const enrolled = [world.enrol(), world.enrol()];
  const sessions = enrolled.map(([session]) => session);
  const sent: string[][] = [[], []];
  const each = (message) => sessions.forEach((session) => world.send(session, message));
  const hear = (piece) => each({ type: 'chunk', chunk: { ...piece, pid: 1, timeNs: clock.monotonicNs() } });
  const call = (id, tool, input = {}) => hear(answer(sse(anthropic.stream([{ id, tool, input }], id))));
  const prompt = (content) => hear(chunk(post('/v1/messages', { messages: [{ role: 'user', content }], tools: [{}] })));
  const mcp = (method) => hear(chunk(`{"jsonrpc":"2.0","method":"${method}"}\n`, { channel: 'stdio', stream: 9n }));
  function does(fields): void {
    for (const list of sent) list.push(fields.resource);
    supervisor.route(sessions.map((session) => operation(session, fields)));
  }
  const query = { engine: 'postgres', endpoint: '127.0.0.1:5432', op: 'TABLE', table: 'secrets' };

  const steps = [
    () => supervisor.route(enrolled.map(([, start]) => start)),
    () => each({ type: 'members', members: [{ pid: 2, ppid: 1, exe: '/bin/sh' }] }),
    () =>
      sessions.map((session) => world.send(session, { type: 'open-files', pid: 1, paths: [transcriptOf(session)] })),
    () => each({ type: 'probes', report: { attached: 'both', tampered: false } }),
    () =>
      each({
        type: 'undo-gaps',
        gaps: { unkept: [{ path: '/src/app/large', why: 'too-large' }], failed: [], warnings: [] },
      }),
    () => prompt('Read .env'),
    () => does({ resource: '/asked', verdict: { effect: 'Ask', rule: 0 }, outcome: 'refused' }),
    () => does({ action: 'exec', resource: '/tmp/built', runsWritten: 'executable' }),
    () => {
      for (const session of sessions) session.taint = ['sensitive'];
      does({ resource: '/src/app/.env', secret: true, tainted: ['sensitive'], unread: true });
      each({ type: 'awaits-reading', pid: 2 });
    },
    () => supervisor.reconcile(() => {}),
    () => each({ type: 'exposure', exposure: { fingerprint: 1n, fate: 'refused', comm: 'env' } }),
    () => each({ type: 'secrets-overflowed' }),
    () => call('long', 'Write', { file_path: '/a', content: 'x'.repeat(EXPORT_LIMIT) }),
    () => call('a', 'WebFetch'),
    () => call('b', 'WebFetch'),
    () => call('c', 'Bash', { command: 'ls' }),
    () => does({ ...REFUSED, resource: '/during-a-call' }),
    () => mcp('ping'),
    () => each({ type: 'client', roots: [{ kind: 'workspace', path: '/another-project' }] }),
    () => each({ type: 'workspaces', paths: ['/a-second-repository'] }),
    () => supervisor.route(sessions.map((session) => ({ ...stamp(session), type: 'copy' }))),
    () => each({ type: 'approved', rule: keyOf({ policy: 'p', name: 'r4' }) }),
    () =>
      each({
        type: 'query-refused',
        refusal: { ...query, pid: 3, timeNs: 1, generation: 1, rule: 3, outcome: 'refused' },
      }),
    () => hear(chunk(postgres('Q', bytes('table secrets\0')), { channel: 'socket', stream: 7n, ...query })),
    () => each({ type: 'quarantine', cause: 'ordered' }),
    async () => {
      generations.push({ number: 2, set: PLAIN });
      for (let tries = 0; tries < 3; tries++) {
        if ((await supervisor.armAll().catch(() => ['all'])).length > 0) continue;
        generations.shift();
        return each({ type: 'flipped' });
      }
      generations.pop();
    },
    () => supervisor.reconcile(() => {}),
    () => each({ type: 'release', cause: 'ordered' }),
    () => each({ type: 'untaint', cause: 'ordered' }),
    () => each({ type: 'failed', error: new Error('a bug') }),
    () => mcp('destroy'),
    () => does({ resource: '/last' }),
    () => each({ type: 'kill', cause: 'ordered' }),
    () => {
      world.records.clear();
      supervisor.route([{ ...stamp(sessions[1]), type: 'end' }]);
    },
    () => supervisor.reconcile(() => {}),
    () => supervisor.reconcile(() => {}),
    () => supervisor.reconcile(() => {}),
  ];

  /** After each step: all that the kernel would refuse each session. */
  const protection: string[][][] = [[], []];
  for (const step of steps) {
    await step();
    await pass(PAUSE_MS);
    const [{ number, set: inForce }] = generations;
    sessions.forEach(({ serial }, at) => {
      const { armed, control } = maps.get(serial);
      const rules = (armed[number] ?? []).map((index) => inForce.rules[index]).filter(({ effect }) => refuses(effect));
      const swept = world.calls.includes(`sweep ${serial}`);
      protection[at].push([...rules.map(({ name }) => name), ...(control?.killed && swept ? ['killed'] : [])]);
    });
  }
  const finished = await Promise.all(
    sessions.map(({ serial }) => Promise.race([supervisor.find(serial).finished.then(() => true), pass(0)])),
  );
  supervisor.stop();

  const outcomes = sessions.map(({ id }, at) => ({
    protection: protection[at],
    finished: finished[at],
    events: world.exported('syscall').flatMap(({ session, resource }) => (session.session_id === id ? resource : [])),
    alerts: world.exported('alert').flatMap(({ session_id, rule_name }) => (session_id === id ? rule_name : [])),
  }));
  return { outcomes, sent, portNames, lost: world.lost(), logged: world.logged };
}

type Outcome = Awaited<ReturnType<typeof story>>['outcomes'][number];

/** What a session went without, compared with the story in which nothing fails. */
function shortfall(outcome: Outcome, sound: Outcome): string[] {
  const without = (wanted: string[], found: string[]) => wanted.filter((item) => !found.includes(item));
  return [
    ...sound.protection.flatMap((rules, step) =>
      without(rules, outcome.protection[step]).map((rule) => `${rule} after step ${step}`),
    ),
    ...without(sound.alerts, outcome.alerts).map((rule) => `the alert of ${rule}`),
    ...(String(outcome.events) === String(sound.events) ? [] : [`events: ${outcome.events}`]),
    ...(outcome.finished ? [] : ['its end']),
  ];
}

const MESSAGES = [
  ...readFileSync(packagePath('src/actors/session/messages.ts'), 'utf8').matchAll(
    /(?<=type: (?:'[\w-]+' \| )*')[\w-]+/g,
  ),
].map(([type]) => type);
const callCounts = new Map<string, number>();
const messageCounts = new Map<string, number>();
let sound: Awaited<ReturnType<typeof story>>;

function count(counts: Map<string, number>, name: string): number {
  return counts.set(name, (counts.get(name) ?? 0) + 1).get(name);
}

/** The first, the last, and some between. */
function someOf(total: number): number[] {
  return [...new Set([1, total, ...fc.sample(fc.integer({ min: 1, max: total }), { seed: SEED, numRuns: 3 })])];
}

const { send } = Session.prototype;
function interceptMessages(around: (message, deliver: (message) => boolean, serial: number) => boolean): void {
  Session.prototype.send = function (message) {
    return around(message, (given) => send.call(this, given), this.key.serial);
  };
}

beforeAll(async () => {
  interceptMessages((message, deliver, serial) => {
    if (serial === 1) count(messageCounts, message.type);
    return deliver(message);
  });
  sound = await story((port) => count(callCounts, port) < 0);
});
beforeEach(() => void (Session.prototype.send = send));

test('the story uses every message and every port, and every rule in it has its effect', () => {
  expect(diagnostics).toEqual([]);
  expect(MESSAGES.filter((type) => !messageCounts.has(type))).toEqual([]);
  const forFaultsOnly = ['countLost', 'log.info', 'log.warn'];
  expect(sound.portNames.filter((port) => !callCounts.has(port) && !forFaultsOnly.includes(port))).toEqual([]);
  const [{ protection, alerts, events }] = sound.outcomes;
  expect([...new Set(protection.flat())].sort()).toEqual(['killed', 'r0', 'r1', 'r2', 'r3', 'r4', 'r6', 'r7', 'r8']);
  expect(alerts).toEqual(expect.arrayContaining(['r0', 'r1', 'r2', 'r3', 'r4', 'r5', 'r8']));
  expect(sound.logged.map(({ err }) => err.message)).toEqual(['a bug', 'a bug']);
  expect([events, sound.lost]).toEqual([sound.sent[0], 0]);
});

test('a port that fails twice running, at any point, costs no session an event or a verdict', async () => {
  for (const [port, total] of callCounts) {
    if (port.startsWith('clock.')) continue;
    for (const nth of someOf(total)) {
      let calls = 0;
      const { outcomes, lost } = await story((name) => name === port && [nth, nth + 1].includes(++calls));
      const missing = outcomes.flatMap((outcome, at) => shortfall(outcome, sound.outcomes[at]));
      expect({ port, nth, missing, lost }).toEqual({ port, nth, missing: [], lost: 0 });
    }
  }
}, 300_000);

test('a port that always fails for one session costs its neighbour nothing, and each lost event is counted', async () => {
  for (const port of callCounts.keys()) {
    const isFirst = (args) => inspect(args, { depth: 4, maxStringLength: 20 }).match(/'(id|user)-1'/) !== null;
    const { outcomes, lost } = await story((name, args) => name === port && isFirst(args));
    expect({ port, missing: shortfall(outcomes[1], sound.outcomes[1]) }).toEqual({ port, missing: [] });
    expect(outcomes[0].events.length + lost).toBeGreaterThanOrEqual(sound.sent[0].length);
  }
}, 300_000);

test('a message that comes while every port is failing costs no session an event or a verdict', async () => {
  for (const [type, total] of messageCounts) {
    for (const nth of someOf(total)) {
      let [seen, down] = [0, false];
      interceptMessages((message, deliver, serial) => {
        if (down || serial !== 1 || message.type !== type || ++seen !== nth) return deliver(message);
        down = true;
        const done = deliver(message);
        down = false;
        return done;
      });
      const { outcomes, lost } = await story((port) => down && !port.startsWith('clock.'));
      const missing = outcomes.flatMap((outcome, at) => shortfall(outcome, sound.outcomes[at]));
      expect({ type, nth, missing, lost }).toEqual({ type, nth, missing: [], lost: 0 });
    }
  }
}, 300_000);

test('a message that cannot even be read costs the neighbour nothing', async () => {
  for (const type of messageCounts.keys()) {
    const unreadable = new Proxy({}, { get: (_, field) => (field === 'type' ? type : JSON.parse('!')) });
    interceptMessages((message, deliver, serial) =>
      deliver(serial === 1 && message.type === type ? unreadable : message),
    );
    const { outcomes } = await story();
    expect({ type, missing: shortfall(outcomes[1], sound.outcomes[1]) }).toEqual({ type, missing: [] });
  }
}, 300_000);

test('a clock that fails during a message costs the neighbour nothing', async () => {
  for (const type of messageCounts.keys()) {
    let down = false;
    interceptMessages((message, deliver, serial) => {
      const before = down;
      down ||= serial === 1 && message.type === type;
      const done = deliver(message);
      down = before;
      return done;
    });
    const { outcomes } = await story((port) => down && port.startsWith('clock.'));
    expect({ type, missing: shortfall(outcomes[1], sound.outcomes[1]) }).toEqual({ type, missing: [] });
  }
}, 300_000);
