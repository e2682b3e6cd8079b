import * as fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import Sqlite from 'libsql';
import { orUndefined } from '../../src/model/or-undefined';
import { storeFile } from '../../src/undo/store/files';
import { claude, startAgent } from '../agents';
import { prepareAgent } from '../agents/prepare';
import { startModel } from '../agents/start-model';
import { openTerminal } from '../agents/terminal';
import { defaultPack, type Lab, privateLab, sharedLab, until, USER } from '../harness';
import { execute } from '../harness/commands';
import { COMMON_FOLDERS, expectedTree, randomChange, treeOf } from '../harness/trees';

const lab = sharedLab();
const ROOT = { uid: 0, cgroup: 'service' } as const;
const tree = (of: Lab = lab) => treeOf(of.workspace);
const read = (name: string) => fs.readFileSync(join(lab.workspace, name), 'utf8');

async function succeed(of: Lab, argv: string[], placement = {}): Promise<string> {
  const { status, stdout, stderr } = await execute(of, argv, placement);
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

const akctl = (...args: string[]) => succeed(lab, ['akctl', ...args]);
const guarded = (script: string) => succeed(lab, ['agentknox', 'run', '--', 'sh', '-ec', script]);

beforeEach(async () => {
  await lab.reset();
  await lab.policy();
});

test('undo previews and asks, and can itself be undone', async () => {
  lab.write('project/src/a.txt', 'one\n');
  lab.mkdir('project/node_modules');
  const before = tree();
  await guarded('rm -rf .git; printf "\\033[2Jtwo\\n" >src/a.txt; touch "$(printf "new\\033[2J")"');
  const changed = tree();
  expect(await akctl('diff', 'src')).toBe(
    'diff --git a/src/a.txt b/src/a.txt\n--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1,1 +1,1 @@\n-one\n+\x1b[2Jtwo\n',
  );
  const shown = await succeed(lab, ['script', '-qec', 'akctl diff', '/dev/null']);
  expect([shown.includes('\x1b'), shown.includes('+\\u001b[2Jtwo')]).toEqual([false, true]);

  const declined = await execute(lab, ['akctl', 'undo']);
  expect(declined).toMatchObject({ status: 1, stderr: expect.stringContaining('--yes') });
  expect(
    declined.stdout
      .split('\n')
      .slice(1, 5)
      .map((line) => line.trim().replace(/ +/g, ' ')),
  ).toEqual([
    'restore .git/ 5 inside',
    'remove new\\u001b[2J',
    'restore src/a.txt',
    'Not kept: node_modules (can be rebuilt).',
  ]);
  expect(tree()).toEqual(changed);
  const agreed = await execute(lab, ['akctl', 'undo'], {}, 'y\n');
  expect(tree()).toEqual(before);
  await akctl(.../To take that back: akctl (.*)/.exec(agreed.stdout)![1].split(' '), '--yes');
  expect(tree()).toEqual(changed);
  expect(await execute(lab, ['akctl', 'undo', '00000000'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no session'),
  });
});

test('random changes from a live session and from outside it are told apart', async () => {
  const turns = fc.sample(fc.tuple(randomChange('s'), randomChange('s'), randomChange('u')), {
    seed: 17,
    numRuns: 120,
  });
  const user = await lab.outside();
  await user.sh([COMMON_FOLDERS, ...turns.splice(0, 40).flat()].join('\n'));
  const atStart = tree();
  const session = await lab.session('run');
  for (const [first, second, others] of turns) await Promise.all([session.sh(`${first}\n${second}`), user.sh(others)]);
  const atEnd = tree();
  expect(expectedTree(atStart, atEnd)).not.toEqual(atEnd);
  await akctl('undo', '--yes', session.id);
  expect(tree()).toEqual(expectedTree(atStart, atEnd));
});

test("a file that the session holds open is its own, and one that it has closed is the user's to edit", async () => {
  lab.write('project/log', 'old\n');
  lab.write('project/list', '1\n2\n3\n4\n5\n');
  const session = await lab.session('run');
  const done = session.sh(
    'exec 3>>log; sed -i s/1/agent/ list; touch ../begun; until [ -e ../go ]; do sleep 0.05; done; echo late >&3',
  );
  await until('the session to begin', () => fs.existsSync(join(lab.home, 'begun')));
  expect(await akctl('diff')).toContain('+agent');
  lab.write('project/list', 'agent\n2\n3\n4\nuser\n');
  lab.write('go');
  await done;
  expect(await akctl('undo', '--yes')).toMatch(/merge +list +others changed it too/);
  expect([read('log'), read('list')]).toEqual(['old\n', '1\n2\n3\n4\nuser\n']);
});

test("the real Claude Code's three prompts are undone one by one", async () => {
  lab.write('project/notes.md', 'mine\n');
  const recipe = claude();
  const script: ReturnType<typeof recipe.shell>[] = [];
  const { model, authority } = await startModel(lab, script, recipe.hosts);
  const headless = recipe.launch(model.url, authority);
  const { argv, ready, env, files } = recipe.terminal(headless, [lab.workspace]);
  const launch = { ...headless, env: { ...headless.env, ...env }, files: { ...headless.files, ...files } };
  const placement = prepareAgent(lab, recipe, launch);
  const trees = [];
  const prompts = {
    'Add the first file': { tool: 'Write', input: { file_path: join(lab.workspace, 'one.txt'), content: 'one\n' } },
    'Extend both files': recipe.shell('echo two | tee -a one.txt >>notes.md'),
    'Now tidy up': recipe.shell('rm one.txt notes.md; mkdir empty'),
  };
  try {
    const terminal = await openTerminal(lab, argv, { ...placement, cgroup: 'scope' });
    await terminal.until('Claude Code to take a prompt', (screen) => ready.test(screen));
    for (const [prompt, call] of Object.entries(prompts)) {
      trees.push(tree());
      script.push(call);
      await terminal.enter(prompt, () => model.requests.some(({ body }) => body.includes(prompt)));
      await terminal.until('the reply', (screen) => screen.split('The script is over.').length > script.length);
      // It waits until the record is up to date, as it would be long before a person's next prompt.
      await akctl('diff');
    }
    await terminal.quit();
  } finally {
    model.close();
  }

  const steps = JSON.parse(await akctl('diff', '--steps', '--json'));
  expect(steps.filter(({ kind }) => kind === 'prompt').map(({ label }) => label)).toEqual(Object.keys(prompts));
  expect(await akctl('diff', '--step', 'call-2', 'notes.md')).toMatch(/\n mine\n\+two\n$/);
  for (const count of [3, 2, 1]) {
    expect(tree()).not.toEqual(trees[count - 1]);
    await akctl('undo', '--yes', '--to', `prompt-${count}`);
    expect(tree()).toEqual(trees[count - 1]);
  }
}, 240_000);

test('an undo that is killed half way is finished by the same command, and can then be taken back whole', async () => {
  for (let index = 0; index < 6; index++) lab.write(`project/folder-${index}/file`, `old ${index}`);
  fs.chmodSync(join(lab.workspace, 'folder-0'), 0o555);
  const before = tree();
  await guarded('chmod 755 folder-0; rm -r folder-0; for file in */file; do echo new >$file; done');
  const changed = tree();
  const killer = `const fs = require('fs'), { renameSync } = fs; let count = 0;
    fs.renameSync = (...names) => (++count === 4 ? process.kill(process.pid, 'SIGKILL') : renameSync(...names));`;
  const env = { NODE_OPTIONS: `--require ${lab.write('killer.js', killer)}` };
  expect((await execute(lab, ['akctl', 'undo', '--yes'], { env })).status).not.toBe(0);
  expect([read('folder-2/file'), read('folder-3/file')]).toEqual(['old 2', 'new\n']);

  expect((await execute(lab, ['akctl', 'undo'])).stdout).toContain('cut short');
  await akctl('undo', '--yes');
  expect(tree()).toEqual(before);
  await akctl('undo', '--yes', '--to', 'undo');
  expect(tree()).toEqual(changed);
});

test("root's undo has only the user's rights, and another user sees nothing", async () => {
  lab.write('project/folder/file', 'old');
  await guarded('rm folder/file');
  const id = JSON.parse(await akctl('diff', '--json')).session;
  const stranger = await execute(lab, ['akctl', 'diff', id], { uid: USER.uid + 1, cwd: '/' });
  expect(stranger).toMatchObject({ status: 1, stderr: expect.stringContaining('no session') });
  fs.chownSync(join(lab.workspace, 'folder'), 0, 0);
  const refused = await execute(lab, ['akctl', 'undo', '--yes', id], ROOT);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('folder/file: permission denied') });
  fs.chownSync(join(lab.workspace, 'folder'), USER.uid, USER.uid);
  await succeed(lab, ['akctl', 'undo', '--yes', id], ROOT);
  expect([read('folder/file'), fs.statSync(join(lab.workspace, 'folder/file')).uid]).toEqual(['old', USER.uid]);
});

test('a folder that the session closed to everyone is opened again', async () => {
  lab.write('project/src/deep/file', 'old');
  lab.write('project/secret', 'old');
  const before = tree();
  await guarded('chmod 644 src; chmod 0 secret');
  await akctl('undo', '--yes');
  expect(tree()).toEqual(before);
});

test("a worktree's repository is covered with it", async () => {
  const git = 'git -c user.name=dev -c user.email=dev@example.invalid';
  await succeed(lab, [
    'sh',
    '-ec',
    `${git} commit -q --allow-empty -m one; git branch topic; git worktree add -q ../second`,
  ]);
  const cwd = join(lab.home, 'second');
  await succeed(
    lab,
    ['agentknox', 'run', '--', 'sh', '-ec', `git branch -D topic; touch f; git add f; ${git} commit -m two`],
    { cwd },
  );
  await succeed(lab, ['akctl', 'undo', '--yes'], { cwd });
  expect(
    await succeed(lab, ['sh', '-ec', 'git status -s; git log --format=%s HEAD; git log --format=%s topic'], { cwd }),
  ).toBe('one\none\n');
});

test('a write through one hard link is undone under every name', async () => {
  await succeed(lab, ['sh', '-ec', 'mkdir sub; echo old >one; ln one sub/two']);
  await guarded('echo new >one');
  await akctl('undo', '--yes');
  expect([read('one'), read('sub/two')]).toEqual(['old\n', 'old\n']);
});

test('a worktree can be removed, and the undo tells its paths from the workspace that the session began in', async () => {
  await lab.policy(...defaultPack());
  const commit = 'git -c user.name=dev -c user.email=dev@example.invalid commit -qm one';
  await succeed(lab, [
    'sh',
    '-ec',
    `git init -q; echo old >file; git add file; ${commit}; git worktree add -q ../side`,
  ]);
  await guarded('git worktree remove ../side');
  expect(await akctl('diff')).toContain('--- a/../side/file\n');
  expect(await akctl('undo', '--yes')).toContain(` in ${lab.workspace}, `);
  expect(await succeed(lab, ['sh', '-ec', 'git -C ../side status --short; cat ../side/file'])).toBe('old\n');
});

test('a second workspace is in the patch, and is undone with the first', async () => {
  const files = [lab.write('project/file', 'old'), lab.write('second/file', 'old')];
  const flags = ['--workspace', '.', '--workspace', '../second'];
  await succeed(lab, ['agentknox', 'run', ...flags, '--', 'rm', ...files]);
  const patch = lab.write('second.patch', await akctl('diff'));
  await succeed(lab, ['git', 'apply', '--unsafe-paths', '--reverse', '--check', patch]);
  await akctl('undo', '--yes');
  expect(files.map((file) => fs.readFileSync(file, 'utf8'))).toEqual(['old', 'old']);
});

test('a user cannot signal a keeper, and one that dies is replaced', async () => {
  lab.write('project/file', 'old');
  const session = await lab.session('run');
  const keepers = () =>
    fs
      .readFileSync(`/proc/${lab.daemon.pid}/task/${lab.daemon.pid}/children`, 'utf8')
      .match(/\d+/g)!
      .filter((pid) =>
        orUndefined(() => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(`"${lab.workspace}"`)),
      );
  const [keeper] = keepers();
  expect(fs.readFileSync(`/proc/${keeper}/status`, 'utf8')).toMatch(/^CapPrm:\s+0+$/m);
  expect((await execute(lab, ['sh', '-c', `kill -0 ${keeper}`])).stderr).toContain('not permitted');
  process.kill(Number(keeper), 'SIGKILL');
  await until('another keeper', () => keepers().some((pid) => pid !== keeper));
  await session.sh('rm file');
  await session.close();
  await lab.daemon.client.wait(session.id);
  expect(await akctl('undo', '--yes')).toContain('The guard was stopped for part of this session');
  expect(read('file')).toBe('old');
});

test("a detected agent's first request waits until its workspace is kept", async () => {
  await guarded('true');
  lab.write('project/file', 'old');
  const store = new Sqlite(storeFile(join(lab.stateDir, 'undo', String(USER.uid)), lab.workspace));
  store.exec('BEGIN EXCLUSIVE');
  const agent = await startAgent(lab, claude(), [claude().shell('rm file')]);
  const session = await agent.session();
  try {
    await session.event(({ operation, resource }) => operation === 'connect' && agent.model.url.endsWith(resource));
    await until('its probes', async () => (await lab.daemon.client.inspect(session.id)).session.attach_plan);
    expect(agent.model.requests).toEqual([]);
  } finally {
    store.exec('ROLLBACK');
    store.close();
  }
  await agent.results;
  await akctl('undo', '--yes', session.id);
  expect(read('file')).toBe('old');
}, 180_000);

describe('in a lab of its own', () => {
  let own: Awaited<ReturnType<typeof privateLab>>;
  beforeEach(async () => void (own = await privateLab()));
  afterEach(() => own.close());
  const run = (flags: string[], script: string) =>
    succeed(own, ['agentknox', 'run', '--user', USER.name, ...flags, '--', 'sh', '-ec', script], ROOT);

  test('a plain run is undone by its user with no daemon, and so is one whose state directory is closed to them', async () => {
    own.write('project/file', 'old');
    const before = tree(own);
    await run([], 'rm -rf .git file');
    await succeed(own, ['akctl', 'undo', '--yes']);
    expect(tree(own)).toEqual(before);
    fs.mkdirSync(own.inside('/tmp/closed'), 0o700);
    await run(['--state-dir', '/tmp/closed/state'], 'rm file');
    await succeed(own, ['akctl', 'undo', '--yes', '--state-dir', '/tmp/closed/state'], ROOT);
    expect(tree(own)).toEqual(before);
  });

  test('a session goes on being followed across a restart of the daemon', async () => {
    for (const name of ['first', 'second', 'third']) own.write(`project/${name}`, name);
    const before = tree(own);
    await own.start();
    const session = await own.session('run');
    await session.sh('rm first');
    await succeed(own, ['akctl', 'diff']);
    await own.daemon.stop('SIGKILL');
    await session.sh('rm second');
    await own.start();
    await session.sh('rm third');
    await session.close();
    await own.daemon.client.wait(session.id);
    await succeed(own, ['akctl', 'undo', '--yes']);
    expect(tree(own)).toEqual(before);
  });

  test('a full disk loses nothing, during the session or during the undo', async () => {
    const disk = '/tmp/disk';
    const setUp = `mkdir ${disk}; mount -n -t tmpfs -o size=24m,mode=755 tmpfs ${disk}; install -d -o ${USER.uid} ${disk}/work ${disk}/junk`;
    await succeed(own, ['sh', '-ec', setUp], ROOT);
    const inDisk = { cwd: `${disk}/work` };
    const fill = `cat /dev/zero >>${disk}/junk/zeros 2>/dev/null || :`;
    await succeed(own, ['sh', '-ec', 'head -c 4000000 /dev/urandom >large; echo old >small'], inDisk);
    const look = () => treeOf(own.inside(inDisk.cwd));
    const before = look();
    const state = ['--state-dir', `${disk}/state`];
    const script = `echo new >small; rm large; ${fill}; echo NEW 1<>small`;
    await succeed(own, ['agentknox', 'run', '--user', USER.name, ...state, '--', 'sh', '-ec', script], {
      ...ROOT,
      ...inDisk,
    });
    await succeed(own, ['sh', '-c', fill]);

    const undo = ['akctl', 'undo', '--yes', ...state];
    const refused = await execute(own, undo, inDisk);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/no space left|disk is full/) });
    expect(Object.keys(look())).toEqual(['small']);
    fs.rmSync(own.inside(`${disk}/junk/zeros`));
    await succeed(own, undo, inDisk);
    expect(look()).toEqual(before);
    await succeed(own, [...undo, '--to', 'undo-1'], inDisk);
    expect(look()).toEqual({ small: '644 NEW\n' });
  });
});
