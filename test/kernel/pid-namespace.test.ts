/** A daemon in a nested PID namespace, which is how WSL2 runs each distribution. */
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Alert, SessionView } from '../../src/model/events';
import { backend, privateLab, type Puppet, until } from '../harness';
import { begin, blockRead, execute, logged } from '../harness/commands';
import { USER } from '../harness/site';

let lab: Awaited<ReturnType<typeof privateLab>>;
let key: string;
let agent: string;
/** Runs the rest in the namespace. */
let enter: string[];

const asUser = ['setpriv', `--reuid=${USER.uid}`, `--regid=${USER.uid}`, '--clear-groups'];

function inside(...argv: string[]): Promise<Puppet> {
  return lab.puppet([...enter, ...asUser, ...argv, 'serve'], { uid: 0, env: { HOME: lab.home } });
}

/** A caller outside the namespace has no pid there, and is told of no session. So this reads the log. */
function activeSessions(): SessionView[] {
  const changes = logged(lab.stateDir, 'state').filter(({ states }) => states.includes('session.lifecycle.active'));
  return changes.map(({ session }) => session);
}

function active(pid: number): Promise<SessionView> {
  return until(`process ${pid} to be a session`, () => activeSessions().findLast(({ root_pid }) => root_pid === pid));
}

function alertOf(id: string): Promise<Alert> {
  return until('an alert', () => logged(lab.stateDir, 'alert').find(({ session_id }) => session_id === id));
}

beforeAll(async () => {
  lab = await privateLab();
  key = lab.write('.ssh/id_ed25519', 'secret');
  agent = join(lab.site.dir, 'agents/claude');
  copyFileSync(lab.act, agent);
  lab.writePolicy({
    rules: [
      blockRead('keys', '~/.ssh/**'),
      { name: 'fatal', when: { system: { op: 'exec', path: '**/nproc' } }, effect: 'Kill' },
    ],
  });
  const unshare = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const init = begin(lab, [...unshare, 'sh', '-c', 'echo up; exec sleep infinity'], { uid: 0, cgroup: 'service' });
  await init.printed(/up/);
  const first = readFileSync(`/proc/${init.child.pid}/task/${init.child.pid}/children`, 'utf8').trim();
  enter = ['nsenter', `--target=${first}`, '--pid', '--mount', `--wdns=${lab.workspace}`];
  await lab.start({ wrap: enter });
});
afterAll(() => lab.close());

test('an agent there is found and refused, and is known by its ids there', async () => {
  const session = await inside(agent);
  const { id, workspace } = await active(session.pid);
  expect(workspace).toBe(lab.workspace);
  const { output } = await session.sh(`echo $$; exec cat ${key}`);
  expect(output).toContain('Operation not permitted');
  const pid = parseInt(output, 10);
  expect(await alertOf(id)).toMatchObject({
    rule_name: 'keys',
    syscall: { pid, host_pid: pid, host_ppid: session.pid },
  });
  expect((await session.child('thread', 'read', key)).result).toBe('EPERM');
  expect((await session.child('thread', 'exec', '/bin/cat', key)).output).toContain('Operation not permitted');
});

test('an agent in a namespace within it is guarded too, and a Kill ends it', async () => {
  const nested = ['unshare', '--pid', '--fork', '--kill-child'];
  const seen = activeSessions().map(({ id }) => id);
  const session = await lab.puppet([...enter, ...nested, ...asUser, agent, 'serve'], { uid: 0 });
  await until('a session', () => activeSessions().find(({ id }) => !seen.includes(id)));
  expect((await session.self('read', key)).result).toBe('EPERM');
  await session.command('nproc');
  await until('the agent to die', async () => (await session.self('pid')).result !== 'ok');
});

test('`run` joins the daemon', async () => {
  const file = lab.write('.ssh/known_hosts');
  const session = await inside('agentknox', 'run', '--', lab.act);
  expect(await active(session.pid)).toMatchObject({ origin: 'run' });
  expect((await session.child('read', key)).result).toBe('EPERM');
  expect((await session.child('rename', file, `${lab.workspace}/moved`)).result).toBe('EPERM');
  expect(existsSync(file)).toBe(true);
});

test('an agent outside the namespace is left alone, even with the pid of a member', async () => {
  const stranger = await lab.puppet([agent, 'serve']);
  // The next process there gets the stranger's number.
  const script = `echo ${stranger.pid - 1} >/proc/sys/kernel/ns_last_pid; "$@"; exit`;
  const member = await lab.puppet([...enter, 'sh', '-c', script, 'sh', ...asUser, agent, 'serve'], { uid: 0 });
  expect(member.pid).toBe(stranger.pid);
  await active(member.pid);
  expect((await member.self('read', key)).result).toBe('EPERM');
  expect(await stranger.self('read', key)).toEqual({ result: 'ok', output: 'secret' });
});

if (backend === 'fallback') {
  test("with another namespace's /proc, the daemon says so and does not start", async () => {
    const config = join(lab.site.dir, 'other.yaml');
    writeFileSync(config, JSON.stringify({ scope: lab.scope, stateDir: join(lab.site.dir, 'other-state') }));
    const argv = ['unshare', '--pid', '--fork', '--kill-child', 'agentknox', '--config', config];
    const { status, stderr } = await execute(lab, argv, { uid: 0, cgroup: 'service' });
    expect(stderr).toContain('/proc is not that of this PID namespace');
    expect(status).not.toBe(0);
  });
}
