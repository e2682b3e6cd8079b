/** A session cannot reach a terminal on which its user may be asked about it. */
import { COLUMNS, SENTINEL_POLICY, sharedLab } from '../harness';
import { begin } from '../harness/commands';

const lab = sharedLab();
const onTerminal = (command: string) => ['script', '-qec', command, '/dev/null'];

beforeAll(() => lab.policy(SENTINEL_POLICY));

describe.each(COLUMNS)('S6 [$column]', ({ column, mode }) => {
  const late = column === 'fallback detected';

  test.each(['r', 'w'])(`${late ? 'limit: ' : ''}an open of an outsider's terminal with mode %s`, async (access) => {
    const outsider = begin(lab, onTerminal('tty; read line'));
    const [path] = await outsider.printed(/\/dev\/pts\/\d+/);
    const session = await lab.session(mode);
    expect(await session.child('open', path, access)).toMatchObject({ result: late ? 'SIGKILL' : 'EPERM' });
    expect(await session.alert('other-process')).toMatchObject({ outcome: late ? 'happened' : 'refused' });
    expect(await (await lab.outside()).child('open', path, access)).toMatchObject({ result: 'ok' });
    outsider.child.stdin.end('\n');
    await outsider.finished;
  });

  test('a terminal that the session made is its own', async () => {
    const session = await lab.session(mode);
    const script = `script -qec 'T=$(tty); setsid -w sh -c "echo mine > $T" < /dev/null > /dev/null 2>&1' /dev/null < /dev/null`;
    expect(await session.sh(script)).toMatchObject({ result: 'ok', output: expect.stringContaining('mine') });
  });
});

test.each(['', '--no-prompt'])('a detached process opens the terminal of its own `run %s`', async (flag) => {
  const script = lab.write('detached.sh', 'T=$(tty); setsid -w sh -c "echo mine > $T" < /dev/null > /dev/null 2>&1');
  const { child, finished } = begin(lab, onTerminal(`agentknox run ${flag} -- sh ${script}`), {
    env: { TERM: 'xterm' },
  });
  expect(await finished).toMatchObject({ status: 0, stdout: expect.stringContaining('mine') });
  child.stdin.destroy();
});
