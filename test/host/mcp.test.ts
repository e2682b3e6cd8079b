/** MCP by each transport. test/host/semantic-rules has a Block on a method, with a real agent. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { claude, startAgent } from '../agents';
import { recordsOf } from '../agents/conversation';
import { sharedLab, until } from '../harness';
import { begin } from '../harness/commands';
import { startServer } from '../harness/network';

const lab = sharedLab();
const MODULES = join(lab.site.dir, 'product/node_modules');
const SERVER = join(MODULES, '@modelcontextprotocol/server-filesystem/dist/index.js');
const NOTE = `a long note ${'é.'.repeat(25_000)} that ends here`;

const sdk = (path: string) => `require('${MODULES}/@modelcontextprotocol/sdk/dist/cjs/${path}.js')`;
const OVER_STDIO = `new (${sdk('client/stdio')}.StdioClientTransport)({ command: 'node', args: ['${SERVER}', '.'] })`;

/** Node gives a child socket pairs. */
const nodeAgent = (transport: string) => [
  'node',
  lab.write(
    'bin/gemini',
    `const client = new (${sdk('client/index')}.Client)({ name: 'test', version: '1' });
    process.stdin.resume().on('end', async () => {
      await client.connect(${transport});
      await client.callTool({ name: 'read_text_file', arguments: { path: 'note.txt' } });
      await client.close();
    });`,
  ),
];

/** Python gives it pipes. */
const pythonAgent = () => [
  'python3',
  lab.write(
    'bin/gemini',
    `import json, subprocess, sys
sys.stdin.read()
server = subprocess.Popen(['node', '${SERVER}', '.'], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message):
    print(json.dumps({**message, 'jsonrpc': '2.0'}), file=server.stdin, flush=True)
    if 'id' in message: server.stdout.readline()
send(id=0, method='initialize', params={'protocolVersion': '2025-06-18', 'capabilities': {}, 'clientInfo': {'name': 'test', 'version': '1'}})
send(method='notifications/initialized')
send(id=1, method='tools/call', params={'name': 'read_text_file', 'arguments': {'path': 'note.txt'}})
server.communicate()`,
  ),
];

/** The filesystem server speaks only stdio, so the SDK's HTTP transport relays for it. A path picks the form of reply. */
const RELAY = `
const transports = {};
require('http').createServer(async (request, response) => {
  if (!transports[request.url]) {
    const options = { sessionIdGenerator: () => 'one', enableJsonResponse: request.url === '/json' };
    const [near, far] = [new (${sdk('server/streamableHttp')}.StreamableHTTPServerTransport)(options), ${OVER_STDIO}];
    near.onmessage = (message) => far.send(message);
    far.onmessage = (message) => near.send(message);
    transports[request.url] = far.start().then(() => near);
  }
  (await transports[request.url]).handleRequest(request, response);
}).listen(7010, '127.0.0.1', () => console.log('listening'));`;

const overHttp = (path: string) =>
  nodeAgent(
    `new (${sdk('client/streamableHttp')}.StreamableHTTPClientTransport)(new URL('http://127.0.0.1:7010${path}'))`,
  );

beforeAll(async () => {
  lab.write('project/note.txt', NOTE);
  await startServer(lab, ['env', '-C', lab.workspace, 'node', '-e', RELAY], { ready: 'listening' });
});

test.each([
  ['socket pairs', () => nodeAgent(OVER_STDIO)],
  ['pipes', pythonAgent],
  ['HTTP with JSON replies', () => overHttp('/json')],
  ['HTTP with server-sent events', () => overHttp('/events')],
])('the official filesystem server is read over %s, and a rule on a method matches', async (_, agent) => {
  await lab.policy({ rules: [{ name: 'calls', effect: 'Alert', when: { semantic: { mcpMethod: 'tools/*' } } }] });
  const { child, finished } = begin(lab, agent());
  const session = await lab.watch(child.pid!);
  child.stdin.end();
  expect(await finished).toMatchObject({ status: 0 });
  await session.ended();

  expect((await recordsOf(lab, session.id)).semantic).toMatchObject([
    { kind: 'mcp', mcp_method: 'initialize' },
    { mcp_params: { serverInfo: { name: expect.stringContaining('filesystem') } } },
    { mcp_method: 'notifications/initialized' },
    { mcp_method: 'tools/call', mcp_params: { name: 'read_text_file', arguments: { path: 'note.txt' } } },
    { mcp_params: { content: [{ text: NOTE }] } },
  ]);
  expect(session.alerts()).toMatchObject([{ rule_name: 'calls', semantic: { mcp_method: 'tools/call' } }]);
});

test("a Block on an MCP tool refuses the server's write, and leaves its other tools alone", async () => {
  await lab.policy({
    rules: [{ name: 'no-writes', effect: 'Block', when: { semantic: { tool: 'mcp__*__write_file' } } }],
  });
  const plain = claude();
  const config = JSON.stringify({ mcpServers: { files: { command: 'node', args: [SERVER, lab.workspace] } } });
  const launch: typeof plain.launch = (...args) => {
    const { argv, ...rest } = plain.launch(...args);
    return { ...rest, argv: [...argv, 'mcp__files', '--mcp-config', config] };
  };
  const [file, folder] = ['made.txt', 'made'].map((name) => join(lab.workspace, name));
  const isArmed = async () =>
    (await lab.daemon.client.inspect(lab.daemon.states.at(-1)!.session.id)).armed.includes('no-writes');
  const afterwards = async () => {
    await until('the rule to lapse', async () => !(await isArmed()));
    return { tool: 'mcp__files__create_directory', input: { path: folder } };
  };
  const script = [{ tool: 'mcp__files__write_file', input: { path: file, content: 'x' } }, afterwards];
  const agent = await startAgent(lab, { ...plain, launch }, script, ['agentknox', 'run', '--']);
  // A running server can write before the rule is armed. bench/race.ts measures that race, so here the reply waits.
  agent.model.beforeRunning = async () => agent.model.results.length > 0 || until('the rule to be armed', isArmed);
  const session = await agent.session();

  expect(await agent.results).toEqual([expect.stringContaining('EPERM'), expect.stringContaining('Successfully')]);
  expect([file, folder].map(fs.existsSync)).toEqual([false, true]);
  await session.alert(({ outcome, syscall }) => outcome === 'refused' && syscall?.resource === file);
});
