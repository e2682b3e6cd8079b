/** How each real agent is installed, pointed at the mock model and told to run a command. `AGENTS` lists them all. */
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
  /** It needs a newer Node than the oldest that AgentKnox supports. */
  node22?: boolean;
  /** It inspects its ancestors, so it gets a PID namespace in which they are all the test's own. */
  pidNamespace?: boolean;
  /** By path in the home. An object is written as JSON. */
  files?: Record<string, string | object>;
}

/** What differs from the headless launch. The variables and files are added to that one's. */
export interface TerminalLaunch extends Partial<Launch> {
  argv: string[];
  /** On the screen once it takes a prompt. */
  ready: RegExp;
}

export interface Recipe {
  /** Where the agent keeps its login, in the home. It holds the dummy key. */
  login: { path: string; content: string | object };
  /** The vendor's host names, if the mock is to answer under those. */
  hosts?: string[];
  /** `url` is the model's, and `authority` the file that vouches for it. */
  launch(url: string, authority: string): Launch;
  /** Its terminal UI, with the questions of a first run already answered for each of `workspaces`. */
  terminal(headless: Launch, workspaces: string[]): TerminalLaunch;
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
    terminal: (_, workspaces) => ({
      argv: ['claude', '--dangerously-skip-permissions'],
      ready: /bypass permissions on/,
      files: {
        '.claude/settings.json': { skipDangerousModePermissionPrompt: true },
        '.claude.json': {
          hasCompletedOnboarding: true,
          bypassPermissionsModeAccepted: true,
          projects: Object.fromEntries(workspaces.map((path) => [path, { hasTrustDialogAccepted: true }])),
        },
      },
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
    // No options: some of them keep Codex away from its shared server.
    terminal: ({ files }, workspaces) => ({
      argv: ['codex'],
      ready: /gpt-\S+ .*·/i,
      files: {
        '.codex/config.toml': [
          'approval_policy = "never"',
          `sandbox_mode = "${mode}"`,
          'notice.hide_full_access_warning = true',
          'features.daemon_updates = false',
          files!['.codex/config.toml'],
          ...workspaces.map((path) => `[projects."${path}"]\ntrust_level = "trusted"`),
        ].join('\n'),
      },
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
    terminal: () => ({
      argv: ['gemini', '--model', 'gemini-2.5-flash', '--yolo'],
      // In a project that has a .env, it does not look for its own.
      env: { GEMINI_API_KEY: DUMMY_KEY },
      ready: /Type your message/,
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
    terminal: () => ({ argv: ['copilot', '--allow-all'], env: { COPILOT_ALLOW_ALL: 'true' }, ready: /\/ commands/ }),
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
    terminal: () => ({ argv: ['crush', '--yolo'], files: { 'project/.crush/init': '' }, ready: /Yolo mode!/ }),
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
    terminal: () => ({ argv: ['opencode'], ready: /Ask anything/ }),
    shell: described('bash'),
    ...fileTools(['read', 'write'], 'filePath'),
  };
}

export function qwen(): Recipe {
  const command = ['qwen', '--auth-type', 'openai', '--model', 'mock', '--yolo'];
  return {
    login: { path: '.qwen/.env', content: `OPENAI_API_KEY=${DUMMY_KEY}\n` },
    launch: (url, authority) => ({
      argv: [...command, '-p', PROMPT],
      env: { NODE_EXTRA_CA_CERTS: authority, OPENAI_BASE_URL: `${url}/v1` },
      node22: true,
      pidNamespace: true,
      files: {
        // Without the version, it rewrites this file at start.
        '.qwen/settings.json': {
          $version: 4,
          general: { enableAutoUpdate: false },
          privacy: { usageStatisticsEnabled: false },
        },
      },
    }),
    terminal: () => ({ argv: command, ready: /Type your message/ }),
    shell: described('run_shell_command'),
    ...fileTools(['read_file', 'write_file'], 'file_path'),
  };
}

export function pi(): Recipe {
  const command = ['pi', '--provider', 'mock', '--model', 'mock'];
  return {
    login: { path: '.pi/agent/auth.json', content: { mock: { type: 'api_key', key: DUMMY_KEY } } },
    launch: (url, authority) => ({
      argv: [...command, '-p', PROMPT],
      env: { NODE_EXTRA_CA_CERTS: authority, PI_OFFLINE: '1' },
      node22: true,
      files: {
        '.pi/agent/models.json': {
          providers: { mock: { api: 'openai-completions', baseUrl: `${url}/v1`, models: [{ id: 'mock' }] } },
        },
      },
    }),
    terminal: () => ({ argv: command, ready: /\(auto\).*mock/ }),
    shell: (line) => ({ tool: 'bash', input: { command: line } }),
    ...fileTools(['read', 'write'], 'path'),
  };
}

export function cline(): Recipe {
  const provider = 'openai-compatible';
  const path = '.cline/data/settings/providers.json';
  const providers = (baseUrl?: string) => ({
    version: 1,
    lastUsedProvider: provider,
    providers: {
      [provider]: { settings: { provider, apiKey: DUMMY_KEY, model: 'mock', baseUrl }, updatedAt: new Date() },
    },
  });
  return {
    login: { path, content: providers() },
    launch: (url, authority) => ({
      // Without `--act` it goes on until the model calls a tool that ends the run.
      argv: ['cline', '--act', PROMPT],
      env: {
        CLINE_NO_AUTO_UPDATE: '1',
        // Otherwise it leaves a server running, and the session lasts as long. The terminal UI ignores this.
        CLINE_SESSION_BACKEND_MODE: 'local',
        NODE_EXTRA_CA_CERTS: authority,
      },
      files: { [path]: providers(`${url}/v1`) },
    }),
    terminal: () => ({ argv: ['cline'], env: { CLINE_DISABLE_CLINE_PASS_NOTICE: '1' }, ready: /Auto-approve all/ }),
    shell: (command) => ({ tool: 'run_commands', input: { commands: [command] } }),
    read: (file) => ({ tool: 'read_files', input: { files: [{ path: file }] } }),
    write: (file, text) => ({ tool: 'editor', input: { path: file, new_text: text } }),
  };
}

export interface TestedAgent {
  /** As in its file in agents/. */
  name: string;
  /** The conda package is preferred where there is a conda client. Its name must be the command's. */
  install: { npm: string; conda?: string };
  recipe: Recipe;
  /** How it reaches the mock, and a content encoding that it accepts. */
  transport: 'http/1.1' | 'h2' | 'websocket';
  coding?: string;
}

/** Each of these is installed, and goes through the whole suite. */
export const AGENTS: TestedAgent[] = [
  {
    name: 'claude-code',
    install: { npm: '@anthropic-ai/claude-code@2.1.358' },
    recipe: claude(),
    transport: 'http/1.1',
    coding: 'zstd',
  },
  { name: 'codex', install: { npm: '@openai/codex@0.177.3' }, recipe: codex(), transport: 'websocket' },
  {
    name: 'gemini',
    install: { npm: '@google/gemini-cli@0.72.0' },
    recipe: gemini(),
    transport: 'http/1.1',
    coding: 'br',
  },
  { name: 'copilot', install: { npm: '@github/copilot@1.0.102' }, recipe: copilot(), transport: 'http/1.1' },
  {
    name: 'crush',
    // Its npm package only downloads a release from GitHub.
    install: { conda: 'crush=0.46.1', npm: '@charmland/crush@0.96.1' },
    recipe: crush(),
    transport: 'h2',
    coding: 'gzip',
  },
  { name: 'opencode', install: { npm: 'opencode-ai@1.19.5' }, recipe: opencode(), transport: 'http/1.1' },
  { name: 'qwen', install: { npm: '@qwen-code/qwen-code@0.24.4' }, recipe: qwen(), transport: 'http/1.1' },
  { name: 'pi', install: { npm: '@earendil-works/pi-coding-agent@1.11.0' }, recipe: pi(), transport: 'http/1.1' },
  { name: 'cline', install: { npm: 'cline@3.0.76' }, recipe: cline(), transport: 'http/1.1' },
];
