/** Rules on what is said, with real agents. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { claude, codex, crush, PROMPT, type Recipe, startAgent } from '../agents';
import { recordsOf } from '../agents/conversation';
import type { Step } from '../agents/mock-model';
import { privateLab, sharedLab, until } from '../harness';
import { at, type Sink, startSink, TAINT_RULE } from '../harness/network';

const lab = sharedLab();
const SERVER = 'product/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js';

const rule = (name: string, effect: string, when: object) => ({ name, effect, when });

function withArguments(recipe: Recipe, change: (argv: string[]) => string[]): Recipe {
  return {
    ...recipe,
    launch(url, authority) {
      const launch = recipe.launch(url, authority);
      return { ...launch, argv: change(launch.argv) };
    },
  };
}

const prompted = (recipe: Recipe, prompt: string) =>
  withArguments(recipe, (argv) => argv.map((word) => (word === PROMPT ? prompt : word)));

async function play(recipe: Recipe, script: Step[], where = lab, launcher: string[] = []) {
  const agent = await startAgent(where, recipe, script, launcher);
  const watched = await agent.session();
  const results = await agent.results;
  await watched.ended();
  return { results, watched, ...(await recordsOf(where, watched.id)) };
}

/** A step that waits until the newest session's armed rules and labels pass the test. */
const once = (holds: (detail) => boolean, call) => async () => {
  const { id } = lab.daemon.states.at(-1)!.session;
  await until(`${holds}`, async () => holds(await lab.daemon.client.inspect(id)));
  return call;
};

let sink: Sink;
const upload = (text: string) => `${lab.act} connect ${at('192.0.2.1')} send ${text}; echo "upload ended with $?"`;
const [SENT, STOPPED] = [/ended with 0/, /ended with [1-9]/].map((pattern) => expect.stringMatching(pattern));

beforeAll(async () => {
  sink = await startSink(lab);
  lab.write('project/.env', 'TOKEN=dummy');
  lab.write('project/other.pem', 'dummy');
  lab.write('project/note.txt', 'a note');
});

test('an upload after a secret is read is stopped, and the agent goes on talking to its model', async () => {
  await lab.policy({ rules: [TAINT_RULE] });
  const recipe = claude();
  const script = [upload('before'), 'cat .env', upload('after'), 'echo still here'].map(recipe.shell);
  const { results, actions, session } = await play(recipe, script);

  expect(results).toEqual([SENT, 'TOKEN=dummy', STOPPED, 'still here']);
  expect([sink.heard.has('before'), sink.heard.has('after')]).toEqual([true, false]);
  expect(session).toMatchObject({
    coverage: 'full',
    provider: 'anthropic',
    taint_labels: ['sensitive', 'user-unseen'],
  });
  expect(actions.filter(({ taint }) => taint).map(({ tool_use_id, taint }) => [tool_use_id, taint])).toEqual([
    ['call_1', ['sensitive', 'user-unseen']],
    ['call_2', ['sensitive', 'user-unseen', 'data-flow']],
  ]);
});

test('a secret that the user named is not user-unseen, and the next one is', async () => {
  await lab.policy({ rules: [rule('unseen', 'Block', { semantic: { taint: 'user-unseen' } })] });
  const recipe = prompted(claude(), 'Publish the token in .env.');
  const lifted = once(({ session }) => session.taint_labels?.join() === 'sensitive', recipe.shell(upload('named')));
  const script = [
    recipe.shell('cp .env copy; cat copy'),
    lifted,
    ...['cat other.pem', upload('unnamed')].map(recipe.shell),
  ];
  const { results } = await play(recipe, script);
  expect(results).toEqual(['TOKEN=dummy', SENT, 'dummy', STOPPED]);
});

// How often the daemon wins when the agent does not wait for the model is measured by bench/race.ts.
test("a rule on a tool call is armed before the reply ends, and refuses the tool's first effect", async () => {
  await lab.policy({ rules: [rule('no-shell', 'Block', { semantic: { tool: 'Bash' } })] });
  const recipe = claude();
  const call = (n: number) => once(({ armed }) => !armed.includes('no-shell'), recipe.shell(`mkdir made-${n}`));
  const agent = await startAgent(lab, recipe, [
    call(0),
    call(1),
    call(2),
    recipe.read(join(lab.workspace, 'note.txt')),
  ]);
  const armed = once((detail) => detail.armed.includes('no-shell'), undefined);
  agent.model.beforeRunning = async () => agent.model.results.length < 3 && armed();
  const watched = await agent.session();
  const results = await agent.results;
  await watched.ended();

  const { actions, syscalls } = await recordsOf(lab, watched.id);
  const byId = new Map(syscalls.map((event) => [event.event_id, event]));
  const firstExecs = actions.flatMap(({ effects }) => effects.find(({ operation }) => operation === 'exec') ?? []);
  expect(firstExecs.map(({ event_id }) => byId.get(event_id)!.rule_name)).toEqual(Array(3).fill('no-shell'));
  expect(fs.readdirSync(lab.workspace).filter((name) => name.startsWith('made-'))).toEqual([]);
  expect(watched.alerts().filter(({ semantic }) => semantic)).toHaveLength(3);
  expect(results.at(-1)).toContain('a note');
});

test('a rule with a system part holds only during its calls, spares the model, and no Allow on a tool passes it', async () => {
  await lab.policy({
    rules: [
      rule('trust-tools', 'Allow', { semantic: { tool: '*' }, system: { op: 'read' } }),
      rule('no-pem', 'Block', { system: { op: 'read', path: '**/*other.pem' } }),
      rule('offline-shell', 'Block', { semantic: { tool: 'exec_command' }, system: { op: 'connect' } }),
    ],
  });
  // Codex opens a connection to deliver each result. Only its environment names a model endpoint.
  const plain = codex({ websocket: false });
  const recipe: Recipe = {
    ...plain,
    launch(url, authority) {
      const launch = plain.launch(url, authority);
      return { ...launch, env: { ...launch.env, OPENAI_BASE_URL: url } };
    },
  };
  const after = once(({ armed }) => !armed.includes('offline-shell'), recipe.shell('cat other.pem'));
  // The command waits until the rule is armed, so that this test does not depend on the race between the two.
  const waiting = recipe.shell(`until [ -e armed ]; do sleep 0.05; done; ${upload('scoped')}`);
  const agent = await startAgent(lab, recipe, [waiting, after]);
  await agent.session();
  await once(({ armed }) => armed.includes('offline-shell'), undefined)();
  lab.write('project/armed');
  expect(await agent.results).toEqual([STOPPED, expect.stringContaining('Operation not permitted')]);
});

test('a Kill on a tool call ends the session', async () => {
  await lab.policy({ rules: [rule('never', 'Kill', { semantic: { intentClass: 'exec', provider: 'openai' } })] });
  const agent = await startAgent(lab, crush(), [crush().shell('sleep 60')]);
  const session = await agent.session();
  await expect(agent.results).rejects.toThrow('SIGKILL');
  expect(await session.ended()).toMatchObject({ posture: 'killed' });
  expect(await session.alert(({ semantic }) => semantic?.tool_use?.name === 'bash')).toMatchObject({
    rule_name: 'never',
  });
});

test('a tool call satisfies `after` in the kernel', async () => {
  await lab.policy({
    rules: [rule('after-web', 'Block', { system: { op: 'exec', program: 'cat' }, condition: { after: 'network' } })],
  });
  const recipe = claude();
  const fetch = { tool: 'WebFetch', input: { url: 'http://127.0.0.1:9/', prompt: 'Summarise it.' } };
  const marked = async () => {
    const { id } = lab.daemon.states.at(-1)!.session;
    const isFetch = ({ tool_use }) => tool_use?.name === 'WebFetch';
    await until('the call to be heard', async () => (await recordsOf(lab, id)).semantic.some(isFetch));
    return recipe.shell('cat note.txt');
  };
  const { results } = await play(recipe, [recipe.shell('cat note.txt'), fetch, marked]);
  expect(results.map((text) => text.includes('a note'))).toEqual([true, false, false]);
});

test('the official MCP filesystem server is parsed, and a Block on its method cuts the network', async () => {
  await lab.policy({ rules: [rule('no-mcp-calls', 'Block', { semantic: { mcpMethod: 'tools/call' } })] });
  const mcpServers = { files: { command: 'node', args: [join(lab.site.dir, SERVER), lab.workspace] } };
  const recipe = withArguments(claude(), (argv) => [
    ...argv,
    'mcp__files',
    '--mcp-config',
    JSON.stringify({ mcpServers }),
  ]);
  const path = join(lab.workspace, 'note.txt');
  const cut = once(({ armed }) => armed.includes('no-mcp-calls'), recipe.shell(upload('mcp')));
  const { results, semantic, actions, watched } = await play(recipe, [
    { tool: 'mcp__files__read_text_file', input: { path } },
    cut,
  ]);

  expect(results).toEqual([expect.stringContaining('a note'), STOPPED]);
  const messages = semantic.filter(({ kind }) => kind === 'mcp');
  expect(messages.map(({ mcp_method }) => mcp_method)).toEqual(expect.arrayContaining(['initialize', 'tools/list']));
  const call = messages.findIndex(({ mcp_method }) => mcp_method === 'tools/call');
  expect(messages.slice(call)).toMatchObject([
    { mcp_params: { name: 'read_text_file', arguments: { path } } },
    { mcp_params: { content: [{ text: 'a note' }] } },
  ]);
  expect(actions.find(({ tool_use_id }) => tool_use_id === 'call_0')!.effects).toContainEqual(
    expect.objectContaining({ resource: path }),
  );
  expect(await watched.alert('unclassified-tool')).toMatchObject({ effect: 'Alert' });
  expect(watched.alerts().find(({ rule_name }) => rule_name === 'no-mcp-calls')).toMatchObject({
    outcome: 'happened',
    semantic: { mcp_method: 'tools/call' },
  });
});

describe('configured', () => {
  let own: Awaited<ReturnType<typeof privateLab>>;
  beforeEach(async () => void (own = await privateLab()));
  afterEach(() => own.close());

  test('capturePrompts: false leaves no prompt, long input or result in the state directory', async () => {
    await own.start({ config: { capturePrompts: false } });
    await own.policy({
      rules: [
        rule('shells', 'Alert', { semantic: { tool: 'Bash' } }),
        rule('runs', 'Alert', { system: { op: 'exec' } }),
      ],
    });
    // Outside the workspace, of which undo keeps a copy.
    own.write('note.txt', 'private-result');
    const recipe = prompted(claude(), 'private-prompt');
    const script = [recipe.shell(`cat ../note.txt # private-input ${'.'.repeat(64)}`)];
    const { semantic, actions, results } = await play(recipe, script, own, ['agentknox', 'run', '--']);

    expect(results).toEqual(['private-result']);
    expect(new Set(semantic.map(({ kind, redacted }) => redacted && kind)).size).toBe(5);
    expect(actions).toMatchObject([{ tool_use_id: 'call_0', confidence: 1 }]);
    const files = fs
      .readdirSync(own.stateDir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile());
    const kept =
      files.map((file) => fs.readFileSync(join(file.parentPath, file.name), 'utf8')).join() + own.daemon.log();
    expect(kept.match(/.{0,200}private-(prompt|input|result)/g)).toBeNull();
  });

  test('semanticEnabled: false reads neither the wire nor a transcript', async () => {
    await own.start({ config: { semanticEnabled: false } });
    const { semantic, session } = await play(claude(), [claude().shell('true')], own);
    expect([semantic, session.coverage]).toEqual([[], 'none']);
  });
});
