/** What was refused on an open TCP socket must not be left for TCP to send again once the programs are gone. */
import { privateLab, type Puppet, until } from '../harness';
import { execute } from '../harness/commands';
import { at, overTcp, PORT, type Sink, startSink, TAINT_RULE } from '../harness/network';

let lab: Awaited<ReturnType<typeof privateLab>>;
let sink: Sink;
let secret: string;

beforeAll(async () => {
  lab = await privateLab();
  lab.writePolicy({ rules: [TAINT_RULE] });
  secret = lab.write('project/.env', 'A=1');
  sink = await startSink(lab);
});
afterAll(() => lab.close());

const AS_ROOT = { uid: 0, cgroup: 'service' } as const;

/** The sockets that are still trying to reach the sink. */
async function senders(): Promise<string> {
  const filter = ['exclude', 'time-wait', 'exclude', 'fin-wait-2', `dport = :${PORT}`];
  return (await execute(lab, ['ss', '-Htn', ...filter])).stdout;
}

async function refuse(session: Puppet, text: string): Promise<void> {
  expect((await session.child('connect', at('192.0.2.1'), 'read', secret, 'send', text)).result).toBe('ok');
}

async function expectNeverSent(text: string): Promise<void> {
  await until('the refused socket to go', async () => (await senders()) === '');
  await sink.expectDelivered(await lab.outside(), overTcp('192.0.2.1'));
  expect(sink.heard).not.toContain(text);
}

async function privateRun(): Promise<[Puppet, number]> {
  const stateDir = `${lab.site.dir}/private`;
  const flags = ['--no-default-policy', '--policy', lab.policyDir, '--state-dir', stateDir, '--user', 'aktest'];
  const session = await lab.puppet(['agentknox', 'run', ...flags, '--', lab.act, 'serve'], AS_ROOT);
  const status = await execute(
    lab,
    ['akctl', '--addr', `unix:${stateDir}/agentknox.sock`, 'status', '--json'],
    AS_ROOT,
  );
  return [session, JSON.parse(status.stdout).pid];
}

test('when run exits', async () => {
  const [session] = await privateRun();
  await refuse(session, 'after-run');
  await session.close();
  await expectNeverSent('after-run');
});

test("when run's daemon is killed before it has seen the refusal", async () => {
  const [session, daemon] = await privateRun();
  process.kill(daemon, 'SIGSTOP');
  await refuse(session, 'after-kill');
  expect(await senders()).not.toBe('');
  process.kill(daemon, 'SIGKILL');
  await expectNeverSent('after-kill');
});

test('when the programs of a dead daemon are unloaded', async () => {
  await lab.start();
  const session = await lab.session('detected');
  await lab.daemon.stop('SIGKILL');
  await refuse(session, 'after-unload');
  expect(await senders()).not.toBe('');
  expect(await execute(lab, ['agentknox', 'unload', '--state-dir', lab.stateDir], AS_ROOT)).toMatchObject({
    status: 0,
  });
  await expectNeverSent('after-unload');
});
