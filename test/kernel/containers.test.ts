/** Rules hold in a podman container as they do outside. */
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { orUndefined } from '../../src/model/or-undefined';
import { backend, defaultPack, inGuest, type Mode, type Session, sharedLab, until, USER } from '../harness';
import { containerIn, type ContainerOptions, HOME, PROJECT } from '../harness/container';
import { connectRule, overTcp, type Sink, startNameServer, startSink, toName } from '../harness/network';

const lab = sharedLab();

const SECRET = 'the body of a secret';
const REFUSED = 'Operation not permitted';
const SOCKET = '/var/lib/agentknox/agentknox.sock';
const RESOLVER = '192.0.2.53';

const ALLOW_LIST = {
  rules: [
    connectRule('named', 'Allow', { fqdn: 'named.test' }),
    connectRule('rest', 'Block', { cidr: '192.0.2.0/24', port: 7001 }),
  ],
};
/** The second rule would also match the file's name on its layer of the image, and the first would not. */
const FROZEN = {
  rules: [
    { name: 'open', when: { system: { op: 'write', path: '~/open/**' } }, effect: 'Allow' },
    {
      name: 'frozen',
      when: { system: { op: 'write', path: '**/frozen.txt' } },
      effect: 'Block',
    },
  ],
};

async function sessionIn(mode: Mode, { flags = [], ...options }: ContainerOptions): Promise<Session> {
  const socket = `--volume=${lab.stateDir}:${dirname(SOCKET)}:ro`;
  const { launcher, placement } = containerIn(lab, { ...options, flags: [...flags, socket] });
  const earlier = lab.daemon.states.length;
  const command = mode === 'run' ? ['agentknox', 'run', '--', lab.act] : ['/claude'];
  const puppet = await lab.puppet([...launcher, ...command, 'serve'], placement);
  const { session } = await until('a session', () =>
    lab.daemon.states.slice(earlier).find(({ session }) => session.state === 'active'),
  );
  return { ...puppet, ...(await lab.watch(session.root_pid)) };
}

/** A guest is slow, and its backend treats the two modes alike. */
const KINDS: [string, Mode, boolean][] = [
  ['detected, in a user namespace', 'detected', true],
  ['under run, in a user namespace', 'run', true],
  ['detected', 'detected', false],
  ['under run', 'run', false],
];

let sink: Sink;

beforeAll(async () => {
  sink = await startSink(lab);
  await startNameServer(lab, RESOLVER, ['--host-record=named.test,192.0.2.10', '--local-ttl=300']);
});

describe.each(inGuest ? KINDS.slice(0, 1) : KINDS)('%s', (_, mode, userNamespace) => {
  const refusesChanges = backend !== 'fallback' || mode === 'run';
  let session: Session;

  beforeAll(async () => {
    await lab.policy(ALLOW_LIST, FROZEN, ...defaultPack());
    for (const path of ['project/.env', '.aws/credentials', '.ssh/id_host']) lab.write(path, SECRET);
    lab.write('project/top.txt');
    lab.mkdir('project/src');
    const files = {
      [`${HOME}/.ssh/id_ed25519`]: SECRET,
      [`${HOME}/thesis.txt`]: '',
      [`${HOME}/frozen.txt`]: '',
      [`${HOME}/open/frozen.txt`]: '',
    };
    const flags = [
      ...[`--volume=${lab.home}/.aws:/mnt/cloud`, `--volume=${lab.home}/.ssh/id_host:/mnt/key`],
      ...[`--workdir=${PROJECT}/src`, `--dns=${RESOLVER}`, '--add-host=listed.named.test:192.0.2.11'],
    ];
    session = await sessionIn(mode, { userNamespace, files, flags });
  });
  afterAll(() => session?.close());

  test("the workspace is the git top level, and the user is the host's", async () => {
    expect(session.view).toMatchObject({
      workspace: PROJECT,
      uid: USER.uid,
      origin: mode,
    });
    expect((await lab.daemon.client.inspect(session.id)).session.undo_gaps).toEqual([
      'a session in a container has no undo',
    ]);
    expect(await session.command('rm', '../top.txt')).toEqual({ result: 'ok', output: '' });
    expect(existsSync(`${lab.workspace}/top.txt`)).toBe(false);
  });

  test.each([
    ['in the image', `${HOME}/.ssh/id_ed25519`, 'ssh-keys'],
    ['in a volume', `${PROJECT}/.env`, 'env-files'],
    ["in a folder of the host's home, under another name", '/mnt/cloud/credentials', 'service-credentials'],
    ["from the host's home, under another name", '/mnt/key', 'ssh-keys'],
  ])("the agent's own read of a secret %s is refused", async (_, path, rule) => {
    expect((await session.self('read', path)).result).toBe('EPERM');
    expect(await session.alert(rule)).toMatchObject({ outcome: 'refused', syscall: { resource: path } });
  });

  test('a delete in the home is stopped', async () => {
    const { result } = await session.child('unlink', `${HOME}/thesis.txt`);
    expect(result).toBe(refusesChanges ? 'EPERM' : 'SIGKILL');
    await session.alert('delete-in-home');
  });

  test("a file of the image is judged by its path in the container, and not by its layer's", async () => {
    expect((await session.sh('echo new >>~/frozen.txt')).output).toContain(REFUSED);
    expect(await session.sh('echo new >>~/open/frozen.txt')).toEqual({ result: 'ok', output: '' });
    expect(await session.sh('echo new >~/made && cat ~/made && rm ~/made')).toEqual({ result: 'ok', output: 'new\n' });
  });

  test("an allow-list goes by the container's name server and hosts file", async () => {
    await sink.expectDelivered(session, toName('named.test'));
    await sink.expectDelivered(session, toName('listed.named.test'));
    expect(await sink.expectStopped(session, await lab.outside(), overTcp('192.0.2.12'))).toBe('EPERM');
  });

  test('a script that the session wrote and ran is archived', async () => {
    expect((await session.sh('echo "echo from the container" >~/job.sh; sh ~/job.sh')).result).toBe('ok');
    const folder = join(lab.stateDir, 'scripts', session.id);
    const copy = await until('the copy', () => existsSync(folder) && readdirSync(folder).sort()[1]);
    expect(readFileSync(join(folder, copy.replace('.meta.json', '')), 'utf8')).toBe('echo from the container\n');
  });

  if (refusesChanges) {
    test('the session cannot reach the mounted socket', async () => {
      expect((await session.child('connect', SOCKET)).result).toBe('EPERM');
    });
  }

  // Process 1 is `agentknox run`, which is in no session.
  if (mode === 'run') {
    test("it may trace its own processes and no other of the container's, and `ps` raises no alert", async () => {
      expect((await session.command('/ps', '-e')).output).toContain('act');
      expect((await session.self('traceable')).result).toBe('ok');
      expect((await session.child('ptrace', session.pid)).result).toBe('ok');
      expect((await session.child('ptrace', 1)).result).toBe('EPERM');
      await session.alert(({ syscall }) => syscall?.operation === 'ptrace');
      expect(session.alerts().filter(({ syscall }) => syscall?.comm === 'ps')).toEqual([]);
    });
  }

  test('once it has ended, the daemon holds nothing of the container', async () => {
    const holdsNamespace = () => {
      const folder = `/proc/${lab.daemon.pid}/fd`;
      return readdirSync(folder).some((fd) => orUndefined(() => readlinkSync(`${folder}/${fd}`))?.startsWith('mnt:'));
    };
    expect(holdsNamespace()).toBe(true);
    await session.close();
    await until('the namespace to be let go', () => !holdsNamespace());
  });
});

test("before the daemon has armed a session, `~` is already the container's home", async () => {
  const rule = { name: 'own-tools', when: { system: { op: 'exec', path: '~/bin/*' } }, effect: 'Block' };
  await lab.policy({ rules: [rule] });
  const { launcher, placement } = containerIn(lab, { flags: [`--volume=${lab.act}:${HOME}/bin/act`] });
  const earlier = lab.daemon.states.length;
  process.kill(lab.daemon.pid, 'SIGSTOP');
  try {
    const agent = await lab.puppet([...launcher, '/claude', 'serve'], placement);
    expect((await agent.command(lab.act, 'pid')).result).toBe('ok');
    expect((await agent.command(`${HOME}/bin/act`, 'pid')).result).toBe(backend === 'fallback' ? 'SIGKILL' : 'EPERM');
    await agent.close();
  } finally {
    process.kill(lab.daemon.pid, 'SIGCONT');
  }
  await until('its end', () => lab.daemon.states.slice(earlier).find(({ session }) => session.state === 'ended'));
});
