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
])('strictly, %s with %j keeps %j', async (agent, settings, kept) => {
  const all = [...KEYS, ...CLOUDS, ...NEVER];
  const env = { ...set(all), ...settings };
  expect(cleanEnvironment(env, { agent: findAgent(agent), clouds: await cloudsOf({ agent, env }) }, [], true)).toEqual({
    stripped: [],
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

const byDefault = (env) => cleanEnvironment(env, { agent: findAgent('claude-code'), clouds: [] }, []);

test('by default, settings pass as they are', () => {
  const env = {
    ...{ NODE_ENV: 'test', CC: 'clang', CFLAGS: '-O2 -g', AWS_PROFILE: 'staging', KUBECONFIG: '/k', PGHOST: 'db' },
    ...{
      npm_config_registry: 'https://npm.example/',
      PIP_INDEX_URL: 'http://127.0.0.1:3141/simple',
      PYTHONPATH: 'src',
    },
    ...{ NODE_OPTIONS: '--max-old-space-size=8192', LD_LIBRARY_PATH: '/opt/cuda/lib', DOCKER_HOST: 'ssh://me@build' },
    ...{ GOOGLE_APPLICATION_CREDENTIALS: __filename, AWS_WEB_IDENTITY_TOKEN_FILE: '/run/t', PASSWORD_STORE_DIR: 'p' },
    ...{ TOKENIZERS_PARALLELISM: 'false', MAX_TOKENS: '4096', npm_config_always_auth: 'true', GIT_CONFIG_KEY_0: 'a.b' },
    ...{ DATABASE_URL: 'postgres://app@localhost:5432/dev', ANTHROPIC_API_KEY: 'its-own', EMPTY: '' },
  };
  expect(byDefault(env)).toEqual({ env, dropped: [], stripped: [] });
});

test('by default, what is secret by its name or value, or injects code, stays behind', () => {
  const env = {
    ...set(['NPM_TOKEN', 'PGPASSWORD', 'MYSQL_PWD', 'OPENAI_API_KEY_2', 'GITHUB_TOKEN_WORK', 'TF_VAR_db_password']),
    ...set([
      'AWS_ACCESS_KEY_ID',
      'AWS_SECRET_ACCESS_KEY',
      'BW_SESSION',
      'SLACK_WEBHOOK_URL',
      'BUNDLE_GEMS__EXAMPLE__COM',
    ]),
    ...set(['LD_PRELOAD', 'LD_AUDIT', 'BASH_ENV']),
    ...{ NODE_OPTIONS: '--no-warnings --require=./hook.js', BUN_OPTIONS: '-r hook.js' },
    ...{ WORK: `ghp_${'a1'.repeat(18)}`, CONNECTION: 'Server=db;User Id=sa;Password=hunter22;' },
    SIGNING: '-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n-----END OPENSSH PRIVATE KEY-----',
  };
  expect(byDefault(env)).toEqual({ env: {}, dropped: Object.keys(env).sort(), stripped: [] });
});

test.each([
  ['DATABASE_URL', 'postgres://app:hunter22@db.example/prod', 'postgres://app@db.example/prod'],
  ['REDIS_URL', 'redis://:p@ss@cache:6379', 'redis://cache:6379'],
  ['PIP_EXTRA_INDEX_URL', 'https://a:b1@x.example/s https://y.example/s', 'https://a@x.example/s https://y.example/s'],
  ['GOPROXY', `https://ghp_${'a1'.repeat(18)}@go.example,direct`, 'https://go.example,direct'],
  ['GIT_CONFIG_VALUE_0', 'Authorization: Bearer abcdef0123456789', ''],
])('%s goes on without its login', (name, value, passed) => {
  expect(byDefault({ [name]: value })).toEqual({ env: { [name]: passed }, dropped: [], stripped: [name] });
});
