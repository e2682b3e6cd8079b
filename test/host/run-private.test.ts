/** `run`, `demo` and `doctor` on a host with no daemon. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { isRunning, OTHER_USER, privateLab, until, USER } from '../harness';
import { allowSudo, begin, blockRead, execute, logged, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
const sh = (script: string, ...flags: string[]) => ['agentknox', 'run', ...flags, '--', 'sh', '-c', script];
const leftovers = () => fs.readdirSync(lab.inside('/tmp'));

beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  lab.write('.ssh/id_ed25519', 'secret\n');
  for (const name of ['a', 'b']) {
    lab.write(`project/${name}.txt`, `${name}\n`);
    lab.write(`${name}.yaml`, policyText(blockRead(`no-${name}`, `\${workspace}/${name}.txt`)));
  }
});
afterAll(() => lab.close());

async function daemonPid(stateDir: string): Promise<number> {
  const { stdout } = await execute(lab, ['akctl', '--addr', `unix:${stateDir}/agentknox.sock`, 'status', '--json']);
  return JSON.parse(stdout).pid;
}

test('through sudo, the default pack guards a command that is still the caller’s, and nothing is left', async () => {
  const { status, stdout, stderr } = await execute(lab, sh('id -u; cat; cat ~/.ssh/id_ed25519'), {}, 'typed\n');
  expect([status, stdout]).toEqual([1, `${USER.uid}\ntyped\n`]);
  expect(stderr).toContain(`agentknox: refused: read ${lab.home}/.ssh/id_ed25519`);
  expect(leftovers()).toEqual([]);
});

test('through sudo, the environment is cleaned and keepEnv still applies', async () => {
  const env = { KEPT: 'kept', NPM_TOKEN: 'dummy', AGENTKNOX_KEEPENV: 'KEPT' };
  const { stdout, stderr } = await execute(lab, sh('echo $KEPT$NPM_TOKEN$SUDO_USER'), { env });
  expect([stdout, stderr]).toEqual(['kept\n', expect.stringContaining('not passed on: NPM_TOKEN.')]);
});

test('sudo leaves the terminal to the command', async () => {
  const command = `exec agentknox run -- sh -c 'echo up; read line; test -t 0 && echo got $line'`;
  const running = begin(lab, ['script', '-qec', command, '/dev/null']);
  await running.printed(/up/);
  running.child.stdin.write('hello\n');
  expect(await running.finished).toMatchObject({ status: 0, stdout: expect.stringContaining('got hello') });
});

test('several run at once, each under its own --policy alone, with no TCP port', async () => {
  const script = 'echo up; read line; cat a.txt b.txt ~/.ssh/id_ed25519';
  const runs = ['a', 'b'].map((name) => begin(lab, sh(script, '--no-default-policy', '--policy', `../${name}.yaml`)));
  await Promise.all(runs.map((running) => running.printed(/up/)));
  expect(await execute(lab, ['ss', '-Hltn'])).toEqual({ status: 0, stdout: '', stderr: '' });
  for (const { child } of runs) child.stdin.end('\n');
  const results = await Promise.all(runs.map(({ finished }) => finished));
  expect(results.map(({ stdout }) => stdout)).toEqual(['up\nb\nsecret\n', 'up\na\nsecret\n']);
});

test('--policy adds its rules ahead of the default pack', async () => {
  const allow = blockRead('own-key', '~/.ssh/id_own', { effect: 'Allow' });
  lab.write('.ssh/id_own', 'own\n');
  const flags = ['--policy', '../a.yaml', '--policy', lab.write('own.yaml', policyText(allow))];
  const { stdout, stderr } = await execute(lab, sh('cat a.txt b.txt ~/.ssh/id_ed25519 ~/.ssh/id_own', ...flags));
  expect(stdout).toBe('b\nown\n');
  expect(stderr).toContain(`refused: read ${lab.home}/.ssh/id_ed25519`);
});

test('a --policy folder with no policy in it is named, and nothing is run', async () => {
  const result = await execute(lab, sh('echo ran', '--policy', lab.mkdir('empty')));
  expect(result).toEqual({ status: 125, stdout: '', stderr: expect.stringContaining('no .yaml or .yml file in') });
});

test('--state-dir keeps the log, is locked meanwhile, and is free as soon as run exits', async () => {
  const stateDir = join(lab.site.dir, 'kept');
  const flags = ['--state-dir', stateDir, '--policy', '../a.yaml'];
  const wrap = ['sh', '-c', 'umask 077; exec "$@"', 'sh'];
  const first = begin(lab, sh('echo up; read line; cat a.txt', ...flags), { wrap });
  await first.printed(/up/);
  expect(await execute(lab, sh('echo ran', ...flags))).toEqual({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining(`another agentknox daemon is using ${stateDir}`),
  });
  first.child.stdin.end('\n');
  await first.finished;
  expect(logged(stateDir, 'alert')).toMatchObject([{ rule_name: 'no-a', outcome: 'refused' }]);
  expect((await execute(lab, sh('echo ran', ...flags))).stdout).toBe('ran\n');

  const offline = (...words: string[]) => execute(lab, ['akctl', ...words, '--json', '--state-dir', stateDir]);
  expect(JSON.parse((await offline('sessions')).stdout)).toHaveLength(2);
  expect(JSON.parse((await offline('log', 'verify')).stdout)).toMatchObject({ ok: true, keyed: false });
  const change = await execute(lab, ['sh', '-c', `echo >> ${stateDir}/wal/wal-1.jsonl`]);
  expect(change.stderr).toContain('Permission denied');
});

test.each(['SIGTERM', 'SIGKILL'])('the whole session dies with a private daemon that gets %s', async (signal) => {
  const stateDir = join(lab.site.dir, signal);
  const running = begin(lab, sh('setsid sleep 600 & echo $!; wait', '--state-dir', stateDir));
  const [orphan] = await running.printed(/\d+/);
  process.kill(await daemonPid(stateDir), signal);
  expect((await running.finished).status).toBe(137);
  await until('the orphan to go', () => !isRunning(Number(orphan)));
});

test('a private daemon stays for a background process, guards it, and then goes', async () => {
  await execute(lab, ['mkfifo', 'go']);
  const script = '(read line < go; cat a.txt b.txt > seen) >/dev/null 2>&1 &';
  expect((await execute(lab, sh(script, '--policy', '../a.yaml'))).stderr).toContain('still guarded');
  await execute(lab, ['sh', '-c', 'echo > go']);
  await until('the daemon to clean up', () => leftovers().length === 0);
  expect(fs.readFileSync(join(lab.workspace, 'seen'), 'utf8')).toBe('b\n');
});

test.each([
  ['an invalid policy', policyText(blockRead('x', '/x', { effect: 'Deny' })), /bad\.yaml:\d+:\d+: .*Deny/],
  ['too many rules', policyText(...Array.from({ length: 1025 }, (_, n) => blockRead(`r${n}`, `/${n}`))), /1,?024/],
])('%s is named, and nothing is run', async (_, text, message) => {
  const result = await execute(lab, sh('echo ran', '--policy', lab.write('bad.yaml', text)));
  expect(result).toEqual({ status: 125, stdout: '', stderr: expect.stringMatching(message) });
  expect(leftovers()).toEqual([]);
});

test.each([
  ['is not installed', { env: { PATH: '' } }],
  ['did not allow it', { uid: OTHER_USER.uid, wrap: ['setsid', '--wait'] }],
])('if sudo %s, the user learns what else to do', async (cause, placement) => {
  const command = ['node', 'agentknox'].map((name) => join(lab.site.dir, 'bin', name));
  const { status, stdout, stderr } = await execute(lab, [...command, 'run', '/bin/echo', 'ran'], placement);
  expect([status, stdout]).toEqual([125, '']);
  expect(stderr).toMatch(new RegExp(`needs root, and sudo ${cause}[^]*start the daemon`));
});

test('with no BTF, run and doctor both say so', async () => {
  const hide = 'mount -n -t tmpfs none /sys/kernel/btf && exec "$@"';
  const placement = { uid: 0, wrap: ['unshare', '--mount', 'sh', '-c', hide, 'sh'] };
  const result = await execute(lab, sh('echo ran', '--user', USER.name), placement);
  expect(result).toEqual({ status: 125, stdout: '', stderr: expect.stringContaining('BTF') });
  const { status, stdout } = await execute(lab, ['agentknox', 'doctor'], placement);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/fail +kernel .*no BTF/)]);
});

test.each([0, USER.uid])('the demo, started by uid %d, shows four refusals and an undo, and cleans up', async (uid) => {
  const { status, stdout, stderr } = await execute(lab, ['agentknox', 'demo'], { uid });
  expect(stdout).toMatch(/allowed +cat README.md\n.*allowed[^]*REFUSED +rm -rf ~\n +remove-home: .*\n/);
  expect(stdout).toMatch(/allowed +rm -rf .git\n +UNDONE .*\n\n.*still there/);
  expect([status, stderr, stdout.match(/REFUSED/g).length]).toEqual([0, '', 4]);
  expect(leftovers()).toEqual([]);
});

test('doctor proves the backend for root, and tells anyone else what it could not check', async () => {
  const asRoot = await execute(lab, ['agentknox', 'doctor'], { uid: 0 });
  expect(asRoot).toMatchObject({ status: 0, stdout: expect.stringMatching(/ok +backend +fallback.*\ngap +BPF-LSM/) });
  const asUser = await execute(lab, ['agentknox', 'doctor']);
  expect(asUser).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/unknown +backend.*\n +Run: sudo \/\S+node/),
  });
});

test("doctor names an agent's origin without running it, and its alias works", async () => {
  const program = lab.write('node_modules/@vendor/tool/cli', '#!/bin/sh\ntouch ran; cat ~/.ssh/id_ed25519\n', 0o755);
  lab.write('node_modules/@vendor/tool/package.json', '{"version":"1.2.3"}');
  fs.symlinkSync(program, join(lab.mkdir('bin'), 'codex'));
  const env = { PATH: `${lab.home}/bin:${lab.site.dir}/bin:/usr/bin:/bin` };
  const { stdout } = await execute(lab, ['agentknox', 'doctor'], { env });
  expect(stdout).toMatch(/codex .*npm package @vendor\/tool 1\.2\.3; coverage is known once it runs/);
  expect(fs.existsSync(join(lab.workspace, 'ran'))).toBe(false);

  const [alias] = /alias codex=.*/.exec(stdout);
  expect((await execute(lab, ['sh', '-c', `${alias}\ncodex`], { env })).stderr).toContain('agentknox: refused: read');
});
