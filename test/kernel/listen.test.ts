/** `op: listen`, on real sockets. */
import { COLUMNS, sharedLab, until } from '../harness';
import { approve } from '../harness/approvals';
import { startSink } from '../harness/network';

const lab = sharedLab();
const listens = (name: string, effect: string, system: object = {}, more: object = {}) => ({
  name,
  effect,
  when: { system: { op: 'listen', ...system }, ...more },
});
const LOOPBACK_ONLY = [
  listens('loopback', 'Allow', { cidr: ['127.0.0.0/8', '::1/128'] }),
  listens('asked', 'Ask', { port: 7310 }),
  listens('elsewhere', 'Block'),
];

beforeAll(() => startSink(lab));

describe.each(COLUMNS)('[$column]', ({ mode }) => {
  test('a server may listen on loopback alone, and clients are not affected', async () => {
    await lab.policy({ rules: LOOPBACK_ONLY });
    const session = await lab.session(mode);
    const results = {};
    for (const address of ['127.0.0.1:7300', '[::1]:7300', '127.0.0.1:0', '0.0.0.0:7300', '[::]:7300', '0.0.0.0:0'])
      results[address] = (await session.child('listen', address)).result;
    expect(Object.values(results)).toEqual(['ok', 'ok', 'ok', 'EPERM', 'EPERM', 'EPERM']);
    expect(await session.child('connect', '192.0.2.1:7001')).toMatchObject({ result: 'ok' });
    const alerts = await until('three alerts', () => session.alerts().length === 3 && session.alerts());
    expect(alerts.map(({ rule_name, syscall }) => `${rule_name} ${syscall?.operation} ${syscall?.resource}`)).toEqual([
      'elsewhere listen 0.0.0.0:7300',
      'elsewhere listen [::]:7300',
      'elsewhere listen 0.0.0.0:0',
    ]);
    await session.close();
  });

  test('one approval lets one server listen, and take any number of connections', async () => {
    await lab.policy({ rules: LOOPBACK_ONLY });
    const [session, caller] = [await lab.session(mode), await lab.outside()];
    expect(await session.self('listen', '0.0.0.0:7310')).toMatchObject({ result: 'EPERM' });
    await approve(lab, session);
    expect(await session.self('listen', '0.0.0.0:7310')).toMatchObject({ result: 'ok' });
    await lab.policy({ rules: [...LOOPBACK_ONLY, listens('another', 'Audit')] });
    for (let n = 0; n < 3; n++) expect(await caller.child('connect', '192.0.2.1:7310')).toMatchObject({ result: 'ok' });
    expect(await session.child('listen', '0.0.0.0:7310')).toMatchObject({ result: 'EPERM' });
    await Promise.all([session.close(), caller.close()]);
  });

  test.each([
    ['that was listening before the rule', ['listen', '0.0.0.0:7320'], '0.0.0.0:7320'],
    ['that listens without being bound', ['listen_unbound'], '0.0.0.0:0'],
  ])('a socket %s gets no connection', async (_, verbs, resource) => {
    await lab.policy({ rules: [listens('nothing', 'Block', { port: 1 })] });
    const session = await lab.session(mode);
    const { output } = await session.self(verbs, 'port');
    await lab.policy({ rules: LOOPBACK_ONLY });
    const caller = lab.spawn([lab.act, 'connect', `192.0.2.1:${output}`], { cgroup: 'service' });
    const alert = await until('an alert', () => session.alerts()[0]);
    expect(alert).toMatchObject({ rule_name: 'elsewhere', outcome: 'refused', syscall: { resource } });
    expect(await session.self('arrivals')).toEqual({ result: 'ok', output: '0' });
    caller.kill();
    await session.close();
  });

  test('a rule with no op leaves listening alone, and a bind earns no right to send', async () => {
    await lab.policy({ rules: [{ name: 'port', effect: 'Block', when: { system: { port: [7001, 7330] } } }] });
    const session = await lab.session(mode);
    expect(await session.child('listen', '0.0.0.0:7330')).toMatchObject({ result: 'ok' });
    expect(await session.child('bind_and_send', '127.0.0.1:7330')).toMatchObject({ result: 'EPERM' });
    await session.close();
  });
});
