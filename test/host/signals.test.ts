/** Under `run` on the fallback, a signal that comes while a call waits for the gate does not make the call fail. */
import { execFileSync } from 'node:child_process';
import { packagePath } from '../../src/model/package-path';
import { privateLab, type Session } from '../harness';
import { servicePids, whileFrozen } from '../harness/enforcer';

const POLICY = { rules: [{ name: 'secret', when: { system: { op: 'read', path: '**/secret' } }, effect: 'Block' }] };
const SURVIVED = { result: 'ok', output: 'interrupted' };

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start();
  await lab.policy(POLICY);
});
beforeEach(async () => {
  await lab.reset();
  await lab.start();
  session = await lab.session('run');
});
afterEach(() => lab.daemon?.disconnect());
afterAll(() => lab.close());

describe('with a handler that lacks SA_RESTART', () => {
  test.each(['reads', 'changes', 'execs', 'unix', 'tcp', 'threads'])('no call fails: %s', async (kind) => {
    expect(await session.child('signalled', kind)).toEqual(SURVIVED);
  });

  test('no exec of a real program fails', async () => {
    expect(await session.child('signalled_execs', 300)).toEqual({ result: 'ok', output: '' });
  });

  test('a refused call stays refused', async () => {
    lab.write('project/secret', 'hidden');
    expect(await session.self('signalled', 'refusals')).toEqual(SURVIVED);
  });

  test.each([
    ['in a handler that another signal interrupts', 'nest_handlers'],
    ['under a debugger', 'debugged'],
    ['in a job, which never stops', 'job'],
    ['in a job that is stopped and continued', 'suspended'],
  ])('no call fails %s', async (_, setting) => {
    expect(await session.child(setting, 'signalled', 'changes')).toEqual(SURVIVED);
  });

  test.each([
    ['plain', 0],
    ['SA_SIGINFO', 4],
  ])('no call fails in a 32-bit program with a %s handler', async (_, flags) => {
    const program = `${lab.workspace}/signalled32`;
    const options = ['-m32', '-nostdlib', '-static', '-fno-pie', '-fno-stack-protector', `-DHANDLER_FLAGS=${flags}`];
    execFileSync('cc', [...options, '-o', program, packagePath('test/fixtures/signalled32.c')]);
    expect(await session.command(program)).toEqual({ result: 'ok', output: '' });
  });

  test('an open that really waits is still interrupted', async () => {
    expect(await session.child('await_fifo', 'fifo')).toMatchObject({ verb: 'await_fifo', result: 'EINTR' });
  });

  test("no call fails if a stalled gate is replaced while a handler's return waits for it", async () => {
    const [gate] = servicePids(lab, 'gate');
    await whileFrozen(lab, gate, async () => expect(await session.self('signalled', 'changes')).toEqual(SURVIVED));
    expect(servicePids(lab, 'gate')).not.toContain(gate);
  });

  test('no call fails while the daemon is down, or after it is back', async () => {
    await lab.daemon.stop('SIGKILL');
    expect(await session.child('signalled', 'changes')).toEqual(SURVIVED);
    await lab.start();
    expect(await session.child('signalled', 'changes')).toEqual(SURVIVED);
  });
});
