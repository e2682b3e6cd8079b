/** The fallback's gate: how it reads a path, and what happens when it, or the daemon, stalls or dies. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { isRunning, privateLab, SENTINEL_POLICY, until, withAlerts, type Word } from '../harness';
import { begin } from '../harness/commands';
import { whileFrozen } from '../harness/enforcer';
import { mountFuse, mountFuseInNamespace } from '../harness/fuse';

const POLICY = {
  rules: [
    { name: 'secret', when: { system: { op: 'read', path: ['**/secret', '~/vault/**'] } }, effect: 'Block' },
    { name: 'frozen', when: { system: { op: ['write', 'exec'], path: '**/frozen*' } }, effect: 'Block' },
  ],
};

let lab: Awaited<ReturnType<typeof privateLab>>;
let secret: string;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start();
  await lab.policy(SENTINEL_POLICY, POLICY);
});
beforeEach(async () => {
  await lab.reset();
  await lab.start();
  secret = lab.write('project/secret', 'hidden');
});
afterEach(() => lab.daemon?.disconnect());
afterAll(() => lab.close());

/** Empty if the process has gone meanwhile. */
function read(path: string): string {
  try {
    return fs.readFileSync(path, 'utf8').trim();
  } catch {
    return '';
  }
}

/** The lab's own processes of that name. */
function named(name: string): number[] {
  const pids = read(`${lab.site.cgroup}/service/cgroup.procs`).split('\n');
  return pids.filter((pid) => read(`/proc/${pid}/comm`) === name).map(Number);
}

const gate = () => named('gate')[0];
const parentOf = (pid: number) => Number(/^PPid:\s*(\d+)/m.exec(read(`/proc/${pid}/status`))?.[1]);

function markedInodes(pid = gate()): number[] {
  const directory = `/proc/${pid}/fdinfo`;
  const info = fs
    .readdirSync(directory)
    .map((fd) => read(`${directory}/${fd}`))
    .join('\n');
  return [...info.matchAll(/^fanotify ino:([0-9a-f]+)/gm)].map(([, inode]) => parseInt(inode, 16));
}

const isMarked = (path: string) => markedInodes().includes(fs.statSync(path).ino);

describe('paths', () => {
  const LINKS = { down: 'a/b', up: '..', loop: 'loop', alias: 'secret', cwd: '/proc/self/cwd', top: '/' };
  const NAMES = ['a', 'b', '.', '..', '..', '', 'missing', 'secret', 'plain', ...Object.keys(LINKS)];

  /** Every directory of the tree holds every name, so that most random paths lead somewhere. */
  function plantTree() {
    for (const directory of ['project', 'project/a', 'project/b', 'project/a/a', 'project/a/b']) {
      lab.write(`${directory}/secret`, 'hidden');
      lab.write(`${directory}/plain`, directory);
      for (const [name, target] of Object.entries(LINKS)) fs.symlinkSync(target, `${lab.home}/${directory}/${name}`);
    }
    lab.mkdir('project/proc');
  }

  test.each<[string, Word[]]>([
    ['an ordinary process', []],
    ['a process with a root of its own', ['unshare', 'chroot', '.', 'chdir', '/a']],
  ])('for %s, exactly the paths that the kernel resolves to a secret are refused', async (_, setUp) => {
    plantTree();
    // Marks are made when a session starts. With the secrets renamed until then, only the resolver can refuse.
    const rename = (from: string, to: string) =>
      execFileSync('find', [lab.workspace, '-name', from, '-execdir', 'mv', from, to, ';'], { env: { PATH: '/bin' } });
    rename('secret', 'later');
    const [session, outside] = await Promise.all([lab.session('run'), lab.outside()]);
    rename('later', 'secret');
    for (const puppet of [session, outside]) expect((await puppet.self(setUp)).result).toBe('ok');

    const starts = ['.', '.', '', lab.workspace, '/proc/self/cwd', `/proc/thread-self/root${lab.workspace}`];
    const paths = fc.tuple(
      fc.constantFrom(...starts),
      fc.array(fc.constantFrom(...NAMES), { maxLength: 4 }),
      fc.constantFrom('secret', 'alias', 'plain'),
    );
    let refused = 0;
    for (const path of fc.sample(paths, { seed: 7, numRuns: 1500 }).map((parts) => parts.flat().join('/'))) {
      const [control, judged] = await Promise.all([outside.self('read', path), session.self('read', path)]);
      if (control.output === 'hidden') refused++;
      expect({ path, ...judged }).toMatchObject(control.output === 'hidden' ? { path, result: 'EPERM' } : control);
    }
    expect(refused).toBeGreaterThan(100);
    expect(isMarked(secret)).toBe(false);
  });

  test('/proc/self is the caller in a pid namespace of its own too', async () => {
    const session = await lab.session('run');
    lab.write('project/new/secret', 'hidden');
    lab.write('project/new/plain', 'open');
    for (const flags of ['-Urpf', '-Urpf --mount-proc']) {
      const { output } = await session.sh(`cd new; unshare ${flags} cat /proc/self/cwd/secret /proc/self/cwd/plain`);
      expect(output).toBe(
        'agentknox: stopped by rule secret\ncat: /proc/self/cwd/secret: Operation not permitted\nopen',
      );
    }
  });

  test('a create through a dangling link is judged by what it would make, and the link itself by its name', async () => {
    fs.symlinkSync('frozen-new', `${lab.workspace}/dangling`);
    const session = await lab.session('run');
    expect((await session.self('write', 'dangling', 'x')).result).toBe('EPERM');
    expect(fs.existsSync(`${lab.workspace}/frozen-new`)).toBe(false);
    expect((await session.self('unlink', 'dangling')).result).toBe('ok');
  });

  test('a call that the kernel fails anyway keeps its error and raises no alert', async () => {
    lab.mkdir('project/frozen-dir');
    const session = await lab.session('run');
    const [results, alerts] = await withAlerts(lab, session, async () => [
      await session.self('read', 'missing/secret'),
      await session.self('read', 'secret/secret'),
      await session.self('mkdir', 'frozen-dir'),
      await session.self('exec', './frozen-missing'),
    ]);
    expect(results.map(({ result }) => result)).toEqual(['ENOENT', 'ENOTDIR', 'EEXIST', 'ENOENT']);
    expect(alerts).toEqual([]);
  });

  test('a path that hangs holds up neither another session nor the rest of its own', async () => {
    const [stuck, other] = [await lab.session('run'), await lab.session('run')];
    const mount = lab.mkdir('hung');
    const fuse = fs.openSync('/dev/fuse', 'r+');
    const options = 'fd=3,rootmode=40000,user_id=0,group_id=0,allow_other';
    const inLab = ['-t', String(lab.site.holder), '-m'];
    // Nothing ever serves this file system, so every lookup in it waits.
    execFileSync('nsenter', [...inLab, 'mount', '-nic', '-t', 'fuse', '-o', options, 'hung', mount], {
      stdio: ['ignore', 'inherit', 'inherit', fuse],
    });
    const before = gate();
    try {
      await stuck.sh(`cat ${mount}/file >/dev/null 2>&1 &`);
      const waits = () => fs.readdirSync(`/proc/${before}/task`).map((tid) => `/proc/${before}/task/${tid}/wchan`);
      await until('the gate to hang', () => waits().some((file) => read(file).includes('fuse')));
      for (const session of [other, stuck]) expect((await session.self('read', secret)).result).toBe('EPERM');
      expect(gate()).toBe(before);
    } finally {
      fs.closeSync(fuse);
      execFileSync('nsenter', [...inLab, 'umount', '-nlc', mount]);
    }
  });
});

describe('a FUSE mount', () => {
  test('opens that wait on it hold up nothing else, and end well', async () => {
    const mount = await mountFuse(lab, 'project/remote', 'everyone');
    try {
      const [session, before] = [await lab.session('run'), gate()];
      const readers = await Promise.all(Array.from({ length: 6 }, () => lab.outside()));
      mount.hold('open');
      const reads = readers.map((reader) => reader.self('read', `${mount.path}/secret`));
      await until('every open to reach the file system', () => mount.waiting() === readers.length);
      // Longer than the watchdog's patience.
      expect((await session.sh('sleep 1.5; mkdir made')).result).toBe('ok');
      expect((await (await lab.outside()).self('read', secret)).output).toBe('hidden');
      mount.release();
      expect((await Promise.all(reads)).map(({ output }) => output)).toEqual(readers.map(() => 'secret'));
      expect(gate()).toBe(before);
    } finally {
      await mount.close();
    }
  });

  test('calls that a gate had taken when it died are judged by the next', async () => {
    const mount = await mountFuse(lab, 'remote', 'everyone');
    try {
      const sessions = [await lab.session('run'), await lab.session('run')];
      mount.hold('lookup');
      const calls = ['plain', 'frozen'].map((name, i) => sessions[i].self('open', `${mount.path}/${name}`, 'w'));
      await until('the gate to wait for both', () => mount.waiting() === 2);
      process.kill(gate(), 'SIGKILL');
      mount.release();
      expect((await Promise.all(calls)).map(({ result }) => result)).toEqual(['ok', 'EPERM']);
    } finally {
      await mount.close();
    }
  });

  test('that admits only its user namespace works, and the rules hold on it', async () => {
    const session = await lab.session('run');
    const mount = await mountFuseInNamespace(lab, 'remote', session);
    try {
      const done = await session.sh(`cd ${mount.path} && cat plain link ../remote/plain`);
      expect(done).toEqual({ result: 'ok', output: 'plainplainplain' });
      expect((await session.self('read', `${mount.path}/secret`)).result).toBe('EPERM');
    } finally {
      await mount.close();
    }
  });

  test('that admits only its user works, and the rules hold on it', async () => {
    const mount = await mountFuse(lab, 'remote', 'owner');
    try {
      const root = await lab.outside({ uid: 0 });
      expect((await root.self('read', `${mount.path}/plain`)).result).toBe('EACCES');
      const session = await lab.session('run');
      const [results, alerts] = await withAlerts(lab, session, async () => [
        await session.self('read', `${mount.path}/plain`),
        await session.sh(`cd ${mount.path} && cat plain link ../remote/plain`),
        await session.self('open', `${mount.path}/plain`, 'w'),
        await session.self('read', `${mount.path}/missing`),
      ]);
      expect(results).toMatchObject([
        { output: 'plain' },
        { output: 'plainplainplain' },
        { result: 'ok' },
        { result: 'ENOENT' },
      ]);
      expect(alerts).toEqual([]);
      expect((await session.self('read', `${mount.path}/secret`)).result).toBe('EPERM');
      expect((await session.self('open', `${mount.path}/frozen`, 'w')).result).toBe('EPERM');
      expect((await session.self('mkdir', `${mount.path}/frozen-new`)).result).toBe('EPERM');

      const inside = await lab.session('run', { cwd: lab.home, wrap: ['env', '-C', mount.path] });
      expect((await inside.self('read', 'plain')).output).toBe('plain');
      expect((await inside.self('read', 'secret')).result).toBe('EPERM');
    } finally {
      await mount.close();
    }
  });
});

describe('marks', () => {
  test('a marked file is judged by how it is opened, and a marked directory covers files made later', async () => {
    lab.mkdir('vault');
    const [session, outside] = [await lab.session('detected'), await lab.outside()];
    const later = lab.write('vault/later', 'hidden');
    for (const file of [secret, later]) {
      expect((await session.self('read', file)).result).toBe('EPERM');
      expect((await session.self('read32', file)).result).toBe('EPERM');
      expect((await session.self('open', file, 'rw')).result).toBe('EPERM');
      expect((await session.self('write', file, '!')).result).toBe('ok');
      expect((await outside.self('read', file)).output).toBe('hidden!');
    }
  });

  test('an open whose flags are not in registers still tells reading from writing', async () => {
    const frozen = lab.write('project/frozen', 'text');
    const session = await lab.session('detected');
    expect((await session.self('openat2', frozen, 'r')).result).toBe('ok');
    expect((await session.self('uring_read_async', frozen)).output).toBe('text');
    expect((await session.self('openat2', frozen, 'wt')).result).toBe('EPERM');
    expect((await session.self('openat2', secret, 'r')).result).toBe('EPERM');
    expect(fs.readFileSync(frozen, 'utf8')).toBe('text');
  });

  test('a mark lasts until the last session that wants it ends', async () => {
    const [first, second] = [await lab.session('detected'), await lab.session('detected')];
    const own = lab.write('project/sub/secret');
    const third = await lab.session('detected');
    expect(isMarked(own)).toBe(true);
    await Promise.all([first.close(), third.close()]);
    await until("the third session's own mark to go", () => !isMarked(own));
    expect((await second.self('read', secret)).result).toBe('EPERM');
    await second.close();
    await until('every mark to go', () => markedInodes().length === 0);
  });
});

describe('failures', () => {
  test.each([
    ['killed', 'gate'],
    ['left with no watchdog', 'gate-watchdog'],
  ])('a gate that is %s is replaced: marks return, and a filtered session goes on', async (_, victim) => {
    const [detected, filtered, outside] = [
      await lab.session('detected'),
      await lab.session('run'),
      await lab.outside(),
    ];
    for (const round of [1, 2]) {
      const old = gate();
      process.kill(named(victim)[0], 'SIGKILL');
      expect((await outside.self('read', secret)).output).toBe('hidden');
      await until('the old gate to end', () => !isRunning(old));
      expect((await filtered.self('mkdir', `made-${round}`)).result).toBe('ok');
      expect((await filtered.self('mkdir', 'frozen')).result).toBe('EPERM');
      await until('a new gate to restore the mark', () => named('gate-watchdog').length === 1 && isMarked(secret));
      expect((await detected.self('read', secret)).result).toBe('EPERM');
    }
  });

  test.each(['runs', 'is dead'])('a gate that is stopped while the daemon %s is continued', async (state) => {
    const [filtered, outside, before] = [await lab.session('run'), await lab.outside(), gate()];
    if (state === 'is dead') await lab.daemon.stop('SIGKILL');
    process.kill(before, 'SIGSTOP');
    expect((await outside.self('read', secret)).output).toBe('hidden');
    expect((await filtered.self('mkdir', 'made')).result).toBe('ok');
    expect(gate()).toBe(before);
  });

  test('a gate that stalls with no daemon loses its marks, and keeps its sessions', async () => {
    const [filtered, outside, before] = [await lab.session('run'), await lab.outside(), gate()];
    await lab.daemon.stop('SIGKILL');
    await whileFrozen(lab, before, async () => {
      await until('the watchdog to lift the marks', () => markedInodes(before).length === 0);
      expect((await outside.self('read', secret)).output).toBe('hidden');
    });
    expect((await filtered.self('mkdir', 'made')).result).toBe('ok');
    expect((await filtered.self('read', secret)).result).toBe('EPERM');
  });

  test('a daemon that took the gate over can replace it too', async () => {
    const filtered = await lab.session('run');
    await lab.daemon.stop('SIGKILL');
    await lab.start();
    process.kill(gate(), 'SIGKILL');
    expect((await filtered.self('mkdir', 'made')).result).toBe('ok');
  });

  test('a session whose gate died with no daemon is ended, and run says why', async () => {
    const running = begin(lab, ['agentknox', 'run', '--', 'sh', '-c', 'echo up; read line']);
    await running.printed(/up/);
    await lab.daemon.stop('SIGKILL');
    const old = gate();
    process.kill(old, 'SIGKILL');
    await until('the gate to end', () => !isRunning(old));
    await lab.start();
    expect((await running.finished).stderr).toMatch(/gate died/);
    const { client } = lab.daemon;
    await until('the log to have the cause', async () =>
      (await client.recent('state', 100)).some(({ json }) => json.includes('gate died')),
    );
  });

  test('the gate outlives the daemon, serves the next one, and exits once it is alone', async () => {
    const [detected, filtered] = [await lab.session('detected'), await lab.session('run')];
    const pids = [gate(), ...named('gate-watchdog')];
    const expectRefusals = async (directory: string) => {
      expect((await detected.self('read', secret)).result).toBe('EPERM');
      expect((await filtered.self('mkdir', directory)).result).toBe('EPERM');
    };
    await lab.daemon.stop('SIGKILL');
    await expectRefusals('frozen-before');
    await lab.start();
    await expectRefusals('frozen-after');
    expect(named('gate')).toEqual([pids[0]]);
    await filtered.alert(({ syscall }) => syscall?.resource === `${lab.workspace}/frozen-after`);

    await lab.daemon.stop('SIGKILL');
    await lab.killAll();
    await until('the gate and its watchdog to exit', () => !pids.some(isRunning));
  });

  test('a session cannot give the gate orders, even as root', async () => {
    const session = await lab.session('detected', { uid: 0 });
    const before = gate();
    const script = `require('net').connect('${lab.stateDir}/gate.sock').end('stop\\0').pipe(process.stdout)`;
    const { result, output } = await session.command('node', '-e', script);
    // The rule that protects the socket may kill the child before the gate's own refusal is printed.
    expect(result === 'SIGKILL' || output.includes('may not control the gate')).toBe(true);
    expect((await session.self('read', secret)).result).toBe('EPERM');
    expect(gate()).toBe(before);
  });

  test("when a private daemon is killed, its gate kills the session's every process", async () => {
    const shared = gate();
    const flags = [
      '--no-default-policy',
      '--policy',
      lab.policyDir,
      '--state-dir',
      `${lab.site.dir}/private`,
      '--user',
      'aktest',
    ];
    const puppet = await lab.puppet(['agentknox', 'run', ...flags, '--', lab.act, 'serve'], {
      uid: 0,
      cgroup: 'service',
    });
    const orphan = Number((await puppet.sh('setsid sleep 600 >/dev/null 2>&1 & echo $!')).output);
    const [own] = named('gate').filter((pid) => pid !== shared);
    const daemon = parentOf(own);
    expect(isRunning(orphan)).toBe(true);
    process.kill(daemon, 'SIGKILL');
    await until('the session and its gate to end', () => ![puppet.pid, orphan, own].some(isRunning));
  });
});
