/** The log, the audit records and redaction under the real daemon. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { OTHER_USER, privateLab, until, USER } from '../harness';
import { blockRead, execute, logged } from '../harness/commands';

const TOKEN = 'Zq81LmX0pT4vB7nC2dF5gH9jK3sW6yA1eR8u';
let lab: Awaited<ReturnType<typeof privateLab>>;
let guarded: string;
/** The log is on a small tmpfs that only the lab sees. */
const state = (path = '') => lab.inside(join(lab.stateDir, path));
const akctl = (uid: number, ...args: string[]) =>
  execute(lab, ['akctl', '--addr', `unix:${lab.stateDir}/agentknox.sock`, ...args], { uid, cwd: '/' });
const json = async (uid: number, ...args: string[]) => JSON.parse((await akctl(uid, '--json', ...args)).stdout);
const verify = (uid = 0) => akctl(uid, 'log', 'verify', '--state-dir', lab.stateDir);

beforeAll(async () => {
  lab = await privateLab();
  // The runner reaches the control socket from outside the lab, so only the log's folder is a tmpfs.
  const wal = join(lab.stateDir, 'wal');
  fs.mkdirSync(wal, { recursive: true });
  expect(await execute(lab, ['mount', '-n', '-t', 'tmpfs', '-o', 'size=4m', 'tmpfs', wal], { uid: 0 })).toMatchObject({
    status: 0,
  });
  await lab.start();
  guarded = lab.write('project/guarded');
  await lab.policy({ rules: [blockRead('guarded', guarded)] });
});
afterAll(() => lab.close());

test('a secret in arguments or in a long prompt is in no file, and only its user expands the prompt', async () => {
  const session = await lab.session('detected');
  await session.sh(`env API_KEY=${TOKEN} true --token ${TOKEN}; : https://ann:${TOKEN}@example.com`);
  const text = `${'word '.repeat(40_000)}password=${TOKEN} the end`;
  const file = lab.write('.claude/projects/p/s.jsonl');
  await session.self('write', file, 'x');
  const said = { type: 'user', timestamp: new Date(), message: { role: 'user', content: text } };
  fs.writeFileSync(file, `${JSON.stringify(said)}\n`);
  const event = await until('the prompt', () => logged(state(), 'semantic')[0]);

  expect(event).toMatchObject({ truncated: true, text: text.slice(0, 128 * 1024) });
  expect((await json(USER.uid, 'log', 'expand', event.body)).text).toBe(text.replace(TOKEN, '<redacted:secret>'));
  expect(await akctl(OTHER_USER.uid, 'log', 'expand', event.body)).toMatchObject({ status: 1, stdout: '' });
  expect(logged(state(), 'syscall').map(({ argv }) => argv)).toContainEqual(['true', '--token', '<redacted:secret>']);
  const search = ['grep', '-rl', '--exclude-dir=pins', TOKEN, lab.stateDir, join(lab.site.dir, 'daemon.log')];
  expect(await execute(lab, search, { uid: 0 })).toEqual({ status: 1, stdout: '', stderr: '' });
});

test('a full disk is reported, stops no enforcement, and leaves a gap on record', async () => {
  const session = await lab.session('detected');
  expect(() => fs.writeFileSync(state('wal/filler'), Buffer.alloc(8 << 20))).toThrow('ENOSPC');
  await session.sh('for i in 1 2 3 4 5 6 7 8; do cat /etc/passwd; done');
  await until('the report', async () => (await lab.daemon.client.status()).log_fault);
  expect((await akctl(0, 'status')).stdout).toMatch(/NOT BEING WRITTEN: .*ENOSPC/);
  expect(lab.daemon.log()).toContain('cannot write the event log');

  expect(await session.child('read', guarded)).toMatchObject({ result: 'EPERM' });
  await session.alert('guarded');
  expect(await (await lab.session('detected')).child('read', guarded)).toMatchObject({ result: 'EPERM' });
  expect(await akctl(USER.uid, 'kill', session.id)).toMatchObject({ status: 0 });

  fs.rmSync(state('wal/filler'));
  await until('the gate to let go of the marked file', () => fs.statfsSync(state('wal')).bavail > 0);
  await lab.session('detected');
  await until('the log to go on', async () => !(await lab.daemon.client.status()).log_fault);
  const [gap] = await json(0, 'audit', '--action', 'log.gap');
  expect(gap.detail.lost).toBeGreaterThan(0);
  expect(await json(USER.uid, 'audit')).toMatchObject([
    { action: 'session.kill', by: { uid: USER.uid }, session_id: session.id },
  ]);
  expect(await json(OTHER_USER.uid, 'audit')).toEqual([]);
  expect(await verify()).toMatchObject({ status: 3, stdout: expect.stringContaining(`session ${session.id}: `) });
  expect(logged(state(), 'alert').map(({ session_id }) => session_id)).toContain(session.id);
  const notice = await until('the notice', () =>
    logged(state(), 'state').find(({ session_id, cause }) => session_id === session.id && cause.includes('lost')),
  );
  expect(notice.session.losses.log).toBeGreaterThan(0);
});

test('the chain goes on after a crash, a changed setting is on record, and an edit is found', async () => {
  await lab.killAll();
  const { log: lost } = (await lab.daemon.client.status()).losses;
  await lab.daemon.stop('SIGKILL');
  await lab.start({ config: { dryRun: true } });
  expect([lost > 0, (await lab.daemon.client.status()).losses.log]).toEqual([true, lost]);
  await akctl(USER.uid, 'reload');
  await lab.daemon.stop();

  const { stdout } = await akctl(0, 'audit', '--state-dir', lab.stateDir);
  expect(stdout).toMatch(/root +setting\.change +setting=dryRun from=false to=true/);
  expect(stdout).toMatch(new RegExp(`${USER.name} +policy\\.load +version=\\w+ .*rules=1`));
  expect(await verify()).toMatchObject({ status: 3, stdout: expect.stringContaining('the log is INCOMPLETE') });
  expect(await verify(USER.uid)).toMatchObject({ status: 1, stderr: expect.stringContaining('Use sudo') });

  const path = state('wal/audit-1.jsonl');
  fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace('session.kill', 'session.look'));
  expect(await verify()).toMatchObject({ status: 1, stdout: expect.stringMatching(/^audit-1\.jsonl:\d+: edited/) });
});
