/** What was refused on an open TCP socket must not be left for TCP to send again once the programs are gone. */
import { privateLab, type Puppet, until, type Word } from '../harness';
import { execute } from '../harness/commands';
import { at, overTcp, PORT, type Sink, startSink, TAINT_RULE } from '../harness/network';
import { envFile, newSecret } from '../harness/secrets';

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

async function unload(): Promise<void> {
  const done = await execute(lab, ['agentknox', 'unload', '--state-dir', lab.stateDir], AS_ROOT);
  expect(done).toMatchObject({ status: 0 });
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

test.each([
  ['run exits', (session: Puppet) => session.close()],
  ["run's daemon is killed", (_: Puppet, daemon: number) => process.kill(daemon, 'SIGKILL')],
])('what an agent sent while its link was held for a secret, when %s', async (_, end) => {
  const values = lab.write('project/values', envFile(newSecret()));
  lab.writePolicy({ rules: [{ name: 'values', effect: 'Block', when: { system: { op: 'expose', path: values } } }] });
  const [session, daemon] = await privateRun();
  await session.command('grep', '.', values);
  expect((await session.self('connect', at('192.0.2.1'), 'send', 'while-held')).result).toBe('ok');
  expect(await senders()).not.toBe('');
  await end(session, daemon);
  await expectNeverSent('while-held');
  lab.writePolicy({ rules: [TAINT_RULE] });
});

describe('bytes that a socket still holds when its session ends', () => {
  const ADDRESS = at('192.0.2.1', 7100);

  /** Lets the sender write to a peer that reads nothing until `end` has run. Resolves to what the peer then gets. */
  async function received(sender: Puppet, verbs: Word[], end = () => sender.close()): Promise<string> {
    const peer = await lab.outside();
    await peer.self('listen', ADDRESS);
    expect((await sender.self('connect', ADDRESS)).result).toBe('ok');
    await peer.self('accept');
    expect((await sender.self(verbs)).result).toBe('ok');
    await end();
    const { result, output } = await peer.self('drain');
    await peer.close();
    expect(result).toBe('ok');
    return output;
  }

  describe.each(['cork', 'fill'])('after %s', (holding) => {
    const tainted = (): Word[] => [holding, 'read', secret, 'send', 'held'];

    test('arrive if no rule refuses them', async () => {
      const [session] = await privateRun();
      expect(await received(session, [holding, 'send', 'held'])).toBe('held');
    });

    test('never arrive after a taint, once run has exited', async () => {
      const [session] = await privateRun();
      expect(await received(session, tainted())).toBe('');
    });

    test("nor if run's daemon is killed", async () => {
      const [session, daemon] = await privateRun();
      process.kill(daemon, 'SIGSTOP');
      const end = async (): Promise<void> => {
        process.kill(daemon, 'SIGKILL');
        await session.close();
      };
      expect(await received(session, tainted(), end)).toBe('');
    });

    test("nor under the host's daemon, which reports them", async () => {
      await lab.start();
      const session = await lab.session('detected');
      expect(await received(session, tainted())).toBe('');
      expect((await session.alert(TAINT_RULE.name)).outcome).toBe('refused');
      await lab.daemon.stop();
    });

    test('nor once the programs of a dead daemon are unloaded', async () => {
      await lab.start();
      const session = await lab.session('detected');
      await lab.daemon.stop('SIGKILL');
      expect(await received(session, tainted(), () => session.close().then(unload))).toBe('');
    });
  });
});

test('when the programs of a dead daemon are unloaded', async () => {
  await lab.start();
  const session = await lab.session('detected');
  await lab.daemon.stop('SIGKILL');
  await refuse(session, 'after-unload');
  expect(await senders()).not.toBe('');
  await unload();
  await expectNeverSent('after-unload');
});
