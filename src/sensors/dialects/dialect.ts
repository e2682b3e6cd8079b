/** What every vendor's API is translated into. */
import { unescape } from 'node:querystring';
import type { SemanticContent } from '../../model/events';
import { type Fields, fieldsOf, isFields, listOf, numberOf, parseJson, stringOf } from '../protocols/json';

export type Role = NonNullable<SemanticContent['role']>;

/** One step of a conversation. An id is absent where the vendor gives none. */
export type Item =
  | { kind: 'prompt'; role: Role; text: string }
  | { kind: 'assistant'; text: string }
  | { kind: 'tool_use'; id?: string; name: string; input: Fields; hosted?: true }
  | { kind: 'tool_result'; id?: string; name?: string; text: string }
  | { kind: 'usage'; tokens_in?: number; tokens_out?: number };

export interface Request {
  model?: string;
  /** The conversation so far, in order. */
  items: Item[];
  offersTools: boolean;
  /** The descriptors of the tools. */
  tools?: unknown;
  /** The response that `items` follow, where the server holds all before it. */
  after?: string;
}

/** Puts one reply together from its events. */
export interface Reply {
  model?: string;
  /** The items that this event completes. */
  read(event: Fields): Item[];
  /** What is left when the stream ends. */
  end?(): Item[];
}

export interface Dialect {
  provider: string;
  /** Undefined unless this is a request to a model, in this dialect. */
  request(path: string, body: Fields): Request | undefined;
  /** Whether this event, or whole response, is of this dialect. */
  speaks(event: Fields): boolean;
  reply(): Reply;
}

/** The texts of a string, or of a list of blocks. */
function textsOf(content: unknown): string[] {
  const texts =
    typeof content === 'string' ? [content] : listOf(content).map(({ text, refusal }) => stringOf(text ?? refusal));
  return texts.filter((text): text is string => Boolean(text));
}

/** What `role` said, block by block. */
export function said(role: unknown, content: unknown): Item[] {
  return textsOf(content).map((text) => {
    if (role === 'assistant' || role === 'model') return { kind: 'assistant', text };
    return { kind: 'prompt', role: role === 'system' || role === 'developer' ? role : 'user', text };
  });
}

/** A tool's input, which may come as JSON text. Free text is kept under the key `input`. */
export function inputOf(given: unknown): Fields {
  const value = typeof given === 'string' ? parseJson(given) : given;
  if (isFields(value)) return value;
  return given ? { input: given } : {};
}

export function toolUse(id: unknown, name: unknown, input: unknown): Item {
  return { kind: 'tool_use', id: stringOf(id), name: stringOf(name) ?? '', input: inputOf(input) };
}

/** Marks a call that the vendor's server runs, not the agent. */
export function hosted(call: Item): Item {
  return call.kind === 'tool_use' ? { ...call, hosted: true } : call;
}

/** The name that agents give to an MCP server's tool. */
export function mcpName(server: unknown, tool: unknown): string {
  return `mcp__${stringOf(server) ?? ''}__${stringOf(tool) ?? ''}`;
}

/** A hosted tool's output as text, without the parts that only the vendor can read. */
export function describeOutput(output: unknown): string {
  if (typeof output === 'string') return output;
  return output
    ? JSON.stringify(output, (key, value: unknown) => (key.startsWith('encrypted_') ? undefined : value))
    : '';
}

/** Bedrock and Google name the model in the path. */
export function modelIn(path: string): string | undefined {
  const [, model] = /\/models?\/([^/]+?)(?::[a-z]+[A-Z]\w+|\/[a-z-]+)$/.exec(path) ?? [];
  return model && unescape(model);
}

/** Of the counts that are given. */
export function sum(...counts: unknown[]): number | undefined {
  const given = counts.flatMap((count) => numberOf(count) ?? []);
  return given.length > 0 ? given.reduce((total, count) => total + count) : undefined;
}

/** Streams repeat their counts and notes as they grow. A field that is null or absent is unchanged. */
export function updated(fields: Fields, later: unknown): Fields {
  const given = Object.entries(fieldsOf(later)).filter(([, value]) => value !== null);
  if (given.length === 0) return fields;
  return { ...fields, ...Object.fromEntries(given) };
}

export function toolResult(id: unknown, output: unknown, name?: unknown): Item {
  const text = isFields(output) ? JSON.stringify(output) : textsOf(output).join('\n');
  return { kind: 'tool_result', id: stringOf(id), name: stringOf(name), text };
}

export function usage(input: unknown, output: unknown): Item[] {
  const counts = { tokens_in: numberOf(input), tokens_out: numberOf(output) };
  return counts.tokens_in || counts.tokens_out ? [{ kind: 'usage', ...counts }] : [];
}
