/** The agents on the PATH. None of them is run. */
import { readFileSync, realpathSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { SessionView } from '../../model/events';
import { packagePath } from '../../model/package-path';
import { isProgram } from '../is-program';
import { ownCommand, shellWord } from '../privileges';
import { coverageOf } from './coverage';
import type { Diagnosis } from './diagnosis';

const COMMANDS = ['claude', 'codex', 'gemini', 'copilot', 'crush', 'opencode'];

export function findOnPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '');
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

/** The npm package that holds the file, or else its path. */
function originOf(path: string): string {
  const file = realpathSync(path);
  const [, root, name] = /^(.*\/node_modules\/((?:@[^/]+\/)?[^/]+))\//.exec(file) ?? [];
  if (!root) return `a standalone program, ${file}`;
  try {
    const { version } = JSON.parse(readFileSync(`${root}/package.json`, 'utf8')) as { version: string };
    return `npm package ${name} ${version}`;
  } catch {
    return `npm package ${name}`;
  }
}

function installedAgents(): { command: string; path: string }[] {
  return COMMANDS.flatMap((command) => {
    const path = findOnPath(command);
    return path ? [{ command, path }] : [];
  });
}

export async function agentFindings(sessions: SessionView[]): Promise<Diagnosis[]> {
  const found: Diagnosis[] = [];
  for (const { command, path } of installedAgents()) {
    const { text, ...coverage } = await coverageOf(command, path, sessions);
    found.push({ ...coverage, subject: command, text: `${path}, from ${originOf(path)}; ${text}` });
  }
  if (found.length > 0) return found;
  return [{ level: 'unknown', subject: 'agents', text: `none of ${COMMANDS.join(', ')} is on this PATH` }];
}

/** Shell aliases that send the installed agents through `run`; with none installed, every known agent. */
export function aliases(): string[] {
  const onPath = findOnPath('agentknox');
  const self =
    onPath && realpathSync(onPath) === realpathSync(packagePath('bin/agentknox')) ? ['agentknox'] : ownCommand();
  const installed = installedAgents().map(({ command }) => command);
  return (installed.length > 0 ? installed : COMMANDS).map(
    (command) => `alias ${command}=${shellWord([...self, 'run', '--', command].map(shellWord).join(' '))}`,
  );
}
