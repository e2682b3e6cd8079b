/** JSON Schemas for editors, from the zod schemas that the loaders use. */
import { z } from 'zod';
import { agentSchema } from '../agents/definition';
import { type Hint, hints } from '../policy/load/hints';
import { chartSchema, policySchema } from '../policy/load/schema';
import { settingsSchema } from './config-schema';

type Json = z.core.JSONSchema.JSONSchema;
type Node = Json & { hint?: Hint };

/** The loaders read every scalar as text, but an editor sees `443` and `true` as a number and a boolean. */
const SCALAR: Json = { anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }] };
const UNSET: Json = { enum: [null, ''] };

function anyCase(word: string): string {
  return word
    .replace(/[^\w-]/g, '\\$&')
    .replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
}

/** The `enum` is what an editor offers, and the pattern what it lets pass. */
function wordSchema(words: readonly string[], pattern?: string): Json {
  const offered = words.map((word) => (/^(true|false|\d)$/.test(word) ? (JSON.parse(word) as boolean | number) : word));
  const spellings = [...words.map(anyCase), ...(pattern ? [pattern] : [])];
  return { anyOf: [{ enum: offered }, { type: 'string', pattern: `^(${spellings.join('|')})$` }] };
}

function mapValues(nodes: object, change: (node: Node, key: string) => Json): Record<string, Json> {
  return Object.fromEntries(Object.entries(nodes).map(([key, node]) => [key, change(node as Node, key)]));
}

/** Widens a schema to what may be typed, and closes its mappings, since the loaders report an unknown key. */
function asTyped({ hint = {}, default: _default, ...node }: Node): Json {
  if (hint.words) return wordSchema(hint.words, hint.pattern);
  if (node.type === 'string') return SCALAR;
  if (node.definitions) node.definitions = mapValues(node.definitions, asTyped);
  if (node.type === 'array') {
    const items = asTyped(node.items as Node);
    return hint.several ? { anyOf: [{ ...node, items }, hint.commas ? SCALAR : items] } : { ...node, items };
  }
  if (node.type !== 'object') return node;
  const orUnset = (child: Node): Json => ({ anyOf: [asTyped(child), UNSET] });
  const { properties, required, additionalProperties } = node;
  if (!properties) return { type: 'object', additionalProperties: orUnset(additionalProperties as Node) };
  node.properties = mapValues(properties, (child, key) => (required?.includes(key) ? asTyped(child) : orUnset(child)));
  node.additionalProperties = false;
  return hint.shorthand ? { anyOf: [node, SCALAR] } : node;
}

function convert(title: string, schema: z.ZodType): Json {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      const hint = hints.get(zodSchema);
      if (hint) jsonSchema.hint = hint;
    },
  });
  return { title, ...asTyped(json) };
}

function documentOf(kind: string, schema: z.ZodType): Json {
  const json = convert(kind, schema);
  return { ...json, properties: { ...json.properties, kind: wordSchema([kind]) } };
}

export function jsonSchemas(): Record<'agent' | 'policy' | 'chart' | 'config', Json> {
  const { $schema, title, ...settings } = convert('AgentKnox configuration', settingsSchema);
  return {
    agent: { title: 'AgentKnoxAgent', ...z.toJSONSchema(agentSchema, { io: 'input', target: 'draft-7' }) },
    policy: documentOf('AgentKnoxPolicy', policySchema),
    chart: documentOf('AgentKnoxStatechart', chartSchema),
    // A file of comments alone sets nothing.
    config: { $schema, title, anyOf: [settings, { type: 'null' }] },
  };
}
