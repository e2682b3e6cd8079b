/** Works out whether an agent reaches its model through a cloud, and so needs that cloud's login. */
import { CLOUD_NAMES, type CloudName } from './clouds';
import type { AgentDefinition } from './definition';

export interface Surroundings {
  variables: Record<string, string | undefined>;
  homes: string[];
  workspaces: string[];
  /** Resolves to a settings file's text. Rejects if the file cannot be read. */
  read(path: string): Promise<string>;
}

/** The variables that `cloudsInUse` looks at. */
export function cloudSwitches(agent: AgentDefinition | undefined): string[] {
  return Object.values(agent?.clouds ?? {}).flatMap((use) => use.variables);
}

function pathsOf(file: string, { homes, workspaces }: Surroundings): string[] {
  const rest = file.slice(file.indexOf('/'));
  return (file.startsWith('~') ? homes : workspaces).map((root) => root + rest);
}

export async function cloudsInUse(agent: AgentDefinition | undefined, around: Surroundings): Promise<CloudName[]> {
  async function isUsed(cloud: CloudName): Promise<boolean> {
    const { variables = [], files = [], holding = '' } = agent?.clouds[cloud] ?? {};
    if (variables.some((name) => !/^(0|false|no|off|)$/i.test(around.variables[name] ?? ''))) return true;
    const paths = files.flatMap((file) => pathsOf(file, around));
    const texts = await Promise.all(paths.map((path) => around.read(path).catch(() => undefined)));
    return texts.some((text) => text !== undefined && new RegExp(holding, 'm').test(text));
  }
  const used = await Promise.all(CLOUD_NAMES.map(isUsed));
  return CLOUD_NAMES.filter((_, index) => used[index]);
}
