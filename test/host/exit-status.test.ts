/** For an agent that needs one, a command that the fallback kills has an exit status, and still does not run. */
import { existsSync } from 'node:fs';
import { privateLab, type Session, until } from '../harness';
import { servicePids } from '../harness/enforcer';

const RULES = [
  { name: 'no-touch', effect: 'Block', when: { system: { op: 'exec', program: 'touch' } } },
  { name: 'keep', effect: 'Block', when: { system: { op: 'delete', path: '**/kept*' } } },
];

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;
const hasRun = (): boolean => existsSync(`${lab.workspace}/ran`);

beforeAll(async () => {
  lab = await privateLab();
  lab.writePolicy({ rules: RULES });
  await lab.start();
  session = await lab.session('detected', { name: 'opencode' });
  // The reason writer may still be starting.
  await until('an exit status', async () => (await session.command('touch')).result === 'exit 126');
});
afterAll(() => lab.close());

test('at an exec, with the reason', async () => {
  const done = await session.command('bash', '-c', 'touch ran');
  expect(done).toEqual({ result: 'exit 126', output: 'agentknox: stopped by rule no-touch\n' });
  expect(hasRun()).toBe(false);
});

test('after a delete, of which it gets one through', async () => {
  const files = ['kept-1', 'kept-2'].map((name) => lab.write(`project/${name}`));
  expect((await session.command('rm', files)).result).toBe('exit 126');
  expect(files.map((file) => existsSync(file))).toEqual([false, true]);
});

test.each(['--block-signal=SYS', '--ignore-signal=SYS'])('it is killed outright after env %s', async (option) => {
  expect((await session.command('env', option, 'touch', 'ran')).result).toBe('SIGKILL');
  expect(hasRun()).toBe(false);
});

test('it does not run if another process keeps continuing it', async () => {
  const script = '(while kill -CONT $$; do :; done) >/dev/null 2>&1 & exec touch ran';
  for (let round = 0; round < 20; round++)
    expect((await session.sh(`ulimit -c 0; ${script}`)).result).toMatch(/^(exit 126|SIGSYS|SIGUNUSED)$/);
  expect(hasRun()).toBe(false);
});

test("a shell's own child, and another agent's command, are killed outright", async () => {
  expect((await session.sh('touch ran; echo $?')).output).toMatch(/137\n$/);
  expect((await (await lab.session('detected')).command('touch', 'ran')).result).toBe('SIGKILL');
});

test('a tracer that takes its signal away gets it no further than its first system call', async () => {
  const script = `import ctypes, os
libc, command = ctypes.CDLL(None), os.getpid()
PR_SET_PTRACER, PTRACE_SEIZE, PTRACE_CONT = 0x59616d61, 0x4206, 7
libc.prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)
if os.fork(): os.execvp("touch", ["touch", "ran"])
while open(f"/proc/{command}/stat").read().split()[2] not in "TZ": pass
print(libc.ptrace(PTRACE_SEIZE, command, None, None))
while os.WIFSTOPPED(os.waitpid(command, 0)[1]): libc.ptrace(PTRACE_CONT, command, None, None)`;
  const helpers = ['reason-watchdog', 'reason-writer'].flatMap((name) => servicePids(lab, name));
  for (const pid of helpers) process.kill(pid, 'SIGSTOP');
  const done = await session.command('/usr/bin/python3', '-c', script);
  for (const pid of helpers.reverse()) process.kill(pid, 'SIGCONT');
  expect([done, hasRun()]).toEqual([{ result: 'SIGKILL', output: '0\n' }, false]);
});

test('it does not run while no daemon does', async () => {
  await lab.daemon.stop('SIGKILL');
  await until('the reason writer to go', () => servicePids(lab, 'reason-writer').length === 0);
  expect((await session.command('touch', 'ran')).result).toBe('SIGKILL');
  expect(hasRun()).toBe(false);
});
