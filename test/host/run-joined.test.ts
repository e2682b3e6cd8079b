/** `agentknox run` by an ordinary user with no sudo, joining the daemon. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isRunning, OTHER_USER, sharedLab, USER } from '../harness';
import { begin, blockRead, execute, inPidNamespace, logged } from '../harness/commands';

const lab = sharedLab();
const run = (...args: string[]) => ['agentknox', 'run', ...args];
const sh = (script: string, ...flags: string[]) => run(...flags, '--', 'sh', '-c', script);
let key: string;

beforeAll(async () => {
  key = lab.write('key', 'secret');
  await lab.policy({ rules: [blockRead('no-key', '~/key', { reason: 'Ask first.' })] });
});

test('the command keeps its user, environment, folder, input and output, and a quiet session prints nothing', async () => {
  const placement = { env: { COLOUR: 'blue sky' }, cwd: lab.mkdir('project/src') };
  const script =
    'id -u; env | grep -v -e ^AGENTKNOX_SESSION_ID= -e ^GIT_OPTIONAL_LOCKS=0 | sort; pwd; ls /proc/self/fd; cat; echo complaint >&2';
  const direct = await execute(lab, ['sh', '-c', script], placement, 'typed');
  expect(direct.stdout).toMatch(new RegExp(`^${USER.uid}\nCOLOUR=blue sky\n[^]*typed$`));
  expect(await execute(lab, sh(script, '--env', 'COLOUR'), placement, 'typed')).toEqual(direct);
});

test('it joins from a PID namespace of its own', async () => {
  const { stdout, stderr } = await execute(lab, sh('echo $PPID; cat ~/key'), inPidNamespace(lab));
  expect([stdout, stderr]).toEqual(['1\n', expect.stringContaining(`refused: read ${key}`)]);
});

test.each([
  [['sh', '-c', 'exit 42'], 42],
  [['sh', '-c', 'kill -KILL $$'], 137],
  [['no-such-program'], 127],
  [['/etc/passwd'], 126],
])('%j exits %d', async (command, status) => {
  expect((await execute(lab, run('--', ...command))).status).toBe(status);
});

test("flags may be written Go's way, and the command's own are left alone without a --", async () => {
  const { stdout } = await execute(lab, run('-agent', 'Codex', '-fail-on=block', 'echo', '-name', '--policy', 'x'));
  expect(stdout).toBe('-name --policy x\n');
  expect((await lab.daemon.client.sessions()).at(-1)).toMatchObject({ agent: 'codex', origin: 'run' });
});

test.each(['TERM', 'INT', 'HUP', 'USR1'])('SIG%s reaches the command', async (signal) => {
  const running = begin(lab, sh(`trap 'exit 7' ${signal}; echo up; read line`));
  await running.printed(/up/);
  running.child.kill(`SIG${signal}` as NodeJS.Signals);
  expect(await running.finished).toEqual({ status: 7, stdout: 'up\n', stderr: '' });
});

test('the command has the terminal, and gets each Ctrl-C once', async () => {
  lab.write(
    'project/count.js',
    `let count = 0;
    process.on('SIGINT', () => console.log('interrupt', ++count));
    process.on('SIGTERM', () => { console.log('total', count); process.exit(5); });
    process.stdin.on('data', () => process.kill(process.ppid, 'SIGTERM'));
    console.log('tty', process.stdin.isTTY && process.stdout.isTTY);`,
  );
  const running = begin(lab, ['script', '-qec', 'exec agentknox run -- node count.js', '/dev/null']);
  await running.printed(/tty true/);
  running.child.stdin.write('\x03');
  await running.printed(/interrupt 1/);
  // This comes back through `run`, behind any SIGINT that it relayed.
  running.child.stdin.write('\n');
  expect(await running.finished).toMatchObject({ status: 5, stdout: expect.stringContaining('total 1') });
});

test('refusals are summed up, and are in the log by the time run exits', async () => {
  const { status, stderr } = await execute(lab, sh('cat ~/key; head ~/key; true'));
  expect(status).toBe(0);
  expect(stderr).toContain(`agentknox: refused: read ${key} (and 1 more)\nagentknox:   by rule no-key: Ask first.\n`);
  const { id } = (await lab.daemon.client.sessions()).at(-1);
  const events = logged(lab.stateDir, 'syscall').filter(({ session }) => session.session_id === id);
  expect(events.filter(({ outcome }) => outcome === 'refused')).toHaveLength(2);
});

test.each([
  ['cat ~/key; true', 3],
  ['cat ~/key; exit 9', 9],
  ['true', 0],
])('with --fail-on block, `%s` exits %d', async (script, status) => {
  expect((await execute(lab, sh(script, '--fail-on', 'block'))).status).toBe(status);
});

test('--report holds the status, the session and only its own alerts', async () => {
  const report = lab.write('report.json', 'x'.repeat(100_000));
  await execute(lab, sh('cat ~/key', '--report', report));
  expect(JSON.parse(fs.readFileSync(report, 'utf8'))).toMatchObject({
    exit_status: 1,
    backend: 'fallback',
    session: { state: 'ended', blocks: 1, user: USER.name, workspace: lab.workspace },
    alerts: [{ rule_name: 'no-key', outcome: 'refused', syscall: { resource: key } }],
  });
});

test('the report is private, and its command has no secrets', async () => {
  for (const report of [lab.write('earlier.json', '{}'), join(lab.home, 'new.json')]) {
    await execute(lab, run('--report', report, '--', 'true', '--api-key', 'hunter2'));
    expect(JSON.parse(fs.readFileSync(report, 'utf8')).command).toEqual(['true', '--api-key', '<redacted:secret>']);
    expect(fs.statSync(report).mode & 0o777).toBe(0o600);
  }
});

test('the report survives a session that puts a link in its place', async () => {
  const [report, victim] = [join(lab.workspace, 'out.json'), lab.write('victim', 'intact')];
  await execute(lab, sh(`ln -sf ${victim} out.json`, '--report', 'out.json'));
  expect(JSON.parse(fs.readFileSync(report, 'utf8')).exit_status).toBe(0);
  expect(fs.readFileSync(victim, 'utf8')).toBe('intact');
});

test('root can name the user, whose home the rules then mean', async () => {
  const { stdout, stderr } = await execute(lab, sh('id -un; echo $HOME; cat ~/key', '--user', USER.name), { uid: 0 });
  expect(stdout).toBe(`${USER.name}\n${lab.home}\n`);
  expect(stderr).toContain('by rule no-key');
});

test('$HOME at launch is a home too', async () => {
  const other = lab.write('elsewhere/key', 'secret');
  const { stdout } = await execute(lab, sh(`cat ${other} ${key}; echo end`), { env: { HOME: join(other, '..') } });
  expect(stdout).toBe('end\n');
});

test('--workspace can be repeated, and ${workspace} then stands for each', async () => {
  const files = ['project/a', 'lib/a', 'other/a'].map((name) => lab.write(name));
  await lab.policy({ rules: [blockRead('in-workspace', '${workspace}/a')] });
  const script = `for file in ${files.join(' ')}; do cat $file 2>/dev/null && echo read || echo refused; done`;
  const both = await execute(lab, sh(script, '--workspace', lab.workspace, '--workspace', '../lib'));
  expect(both.stdout).toBe('refused\nrefused\nread\n');
  const home = await execute(lab, sh('echo ran', '--workspace', '.', '--workspace', '..'));
  expect(home).toMatchObject({ status: 125, stdout: '', stderr: expect.stringContaining('cannot be a workspace') });
  await lab.policy({ rules: [blockRead('no-key', '~/key', { reason: 'Ask first.' })] });
});

test('a session started in the home is told that it has no workspace, unless it names one', async () => {
  expect((await execute(lab, run('true'), { cwd: lab.home })).stderr).toContain('no workspace');
  expect((await execute(lab, run('--workspace', 'project', 'true'), { cwd: lab.home })).stderr).toBe('');
  expect((await lab.daemon.client.sessions()).at(-1).workspace).toBe(lab.workspace);
});

test('run does not wait for a background process, which stays in the session', async () => {
  const { status, stdout, stderr } = await execute(lab, sh('sleep 600 >/dev/null 2>&1 & echo $!'));
  expect([status, isRunning(Number(stdout))]).toEqual([0, true]);
  expect(stderr).toContain(`still guarded: pid ${stdout}`);
});

test('a killed session never exits 0, even if the command itself had', async () => {
  const running = begin(lab, sh('(while kill -0 $$; do :; done; echo orphaned; exec sleep 600) 2>/dev/null &'));
  await running.printed(/orphaned/);
  // Stopped, `run` cannot end its wait for the orphan before the kill.
  running.child.kill('SIGSTOP');
  await lab.daemon.client.kill((await lab.daemon.client.sessions()).at(-1).id);
  running.child.kill('SIGCONT');
  expect(await running.finished).toMatchObject({
    status: 137,
    stderr: expect.stringMatching(/^agentknox: the session was killed: .+\n$/),
  });
});

test.each([
  [['--agent', 'hal'], 'expected one of'],
  [['--workspace', '/etc/passwd'], 'is not a folder'],
  [['--user', OTHER_USER.name], 'only root'],
  [['--user', 'no-one'], 'no user'],
  [['--report', '/etc/report.json'], 'cannot write /etc/report.json'],
  [['--fail-on', 'alert'], 'block'],
  [['--policy', 'missing.yaml'], 'missing.yaml does not exist'],
  [['--socket', '/run/none.sock'], 'no daemon is listening at /run/none.sock'],
])('%j is refused, and nothing is run', async (flags, message) => {
  expect(await execute(lab, sh('echo ran', ...flags))).toEqual({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("a command outside the daemon's scope is not run", async () => {
  const refusal = { status: 125, stdout: '', stderr: expect.stringContaining('scope') };
  expect(await execute(lab, sh('echo ran'), { cgroup: 'service' })).toEqual(refusal);
});

test('doctor needs no root to report what the daemon enforces', async () => {
  const { status, stdout } = await execute(lab, ['agentknox', 'doctor']);
  expect(status).toBe(0);
  expect(stdout).toMatch(new RegExp(`ok +backend +fallback[^]*ok +daemon +pid ${lab.daemon.pid}, 1 rule`));
});
