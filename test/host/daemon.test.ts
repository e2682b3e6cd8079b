/** The host daemon's own behaviour: settings, start-up, reloads and restarts. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { native } from '../../native/binding';
import { word } from '../../src/kernel-maps/bpf-map';
import { COLUMNS, isRunning, privateLab, until } from '../harness';
import { begin, blockRead, execute, logged, policyText } from '../harness/commands';
import { pinFolders } from '../harness/enforcer';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeEach(async () => void (lab = await privateLab()));
afterEach(() => lab.close());

const lines = () =>
  lab.daemon
    .log()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const ruleNames = async () => (await lab.daemon.client.rules()).map(({ name }) => name).join();
const inForce = (names: string) => until(`the rules "${names}"`, async () => (await ruleNames()) === names);
const asRoot = (...args: string[]) => execute(lab, ['agentknox', ...args], { uid: 0, cgroup: 'service' });

/** Runs a scoped daemon that is expected not to start. */
function failedStart(config: string): ReturnType<typeof asRoot> {
  const file = join(lab.site.dir, 'other.yaml');
  fs.writeFileSync(file, config);
  return asRoot('-config', file, `-scope=${lab.scope}`);
}

test('the scan at start-up adopts an agent in scope with its children, and no other process', async () => {
  const key = lab.write('key', 'secret');
  fs.writeFileSync(join(lab.policyDir, 'a.yaml'), policyText(blockRead('no-key', key)));
  const claude = lab.program('bin/claude');
  const agent = await lab.puppet([claude, 'serve']);
  const child = Number((await agent.sh('sleep 600 >/dev/null 2>&1 & echo $!')).output);
  const launcher = begin(lab, [
    lab.write('bin/codex', fs.readFileSync('/bin/dash'), 0o755),
    '-c',
    'sleep 600 & echo $!; wait',
  ]);
  const [grandchild] = await launcher.printed(/\d+/);
  const [bystander, outOfScope] = [await lab.outside(), await lab.puppet([claude, 'serve'], { cgroup: 'service' })];

  const sessions = await (await lab.start()).client.sessions();
  expect(sessions).toMatchObject([
    { agent: 'claude-code', root_pid: agent.pid, origin: 'adopted', workspace: lab.workspace },
    { agent: 'codex', members: expect.arrayContaining([launcher.child.pid, Number(grandchild)]) },
  ]);
  // It was orphaned before the daemon came, so nothing ties it to the agent.
  expect(sessions[0].members).not.toContain(child);
  const reads = [agent, bystander, outOfScope].map(async (puppet) => (await puppet.self('read', key)).result);
  expect(await Promise.all(reads)).toEqual(['EPERM', 'ok', 'ok']);
  expect(lines().find(({ msg }) => msg === 'ready')).toMatchObject({ level: 'info', backend: 'fallback' });
});

test('the actor arms a rule on the coverage that the session has, and not one on another', async () => {
  const [blind, seeing] = [lab.write('blind'), lab.write('seeing')];
  const rule = (name: string, path: string, coverage: string) => ({
    name,
    when: { system: { op: 'read', path }, condition: { coverage } },
    effect: 'Block',
  });
  await lab.start();
  await lab.policy({ rules: [rule('if-none', blind, 'none'), rule('if-full', seeing, 'full')] });
  const session = await lab.session('detected');
  expect((await session.self('read', blind)).result).toBe('EPERM');
  expect((await session.self('read', seeing)).result).toBe('ok');
  const { armed } = await lab.daemon.client.inspect(session.id);
  expect(armed.filter((name) => name.startsWith('if-'))).toEqual(['if-none']);
});

test('a dry run alerts and stops nothing, not even on Kill', async () => {
  const [key, bait] = [lab.write('key', 'secret'), lab.write('bait')];
  await lab.start({ config: { dryRun: true } });
  await lab.policy({ rules: [blockRead('no-key', key), blockRead('trap', bait, { effect: 'Kill' })] });
  const session = await lab.session('detected');
  expect((await session.child('read', key, 'read', bait)).result).toBe('ok');
  expect([(await session.alert('no-key')).outcome, (await session.alert('trap')).outcome]).toEqual([
    'dry-run',
    'dry-run',
  ]);
  await session.close();
  expect(await session.ended()).toMatchObject({ posture: 'normal', blocks: 0 });
});

test('manageCgroup gives a session a cgroup under the scope, and removes it after', async () => {
  await lab.start({ config: { manageCgroup: true, cgroupParent: 'agents.slice' } });
  const session = await lab.session('detected');
  const cgroup = join(lab.scope, 'agents.slice', `session-${session.id}`);
  expect(session.view).toMatchObject({ cgroup_path: cgroup, cgroup_id: fs.statSync(cgroup).ino });
  expect(fs.readFileSync(join(cgroup, 'cgroup.procs'), 'utf8')).toBe(`${session.pid}\n`);
  await session.close();
  await until('the cgroup to go', () => !fs.existsSync(cgroup));
  await lab.daemon.stop();
  expect(fs.existsSync(join(lab.scope, 'agents.slice'))).toBe(false);
});

test('policies reload by themselves as the folder appears, is swapped, breaks and passes a limit', async () => {
  fs.rmdirSync(lab.policyDir);
  await lab.start();
  const key = lab.write('key', 'secret');
  const session = await lab.session('detected');
  const write = (dir: string, name: string, text: string) => {
    fs.mkdirSync(dir, { recursive: true });
    fs.writeFileSync(join(dir, name), text);
  };
  write(lab.policyDir, 'a.yaml', policyText(blockRead('first', '/nowhere')));
  await inForce('first');

  write(`${lab.policyDir}.new`, 'a.yaml', policyText(blockRead('second', key)));
  fs.renameSync(lab.policyDir, `${lab.policyDir}.old`);
  fs.renameSync(`${lab.policyDir}.new`, lab.policyDir);
  await inForce('second');

  write(lab.policyDir, 'a.yaml', 'kind: [');
  await until('the syntax error', () => /"error".*a\.yaml:\d+:\d+/.test(lab.daemon.log()));
  write(lab.policyDir, 'b.yaml', policyText(...Array.from({ length: 1024 }, (_, n) => blockRead(`r${n}`, `/${n}`))));
  await until('the limit', () => /"error".*1,?024/.test(lab.daemon.log()));
  expect(await ruleNames()).toBe('second');
  expect((await session.self('read', key)).result).toBe('EPERM');
});

test("after a restart, a session keeps its workspace and count, and old events keep their rule's name", async () => {
  const key = lab.write('key', 'secret');
  await lab.start();
  await lab.policy({ rules: [blockRead('old-name', key)] });
  const session = await lab.session('run', { flags: ['--workspace', lab.mkdir('chosen')] });
  await session.self('read', key);
  await session.alert('old-name');
  await lab.daemon.stop();
  expect((await session.child('read', key)).result).toBe('EPERM');

  fs.writeFileSync(join(lab.policyDir, '00.yaml'), policyText(blockRead('padding', '/x'), blockRead('new-name', key)));
  const { session: view } = await (await lab.start()).client.inspect(session.id);
  expect(view).toMatchObject({ state: 'active', origin: 'run', workspace: join(lab.home, 'chosen'), blocks: 2 });
  expect((await session.command('cat', key)).result).toBe('exit 1');
  await session.alert('new-name');
  expect(logged(lab.stateDir, 'alert').map(({ rule_name }) => rule_name)).toEqual(['old-name', 'old-name', 'new-name']);
});

test('a second daemon, a port in use and a wrong setting are each named, and the first daemon goes on', async () => {
  await lab.start();
  const otherState = `stateDir: ${lab.site.dir}/state2\n`;
  const failures = [
    [`stateDir: ${lab.stateDir}\n`, `another agentknox daemon is using ${lab.stateDir}`],
    [otherState, /127\.0\.0\.1:36920.*in use/],
    [`${otherState}dryRun: perhaps\n`, /other\.yaml:2:1: dryRun: expected true or false/],
  ] as const;
  for (const [config, message] of failures) {
    expect(await failedStart(config)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  }
  expect(await asRoot('unload', '--state-dir', lab.stateDir)).toMatchObject({ status: 1 });
  expect([isRunning(lab.daemon.pid), await lab.daemon.client.health()]).toEqual([true, 'SERVING']);
});

test('without root, the daemon gives the command to use', async () => {
  const { status, stderr } = await execute(lab, ['agentknox', '--scope', lab.scope]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/needs root\. Run: sudo \/\S+node \S+agentknox --scope/)]);
});

test('an entry that the kernel cannot add to a full map is counted in the status', async () => {
  await lab.start();
  const session = await lab.session(COLUMNS[0].mode);
  const failed = async () => (await lab.daemon.client.status()).failed_updates;
  await session.child('read', lab.write('project/file'));
  expect(await failed()).toBe(0);

  const threads = native.openPin(lab.inside(join(pinFolders(lab)[0], 'maps/threads')));
  const fill = () => {
    // No thread has an id this high.
    for (let id = 2 ** 23; ; id++) native.update(threads, word(id), Buffer.alloc(8));
  };
  expect(fill).toThrow(/too long/);
  fs.closeSync(threads);
  await session.child('read', lab.write('project/file'));
  expect(await failed()).toBeGreaterThan(0);
});
