/** opencode notices only a shell that exits with a status. One that dies of a signal costs it the tool's timeout. */
import { opencode, startAgent } from '../agents';
import { sharedLab } from '../harness';

const lab = sharedLab();
const recipe = opencode();
const shell = (command: string) => ({
  ...recipe.shell(command),
  input: { ...recipe.shell(command).input, timeout: 4000 },
});
/** At the timeout it tries to kill the shell, which is long gone. */
const TIMED_OUT = expect.stringContaining('ChildProcess.kill');

beforeAll(() =>
  lab.policy({ rules: [{ name: 'no-id', effect: 'Block', when: { system: { op: 'exec', program: 'id' } } }] }),
);

test('detected, it is told at once, though it waits out a shell that kills itself', async () => {
  const agent = await startAgent(lab, recipe, [shell('kill -9 $$'), recipe.shell('id')]);
  expect(await agent.results).toEqual([TIMED_OUT, expect.stringContaining('stopped by rule no-id')]);
});

test('under run, it is told at once', async () => {
  const agent = await startAgent(lab, recipe, [recipe.shell('id')], ['agentknox', 'run', '--']);
  expect(await agent.results).toEqual([expect.stringContaining('stopped by rule no-id')]);
});
