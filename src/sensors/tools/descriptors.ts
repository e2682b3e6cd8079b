/** What each tool says of itself, so that a grant for one ends when its server changes it. */
import { canonicalJson } from '../../model/approval';
import { growingCache } from '../../model/cache';
import { sha256Hex } from '../../model/sha256';
import { type Fields, isFields } from '../protocols/json';
import { nameIn } from './namespaces';

const TOOLS_KEPT = 1024;
/** Lists of tools nest in a namespace, or under `functionDeclarations`. */
const NESTING_LIMIT = 4;

export interface Descriptors {
  /** Takes the `tools` of a request to a model, or of an MCP server's answer to `tools/list`. */
  learn(tools: unknown): void;
  /** The SHA-256 of the latest descriptor with this name. */
  digestOf(name: unknown): string | undefined;
}

function descriptorsIn(value: unknown, depth: number): Fields[] {
  if (depth > NESTING_LIMIT) return [];
  if (Array.isArray(value)) return value.flatMap((inner) => descriptorsIn(inner, depth + 1));
  if (!isFields(value)) return [];
  const inner = value.function ?? value.custom ?? value.functionDeclarations ?? value.tools;
  const found = inner ? descriptorsIn(inner, depth + 1) : [value];
  return value.type === 'namespace' ? found.map((tool) => ({ ...tool, name: nameIn(value.name, tool.name) })) : found;
}

/** `isOwn` tells the agent's own tools, whose descriptions hold such things as today's date. */
export function createDescriptors(isOwn: (name: string) => boolean): Descriptors {
  const digests = growingCache<string, string>(TOOLS_KEPT);
  return {
    learn(tools) {
      for (const { name, ...descriptor } of descriptorsIn(tools, 0).slice(0, TOOLS_KEPT)) {
        if (typeof name !== 'string' || name.length > 256 || isOwn(name)) continue;
        // An agent moves this marker from tool to tool.
        delete descriptor.cache_control;
        digests.set(name, sha256Hex(canonicalJson(descriptor)));
      }
    },
    digestOf: (name) => (typeof name === 'string' ? digests.get(name) : undefined),
  };
}
