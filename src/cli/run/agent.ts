/** Which agent a command is, and which clouds it uses. */
import { realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { agentNames, findAgent } from '../../agents/catalog';
import { cloudsInUse } from '../../agents/cloud-use';
import type { CloudName } from '../../agents/clouds';
import type { AgentDefinition } from '../../agents/definition';
import { identifyAgent, signatures } from '../../agents/recognise';
import { findWorkspace } from '../../sensors/workspace';
import { findOnPath, isProgram } from '../is-program';
import type { Launch } from './launcher';

/** The agent that the command itself is, and where that agent's own arguments begin. */
export function recognise(command: string[]): { agent: AgentDefinition; firstArgument: number } | undefined {
  const [typed = '', operand = ''] = command;
  const known = signatures([]);
  const as = (executable: string, argv: string[]): AgentDefinition | undefined =>
    findAgent(identifyAgent(executable, argv, known) ?? '');
  const found = typed.includes('/') ? typed : findOnPath(typed);
  const file = found && isProgram(found) ? realpathSync(found) : '';
  const direct = findAgent(basename(typed)) ?? as(file, [typed]) ?? as('', ['node', file]);
  if (direct) return { agent: direct, firstArgument: 1 };
  const hosted = as('', [typed, operand]);
  return hosted && { agent: hosted, firstArgument: 2 };
}

/** `named` is the value of `--agent`. Undefined stands for `unknown`. */
export function agentOf(command: string[], named: string | undefined): AgentDefinition | undefined {
  if (named === undefined) return recognise(command)?.agent;
  const agent = findAgent(named);
  if (agent || named.trim().toLowerCase() === 'unknown') return agent;
  throw new Error(`--agent: expected one of ${agentNames().join(', ')}, got "${named}"`);
}

export async function cloudsOf({ agent, env, workspace }: Launch): Promise<CloudName[]> {
  const homes = env.HOME ? [env.HOME] : [];
  const { directories } = await findWorkspace({ start: process.cwd(), named: workspace }, homes);
  const read = (path: string): Promise<string> => readFile(path, 'utf8');
  return cloudsInUse(findAgent(agent), { variables: env, homes, workspaces: directories.slice(0, 1), read });
}
