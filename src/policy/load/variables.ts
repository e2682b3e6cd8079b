/** Lists that a rule takes from the agents' files: `${agents.logins}` for every agent's, `${agent.logins}` for its own. */
import { agentNames, findAgent, modelHosts, ofAllAgents } from '../../agents/catalog';
import { CLOUD_NAMES, CLOUDS } from '../../agents/clouds';
import type { AgentDefinition } from '../../agents/definition';
import type { Rule } from '../../model/rule';
import { ENVIRONMENT } from '../../model/secrets';
import { UNKEPT_NAMES } from '../../model/undo';
import { GIT_PROGRAM_KEYS } from '../git-settings';
import { PLACES } from '../places';
import { PLAIN_TOOLS, SECRET_PLACES } from '../secret-places';
import { TOOL_PATHS } from '../tool-paths';
import { unknown } from './diagnostic';
import type { Reader } from './values';

type Lists<T> = Record<string, (agent: AgentDefinition) => T[]>;

const PATHS: Lists<string> = {
  state: ({ state }) => state,
  stateFolders: ({ state }) => state.filter((path) => path.endsWith('/**')).map((path) => path.slice(0, -3)),
  logins: ({ logins }) => logins,
  hooks: ({ hooks }) => hooks,
  projectHooks: ({ projectHooks }) => projectHooks,
  choices: ({ choices }) => choices,
  settings: ({ settings }) => settings,
  downloads: ({ downloads }) => downloads,
  shellSnapshots: ({ shellSnapshots }) => shellSnapshots,
  sockets: ({ service, peers }) => [...service.sockets, ...peers],
  inboxes: ({ service }) => service.inboxes,
  // An update replaces the command, often by way of a hidden name.
  launchers: ({ command }) => [`**/bin/{,.}${command}{,-*,.*}`],
  keyringUsers: ({ keyring }) => (keyring ? ['/**'] : []),
};

const OWN = /^\$\{agent\.(\w+)\}$/;
const PATH_FIELDS = ['path', 'except', 'by', 'exceptBy'] as const;

/** The names that each kind of field takes, and what they stand for. */
function table<T>(lists: Lists<T>, more: [name: string, values: T[]][] = []): Map<string, () => T[]> {
  return new Map([
    ...Object.entries(lists).map(([name, pick]) => [`\${agents.${name}}`, () => ofAllAgents(pick)] as const),
    ...more.map(([name, values]) => [`\${${name}}`, () => values] as const),
  ]);
}

function named(family: string, lists: Record<string, string[]>): [name: string, paths: string[]][] {
  return Object.entries(lists).map(([name, paths]) => [`${family}.${name}`, paths]);
}

const CREDENTIALS = CLOUD_NAMES.map((name): [string, string[]] => [`${name}.credentials`, CLOUDS[name].credentials]);
const TOOLS = named('tools', { ...TOOL_PATHS, ...PLAIN_TOOLS });
const PLACE_LISTS = [...named('places', PLACES), ...named('secrets', { ...SECRET_PLACES, environment: [ENVIRONMENT] })];
const UNKEPT = Object.entries(UNKEPT_NAMES).map(([kind, name]): [string, string[]] => [
  `unkept.${kind}`,
  [`\${workspace}${name}`, ...(kind === 'folders' ? [`\${workspace}${name}/**`] : [])],
]);
const OWN_PATHS = Object.keys(PATHS).map((name): [string, string[]] => [`agent.${name}`, [`\${agent.${name}}`]]);

export const SHARED_PATH_LISTS = table(PATHS, [...CREDENTIALS, ...TOOLS, ...PLACE_LISTS]);
/** An `${agent.…}` stands for itself until `perAgent`. */
export const PATH_LISTS = table(PATHS, [...CREDENTIALS, ...TOOLS, ...PLACE_LISTS, ...UNKEPT, ...OWN_PATHS]);
export const ARGUMENT_LISTS = table({}, [['git.programKeys', GIT_PROGRAM_KEYS]]);
export const PORT_LISTS = table({ ports: ({ service }) => service.ports });
export const HOST_LISTS = table(
  { hosts: modelHosts },
  CLOUD_NAMES.map((name) => [`${name}.hosts`, CLOUDS[name].hosts]),
);

/** Lets an entry be the name of a list. */
export function orList<T>(lists: Map<string, () => T[]>, read: Reader<T>): Reader<T | T[]> {
  return (text, place) => {
    if (!/^\$\{\w+\.\w+\}$/.test(text)) return read(text, place);
    const values = lists.get(text)?.();
    if (!values) place.report('error', unknown('list', text, [...lists.keys()]));
    return values;
  };
}

/** A rule that names `${agent.…}` becomes one rule for each group of agents whose lists are the same. */
export function perAgent(rule: Rule): Rule[] {
  const { system, selector } = rule;
  const fields = PATH_FIELDS.filter((field) => system?.[field]?.some((text) => OWN.test(text)));
  if (!system || fields.length === 0) return [rule];

  const groups = new Map<string, Rule>();
  for (const name of selector.agents.includes('*') ? agentNames() : selector.agents) {
    const agent = findAgent(name);
    const expand = (text: string): string[] => {
      const pick = PATHS[OWN.exec(text)?.[1] ?? ''];
      return pick ? (agent ? pick(agent) : []) : [text];
    };
    const lists = Object.fromEntries(fields.map((field) => [field, system[field]?.flatMap(expand)]));
    const key = JSON.stringify(lists);
    const agents = [...(groups.get(key)?.selector.agents ?? []), name];
    groups.set(key, { ...rule, selector: { ...selector, agents }, system: { ...system, ...lists } });
  }
  return [...groups.values()];
}
