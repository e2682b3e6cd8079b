/** The agents on the PATH. None of them is run. */
import { readFileSync, realpathSync } from 'node:fs';
import { ofAllAgents } from '../../agents/catalog';
import type { SessionView } from '../../model/events';
import { packagePath } from '../../model/package-path';
import { findOnPath } from '../is-program';
import { ownCommand, shellWord } from '../privileges';
import { coverageOf } from './coverage';
import type { Diagnosis } from './diagnosis';

const commands = (): string[] => ofAllAgents(({ command }) => [command]);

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
  return commands().flatMap((command) => {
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
  return [{ level: 'unknown', subject: 'agents', text: `none of ${commands().join(', ')} is on this PATH` }];
}

/** Shell aliases that send the installed agents through `run`; with none installed, every known agent. */
export function aliases(): string[] {
  const onPath = findOnPath('agentknox');
  const self =
    onPath && realpathSync(onPath) === realpathSync(packagePath('bin/agentknox')) ? ['agentknox'] : ownCommand();
  const installed = installedAgents().map(({ command }) => command);
  return (installed.length > 0 ? installed : commands()).map(
    (command) => `alias ${command}=${shellWord([...self, 'run', '--', command].map(shellWord).join(' '))}`,
  );
}
