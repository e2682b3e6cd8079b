/** How each agent records its conversation. */
import { findAgent } from '../../agents/catalog';
import type { TranscriptFormat } from '../../agents/definition';
import type { Agent } from '../../model/operation';
import { anthropicItems } from '../dialects/anthropic';
import { type Item, said, toolResult, toolUse } from '../dialects/dialect';
import { geminiItems } from '../dialects/gemini';
import { responsesItems } from '../dialects/responses';
import { type Fields, fieldsOf, listOf, parseJson, stringOf } from '../protocols/json';
import type { Entry, Format } from './format';

/** With an `id`, each item is known by that and by its own id or place. */
function dated(time: unknown, items: Item[], id?: unknown): Entry[] {
  const timeMs = typeof time === 'number' ? time : Date.parse(stringOf(time) ?? '');
  return items.map((item, at) => {
    const key = typeof id === 'string' ? `${id} ${item.kind} ${('id' in item && item.id) || at}` : undefined;
    return { key, timeMs, item };
  });
}

function copilotItems(type: unknown, data: Fields): Item[] {
  if (type === 'user.message') return said('user', data.content);
  if (type === 'assistant.message') return said('assistant', data.content);
  if (type === 'tool.execution_start') return [toolUse(data.toolCallId, data.toolName, data.arguments)];
  if (type !== 'tool.execution_complete') return [];
  return [toolResult(data.toolCallId, fieldsOf(data.result).content ?? fieldsOf(data.error).message)];
}

function geminiEntries({ id, timestamp, type, content, toolCalls }: Fields): Entry[] {
  if (type !== 'user' && type !== 'gemini') return [];
  const calls = listOf(toolCalls).flatMap((call) => [
    ...geminiItems({ parts: [{ functionCall: call }] }),
    ...geminiItems({ parts: call.result }).filter(({ kind }) => kind === 'tool_result'),
  ]);
  return dated(timestamp, [...said(type === 'user' ? 'user' : 'model', content), ...calls], id);
}

function crushEntries({ id, role, parts, time }: Fields): Entry[] {
  const all = listOf(parseJson(stringOf(parts) ?? ''));
  const finished = all.some(({ type }) => type === 'finish');
  const items = all.flatMap(({ type, data: given }) => {
    const data = fieldsOf(given);
    if (type === 'tool_call' && data.finished) return toolUse(data.id, data.name, data.input);
    if (type === 'tool_result') return toolResult(data.tool_call_id, data.content, data.name);
    return type === 'text' && (finished || role === 'user') ? said(role, data.text) : [];
  });
  return dated(time, items, id);
}

function opencodeEntries({ id, part, message, time }: Fields): Entry[] {
  const { type, text, tool, callID, state, time: span } = fieldsOf(parseJson(stringOf(part) ?? ''));
  const { role } = fieldsOf(parseJson(stringOf(message) ?? ''));
  const { status, input, output, error } = fieldsOf(state);
  if (type === 'text') return role === 'user' || fieldsOf(span).end ? dated(time, said(role, text), id) : [];
  if (type !== 'tool' || status === 'pending') return [];
  const result = status === 'running' ? [] : [toolResult(callID, output ?? error, tool)];
  return dated(time, [toolUse(callID, tool, input), ...result], id);
}

function piItems({ role, content, toolCallId, toolName }: Fields): Item[] {
  if (role === 'toolResult') return [toolResult(toolCallId, content, toolName)];
  if (role !== 'user' && role !== 'assistant') return [];
  const calls = listOf(content).filter(({ type }) => type === 'toolCall');
  return [...said(role, content), ...calls.map((call) => toolUse(call.id, call.name, call.arguments))];
}

/** Anthropic's blocks, except that what the user typed is inside a tag, and a result may be a list of records. */
function clineEntries({ id, ts, role, content }: Fields): Entry[] {
  const items = listOf(content).flatMap((block) => {
    if (block.type === 'text')
      return said(role, stringOf(block.text)?.replace(/^<user_input[^>]*>|<\/user_input>$/g, ''));
    if (block.type === 'tool_use') return toolUse(block.id, block.name, block.input);
    if (block.type !== 'tool_result') return [];
    return toolResult(block.tool_use_id, stringOf(block.content) ?? JSON.stringify(block.content), block.name);
  });
  return dated(ts, items, id);
}

/** By the name that an agent's file gives. */
const FORMATS: Record<TranscriptFormat, Format> = {
  'claude-code': {
    provider: 'claude-transcript',
    // CLAUDE_CONFIG_DIR moves the folder. A project's name is its path, with dashes for slashes.
    path: /\/(\.claude\/projects\/|projects\/-).+\.jsonl$/,
    entries: ({ type, timestamp, message }) =>
      type === 'user' || type === 'assistant' ? dated(timestamp, anthropicItems(fieldsOf(message))) : [],
  },
  codex: {
    provider: 'codex-rollout',
    path: /\/sessions\/(.+\/)?rollout-[^/]+\.jsonl$/,
    entries: ({ type, timestamp, payload }) =>
      type === 'response_item' ? dated(timestamp, responsesItems(fieldsOf(payload))) : [],
  },
  gemini: {
    provider: 'gemini-transcript',
    path: /\/\.gemini\/tmp\/.+\.jsonl$/,
    entries: (record) => [record, ...listOf(fieldsOf(record.$set).messages)].flatMap(geminiEntries),
  },
  copilot: {
    provider: 'copilot-transcript',
    path: /\/session-state\/[^/]+\/events\.jsonl$/,
    entries: ({ type, timestamp, data }) => dated(timestamp, copilotItems(type, fieldsOf(data))),
  },
  crush: {
    provider: 'crush-transcript',
    path: /\/crush\.db$/,
    tables: ['messages'],
    // Its times are whole seconds. Rounding up may repeat a message after a restart, where rounding down could lose one.
    query: 'SELECT id, role, parts, updated_at * 1000 + 999 AS time FROM messages WHERE time >= ? ORDER BY rowid',
    entries: crushEntries,
  },
  opencode: {
    provider: 'opencode-transcript',
    path: /\/opencode\/opencode\.db$/,
    tables: ['part', 'message'],
    query: `SELECT part.id AS id, part.data AS part, message.data AS message, part.time_created AS time
      FROM part JOIN message ON message.id = part.message_id WHERE time >= ? ORDER BY time, part.id`,
    entries: opencodeEntries,
  },
  qwen: {
    provider: 'qwen-transcript',
    path: /\/projects\/-[^/]*\/chats\/[^/]+\.jsonl$/,
    entries: ({ type, timestamp, message }) =>
      type === 'system' ? [] : dated(timestamp, geminiItems(fieldsOf(message))),
  },
  pi: {
    provider: 'pi-transcript',
    path: /\/sessions\/--[^/]*--\/[^/]+\.jsonl$/,
    entries: ({ type, timestamp, message }) => (type === 'message' ? dated(timestamp, piItems(fieldsOf(message))) : []),
  },
  cline: {
    provider: 'cline-transcript',
    path: /\/sessions\/[^/]+\/[^/]+\.messages\.json$/,
    whole: true,
    entries: ({ messages }) => listOf(messages).flatMap(clineEntries),
  },
};

export function formatOf(agent: Agent): Format | undefined {
  const { transcript } = findAgent(agent) ?? {};
  return transcript && FORMATS[transcript];
}
