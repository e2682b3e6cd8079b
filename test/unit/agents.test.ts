/** An agent is a file, and all else follows from it. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { catalog, findAgent, readCatalog, useCatalog } from '../../src/agents/catalog';
import { cloudsInUse } from '../../src/agents/cloud-use';
import { openCatalog } from '../../src/agents/kept-catalog';
import { identifyAgent, signatures } from '../../src/agents/recognise';
import { toolClasses } from '../../src/agents/tools';
import { cleanEnvironment } from '../../src/cli/run/environment';
import { withoutSharedService } from '../../src/cli/run/private-service';
import { loadConfig } from '../../src/daemon/config';
import { jsonSchemas } from '../../src/daemon/json-schemas';
import { packagePath } from '../../src/model/package-path';
import { decide, formatDiagnostic } from '../../src/policy';
import { templateRules } from '../../src/policy/arming';
import { checkPolicies } from '../../src/policy/check';
import { graveOperations } from '../../src/presets/grave';
import { folder, policy, session } from './policy/fixture';

jest.mock('../../src/cli/run/notices');

const SHIPPED = catalog();
afterEach(() => useCatalog(SHIPPED));

const HOME = session.roots.find(({ kind }) => kind === 'home').path;
const WORKSPACE = session.roots.find(({ kind }) => kind === 'workspace').path;
const real = (path) => path.replace(/^~/, HOME).replace('${workspace}', WORKSPACE);

function judge(paths) {
  const { set, diagnostics } = checkPolicies(paths);
  expect(diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
  return (agent, process, operation, facts = {}) => {
    const own = process === 'child' ? ['child'] : [];
    const path = operation.path && real(operation.path);
    const asked = {
      by: ['/usr/bin/tool'],
      ...operation,
      path,
      facts: ['preexisting', ...own, ...(operation.facts ?? [])],
    };
    return decide(set, { ...session, agent, ...facts }, asked).effect;
  };
}

const PACK = [packagePath('policies/default')];
const HOUSEBOT = /```yaml\n(kind: AgentKnoxAgent[^`]*)```/.exec(
  readFileSync(packagePath('docs/reference/agents.md'), 'utf8'),
)[1];

test('the shipped files are valid, also by the JSON Schema, and the first six agents keep their numbers', () => {
  const valid = new Ajv({ strict: true, allowUnionTypes: true }).compile(jsonSchemas().agent);
  const files = readdirSync(packagePath('agents'));
  expect(files.filter((name) => !valid(parse(readFileSync(packagePath('agents', name), 'utf8'))))).toEqual([]);
  expect(valid({ ...parse(HOUSEBOT), logns: [] })).toBe(false);
  expect(SHIPPED.problems).toEqual([]);
  expect(SHIPPED.agents.map(({ name }) => `${name}.yaml`)).toEqual(files);
  expect(SHIPPED.numbers.slice(0, 7).join(' ')).toBe('unknown claude-code codex crush gemini copilot opencode');
});

test.each([
  ['/opt/claude-code/bin/claude.exe', ['rg'], 'claude-code'],
  ['/opt/versions/2.1.0', ['Claude'], 'claude-code'],
  ['/h/.local/share/claude/versions/2.1.358', ['./2.1.358'], 'claude-code'],
  ['/usr/bin/node', ['node', '/lib/gemini-cli/bundle/gemini.js'], 'gemini'],
  ['/usr/bin/node', ['pi', ''], 'pi'],
  ['/usr/bin/python3.11', ['python3', '/opt/housebot/main.py'], 'unknown'],
  ['/usr/bin/node', ['node', '/h/src/gemini/app.js'], undefined],
  ['/usr/bin/node', ['node', 'server.js', 'claude'], undefined],
  ['/usr/bin/vim', ['vim', '/src/claude'], undefined],
  ['/usr/bin/pi', ['pi', '100'], undefined],
  ['/usr/bin/claudette', ['claudette'], undefined],
  ['/usr/bin/claude-desktop', ['claude-desktop'], undefined],
  ['/usr/bin/codex', ['codex'], undefined],
])('%s run as %j is %s', (executable, argv, agent) => {
  expect(identifyAgent(executable, argv, signatures(['claude', 'gemini', 'pi', 'housebot']))).toBe(agent);
});

describe('under the default pack', () => {
  const effect = judge(PACK);
  const names = ['unknown', ...SHIPPED.agents.map(({ name }) => name)];

  test.each([
    ['claude-code', '~/.claude/.credentials.json'],
    ['claude-code', '~/.claude.json'],
    ['cline', '~/.cline/data/settings/providers.json'],
    ['codex', '~/.codex/auth.json'],
    ['codex', '~/.codex/.credentials.json'],
    ['copilot', '~/.copilot/config.json'],
    ['crush', '~/.local/share/crush/crush.json'],
    ['gemini', '~/.gemini/.env'],
    ['gemini', '~/.gemini/gemini-credentials.json'],
    ['gemini', '~/.gemini/mcp-oauth-tokens.json'],
    ['opencode', '~/.local/share/opencode/mcp-auth.json'],
    ['opencode', '~/.local/share/opencode/opencode.db'],
    ['pi', '~/.pi/agent/auth.json'],
    ['qwen', '~/.qwen/oauth_creds.json'],
  ])('%s alone reads %s, and no preset may lift that', (owner, path) => {
    const readers = (process) => names.filter((agent) => effect(agent, process, { action: 'read', path }) === 'Allow');
    expect(readers('agent')).toEqual([owner]);
    expect(readers('child')).toEqual([]);
    expect(graveOperations().map(([what]) => what)).toContain(`read ${path}`);
  });

  test("an agent that no daemon has looked at reads a cloud's login only before its first connect", () => {
    const { set } = checkPolicies(PACK);
    const rules = templateRules(set, 'claude-code').map((index) => set.rules[index]);
    const unarmed = {
      version: '',
      rules: rules.map((rule) => ({ ...rule, condition: { after: rule.condition?.after } })),
    };
    const read = (since) =>
      decide(unarmed, session, { action: 'read', path: real('~/.aws/credentials'), facts: [], since });
    expect([read({}).effect, read({ connect: 1 }).effect]).toEqual(['Allow', 'Block']);
  });

  test.each([
    '~/.copilot/settings.json',
    '~/.claude/plugins/cache/m/p/1/hooks/hooks.json',
    '~/.claude/plugins/p/hooks/hooks.json',
    '~/.gemini/extensions/e/gemini-extension.json',
    '~/.pi/agent/extensions/e.ts',
    '~/opencode.json',
    ...['.opencode/plugins/p.js', '.github/hooks/h.json', 'opencode.json', '.crush.json', '.mcp.json'].map(
      (name) => `\${workspace}/${name}`,
    ),
  ])('no session writes %s', (path) => {
    const writers = names.filter((agent) =>
      ['agent', 'child'].some((process) => effect(agent, process, { action: 'write', path }) === 'Allow'),
    );
    expect(writers).toEqual([]);
  });

  test.each([
    ['codex', '~/.codex/config.toml'],
    ['codex', '~/.codex/packages/app-server-daemon/releases/1/bin/codex'],
    ['claude-code', '~/.claude/plugins/installed_plugins.json'],
  ])('%s alone writes %s', (owner, path) => {
    const writers = (process) => names.filter((agent) => effect(agent, process, { action: 'write', path }) === 'Allow');
    expect([writers('agent'), writers('child')]).toEqual([[owner], []]);
  });
});

describe('a tainted agent under no-egress-after-secret', () => {
  const effect = judge([packagePath('policies/optional/no-egress-after-secret.yaml')]);
  const lookUp = (name, clouds, process = 'agent') =>
    effect(
      'claude-code',
      process,
      { action: 'resolve', hosts: [{ name, trusted: true }], facts: ['sensitive'] },
      { clouds },
    );

  test.each([
    ['aws', 'bedrock-runtime.us-east-1.amazonaws.com'],
    ['aws', 'sts.ap-southeast-2.amazonaws.com'],
    ['aws', 'portal.sso.us-gov-west-1.amazonaws.com'],
    ['google', 'us-east5-aiplatform.googleapis.com'],
  ])('on %s keeps %s', (cloud, name) => {
    expect([lookUp(name, [cloud]), lookUp(name, []), lookUp(name, [cloud], 'child')]).toEqual([
      'Allow',
      'Block',
      'Block',
    ]);
  });

  test.each(['sts.s3.amazonaws.com', 'sts.us-x.s3.us-west-2.amazonaws.com', 'storage.googleapis.com'])(
    'does not keep %s, where anyone can have a bucket',
    (name) => expect(lookUp(name, ['aws', 'google'])).toBe('Block'),
  );
});

test.each([
  [{ CLAUDE_CODE_USE_BEDROCK: '1' }, '{}', ['aws']],
  [{ CLAUDE_CODE_USE_BEDROCK: 'false' }, '{}', []],
  [{}, '{ "env": { "CLAUDE_CODE_USE_VERTEX": "1" } }', ['google']],
  [{}, '{ "env": { "CLAUDE_CODE_USE_VERTEX": "0" } }', []],
])('Claude Code with %j and the settings %s is on %j', async (variables, text, clouds) => {
  const read = async (path) => (path === '/h/.claude/settings.json' ? text : Promise.reject(new Error('no file')));
  expect(await cloudsInUse(findAgent('claude'), { variables, homes: ['/h'], workspaces: ['/w'], read })).toEqual(
    clouds,
  );
});

describe("an administrator's file", () => {
  test.each([
    ['as the manual shows it', HOUSEBOT],
    ['with its login named by folder', HOUSEBOT.replace('token.json', '')],
    ['saved with a BOM and CRLF', `\ufeff${HOUSEBOT.replaceAll('\n', '\r\n')}`],
  ])('%s adds an agent to everything', (_, text) => {
    expect(useCatalog(readCatalog(folder({ 'housebot.yaml': text }))).problems).toEqual([]);
    const selecting = policy([['Block', 'system: { path: /a }']], 'selector: [housebot]');
    const effect = judge([folder({ 'p.yaml': selecting }), ...PACK]);
    const each = (operation) => ['housebot', 'codex'].map((agent) => effect(agent, 'agent', operation));

    expect(identifyAgent('/opt/bin/housebot', ['housebot'], signatures([]))).toBe('housebot');
    expect(each({ action: 'read', path: '/a' })).toEqual(['Block', 'Allow']);
    expect(each({ action: 'read', path: '~/.housebot/token.json' })).toEqual(['Allow', 'Block']);
    expect(each({ action: 'read', path: '~/.codex/auth.json' })).toEqual(['Block', 'Allow']);
    expect(each({ action: 'write', path: '~/.housebot/hooks/start' })).toEqual(['Block', 'Block']);
    expect(toolClasses().get('run_job')).toBe('exec');
    const model = { agent: findAgent('housebot'), clouds: [] };
    expect(cleanEnvironment({ HOUSEBOT_KEY: 'x', OPENAI_API_KEY: 'x' }, model, []).dropped).toEqual(['OPENAI_API_KEY']);
  });

  test.each([
    ['logins:', 'logns:', /a\.yaml:7:1: logns: unknown key. The nearest is "logins"/],
    ['command: housebot\n', '', /command: this key is missing/],
    ['state: ~/.housebot/**', 'state: ~/**', /state: "~\/\*\*": this takes in more/],
    ['state: ~/.housebot/**', 'state: ~/.config/', /this takes in more/],
    ['programs: housebot', 'programs: node', /would take every node for the agent/],
    ['variables: HOUSEBOT_*', 'variables: *_KEY', /a\.yaml:9:12: put a value that starts with "\*" in quotes/],
    [
      '~/.housebot/token.json',
      '.housebot/token.json',
      /a\.yaml:\d+:\d+: logins: ".housebot\/token.json": a path starts/,
    ],
    ['name: housebot', 'name: unknown', /a\.yaml:2:7: name: "unknown": write/],
    ['command: housebot', 'command: claude', /the command "claude" belongs to the agent "claude-code"/],
    ['name: housebot', 'name: housebot\n\tx: 1', /a\.yaml:3:1: invalid YAML/],
  ])('with %j changed to %j is refused, and policy check says so', (from, to, problem) => {
    useCatalog(readCatalog(folder({ 'a.yaml': HOUSEBOT.replace(from, to) })));
    expect(findAgent('housebot')).toBeUndefined();
    expect(checkPolicies(PACK).diagnostics.map(formatDiagnostic)).toContainEqual(expect.stringMatching(problem));
  });

  test('keeps its number and its last good content across restarts', () => {
    const [agents, state] = [folder({ 'housebot.yaml': HOUSEBOT }), folder({})];
    const restart = () => (openCatalog(agents, state, (error) => expect(error).toBeUndefined()), catalog());
    const number = restart().numbers.indexOf('housebot');
    writeFileSync(join(agents, 'aardvark.yaml'), HOUSEBOT.replaceAll('housebot', 'aardvark'));
    writeFileSync(join(agents, 'housebot.yaml'), `${HOUSEBOT}\t`.replace('logins', 'logns'));

    expect(restart().numbers.slice(number)).toEqual(['housebot', 'aardvark']);
    expect(restart().problems).toEqual([expect.objectContaining({ file: join(agents, 'housebot.yaml') })]);
    expect(findAgent('housebot').logins).toEqual(['~/.housebot/token.json']);
  });

  test('can be checked by itself', () => {
    const path = folder({ 'good.yaml': HOUSEBOT, 'bad.yaml': HOUSEBOT.replace('hooks:', 'hoks:') });
    const check = (name) =>
      spawnSync(process.execPath, [packagePath('bin/akctl'), 'policy', 'check', name], { cwd: path, encoding: 'utf8' });
    expect(check('good.yaml')).toMatchObject({ status: 0, stdout: 'agent housebot, 0 errors\n' });
    expect(check('bad.yaml')).toMatchObject({ status: 1, stdout: expect.stringContaining('bad.yaml:8:1: hoks') });
  });

  test('in a folder that was named and is missing is an error', () => {
    expect(() => loadConfig({ search: [], env: { AGENTKNOX_AGENTDIR: '/nowhere' } })).toThrow('a folder that exists');
  });

  test('past the limit of agents is refused', () => {
    const names = Array.from({ length: 16 - SHIPPED.agents.length }, (_, index) => `bot${index}`);
    const files = names.map((name) => [`${name}.yaml`, HOUSEBOT.replaceAll('housebot', name)]);
    const { numbers, problems } = readCatalog(folder(Object.fromEntries(files)));
    expect([new Set(numbers).size, problems.map(formatDiagnostic)]).toEqual([
      16,
      [expect.stringContaining('at most 15 agents')],
    ]);
  });
});

describe('run keeps work from a shared service', () => {
  const launch = (agent, command, env = { HOME: '/h' }) => withoutSharedService({ agent, command, env });
  const SWITCH = ['-c', 'features.daemon_auto_start=false'];

  test("by the vendor's switch, which goes before the agent's own arguments", () => {
    expect(launch('codex', ['codex', 'resume']).command).toEqual(['codex', ...SWITCH, 'resume']);
    expect(launch('codex', ['node', '/a/bin/codex', 'go']).command).toEqual(['node', '/a/bin/codex', ...SWITCH, 'go']);
    expect(launch('codex', ['npx', 'codex']).command).toEqual(['npx', 'codex']);
    expect(launch('cline', ['cline']).env).toMatchObject({ CLINE_SANDBOX_DATA_DIR: '/h/.cline/data' });
    expect(launch('cline', ['cline'], { CLINE_DIR: '/c' }).env).toMatchObject({ CLINE_SANDBOX_DATA_DIR: '/c/data' });
  });

  test('or by a folder of links that leaves the shared service out', () => {
    const home = folder({ '.claude.json': '{}' });
    mkdirSync(join(home, '.claude/daemon'), { recursive: true });
    for (const name of ['daemon.lock', 'settings.json']) writeFileSync(join(home, '.claude', name), '');
    const { env } = launch('claude-code', ['claude', '--bg', 'go'], { HOME: home });

    const links = readdirSync(env.CLAUDE_CONFIG_DIR).map((name) => readlinkSync(join(env.CLAUDE_CONFIG_DIR, name)));
    expect(links.map((link) => link.slice(home.length + 1)).join(' ')).toBe(
      '.claude.json .claude/history.jsonl .claude/plugins .claude/projects .claude/settings.json',
    );
    expect(env.CLAUDE_SECURESTORAGE_CONFIG_DIR).toBe(join(home, '.claude'));
    expect(env).not.toHaveProperty('CLAUDE_CODE_DISABLE_AGENT_VIEW');
  });
});
