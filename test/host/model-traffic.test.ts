/** What is claimed of an agent's model traffic: its coverage, the names of its calls, and what became of them. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { claude, copilot, type Launch, type Recipe, startAgent } from '../agents';
import { issueCertificates } from '../agents/certificates';
import { recordsOf } from '../agents/conversation';
import { claudeSubscription, codexChatGpt, geminiCodeAssist } from '../agents/logins';
import type { Step } from '../agents/mock-model';
import { startProxy } from '../agents/proxy';
import { startModel } from '../agents/start-model';
import { defaultPack, sharedLab, until } from '../harness';
import { begin } from '../harness/commands';

const lab = sharedLab();
const FILE_SERVER = 'product/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js';

beforeEach(() => lab.reset());

const block = (name: string, when: object) => ({ name, effect: 'Block', when });
const blind = (system: object) => block('blind', { system, condition: { coverage: ['none', 'degraded'] } });

function changed(recipe: Recipe, change: (launch: Launch, authority: string) => Partial<Launch>): Recipe {
  return {
    ...recipe,
    launch(url, authority) {
      const launch = recipe.launch(url, authority);
      return { ...launch, ...change(launch, authority) };
    },
  };
}

const coveragesOf = (id: string) =>
  lab.daemon.states.filter(({ session_id }) => session_id === id).map(({ session }) => session.coverage);

async function play(recipe: Recipe, script: Step[], launcher: string[] = []) {
  const agent = await startAgent(lab, recipe, script, launcher);
  const watched = await agent.session();
  const results = await agent.results;
  await watched.ended();
  return { ...agent, results, watched, ...(await recordsOf(lab, watched.id)) };
}

describe('coverage', () => {
  /** For each line of its input, posts a prompt, itself or through a child; or tries to read a file. */
  const AGENT = `
    const body = JSON.stringify({ messages: [{ role: 'user', content: 'Hello' }] });
    const verbs = {
      post: (url) => fetch(url, { method: 'POST', body, headers: { 'content-type': 'application/json' } }).then((reply) => reply.text()),
      curl: (url) => child_process.execFileSync('curl', ['-sS', '--cacert', process.env.NODE_EXTRA_CA_CERTS, '--json', body, url]),
      read: (path) => fs.readFileSync(path),
    };
    console.log('pid', process.pid);
    readline.createInterface(process.stdin).on('line', async (line) => {
      const [id, verb, target] = JSON.parse(line);
      try { await verbs[verb](target); console.log(id, 'ok'); } catch (error) { console.log(id, error.code ?? error.message); }
    });`;

  test.each([
    ['an unknown format', 'post', '/v9/ponder', 'degraded', /^a request to \.\.\.\/ponder .* is in an unknown format$/],
    ['a process that is not read', 'curl', '/v1/messages', 'none', /^no model traffic has been seen yet$/],
  ])('is not full for %s, and a rule on it holds until the model is read', async (_, verb, path, coverage, cause) => {
    const guarded = lab.write('project/guarded');
    await lab.policy({ rules: [blind({ op: 'read', path: guarded })] });
    const { model, authority } = await startModel(lab, []);
    const agent = begin(lab, ['agentknox', 'run', '--', 'node', '-e', AGENT], {
      env: { NODE_EXTRA_CA_CERTS: authority },
    });
    const { id } = await lab.watch(Number((await agent.printed(/pid (\d+)/))[1]));
    let orders = 0;
    const order = async (...words: string[]) => {
      agent.child.stdin.write(`${JSON.stringify([`order-${++orders}`, ...words])}\n`);
      return (await agent.printed(new RegExp(`order-${orders} (.*)\n`)))[1];
    };
    const view = async () => (await lab.daemon.client.inspect(id)).session;

    try {
      expect(await order(verb, model.url + path)).toBe('ok');
      await until(`${cause}`, async () => cause.test((await view()).coverage_cause ?? ''));
      expect([(await view()).coverage, await order('read', guarded)]).toEqual([coverage, 'EPERM']);
      expect(coveragesOf(id)).not.toContain('full');

      await order('post', `${model.url}/v1/messages`);
      await until('the rule to lapse', async () => (await order('read', guarded)) === 'ok');
      expect((await view()).coverage).toBe('full');
    } finally {
      model.close();
    }
  });

  test('is degraded while an agent inside the session uses TLS that is not probed', async () => {
    await lab.policy({ rules: [] });
    const { model, authority } = await startModel(lab, []);
    const nested = lab.write('bin/claude', fs.readFileSync('/bin/bash'), 0o755);
    // The start of a ClientHello, from a program with no TLS library.
    const hello = String.raw`exec 3<>/dev/tcp/127.0.0.1/${new URL(model.url).port}; printf '\x16\x03\x01\x01\x00\x01' >&3; read`;
    const program = `
      const [url, nested, hello] = process.argv.slice(1);
      console.log('pid', process.pid);
      fetch(url, { method: 'POST', body: '{"messages":[]}', headers: { 'content-type': 'application/json' } })
        .then((reply) => reply.text())
        .then(() => child_process.spawn(nested, ['-c', hello], { stdio: 'inherit' }).on('exit', () => setInterval(() => {}, 1e6)));`;
    const argv = ['agentknox', 'run', '--', 'node', '-e', program, `${model.url}/v1/messages`, nested, hello];
    const agent = begin(lab, argv, { env: { NODE_EXTRA_CA_CERTS: authority } });
    try {
      const { id } = await lab.watch(Number((await agent.printed(/pid (\d+)/))[1]));
      const view = async () => (await lab.daemon.client.inspect(id)).session;
      await until('coverage to fall', async () => (await view()).coverage === 'degraded');
      expect((await view()).coverage_cause).toBe(`no known TLS library was found in ${nested} or its libraries`);
      agent.child.stdin.write('\n');
      await until('coverage to return', async () => (await view()).coverage === 'full');
    } finally {
      model.close();
    }
  });

  test.each([
    ['Claude Code', claudeSubscription({ expired: true })],
    ['Codex', codexChatGpt({ expired: true })],
  ])(
    '%s starts and works under a rule that refuses changes and the network while it is not read',
    async (_, recipe) => {
      await lab.policy({ rules: [blind({ op: ['write', 'delete', 'connect', 'resolve'], process: 'agent' })] });
      // A real model takes far longer to answer than the rule takes to lapse.
      const onceLapsed = async () => {
        const { id } = lab.daemon.states.at(-1)!.session;
        await until('the rule to lapse', async () => !(await lab.daemon.client.inspect(id)).armed.includes('blind'));
        return recipe.shell('echo "work"ed');
      };
      const { results, session } = await play(recipe, [onceLapsed]);
      expect([results, session.coverage]).toEqual([[expect.stringContaining('worked')], 'full']);
    },
  );

  test.each([
    ['Claude Code', claudeSubscription()],
    ['Codex', codexChatGpt()],
    ['Gemini CLI', geminiCodeAssist()],
  ])('is full for %s behind an https:// proxy', async (_, recipe) => {
    await lab.policy(...defaultPack());
    const certificates = issueCertificates(lab.mkdir('proxy'));
    const proxy = await startProxy(lab, certificates, () => agent.model);
    const proxied = changed(recipe, ({ env }, authority) => {
      fs.appendFileSync(authority, fs.readFileSync(certificates.authority));
      return { env: { ...env, HTTPS_PROXY: proxy.url } };
    });
    const agent = await startAgent(lab, proxied, [recipe.shell('true')]);
    const watched = await agent.session();
    await agent.results.finally(proxy.close);
    await watched.ended();
    const { session, semantic } = await recordsOf(lab, watched.id);
    expect(proxy.tunnels).toContain(`${recipe.hosts![0]}:443`);
    expect(semantic.filter(({ tool_use }) => tool_use)).toHaveLength(1);
    expect([session.coverage, coveragesOf(watched.id).includes('degraded')]).toEqual(['full', false]);
  });
});

describe('calls', () => {
  test("a rule on an MCP server's tools meets Codex's call in that namespace", async () => {
    const rule = { name: 'files', effect: 'Alert', when: { semantic: { tool: 'mcp__files*' } } };
    await lab.policy({ rules: [rule] });
    const server = JSON.stringify([join(lab.site.dir, FILE_SERVER), lab.workspace]);
    const settings = ['model = "gpt-5.5"', '[mcp_servers.files]', 'command = "node"', `args = ${server}`];
    const recipe = codexChatGpt({
      settings: [...settings, 'default_tools_approval_mode = "approve"', 'required = true'],
    });
    const path = join(lab.workspace, 'made');
    const { watched } = await play(recipe, [
      { namespace: 'mcp__files', tool: 'write_file', input: { path, content: 'x' } },
    ]);
    expect(fs.readFileSync(path, 'utf8')).toBe('x');
    expect((await watched.alert('files')).semantic!.tool_use).toEqual({
      id: 'call_0',
      name: 'mcp__files__write_file',
      input: { path, content: 'x' },
    });
  });

  test("Copilot's streamed custom call has its name and its class", async () => {
    await lab.policy({ rules: [] });
    const recipe = changed(copilot(), ({ env }) => ({ env: { ...env, COPILOT_MODEL: 'gpt-5.4' } }));
    const input = '*** Begin Patch\n*** Add File: made\n+{}\n*** End Patch\n';
    const { semantic } = await play(recipe, [{ tool: 'apply_patch', input }]);
    expect(fs.readFileSync(join(lab.workspace, 'made'), 'utf8')).toMatch(/^{}/);
    expect(semantic.flatMap(({ tool_use }) => tool_use ?? [])).toEqual([
      { id: 'call_0', name: 'apply_patch', input: { input }, intent_class: 'write' },
    ]);
  });

  test('run does not report as refused a search that reached the server', async () => {
    await lab.policy({ rules: [block('no-web', { semantic: { intentClass: 'network' } })] });
    const recipe = changed(claude(), ({ argv }) => ({ argv: [...argv, 'WebSearch'] }));
    const search = { tool: 'WebSearch', input: { query: 'a private matter' } };
    const { model, output } = await play(recipe, [search], ['agentknox', 'run', '--']);
    expect(model.requests.filter(({ body }) => /"type":"web_search_\d+"/.test(body))).toMatchObject([
      { body: expect.stringContaining('a private matter') },
    ]);
    expect(output().match(/^agentknox: .*WebSearch.*/gm)).toEqual([
      'agentknox: saw: tool call WebSearch; it went ahead but for any effect listed as refused',
    ]);
  });
});
