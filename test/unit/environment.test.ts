import { cleanEnvironment } from '../../src/cli/run/environment';
import { findAgent } from '../../src/agents/catalog';
import { cloudsOf } from '../../src/cli/run/agent';
import { endpointVariables } from '../../src/sensors/model-endpoints';

const KEYS = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GEMINI_API_KEY', 'GH_TOKEN', 'GITHUB_TOKEN'];
const CLOUDS = ['AWS_ACCESS_KEY_ID', 'GOOGLE_APPLICATION_CREDENTIALS'];
const NEVER = ['NPM_TOKEN', 'DATABASE_URL', 'LD_PRELOAD', 'NODE_OPTIONS', 'PYTHONSTARTUP', 'BASH_ENV', 'PATH_TOKEN'];
const set = (names) => Object.fromEntries(names.map((name) => [name, 'x']));

test.each([
  ['unknown', {}, []],
  ['claude-code', {}, ['ANTHROPIC_API_KEY']],
  ['claude-code', { CLAUDE_CODE_USE_BEDROCK: '0' }, ['ANTHROPIC_API_KEY']],
  ['claude-code', { CLAUDE_CODE_USE_BEDROCK: '1' }, ['ANTHROPIC_API_KEY', 'AWS_ACCESS_KEY_ID']],
  ['codex', { CODEX_HOME: '/c' }, ['OPENAI_API_KEY']],
  ['gemini', { GOOGLE_GENAI_USE_VERTEXAI: 'true' }, ['GEMINI_API_KEY', 'GOOGLE_APPLICATION_CREDENTIALS']],
  ['copilot', {}, ['GH_TOKEN']],
  ['copilot', { COPILOT_GITHUB_TOKEN: 'x' }, []],
  ['opencode', {}, KEYS.slice(0, 3)],
])('%s with %j keeps %j', async (agent, settings, kept) => {
  const all = [...KEYS, ...CLOUDS, ...NEVER];
  const env = { ...set(all), ...settings };
  expect(cleanEnvironment(env, { agent: findAgent(agent), clouds: await cloudsOf({ agent, env }) }, [])).toEqual({
    env: { ...set(kept), ...settings },
    dropped: all.filter((name) => !kept.includes(name)).sort(),
  });
});

test('every variable that names a model endpoint reaches some agent', () => {
  const agents = ['claude-code', 'codex', 'gemini', 'copilot'];
  const kept = agents.map(
    (agent) => cleanEnvironment(set(endpointVariables()), { agent: findAgent(agent), clouds: [] }, []).env,
  );
  expect(Object.assign({}, ...kept)).toEqual(set(endpointVariables()));
});
