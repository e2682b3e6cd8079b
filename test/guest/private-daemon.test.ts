/** The commands that bring their own daemon, on a kernel backend. */
import { join } from 'node:path';
import { backend, isRunning, privateLab, until, USER } from '../harness';
import { begin, execute } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeAll(async () => void (lab = await privateLab()));
afterAll(() => lab.close());

test('doctor proves the backend', async () => {
  const { status, stdout } = await execute(lab, ['agentknox', 'doctor'], { uid: 0 });
  expect([status, stdout]).toEqual([0, expect.stringMatching(`ok +backend +${backend}`)]);
});

test('the whole session dies with a private daemon that gets SIGKILL', async () => {
  const stateDir = join(lab.site.dir, 'private');
  const flags = ['--state-dir', stateDir, '--user', USER.name];
  const script = 'setsid sleep 600 & echo $!; wait';
  const running = begin(lab, ['agentknox', 'run', ...flags, 'sh', '-c', script], { uid: 0 });
  const [orphan] = await running.printed(/\d+/);
  const { stdout } = await execute(lab, ['akctl', '--addr', `unix:${stateDir}/agentknox.sock`, 'status', '--json']);
  process.kill(JSON.parse(stdout).pid, 'SIGKILL');
  expect((await running.finished).status).toBe(137);
  await until('the orphan to go', () => !isRunning(Number(orphan)));
});
