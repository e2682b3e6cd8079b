/** Which of the caller's variables a command gets. In a pattern, a final `*` stands for any ending. */
import { cloudSwitches } from '../../agents/cloud-use';
import { type CloudName, CLOUDS, VENDOR_VARIABLES } from '../../agents/clouds';
import type { AgentDefinition } from '../../agents/definition';

const words = (...lines: string[]): string[] => lines.join(' ').split(' ');

const ORDINARY = words(
  'PATH HOME USER LOGNAME SHELL PWD OLDPWD SHLVL _ LANG LANGUAGE LC_* TZ TMPDIR HOSTNAME CI XDG_*',
  'EDITOR VISUAL PAGER LESS MANPATH SSH_AUTH_SOCK GIT_CONFIG_GLOBAL GIT_EDITOR GIT_AUTHOR_* GIT_COMMITTER_*',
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

export function cleanEnvironment(
  env: NodeJS.ProcessEnv,
  { agent, clouds }: { agent?: AgentDefinition; clouds: CloudName[] },
  keep: string[],
): { env: NodeJS.ProcessEnv; dropped: string[] } {
  const patterns = [...ORDINARY, ...(agent ? providerSettings(agent, clouds, env) : []), ...keep];
  const stays = (name: string): boolean =>
    patterns.some((pattern) => (pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern));
  // Ours have done their job by now, and are not worth a notice.
  const dropped = Object.keys(env).filter((name) => !stays(name) && !name.startsWith('AGENTKNOX_'));
  return { env: Object.fromEntries(Object.entries(env).filter(([name]) => stays(name))), dropped: dropped.sort() };
}
