/** What goes wrong around `agentknox run` and a restart, and where that shows. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isRunning, privateLab, until, USER } from '../harness';
import { begin, blockRead, execute, logged, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
let policy: string;
const ROOT = { uid: 0 };
const run = (script: string, ...flags: string[]) => [
  ...['agentknox', 'run', '--user', USER.name, '--no-default-policy', '--policy', policy, ...flags],
  ...['--', 'sh', '-c', script],
];
const akctl = (...words: string[]) => execute(lab, ['akctl', ...words], ROOT);
const temporary = () => fs.readdirSync(lab.inside('/tmp')).filter((name) => name.startsWith('agentknox-run-'));

async function daemonPid(stateDir: string): Promise<number> {
  return JSON.parse((await akctl('--addr', `unix:${stateDir}/agentknox.sock`, 'status', '--json')).stdout).pid;
}

beforeAll(async () => {
  lab = await privateLab();
  lab.write('project/plain');
  policy = lab.write('policy.yaml', policyText(blockRead('no-key', lab.write('project/key'))));
});
afterAll(() => lab.close());

test('with the disk full, the alert and the end are logged, and the loss shows everywhere', async () => {
  const disk = lab.mkdir('disk');
  await execute(lab, ['mount', '-n', '-t', 'tmpfs', '-o', 'size=4m,mode=755', 'tmpfs', disk], ROOT);
  const [stateDir, report] = [join(disk, 'state'), join(lab.home, 'report.json')];
  const script = 'echo up; read line; for i in 1 2 3 4 5 6 7 8; do cat plain; done; cat key; true';
  const running = begin(lab, run(script, '--state-dir', stateDir, '--report', report), ROOT);
  await running.printed(/up/);
  expect(() => fs.writeFileSync(lab.inside(join(disk, 'filler')), Buffer.alloc(8 << 20))).toThrow('ENOSPC');
  running.child.stdin.end('\n');
  expect((await running.finished).stderr).toMatch(/record of this session is incomplete: \d+ events lost \(log: /);

  const { session } = JSON.parse(fs.readFileSync(report, 'utf8'));
  expect(session.losses.log).toBeGreaterThan(0);
  expect(logged(lab.inside(stateDir), 'alert')).toMatchObject([{ rule_name: 'no-key' }]);
  const offline = (...words: string[]) => akctl(...words, '--state-dir', stateDir);
  expect((await offline('inspect', session.id)).stdout).toMatch(/state +ended[^]*blocks +1\nlosses +\d+ events lost/);
  expect(await offline('log', 'verify')).toMatchObject({ status: 3, stdout: expect.stringContaining(session.id) });
  expect(await offline('replay', '--policy', policy, '--fail-on', 'block')).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('INCOMPLETE'),
  });
});

test('events that overflow the rings of a stopped daemon fail --fail-on, though nothing was refused', async () => {
  const stateDir = join(lab.site.dir, 'stopped');
  // A long path makes a large event, so that a short flood fills the ring.
  const far = lab.write(`project/${`${'x'.repeat(240)}/`.repeat(14)}item`);
  const flood = `i=0; while [ $i -lt 12000 ]; do : >> ${far}; i=$((i + 1)); done`;
  const script = `echo up; read line; ${flood}; echo flooded; read line; true`;
  const running = begin(lab, run(script, '--state-dir', stateDir, '--fail-on', 'block'), ROOT);
  await running.printed(/up/);
  const pid = await daemonPid(stateDir);
  process.kill(pid, 'SIGSTOP');
  try {
    running.child.stdin.write('\n');
    await running.printed(/flooded/);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  running.child.stdin.end('\n');
  expect(await running.finished).toMatchObject({ status: 3, stderr: expect.stringMatching(/events lost \(bulk: /) });
  expect(await akctl('log', 'verify', '--state-dir', stateDir)).toMatchObject({ status: 3 });
}, 180_000);

test('when its terminal is closed, run ends with the status of its command', async () => {
  const result = join(lab.site.dir, 'status');
  const command = run('echo up; while :; do sleep 0.1; done').map((word) => `'${word}'`);
  // The shell stands for a login shell, which passes the hang-up on to its job.
  const shell = `${command.join(' ')} < /dev/tty & trap "kill -HUP $!" HUP; wait $!; wait $!; echo $? > ${result}`;
  const terminal = begin(lab, ['script', '-qec', shell, '/dev/null'], { ...ROOT, env: { SHELL: '/bin/sh' } });
  await terminal.printed(/up/);
  terminal.child.kill('SIGKILL');
  expect(await until('the status', () => fs.existsSync(result) && fs.readFileSync(result, 'utf8'))).toBe('129\n');
  await until('the daemon to clean up', () => temporary().length === 0);
});

test('a private daemon that is killed leaves no log and no key, nor does one that died with the machine', async () => {
  const abandoned = lab.inside('/tmp/agentknox-run-before');
  fs.mkdirSync(abandoned);
  for (const name of ['temporary', 'lock', 'log.key']) fs.writeFileSync(join(abandoned, name), '');
  fs.utimesSync(abandoned, 0, 0);
  const running = begin(lab, run('echo up; read line'), ROOT);
  await running.printed(/up/);
  expect(fs.existsSync(abandoned)).toBe(false);
  const pid = await daemonPid(join('/tmp', temporary()[0]));
  process.kill(pid, 'SIGKILL');
  await running.finished;
  await until('the directory to go', () => !isRunning(pid) && temporary().length === 0);
});

test('a bad journal entry is named and set aside, and its session stays guarded', async () => {
  await lab.start();
  await lab.policy({ rules: [blockRead('no-key', join(lab.workspace, 'key'))] });
  const session = await lab.session('detected');
  await lab.daemon.stop();
  const journal = join(lab.stateDir, 'journal');
  const bad = {
    [`session-${session.id}`]: { value: {} },
    'session-2': null,
    'rules-99': { generation: 99, charts: 1 },
  };
  for (const [name, entry] of Object.entries(bad)) {
    fs.writeFileSync(join(journal, `${name}.json`), JSON.stringify({ format: 1, entry }));
  }
  await lab.start();
  expect(lab.daemon.log()).toMatch(new RegExp(`session-${session.id}.json.*entry.value.lifecycle`));
  expect(fs.readdirSync(journal).filter((name) => name.endsWith('.damaged'))).toHaveLength(3);
  expect(await session.child('read', join(lab.workspace, 'key'))).toMatchObject({ result: 'EPERM' });
});
