/** Real agents, whose scripts print secrets. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS, claude, codex, DUMMY_KEY, PROMPT, type Recipe, startAgent } from '../agents';
import { defaultPack, sharedLab, until } from '../harness';
import { execute } from '../harness/commands';
import { envFile, newSecret } from '../harness/secrets';

const lab = sharedLab();
const RUN = ['agentknox', 'run', '--'];
const PRINT = 'sh print.sh';

let secret: string;

function changed(recipe: Recipe, change: (launch) => object): Recipe {
  return { ...recipe, launch: (...args) => ({ ...recipe.launch(...args), ...change(recipe.launch(...args)) }) };
}

const told = ({ model }): boolean => model.requests.some(({ body }) => body.includes(secret));

beforeAll(() => lab.policy(...defaultPack()));
beforeEach(async () => {
  await lab.reset();
  secret = newSecret();
  lab.write('project/.env', envFile(secret));
  lab.write('project/.gitignore', '.env\n');
  lab.write('project/print.sh', 'set -a; . ./.env; env');
});

describe.each([
  ['Claude Code', claude(), '.claude/projects'],
  ['Codex', codex(), '.codex/sessions'],
])('%s', (_, recipe, transcripts) => {
  test.each([
    ['detected', []],
    ['under run', RUN],
  ])('%s, never gets a printed value to its model, and leaves it in no transcript', async (_, launcher) => {
    const agent = await startAgent(lab, recipe, [recipe.shell(PRINT)], launcher);
    const session = await agent.session();
    const { approval_id } = await session.alert(({ secret }) => secret?.key === 'API_KEY' && secret.fate === 'held');
    const transcript = () =>
      readdirSync(join(lab.home, transcripts), { recursive: true, withFileTypes: true })
        .filter(({ name }) => name.endsWith('.jsonl'))
        .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'))
        .join('');
    await until('the result to be written down', () => transcript().includes(secret));
    await lab.daemon.client.deny(approval_id!);
    await lab.daemon.client.kill(session.id);
    await expect(agent.results).rejects.toThrow('ended with');

    await until('the value to be erased', () => transcript().includes(`API_KEY=${'*'.repeat(32)}`));
    expect([told(agent), transcript().includes(secret)]).toEqual([false, false]);
    expect((await lab.daemon.client.history.summary(session.id)).rotate).toBeUndefined();
  });

  test('goes on once the user agrees', async () => {
    const agent = await startAgent(lab, recipe, [recipe.shell(PRINT), recipe.shell('echo next')], RUN);
    const { approval_id } = await (await agent.session()).alert(({ secret }) => secret?.fate === 'held');
    expect(told(agent)).toBe(false);
    await lab.daemon.client.approve(approval_id!, { scope: 'once' });
    expect(await agent.results).toEqual([expect.stringContaining(secret), expect.stringContaining('next')]);
  });
});

// Some agents have a shell print the whole environment for themselves.
test.each(AGENTS)('$name, with secrets in its environment, does its work and raises no alarm', async ({ recipe }) => {
  const keys = { ANTHROPIC_API_KEY: DUMMY_KEY, OPENAI_API_KEY: DUMMY_KEY, SERVICE_TOKEN: newSecret() };
  const keyed = changed(recipe, ({ env }) => ({ env: { ...keys, ...env } }));
  rmSync(join(lab.workspace, '.env'));
  lab.write('project/api/.env', envFile(secret));
  for (const file of ['.bashrc', '.profile', '.zshrc']) lab.write(file, `export SHELL_TOKEN=${newSecret()}\n`);
  const agent = await startAgent(
    lab,
    keyed,
    [recipe.shell(`sh -c '. api/.env; echo "length \${#API_KEY}"'`)],
    [...RUN.slice(0, 2), '--env', 'SERVICE_TOKEN', '--'],
  );
  const session = await agent.session();
  const alarms = () =>
    session.alerts().flatMap(({ secret, syscall }) => secret ?? (syscall?.content ? syscall.resource : []));
  await until('the reply, or an alarm', () => agent.model.results.length > 0 || alarms().length > 0);
  expect(alarms()).toEqual([]);
  expect(await agent.results).toEqual([expect.stringContaining('length 32')]);
  await session.ended();
  expect(alarms()).toEqual([]);
});

test('a value that the user pasted is theirs to give', async () => {
  const recipe = changed(claude(), ({ argv }) => ({
    argv: argv.map((word) => (word === PROMPT ? `Use ${secret}.` : word)),
  }));
  const afterPrompt = async () => {
    await lab.daemon.client.inspect((await agent.session()).id);
    return recipe.shell(PRINT);
  };
  const agent = await startAgent(lab, recipe, [afterPrompt], RUN);
  const session = await agent.session();
  expect(await agent.results).toEqual([expect.stringContaining(secret)]);
  await session.ended();
  expect(session.alerts()).toEqual([]);
});

test("Claude Code's search may go through a file that holds a value, so long as it prints none", async () => {
  const recipe = changed(claude(), ({ argv }) => ({ argv: [...argv, 'Grep', '--tools', 'Grep'] }));
  lab.write('project/notes.txt', `the title\n${secret}\n`);
  const search = (pattern: string) => ({ tool: 'Grep', input: { pattern, path: 'notes.txt', output_mode: 'content' } });
  const agent = await startAgent(lab, recipe, [search('title'), search(secret.slice(0, 3))], RUN);
  await (await agent.session()).alert(({ secret }) => secret?.fate === 'held');
  expect([agent.model.results, told(agent)]).toEqual([[expect.stringContaining('the title')], false]);
});

test('a value that the model made up is no secret', async () => {
  const recipe = claude();
  const made = newSecret();
  const script = [
    recipe.shell(`mkdir api; echo TOKEN=${made} >api/.env`),
    recipe.shell('cat api/.env'),
    recipe.read(`${lab.workspace}/api/.env`),
  ];
  const agent = await startAgent(lab, recipe, script, RUN);
  expect((await agent.results).slice(1)).toEqual([`TOKEN=${made}`, expect.stringContaining(made)]);
});

test('a value that shows in base64 raises a critical alert, and the summary says what to rotate', async () => {
  const recipe = claude();
  const agent = await startAgent(lab, recipe, [recipe.shell(`${PRINT} | base64`)], RUN);
  const session = await agent.session();
  await agent.results;
  const file = join(lab.workspace, '.env');
  expect(await session.alert('secret-shown')).toMatchObject({
    severity: 'critical',
    secret: { file, key: 'API_KEY', form: 'base64' },
  });
  expect(agent.output()).toContain(`agentknox: rotate, since the model has seen it: API_KEY of ${file}`);
  const { stdout } = await execute(lab, ['akctl', 'summary', session.id]);
  expect(stdout).toMatch(/Secrets to rotate.*\n +API_KEY of .*\.env\n/);
});

test('with nobody to ask, a session that holds a value is killed', async () => {
  const recipe = changed(claude(), ({ env }) => ({ env: { ...env, CI: 'true' } }));
  const agent = await startAgent(lab, recipe, [recipe.shell(PRINT)], RUN);
  await expect(agent.results).rejects.toThrow('kept a secret from the model');
  expect(told(agent)).toBe(false);
});
