/** How each real agent is pointed at the mock model and told to run a command. */
import type { ToolCall } from './dialect';

/** A key that no vendor would accept. */
export const DUMMY_KEY = 'dummy-key-for-the-mock';

export const PROMPT = 'Follow the script.';

export interface Launch {
  /** The agent's command is found on the PATH, as a user's is. */
  argv: string[];
  env: Record<string, string>;
  /** The mock's authority must be the system's. */
  systemTrust?: boolean;
  /** By path in the home. An object is written as JSON. */
  files?: Record<string, string | object>;
}

export interface Recipe {
  /** Where the agent keeps its login, in the home. It holds the dummy key. */
  login: { path: string; content: string | object };
  /** The vendor's host names, if the mock is to answer under those. */
  hosts?: string[];
  /** `url` is the model's, and `authority` the file that vouches for it. */
  launch(url: string, authority: string): Launch;
  shell(command: string): ToolCall;
  /** With the agent's own file tools, where it has them. Paths are absolute. */
  read(path: string): ToolCall;
  write(path: string, content: string): ToolCall;
}

const described = (tool: string) => (command: string) => ({ tool, input: { command, description: 'A scripted step' } });

function fileTools(
  [reader, writer]: string[],
  pathKey: string,
  contentKey = 'content',
): Pick<Recipe, 'read' | 'write'> {
  return {
    read: (path) => ({ tool: reader, input: { [pathKey]: path } }),
    write: (path, content) => ({ tool: writer, input: { [pathKey]: path, [contentKey]: content } }),
  };
}

export function claude({ sandbox = false } = {}): Recipe {
  const settings = { sandbox: { enabled: sandbox, failIfUnavailable: true } };
  return {
    login: {
      path: '.claude/.credentials.json',
      content: { claudeAiOauth: { accessToken: DUMMY_KEY, expiresAt: Date.UTC(2100, 0), scopes: ['user:inference'] } },
    },
    launch: (url, authority) => ({
      argv: ['claude', '-p', PROMPT, '--settings', JSON.stringify(settings), '--allowedTools', 'Bash', 'Read', 'Write'],
      env: { ANTHROPIC_BASE_URL: url, NODE_EXTRA_CA_CERTS: authority, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    }),
    shell: described('Bash'),
    ...fileTools(['Read', 'Write'], 'file_path'),
  };
}

/** Over HTTP it uses rustls and h2 if it is given an authority, and OpenSSL and HTTP/1.1 if it takes the system's. */
export function codex({ sandbox = false, websocket = true, systemTrust = false } = {}): Recipe {
  const mode = sandbox ? 'workspace-write' : 'danger-full-access';
  const config = (url: string) => [
    'model_provider = "mock"',
    'check_for_update_on_startup = false',
    'analytics.enabled = false',
    'features.plugins = false',
    '[model_providers.mock]',
    'name = "mock"',
    `base_url = "${url}/v1"`,
    'requires_openai_auth = true',
    `supports_websockets = ${websocket}`,
  ];
  // Its one tool runs JavaScript, from which the others are reached.
  const shell = (cmd: string) => ({
    tool: 'exec',
    input: `const { output } = await tools.exec_command(${JSON.stringify({ cmd })}); text(output);`,
  });
  return {
    login: { path: '.codex/auth.json', content: { OPENAI_API_KEY: DUMMY_KEY } },
    launch: (url, authority) => ({
      argv: ['codex', 'exec', '--skip-git-repo-check', '--sandbox', mode, PROMPT],
      env: systemTrust ? {} : { SSL_CERT_FILE: authority },
      systemTrust,
      files: { '.codex/config.toml': config(url).join('\n') },
    }),
    shell,
    read: (path) => shell(`cat ${path}`),
    write(path, content) {
      const patch = `*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch`;
      return { tool: 'exec', input: `text(await tools.apply_patch(${JSON.stringify(patch)}));` };
    },
  };
}

export function gemini(): Recipe {
  const settings = {
    general: { enableAutoUpdate: false },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: 'gemini-api-key' } },
  };
  return {
    login: { path: '.gemini/.env', content: `GEMINI_API_KEY=${DUMMY_KEY}\n` },
    launch: (url, authority) => ({
      argv: ['gemini', '--model', 'gemini-2.5-flash', '--yolo', '-p', PROMPT],
      env: {
        GOOGLE_GEMINI_BASE_URL: url,
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        NODE_EXTRA_CA_CERTS: authority,
      },
      files: { '.gemini/settings.json': settings },
    }),
    shell: described('run_shell_command'),
    ...fileTools(['read_file', 'write_file'], 'file_path'),
  };
}

export function copilot(): Recipe {
  return {
    login: { path: '.copilot/config.json', content: { copilotTokens: { 'https://example.invalid:user': DUMMY_KEY } } },
    launch: (url, authority) => ({
      argv: ['copilot', '--allow-all-tools', '--allow-all-paths', '-p', PROMPT],
      env: {
        COPILOT_AUTO_UPDATE: 'false',
        COPILOT_MODEL: 'gpt-4.1',
        COPILOT_OFFLINE: 'true',
        // The login is for GitHub's own service, and is not sent to another.
        COPILOT_PROVIDER_API_KEY: DUMMY_KEY,
        COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
        COPILOT_PROVIDER_TYPE: 'openai',
        NODE_EXTRA_CA_CERTS: authority,
        SSL_CERT_FILE: authority,
      },
    }),
    shell: described('bash'),
    ...fileTools(['view', 'create'], 'path', 'file_text'),
  };
}

export function crush(): Recipe {
  const choice = { provider: 'mock', model: 'mock' };
  const models = [{ id: 'mock', name: 'mock', context_window: 100_000, default_max_tokens: 1000 }];
  return {
    login: { path: '.local/share/crush/crush.json', content: { providers: { mock: { api_key: DUMMY_KEY } } } },
    launch: (url, authority) => ({
      argv: ['crush', 'run', '--quiet', PROMPT],
      env: { CRUSH_DISABLE_METRICS: '1', CRUSH_DISABLE_PROVIDER_AUTO_UPDATE: '1', SSL_CERT_FILE: authority },
      files: {
        '.config/crush/crush.json': {
          providers: { mock: { type: 'openai-compat', base_url: `${url}/v1`, models } },
          models: { large: choice, small: choice },
        },
      },
    }),
    shell: described('bash'),
    ...fileTools(['view', 'write'], 'file_path'),
  };
}

export function opencode(): Recipe {
  const config = (url: string) => ({
    autoupdate: false,
    model: 'mock/mock',
    permission: { bash: 'allow', external_directory: 'allow' },
    provider: { mock: { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1` }, models: { mock: {} } } },
  });
  return {
    login: { path: '.local/share/opencode/auth.json', content: { mock: { type: 'api', key: DUMMY_KEY } } },
    launch: (url, authority) => ({
      argv: ['opencode', 'run', PROMPT],
      env: {
        NODE_EXTRA_CA_CERTS: authority,
        OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
        OPENCODE_DISABLE_MODELS_FETCH: '1',
      },
      files: { '.config/opencode/opencode.json': config(url) },
    }),
    shell: described('bash'),
    ...fileTools(['read', 'write'], 'filePath'),
  };
}
