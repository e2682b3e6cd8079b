import { ENDED_SESSIONS_KEPT } from '../../../src/actors/supervisor';
import { until } from '../../harness/until';
import { operation, REFUSED, rig, rule } from './rig';

const RULES = [
  rule('always'),
  rule('blind', { condition: { coverage: ['none'] } }),
  rule('seeing', { condition: { coverage: ['full'] } }),
  rule('tainted', { condition: { state: ['session.taint.tainted'] } }),
  rule('other-agent', { selector: { agents: ['codex'] } }),
];

let lab: ReturnType<typeof rig>;
beforeEach(() => void (lab = rig(RULES)));
afterEach(() => {
  lab.supervisor.stop();
  jest.useRealTimers();
});

/** Makes every export of the session's ordinary events throw, until the returned function is called. */
function breakExports(id: string): () => void {
  const { publish } = lab.ports;
  lab.ports.publish = (envelopes) => {
    if (envelopes.some(({ kind, data }) => kind === 'syscall' && data.session.session_id === id))
      throw new Error('boom');
    publish(envelopes);
  };
  return () => void (lab.ports.publish = publish);
}

const crashes = () => lab.logged.filter(({ message }) => message === 'session actor crashed');

test('a new session gets its rules, roots, endpoints and marks, and only then is active', async () => {
  const [session, start] = lab.enrol();
  const statesAtMarking: string[] = [];
  const { watchFiles } = lab.ports.kernel;
  lab.ports.kernel.watchFiles = (...args) => {
    statesAtMarking.push(...lab.exported('state').map(({ states }) => states[0]));
    return watchFiles(...args);
  };
  lab.supervisor.route([start]);
  await lab.supervisor.armAll();

  expect(lab.maps.get(session.serial)).toEqual({
    armed: { 1: [0, 1] },
    control: { roots: [{ kind: 'workspace', path: '/src/app' }], endpoints: [{ host: 'model.test' }], killed: false },
    files: ['/named/v1'],
    quarantined: false,
  });
  expect(statesAtMarking).toEqual(['session.lifecycle.starting']);
  expect(lab.exported('state').at(-1)).toMatchObject({ session: { workspace: '/src/app', user: 'user-1' } });
  expect(lab.exported('state').at(-1).states).toContain('session.lifecycle.active');
});

test('during a reload both generations are armed, and the files of both are watched', async () => {
  const session = await lab.start();
  lab.generations.push({ number: 2, set: { version: 'v2', rules: [RULES[4], RULES[1]] } });
  await lab.supervisor.armAll();
  expect(lab.maps.get(session.serial)).toMatchObject({
    armed: { 1: [0, 1], 2: [1] },
    files: ['/named/v1', '/named/v2'],
  });
});

test('taint follows the kernel and arms the rules on that state; untaint takes both back', async () => {
  const session = await lab.start();
  session.taint = ['sensitive'];
  lab.supervisor.route([operation(session, { resource: '/src/app/.env', tainted: ['sensitive'] })]);
  await until('the taint rule', () => lab.maps.get(session.serial).armed[1].includes(3));
  expect(lab.exported('state').at(-1)).toMatchObject({
    cause: 'read /src/app/.env',
    ref_event: lab.exported('syscall')[0].event_id,
    session: { tainted: true, taint_labels: ['sensitive'] },
  });

  lab.send(session, { type: 'untaint', cause: 'asked' });
  await until('the taint rule to go', () => !lab.maps.get(session.serial).armed[1].includes(3));
  expect([session.taint, lab.view(session).tainted]).toEqual([[], undefined]);
});

test('a Kill marks the session before it sweeps, and a dry run does neither', async () => {
  const session = await lab.start();
  const verdict = { effect: 'Kill', rule: 0 } as const;
  lab.supervisor.route([operation(session, { verdict, outcome: 'dry-run' })]);
  expect(lab.calls).toEqual([]);
  lab.supervisor.route([operation(session, { verdict, outcome: 'refused' })]);
  expect(lab.calls).toEqual(['mark 1', 'sweep 1']);
  expect(lab.view(session).posture).toBe('killed');
});

test('an actor that throws comes back with its state and its events, and its neighbour sees nothing', async () => {
  const [victim, neighbour] = [await lab.start(), await lab.start()];
  lab.supervisor.route([operation(victim, { ...REFUSED, resource: '/before' })]);
  const mend = breakExports(victim.id);
  const neighbourStates = lab.exported('state').filter(({ session_id }) => session_id === neighbour.id);

  lab.supervisor.route([
    operation(victim, { ...REFUSED, resource: '/during' }),
    operation(neighbour, { resource: '/n' }),
  ]);
  lab.supervisor.route([operation(victim, { resource: '/while-down' })]);
  victim.taint = ['sensitive'];
  const resources = () => lab.exported('syscall').map(({ resource }) => resource);
  expect(resources()).toEqual(['/before', '/n']);

  mend();
  await until('the restarted actor to arm', () => lab.maps.get(victim.serial).armed[1].includes(3));
  expect(resources()).toEqual(['/before', '/n', '/during', '/while-down']);
  expect(lab.view(victim)).toMatchObject({ blocks: 2, workspace: '/src/app', tainted: true, state: 'active' });
  expect(crashes().map(({ session }) => session)).toEqual([victim.id]);
  expect(lab.exported('state').filter(({ session_id }) => session_id === neighbour.id)).toEqual(neighbourStates);
});

test('restarts back off, and a batch that keeps crashing the actor is counted and given up', async () => {
  const session = await lab.start();
  jest.useFakeTimers();
  const mend = breakExports(session.id);
  lab.supervisor.route([operation(session), operation(session)]);
  await jest.advanceTimersByTimeAsync(50 + 100 + 200);
  expect(crashes().map(({ restart_in_ms }) => restart_in_ms)).toEqual([50, 100, 200]);
  expect(lab.lost()).toBe(2);

  mend();
  lab.supervisor.route([operation(session, { resource: '/after' })]);
  expect(lab.exported('syscall').map(({ resource }) => resource)).toEqual(['/after']);
});

test('an actor whose map write fails is restarted and writes again', async () => {
  const { arm } = lab.ports.kernel;
  lab.ports.kernel.arm = () => {
    lab.ports.kernel.arm = arm;
    throw new Error('ENOMEM');
  };
  const session = await lab.start();
  expect(lab.maps.get(session.serial).armed).toEqual({});
  await until('the second attempt', () => lab.maps.get(session.serial).files);
  expect(lab.maps.get(session.serial).armed).toEqual({ 1: [0, 1] });
});

test('a snapshot carries a session over to another supervisor, through JSON', async () => {
  const session = await lab.start();
  lab.supervisor.route([operation(session, REFUSED)]);
  const saved = JSON.stringify(lab.supervisor.named(session.id).snapshot);
  const next = rig(RULES, { kernel: lab.ports.kernel, readProfile: () => Promise.reject(new Error('read twice')) });
  expect(await next.supervisor.restore(JSON.parse(saved)).armed()).toBe(true);
  expect(next.view(session)).toEqual(lab.view(session));
});

test('a lost start and a lost end are made up for', async () => {
  const gone = await lab.start();
  lab.records.delete(gone.serial);
  const [unseen] = lab.enrol();
  lab.supervisor.reconcile(() => {});
  expect([lab.view(gone).state, lab.view(unseen).state]).toEqual(['ended', 'active']);
  expect(lab.calls).toEqual(['release 1']);
});

test('an event that the end overtook is still exported, and old sessions are forgotten', async () => {
  const first = await lab.start();
  lab.end(first);
  lab.supervisor.route([operation(first, { resource: '/late' })]);
  expect(lab.exported('syscall')).toMatchObject([{ resource: '/late', session: { session_id: first.id } }]);

  for (let count = 0; count < ENDED_SESSIONS_KEPT; count++) lab.end(await lab.start());
  expect(lab.supervisor.sessions()).toHaveLength(ENDED_SESSIONS_KEPT);
  lab.supervisor.route([operation(first, { action: 'persist-exec' })]);
  expect(lab.exported('syscall')[1]).toMatchObject({ operation: 'persist-exec', session: { session_id: '' } });
});
