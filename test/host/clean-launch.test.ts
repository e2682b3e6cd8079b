/** The variables that `agentknox run` passes on, when it joins a daemon and when it starts one. */
import { privateLab, USER } from '../harness';
import { execute, policyText } from '../harness/commands';

const ORDINARY = { TERM: 'xterm', LC_TIME: 'C', CI: '1', XDG_DATA_HOME: '/d', https_proxy: 'proxy:1', GOPATH: '/go' };
const OTHERS = {
  ANTHROPIC_API_KEY: 'dummy',
  AWS_SECRET_ACCESS_KEY: 'dummy',
  GITHUB_TOKEN: 'dummy',
  LD_PRELOAD: '',
  PYTHONPATH: '/p',
  TEAM_COLOUR: 'blue sky',
};
let lab: Awaited<ReturnType<typeof privateLab>>;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start({ config: { keepEnv: ['TEAM_*'] } });
});
afterAll(() => lab.close());

async function launch(flags: string[], env = {}, uid = USER.uid) {
  // The command's own flag must reach it as typed, also after a flag of ours that takes no value.
  const argv = ['agentknox', 'run', ...flags, 'env', '-uUNSET'];
  const { status, stdout, stderr } = await execute(lab, argv, { uid, env: { ...ORDINARY, ...OTHERS, ...env } });
  const seen = Object.fromEntries(stdout.split('\n').map((line) => line.split('=')));
  expect({ status, stderr, seen }).toMatchObject({ status: 0, seen: { ...ORDINARY, HOME: lab.home } });
  return { seen, stderr, others: Object.keys(OTHERS).filter((name) => name in seen) };
}
const joining = () => ['--socket', `${lab.stateDir}/agentknox.sock`];

test("with --strict-env the command gets its provider's settings, keepEnv and its session's id, and the rest is named", async () => {
  const { seen, stderr, others } = await launch([...joining(), '--strict-env', '--agent', 'claude']);
  expect(others).toEqual(['ANTHROPIC_API_KEY', 'TEAM_COLOUR']);
  expect(stderr).toContain('not passed on: AWS_SECRET_ACCESS_KEY, GITHUB_TOKEN, LD_PRELOAD, PYTHONPATH. --env');
  expect(stderr).not.toContain('dummy');
  expect((await lab.daemon.client.sessions()).map(({ id }) => id)).toEqual([seen.AGENTKNOX_SESSION_ID]);
});

test('by default the command keeps its settings, and only secrets and injected code stay behind', async () => {
  const { seen, stderr, others } = await launch(joining(), { NODE_ENV: 'test', DATABASE_URL: 'mysql://me:dummy@db/a' });
  expect(others).toEqual(['PYTHONPATH', 'TEAM_COLOUR']);
  expect(seen).toMatchObject({ NODE_ENV: 'test', DATABASE_URL: 'mysql://me@db/a' });
  expect(stderr).toContain('not passed on: ANTHROPIC_API_KEY, AWS_SECRET_ACCESS_KEY, GITHUB_TOKEN, LD_PRELOAD. --env');
  expect(stderr).toContain('passed on without the login: DATABASE_URL');
  expect(stderr).not.toContain('dummy');
});

test('--inherit-env passes everything, but for a session id that is not its own', async () => {
  const { seen, stderr, others } = await launch([...joining(), '--inherit-env'], { AGENTKNOX_SESSION_ID: 'stale' });
  expect(others).toEqual(Object.keys(OTHERS));
  expect(stderr).not.toContain('not passed on');
  expect(seen.AGENTKNOX_SESSION_ID).toMatch(/^[0-9a-f-]{36}$/);
});

test('with a private daemon and --user, --env and AGENTKNOX_KEEPENV each keep one', async () => {
  const rule = { name: 'any', effect: 'Block', when: { system: { op: 'read', path: '/none' } } };
  const flags = ['--policy', lab.write('p.yaml', policyText(rule)), '--user', USER.name, '--env', 'LD_PRELOAD'];
  const { seen, others } = await launch(flags, { AGENTKNOX_KEEPENV: 'GITHUB_TOKEN', SUDO_USER: 'someone' }, 0);
  expect(others).toEqual(['GITHUB_TOKEN', 'LD_PRELOAD', 'PYTHONPATH', 'TEAM_COLOUR']);
  expect(Object.keys(seen).filter((name) => /^(SUDO|AGENTKNOX)_/.test(name))).toEqual(['AGENTKNOX_SESSION_ID']);
});

test('--env with a value is refused, and nothing runs', async () => {
  const result = await execute(lab, ['agentknox', 'run', ...joining(), '--env', 'A=1', 'echo', 'ran']);
  expect(result).toEqual({ status: 125, stdout: '', stderr: expect.stringContaining("a variable's name") });
});
