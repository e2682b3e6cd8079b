/** What `capturePrompts: false` leaves of what was said. */
import type { SemanticContent, ToolUse } from '../model/events';
import type { Source } from '../model/semantic';
import { sha256Hex } from '../model/sha256';
import { withoutLiterals } from './database/sql-tokens';
import { type Fields, isFields } from './protocols/json';

/** Strings up to this many bytes are kept in a tool's input: names, paths and short commands. */
const SHORT = 64;

/** The hash lets two events be told to hold the same text. */
function redactText(text: string): string {
  const hash = sha256Hex(text).slice(0, 16);
  return `<redacted:${Buffer.byteLength(text)} chars sha=${hash}>`;
}

function redactValue(value: unknown, kept: number): unknown {
  if (typeof value === 'string') return Buffer.byteLength(value) > kept ? redactText(value) : value;
  if (Array.isArray(value)) return value.map((item) => redactValue(item, kept));
  return isFields(value) ? redactFields(value, kept) : value;
}

/** MCP carries prompts as blocks with a `text`, which goes however short it is. A block's `type` stays. */
function redactFields(fields: Fields, kept = SHORT): Fields {
  const keptAt = (key: string): number => (key === 'text' ? 0 : key === 'type' ? SHORT : kept);
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, redactValue(value, keptAt(key))]));
}

export function redactContent(content: SemanticContent, source: Source): SemanticContent {
  const { text, tool_use, mcp_params, db_query: query } = content;
  const live = source === 'wire';
  const redactCall = ({ input, ...call }: ToolUse): ToolUse =>
    live && input ? { ...call, input: redactFields(input) } : call;
  const statement =
    query?.engine !== 'mongodb' && query?.stmt_redacted && withoutLiterals(query.stmt_redacted, query.engine);
  return {
    ...content,
    text: text && (live ? redactText(text) : `<redacted:${Buffer.byteLength(text)} chars>`),
    tool_use: tool_use && redactCall(tool_use),
    // A response is a tool's result, under whatever keys its server chose.
    mcp_params: mcp_params && redactFields(mcp_params, content.mcp_method ? SHORT : 0),
    db_query: query && { ...query, stmt_redacted: statement || undefined },
  };
}

/** An agent may be given its prompt as an argument, however short, and hands its shell a tool's input as one. */
export function redactArguments(argv: string[], ofAgent: boolean): string[] {
  const isPlain = (argument: string): boolean =>
    /^(--?[\w-]*|\/[^\s]*)$/.test(argument) || (!ofAgent && Buffer.byteLength(argument) <= SHORT);
  return argv.map((argument, at) => (at === 0 || isPlain(argument) ? argument : redactText(argument)));
}
