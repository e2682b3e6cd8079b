/** The agents that this process knows: those that ship, and the administrator's. They are read once. */
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import { TABLE_LIMIT } from '../model/generated/bpf';
import type { Agent } from '../model/operation';
import { packagePath } from '../model/package-path';
import { VENDOR_HOSTS } from './clouds';
import type { AgentDefinition } from './definition';
import { type AgentFile, type Problem, problem, readAgentFiles } from './files';

export const DEFAULT_AGENT_DIR = '/etc/agentknox/agents';

/** The numbers that these agents have in the pinned state of every version. */
const FIXED_NUMBERS = ['unknown', 'claude-code', 'codex', 'crush', 'gemini', 'copilot', 'opencode'];
const SHARED_WITH_WORKERS = 'agentknox.catalog';

/** Plain data, which a daemon keeps for its next start. */
export interface Catalog {
  agents: AgentDefinition[];
  /** The index is the kernel's number for the agent. A number that is not in use holds `unknown`. */
  numbers: Agent[];
  /** The administrator's files that are in force. */
  added: Record<string, AgentDefinition>;
  problems: Problem[];
}

let current = getEnvironmentData(SHARED_WITH_WORKERS) as Catalog | undefined;

/** Live sessions carry their agent's number, so an agent keeps the one that it had. */
function numbered(names: Agent[], earlier: Agent[]): Agent[] {
  const numbers = earlier.map((name) => (names.includes(name) ? name : 'unknown'));
  for (const name of names.filter((each) => !numbers.includes(each))) {
    numbers[numbers.length < TABLE_LIMIT.AGENT_SLOTS ? numbers.length : numbers.indexOf('unknown', 1)] = name;
  }
  return numbers;
}

/**
 * A file in `folder` adds an agent, or replaces the shipped one of the same name. One that is invalid is listed in
 * `problems`, and keeps the definition that it had in `earlier`.
 */
export function readCatalog(folder: string, earlier?: Pick<Catalog, 'numbers' | 'added'>): Catalog {
  const shipped = readAgentFiles(packagePath('agents'));
  const byName = new Map(shipped.flatMap(({ definition }) => (definition ? [[definition.name, definition]] : [])));
  const problems = shipped.flatMap((file) => file.problems);
  const added: Catalog['added'] = {};

  function clashOf({ name, command }: AgentDefinition): string | undefined {
    const twin = Object.keys(added).find((path) => added[path]?.name === name);
    if (twin) return `${twin} defines the agent "${name}" too`;
    const rival = [...byName.values()].find((other) => other.command === command && other.name !== name);
    if (rival) return `the command "${command}" belongs to the agent "${rival.name}"`;
    const most = TABLE_LIMIT.AGENT_SLOTS - 1;
    return !byName.has(name) && byName.size === most ? `there can be at most ${most} agents` : undefined;
  }

  function add({ path, problems: found, definition = earlier?.added[path] }: AgentFile): void {
    const clash = definition && clashOf(definition);
    problems.push(...found, ...(clash ? [problem(path, clash)] : []));
    if (definition && !clash) byName.set(definition.name, (added[path] = definition));
  }

  readAgentFiles(folder, folder === process.env.AGENTKNOX_AGENTDIR).forEach(add);
  const numbers = numbered([...byName.keys()], earlier?.numbers ?? FIXED_NUMBERS);
  return { agents: [...byName.values()], numbers, added, problems };
}

/** Makes this the catalog of the process, and of the worker threads that it starts from now on. */
export function useCatalog(catalog: Catalog): Catalog {
  setEnvironmentData(SHARED_WITH_WORKERS, catalog);
  return (current = catalog);
}

export function catalog(): Catalog {
  return current ?? useCatalog(readCatalog(process.env.AGENTKNOX_AGENTDIR || DEFAULT_AGENT_DIR));
}

/** Every name that a session's agent can have. A configured signature, or any other command, is `unknown`. */
export function agentNames(): Agent[] {
  return ['unknown', ...catalog().agents.map(({ name }) => name)];
}

/** Takes an agent's name or its command, in any letter case. */
export function findAgent(typed: string): AgentDefinition | undefined {
  const wanted = typed.trim().toLowerCase();
  return catalog().agents.find(({ name, command }) => name === wanted || command.toLowerCase() === wanted);
}

/** Where the agents' models are, and where their logins are refreshed. */
export function modelHosts(): string[] {
  return ofAllAgents(({ hosts, anyVendor }) => [...hosts, ...(anyVendor ? VENDOR_HOSTS : [])]);
}

/** What `pick` gives for each agent, without repeats. */
export function ofAllAgents<T>(pick: (agent: AgentDefinition) => T[]): T[] {
  return [...new Set(catalog().agents.flatMap(pick))];
}
