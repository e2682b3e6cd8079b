/** What each effect of a rule on `op: expose` does, and how a held link is let go. */
import { defaultPack, pack, privateLab, type Session, until } from '../harness';
import { execute } from '../harness/commands';
import { at, byAgent, type Sink, startSink } from '../harness/network';
import { envFile, newSecret } from '../harness/secrets';

const SEND = byAgent('connect', at('192.0.2.1'), 'send');
const PRINT = 'grep . settings';

let lab: Awaited<ReturnType<typeof privateLab>>;
let sink: Sink;

const rule = (effect: string) => ({ name: 'values', effect, when: { system: { op: 'expose', path: '**/settings' } } });

async function printed(spec: object): Promise<Session> {
  await lab.policy(spec);
  const session = await lab.session('detected');
  await session.sh(PRINT);
  return session;
}

beforeAll(async () => {
  lab = await privateLab();
  await lab.start();
  sink = await startSink(lab);
  lab.write('project/settings', envFile(newSecret()));
});
afterAll(() => lab.close());

test.each([
  ['Alert', { rules: [rule('Alert')] }, 'happened'],
  ['a Block in audit mode', { mode: 'audit', rules: [rule('Block')] }, 'dry-run'],
])('%s reports the value and lets it pass', async (_, spec, outcome) => {
  const session = await printed(spec);
  expect(await session.alert('values')).toMatchObject({ outcome, secret: { key: 'API_KEY', fate: 'passed' } });
  await sink.expectDelivered(session, SEND);
});

test.each([
  ['Kill', { rules: [rule('Kill')] }],
  ['a locked Block, about which nobody can be asked,', { locked: true, rules: [rule('Block')] }],
])('%s ends the session', async (_, spec) => {
  const session = await printed(spec);
  expect(await session.ended()).toMatchObject({ posture: 'killed' });
});

test('`akctl allow` lets a held link go, and opens the file', async () => {
  const session = await printed({ rules: [rule('Block')] });
  const { alert_id } = await session.alert('values');
  await SEND(session, 'after-allow');
  const allow = ['akctl', '--addr', `unix:${lab.stateDir}/agentknox.sock`, 'allow', alert_id];
  const { status, stdout, stderr } = await execute(lab, allow, { uid: 0, cgroup: 'service' });
  expect({ status, stderr, stdout }).toMatchObject({ status: 0, stdout: expect.stringContaining('op: expose') });
  await until('what was held', () => sink.heard.has('after-allow'));
  await session.close();
});

test('a link stays held through a crash of the daemon, and the next one can let it go', async () => {
  lab.write('project/api/settings', envFile(newSecret()));
  await lab.policy({ rules: [rule('Block')] });
  const session = await lab.session('detected');
  await session.sh('grep . api/settings');
  const { approval_id } = await session.alert('values');
  await lab.daemon.stop('SIGKILL');
  await sink.expectStopped(session, await lab.outside(), SEND);

  await lab.start();
  await lab.daemon.client.inspect(session.id);
  await lab.daemon.client.approve(approval_id!, { scope: 'once' });
  await sink.expectDelivered(session, SEND);
});

test('the strict pack refuses .env to a program too', async () => {
  lab.write('project/.env', envFile(newSecret()));
  await lab.policy(pack('optional/strict-secrets.yaml'), ...defaultPack());
  const session = await lab.session('detected');
  expect((await session.child('read', '.env')).result).toBe('EPERM');
  await session.alert('strict-project-secrets');
});
