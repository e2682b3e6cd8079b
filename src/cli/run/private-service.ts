/**
 * Keeps an agent's work in its session. Some agents hand their work to a service that all of a user's launches share,
 * which no rule of this session would reach. So `run` switches that service off, or gives the session its own.
 */
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { findAgent } from '../../agents/catalog';
import type { AgentDefinition } from '../../agents/definition';
import { matchGlob } from '../../model/glob';
import { shellWord } from '../privileges';
import { recognise } from './agent';
import type { Launch } from './launcher';
import { tell } from './notices';

type PrivateService = NonNullable<AgentDefinition['service']['private']>;

/** In the agent's own folder. It holds one folder for each private service. */
const PRIVATE_FOLDERS = 'agentknox';
const KEPT_MS = 30 * 24 * 3600 * 1000;

/** Under `--user`, root must do nothing in that user's home that the user could not. */
function asUser<T>(user: Launch['user'], work: () => T): T {
  if (!user) return work();
  const [gid = 0, groups = []] = [process.getegid?.(), process.getgroups?.()];
  process.setgroups?.(user.gids);
  process.setegid?.(user.gid);
  process.seteuid?.(user.uid);
  try {
    return work();
  } finally {
    process.seteuid?.(0);
    process.setegid?.(gid);
    process.setgroups?.(groups);
  }
}

function removeOld(parent: string): void {
  for (const name of fs.readdirSync(parent)) {
    const folder = join(parent, name);
    const changedMs = fs.readdirSync(folder).map((entry) => fs.lstatSync(join(folder, entry)).mtimeMs);
    if (Math.max(fs.statSync(folder).mtimeMs, ...changedMs) < Date.now() - KEPT_MS)
      fs.rmSync(folder, { recursive: true });
  }
}

/** Makes a folder of links to all that is in the agent's own, except what belongs to the shared service. */
function linkedFolder(own: string, isMoved: boolean, { apart, shared, beside }: PrivateService): string {
  const parent = join(own, PRIVATE_FOLDERS);
  fs.mkdirSync(parent, { recursive: true, mode: 0o700 });
  removeOld(parent);
  // What the agent would otherwise create in the private folder, where later launches do not look.
  for (const name of shared) {
    if (name.endsWith('/')) fs.mkdirSync(join(own, name), { recursive: true });
    else fs.appendFileSync(join(own, name), '', { mode: 0o600 });
  }
  const folder = fs.mkdtempSync(join(parent, 'run-'));
  const isLinked = (name: string): boolean =>
    ![PRIVATE_FOLDERS, ...apart].some((glob) => matchGlob(glob, name, 'name'));
  const targets = new Map(fs.readdirSync(own).flatMap((name) => (isLinked(name) ? [[name, join(own, name)]] : [])));
  if (!isMoved) for (const name of beside) targets.set(name, join(dirname(own), name));
  for (const [name, target] of targets) fs.symlinkSync(target, join(folder, name));
  return folder;
}

/** Fills in the `~` or `$NAME` that a value starts with. Undefined if that variable is not set. */
function expand(value: string, env: NodeJS.ProcessEnv): string | undefined {
  const [start, name = 'HOME'] = /^(?:~|\$(\w+))/.exec(value) ?? [];
  if (start === undefined) return value;
  return env[name] ? env[name] + value.slice(start.length) : undefined;
}

export function withoutSharedService(request: Launch): Launch {
  const { command, env, user } = request;
  const agent = findAgent(request.agent);
  if (!agent) return request;
  const { switchOff, private: service } = agent.service;

  if (service && command.some((word) => service.when.includes(word))) {
    const moved = env[service.variable];
    const own = moved || expand(service.folder, env);
    if (!own) throw new Error('HOME is not set, so the session cannot have a service of its own. Nothing was run.');
    const folder = asUser(user, () => linkedFolder(own, Boolean(moved), service));
    const variables = {
      ...Object.fromEntries(service.alsoSet.map((name) => [name, env[name] ?? own])),
      [service.variable]: folder,
    };
    const settings = Object.entries(variables).map(([name, value]) => `${name}=${shellWord(value)}`);
    tell(
      `this session has a background service of its own. To reach it, start each ${agent.command} command like this one:`,
    );
    tell(`  env ${settings.join(' ')} ${agent.command} ${service.list}`);
    return { ...request, env: { ...env, ...variables } };
  }

  const variables = Object.entries(switchOff.variables).map(([name, values]) => [
    name,
    env[name] || values.map((value) => expand(value, env)).find(Boolean),
  ]);
  // Behind a wrapper there is no telling where the agent's arguments begin. The rules then refuse it the service.
  const direct = recognise(command);
  const args = direct?.agent === agent ? switchOff.args : [];
  return {
    ...request,
    command: command.toSpliced(direct?.firstArgument ?? 0, 0, ...args),
    env: { ...env, ...Object.fromEntries(variables) },
  };
}
