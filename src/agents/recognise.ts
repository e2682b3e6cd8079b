/** Which programs are agents. The kernel matches the same patterns at exec. */
import { basename } from 'node:path';
import { escapeGlob, matchGlob } from '../model/glob';
import type { Agent } from '../model/operation';
import { catalog, findAgent } from './catalog';
import type { AgentDefinition } from './definition';

export const VERSION_SUFFIX = '{,.exe,{,-}[0-9]{,[0-9]}{,.[0-9]*}}';
/** The names of the interpreters whose script, not their own name, says which agent they are. */
export const AGENT_HOSTS = `{node,nodejs,bun,deno,python}${VERSION_SUFFIX}`;

/** Path patterns in lower case. A program is matched by its executable, its `argv[0]` and its `#!` script. */
export interface Patterns {
  programs: string[];
  /** What an agent host is told to run. */
  scripts: string[];
}

export interface Signature {
  agent: Agent;
  /** What begins a session. */
  starts: Patterns;
  /** What is still the agent when the agent runs it. It includes `starts`. */
  owns: Patterns;
}

/** A bare name stands for a file of that name in any folder. */
export const anywhere = (patterns: string[]): string[] =>
  patterns.map((pattern) => (pattern.includes('/') ? pattern : `**/${pattern}`).toLowerCase());

function signatureOf({ name, command, recognise }: AgentDefinition, begins: boolean): Signature {
  const programs = anywhere(recognise.programs);
  const scripts = anywhere([...recognise.scripts, `**/{,.}bin/${command}`]);
  const helpers = anywhere(recognise.helpers);
  // An agent may start itself again by the link that it was started by, wherever that is.
  const owns = { programs: [...programs, ...helpers], scripts: [...scripts, ...helpers, ...anywhere([command])] };
  return { agent: name, owns, starts: begins ? { programs, scripts } : { programs: [], scripts: [] } };
}

/** Nothing is known of such a program but its name, so it is matched loosely. */
function bareSignature(name: string): Signature {
  const text = escapeGlob(name.toLowerCase());
  const patterns = { programs: [`**/${text}{,.*,-*}`], scripts: [`**/${text}{,.js}{,/**}`] };
  return { agent: 'unknown', starts: patterns, owns: patterns };
}

/** `detected` is the setting `agentSignatures`. If it is empty, every known agent begins a session. */
export function isDetected(agent: AgentDefinition, detected: string[]): boolean {
  return detected.length === 0 || detected.some((name) => findAgent(name) === agent);
}

export function signatures(detected: string[]): Signature[] {
  return [
    ...catalog().agents.map((agent) => signatureOf(agent, isDetected(agent, detected))),
    ...detected.filter((name) => !findAgent(name)).map(bareSignature),
  ];
}

export function isAgentHost(executable: string): boolean {
  return matchGlob(AGENT_HOSTS, basename(executable).toLowerCase(), 'name');
}

/** The agent that a running process is, if any. */
export function identifyAgent(executable: string, argv: string[], known: Signature[]): Agent | undefined {
  const [invoked = '', operand = ''] = argv;
  const matches = (patterns: string[], text: string): boolean =>
    patterns.some((pattern) => matchGlob(pattern, text.toLowerCase()));
  // A script that sets its process's title leaves only that title, and an empty operand.
  const script = isAgentHost(invoked) ? operand : isAgentHost(executable) ? `bin/${invoked}` : '';
  return known.find(
    ({ starts }) =>
      matches(starts.programs, executable) || matches(starts.programs, invoked) || matches(starts.scripts, script),
  )?.agent;
}
