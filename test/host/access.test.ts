/** Who can read the records, at the daemon's TCP ports and at an aggregator on loopback. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { privateLab, until, USER } from '../harness';
import { begin, execute } from '../harness/commands';

const [AGGREGATOR, METRICS] = ['127.0.0.1:4790', '127.0.0.1:9464'];
const ROOT = { uid: 0, cgroup: 'service', cwd: '/' } as const;
let lab: Awaited<ReturnType<typeof privateLab>>;

const fleet = ['akctl', '--addr', AGGREGATOR, 'fleet', 'sources'];
const readers = [['akctl', '--addr', '127.0.0.1:36920', 'sessions'], fleet, ['curl', '-sSf', `${METRICS}/metrics`]];

beforeAll(async () => {
  lab = await privateLab();
  const argv = [join(lab.site.dir, 'product/bin/agentknox-aggregator'), '--listen', AGGREGATOR];
  const logging = ['sh', '-c', 'exec "$@" --bolt-path /tmp/fleet.db 2>&1', 'sh'];
  await begin(lab, [...logging, ...argv], ROOT).printed(/"msg":"ready"/);
  await lab.start({ config: { nodeName: 'build-7', aggregatorAddr: AGGREGATOR, metricsAddr: METRICS } });
  await until('the first heartbeat', async () => (await execute(lab, fleet, ROOT)).stdout.includes('build-7'));
});
afterAll(() => lab.close());

test('the aggregator answers root and the group agentknox, and no other user', async () => {
  const refused = await execute(lab, fleet);
  expect(refused).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('only root, the group') });
  fs.appendFileSync(lab.inside('/etc/group'), `agentknox:x:61999:${USER.name}\n`);
  await until('the new member to be let in', async () => (await execute(lab, fleet)).stdout.includes('build-7'));
});

test.each(['run', 'detected'] as const)('a %s session reaches none of the ports, though it is root', async (mode) => {
  const session = await lab.session(mode, { uid: 0 });
  for (const argv of readers) {
    expect(await session.command(argv)).toMatchObject({ result: expect.stringMatching(/^exit [17]$/) });
    expect((await execute(lab, argv, ROOT)).status).toBe(0);
  }
  expect(await session.alert('protect-own-ports')).toMatchObject({ outcome: 'refused' });
});

test("a private daemon's session cannot read the host daemon", async () => {
  const { stdout, stderr } = await execute(lab, ['agentknox', 'run', '--no-default-policy', '--', ...readers[0]], ROOT);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('protect-own-ports')]);
});

test('the fences do not cost a session its packet sockets, and MPTCP cannot pass them', async () => {
  const session = await lab.session('run', { uid: 0 });
  expect(await session.child('packet', '127.0.0.1:9', 'text')).toMatchObject({ result: 'ok' });
  const mptcp = ['python3', '-c', 'import socket; socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262)'];
  expect((await session.command(mptcp)).result).toBe('exit 1');
});

test('in a dry run, which refuses no connection, a session is still told nothing on TCP', async () => {
  await lab.killAll();
  await lab.daemon.stop();
  await lab.start({ config: { dryRun: true } });
  const session = await lab.session('run');
  expect((await execute(lab, readers[0])).stdout).toContain(session.id);
  expect((await session.command(readers[0])).output).toContain('no sessions');
  expect((await session.command('akctl', 'status')).output).toContain('only the worker role');
});
