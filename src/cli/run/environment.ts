/** Which of the caller's variables a command gets. In a pattern, a final `*` stands for any ending. */
import { cloudSwitches } from '../../agents/cloud-use';
import { type CloudName, CLOUDS, VENDOR_VARIABLES } from '../../agents/clouds';
import type { AgentDefinition } from '../../agents/definition';
import { injectsCode, isNamedAsSecret, withoutSecrets } from './secret-variables';

const words = (...lines: string[]): string[] => lines.join(' ').split(' ');

/** These always pass, as they are. */
const ORDINARY = words(
  'PATH HOME USER LOGNAME SHELL PWD OLDPWD SHLVL _ LANG LANGUAGE LC_* TZ TMPDIR HOSTNAME CI XDG_*',
  'EDITOR VISUAL PAGER LESS MANPATH SSH_AUTH_SOCK GIT_CONFIG_GLOBAL GIT_EDITOR GIT_AUTHOR_* GIT_COMMITTER_*',
  'GIT_OPTIONAL_LOCKS',
  // Terminals.
  'TERM TERMINFO TERMINFO_DIRS TERM_PROGRAM TERM_PROGRAM_VERSION COLORTERM COLORFGBG COLUMNS LINES LS_COLORS NO_COLOR',
  'FORCE_COLOR CLICOLOR CLICOLOR_FORCE TMUX TMUX_PANE STY VTE_VERSION KITTY_WINDOW_ID WT_SESSION SSH_TTY GPG_TTY',
  // Proxies and CA bundles.
  'HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA NODE_USE_ENV_PROXY REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO',
  // Where toolchains are.
  'GOPATH GOROOT GOBIN GOCACHE GOMODCACHE CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME JAVA_HOME GRADLE_USER_HOME MAVEN_HOME',
  'ANDROID_HOME DOTNET_ROOT NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_DIR VIRTUAL_ENV PYENV_ROOT',
  'CONDA_PREFIX GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR SDKMAN_DIR HOMEBREW_PREFIX PKG_CONFIG_PATH',
);

/** Cloud credentials count only where the agent reaches its model through that cloud. */
function providerSettings(agent: AgentDefinition, clouds: CloudName[], env: NodeJS.ProcessEnv): string[] {
  return [
    ...[...agent.variables, ...agent.endpoints, ...cloudSwitches(agent)],
    ...agent.firstOf.filter((name) => env[name]).slice(0, 1),
    ...(agent.anyVendor ? VENDOR_VARIABLES : []),
    ...clouds.flatMap((cloud) => CLOUDS[cloud].variables),
  ];
}

export interface Cleaned {
  env: NodeJS.ProcessEnv;
  /** The names of the variables that stay behind. */
  dropped: string[];
  /** The names of those that go on with a login taken out of a URL. */
  stripped: string[];
}

/** These are for `run` itself, or tell how it was started. They are not worth a notice. */
const OURS = /^(?:AGENTKNOX|SUDO)_/;

/** What a variable that no list names is passed on as. */
function harmlessValue(name: string, value: string): string | undefined {
  if (injectsCode(name, value) || isNamedAsSecret(name, value)) return undefined;
  // Git refuses to run if one of its numbered settings has no value.
  return withoutSecrets(value) ?? (name.startsWith('GIT_CONFIG_VALUE_') ? '' : undefined);
}

/** With `strict`, only the listed variables pass. */
export function cleanEnvironment(
  env: NodeJS.ProcessEnv,
  { agent, clouds }: { agent?: AgentDefinition; clouds: CloudName[] },
  keep: string[],
  strict = false,
): Cleaned {
  const patterns = [...ORDINARY, ...(agent ? providerSettings(agent, clouds, env) : []), ...keep];
  const isListed = (name: string): boolean =>
    patterns.some((pattern) => (pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern));
  const cleaned: Cleaned = { env: {}, dropped: [], stripped: [] };
  for (const name of Object.keys(env).sort()) {
    const value = env[name] ?? '';
    if (OURS.test(name) && !isListed(name)) continue;
    const passed = isListed(name) ? value : strict ? undefined : harmlessValue(name, value);
    if (passed !== undefined) cleaned.env[name] = passed;
    if (passed !== value) cleaned[passed === undefined ? 'dropped' : 'stripped'].push(name);
  }
  return cleaned;
}
