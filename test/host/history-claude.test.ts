import { claude, startAgent } from '../agents';
import { sharedLab } from '../harness';
import { blockRead, execute } from '../harness/commands';

const lab = sharedLab();
const SECRET = 'a password that no recording saw';
const read = (file_path: string) => ({ tool: 'Read', input: { file_path } });

async function akctl(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await execute(lab, ['akctl', ...args]);
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

async function work(...more: ReturnType<typeof read>[]) {
  const script = [
    read(lab.write('project/note.txt', 'a note')),
    claude().shell('cat note.txt > src/copy; ls src'),
    ...more,
  ];
  const agent = await startAgent(lab, claude(), script);
  const session = await agent.session();
  const results = await agent.results;
  await session.ended();
  return { ...session, results };
}

test('a policy learned from the real Claude Code lets it work again, and keeps an unseen secret from it', async () => {
  lab.mkdir('project/src');
  await lab.policy();
  const ids = [(await work()).id, (await work()).id];
  expect(await akctl('inspect', ids[0])).toMatch(/TOOL CALL\n\S+ +Read \S+note.txt\n\S+ +Bash cat note.txt/);
  const learned = await akctl('learn', ...ids);
  const replayed = await akctl('replay', ...ids, '--policy', lab.write('learned.yaml', learned), '--json');
  expect(JSON.parse(replayed)).toMatchObject({ sessions: 2, refused: 0, changed: 0, uncertain: 0 });

  // Each mock model has a new certificate, in a new folder.
  const when = { system: { op: 'read', path: `${lab.site.dir}/tls-*/ca.pem` } };
  await lab.policy({ rules: [{ name: 'certificate', when, effect: 'Allow' }] }, learned);
  const secret = lab.write('project/src/.env', SECRET);
  const again = await work(read(secret));
  expect(again.results).toEqual([
    expect.stringContaining('a note'),
    expect.stringContaining('copy'),
    expect.stringMatching(/EPERM|not permitted/),
  ]);
  const refused = again
    .alerts()
    .map(({ rule_name, syscall }) => `${rule_name} ${syscall.operation} ${syscall.resource}`);
  expect(new Set(refused)).toEqual(new Set([`other-secrets read ${secret}`]));
  expect(await akctl('explain', again.id)).toMatch(/\ntool call +\S+ Read \S+\.env\n/);
}, 180_000);

test("the end of run and the summary say what Claude Code did, and a background job's read is not blamed on a later call", async () => {
  await lab.policy({ rules: [blockRead('no-key', '~/key')] });
  lab.write('key');
  lab.write('project/.gitignore', 'out/\n');
  const [edited, recipe] = [lab.write('project/src/cart.js', 'old\n'), claude()];
  const job = '(until [ -e out/go ]; do sleep 0.1; done; cat ~/key; touch out/done) >/dev/null 2>&1 &';
  const later = 'mkdir out; touch out/go; until [ -e out/done ]; do sleep 0.1; done; echo 1 >new.txt';
  const script = [recipe.read(edited), recipe.write(edited, 'new\n'), recipe.shell(job), recipe.shell(later)];
  const agent = await startAgent(lab, recipe, script, ['agentknox', 'run', '--']);
  const { id } = await agent.session();
  await agent.results;

  const { files, folded, commands, hosts, models } = JSON.parse(await akctl('summary', id, '--json'));
  expect(files.items).toEqual([
    { path: 'new.txt', change: 'created' },
    { path: 'src/cart.js', change: 'changed' },
  ]);
  expect(folded.items).toContainEqual({ path: 'out/', files: 2 });
  expect(commands.items.map(({ name }) => name)).toEqual([job, later]);
  expect(hosts.items).toContainEqual({
    name: expect.stringContaining(`:${new URL(agent.model.url).port}`),
    times: expect.any(Number),
  });
  const replies = agent.model.requests.length;
  expect(models).toEqual([{ model: 'mock', replies, tokens_in: replies, tokens_out: replies }]);
  expect(agent.output()).toMatch(/^agentknox: files: 1 created, 1 changed \(new.txt, src\/cart.js\); \d+ ignored/m);
  expect(agent.output()).toContain(`agentknox: tokens: mock ${replies} in, ${replies} out\n`);
  expect(await akctl('explain', id)).toMatch(/\ntool call +\S+ Bash \(until .* cat ~\/key/);
}, 120_000);
