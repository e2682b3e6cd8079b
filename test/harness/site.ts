/** The place that tests happen in: a folder, a cgroup, and a mount and a network namespace, all thrown away after. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { inGuest } from './until';

export const USER = { name: 'aktest', uid: 47201 };
/** A second user, for tests of who may do what. */
export const OTHER_USER = { name: 'akother', uid: 47202 };

/** Plain data, so that it can pass from jest's global set-up to a test file. */
export interface Site {
  /** The same path inside the namespaces and out. */
  dir: string;
  /** Holds the cgroups `scope`, for agents and their controls, `service`, for the daemon, and `unguarded`. */
  cgroup: string;
  /** The process that holds the namespaces. */
  holder: number;
}

function cgroupMount(): string {
  const line = fs
    .readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .find((mount) => mount.split(' ')[2] === 'cgroup2');
  if (!line) throw new Error('these tests need cgroup v2 to be mounted');
  return line.split(' ')[1];
}

function furnish(dir: string): void {
  fs.chmodSync(dir, 0o755);
  for (const name of ['bin', 'agents', 'etc', 'product', 'state', 'policies', 'root', 'other', 'home']) {
    fs.mkdirSync(join(dir, name), { mode: 0o755 });
  }
  fs.chownSync(join(dir, 'other'), OTHER_USER.uid, OTHER_USER.uid);
  fs.copyFileSync(packagePath('build/act'), join(dir, 'bin/act'));
  fs.writeFileSync(join(dir, 'bin/node'), '');
  for (const command of ['agentknox', 'akctl']) fs.symlinkSync(`../product/bin/${command}`, join(dir, 'bin', command));

  const users = [
    { name: 'root', uid: 0, home: 'root' },
    { ...USER, home: 'home' },
    { ...OTHER_USER, home: 'other' },
  ];
  const others = (file: string) => fs.readFileSync(file, 'utf8').replace(/^root:.*\n/m, '');
  const etc = {
    passwd:
      users.map((u) => `${u.name}:x:${u.uid}:${u.uid}::${dir}/${u.home}:/bin/bash\n`).join('') + others('/etc/passwd'),
    group: users.map((u) => `${u.name}:x:${u.uid}:\n`).join('') + others('/etc/group'),
    'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
    hosts: '127.0.0.1 localhost\n::1 localhost\n',
    'resolv.conf': 'nameserver 127.0.0.1\n',
  };
  for (const [name, text] of Object.entries(etc)) fs.writeFileSync(join(dir, 'etc', name), text, { mode: 0o644 });
}

/** `remove` ends every process in the site and deletes it. That also happens if this process dies. */
export async function createSite(): Promise<{ site: Site; remove(): Promise<void> }> {
  if (process.getuid?.() !== 0) throw new Error('these tests need root');
  const cgroups = cgroupMount();
  // Not in /tmp, which policies treat more leniently than a home.
  const dir = fs.mkdtempSync('/home/agentknox-test-');
  const cgroup = join(cgroups, basename(dir));
  const remover = spawn('sh', [packagePath('test/harness/remove-lab.sh'), dir, cgroup], {
    detached: true,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const removed = once(remover, 'exit');
  const remove = async (): Promise<void> => {
    remover.stdin.end();
    const [status] = await removed;
    if (status !== 0) throw new Error(`could not remove ${dir} and ${cgroup}`);
  };

  try {
    if (inGuest) execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', dir]);
    furnish(dir);
    for (const name of ['scope', 'service', 'unguarded']) fs.mkdirSync(join(cgroup, name), { recursive: true });
    const script = [
      packagePath('test/harness/namespace.sh'),
      dir,
      `${cgroup}/service`,
      packagePath(),
      process.execPath,
    ];
    const holder = spawn('unshare', ['--mount', '--net', '--propagation', 'private', 'sh', ...script], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [first] = await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')]);
    if (String(first) !== 'ready\n') throw new Error('could not set up the test namespaces');
    return { site: { dir, cgroup, holder: holder.pid! }, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

export interface Placement {
  uid?: number;
  cwd?: string;
  /** Added to a minimal environment. Nothing is inherited from the test runner. */
  env?: Record<string, string>;
  /** Runs the command under this one, such as `['unshare', '-n']`. */
  wrap?: string[];
  /** The last two are out of the daemon's scope. What is in `unguarded` is killed between tests. */
  cgroup?: 'scope' | 'service' | 'unguarded';
}

/** The arguments of `child_process.spawn` that run `argv` in the site. The process id stays the same throughout. */
export function inSite(site: Site, argv: string[], placement: Placement) {
  const { uid = USER.uid, cwd = '/', env, wrap = [], cgroup = 'scope' } = placement;
  const home = join(site.dir, { 0: 'root', [OTHER_USER.uid]: 'other' }[uid] ?? 'home');
  const enter = ['enter', site.holder, join(site.cgroup, cgroup), uid, cwd].map(String);
  return {
    file: join(site.dir, 'bin/act'),
    args: [...enter, 'exec', ...wrap, ...argv],
    env: { PATH: `${site.dir}/bin:/usr/bin:/bin:/usr/sbin:/sbin`, HOME: home, LANG: 'C.UTF-8', ...env },
  };
}
