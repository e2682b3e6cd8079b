/** What each tool can do, going by its name. */
import type { IntentClass } from '../model/events';
import { type Catalog, catalog } from './catalog';
import type { AgentDefinition } from './definition';

/** From the class that leads one to expect least, to the one that may do anything. */
export const INTENT_CLASSES: IntentClass[] = ['read', 'write', 'network', 'exec'];

/** Names that are usual among agents which have no file. */
const USUAL: AgentDefinition['tools'] = {
  read: ['cat', 'search'],
  write: ['create_file', 'edit_file', 'str_replace'],
  network: ['Fetch', 'browser'],
  exec: ['Execute', 'Shell', 'run', 'run_command', 'run_terminal_cmd'],
  harmless: [],
};

/** The tools that the vendors' APIs define, whichever agent asks for them. The server runs most of them. */
const OF_APIS: AgentDefinition['tools'] = {
  read: ['file_search'],
  write: ['apply_patch', 'text_editor_code_execution'],
  network: ['google_maps', 'google_search_image', 'google_search_web', 'url_context', 'web_fetch', 'web_search'],
  exec: ['bash_code_execution', 'code_execution', 'code_interpreter', 'computer', 'local_shell', 'program', 'shell'],
  harmless: ['advisor', 'image_generation', 'tool_search', 'tool_search_tool_bm25', 'tool_search_tool_regex'],
};

interface Tools {
  classes: ReadonlyMap<string, IntentClass>;
  known: ReadonlySet<string>;
}

const built = new WeakMap<Catalog, Tools>();

/** A session may start any agent, so all agents' names count. Where two disagree, the wider class holds. */
function tools(): Tools {
  const source = catalog();
  let found = built.get(source);
  if (!found) {
    const lists = [USUAL, OF_APIS, ...source.agents.map((agent) => agent.tools)];
    const named = (intent: IntentClass): [string, IntentClass][] =>
      lists.flatMap((list) => list[intent]).map((name) => [name, intent]);
    const known = new Set(lists.flatMap((list) => Object.values(list).flat()));
    built.set(source, (found = { classes: new Map(INTENT_CLASSES.flatMap(named)), known }));
  }
  return found;
}

/** The class of each tool that has one. MCP tools, harmless ones and unknown ones have none. */
export function toolClasses(): ReadonlyMap<string, IntentClass> {
  return tools().classes;
}

export function isKnownTool(name: string): boolean {
  return tools().known.has(name);
}
