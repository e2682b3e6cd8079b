/** Amazon Bedrock's Converse API, which is the same for every model. */
import { type Fields, fieldsOf, isFields, listOf, stringOf } from '../protocols/json';
import { type Dialect, hosted, type Item, modelIn, type Reply, said, sum, toolResult, toolUse, usage } from './dialect';
import { PendingCall } from './pending-call';

const EVENTS = ['messageStart', 'contentBlockStart', 'contentBlockDelta', 'messageStop'];

function resultOf(id: unknown, blocks: unknown): Item {
  const texts = listOf(blocks).map(({ text, json }) => ({ text: text ?? JSON.stringify(json) }));
  return toolResult(id, texts);
}

function callOf({ type, toolUseId, name }: Fields, input: unknown): Item {
  const call = toolUse(toolUseId, name, input);
  return type === 'server_tool_use' ? hosted(call) : call;
}

function itemsOf({ role, content }: Fields): Item[] {
  return listOf(content).flatMap(({ text, toolUse: call, toolResult: result }) => {
    if (isFields(call)) return callOf(call, call.input);
    return isFields(result) ? resultOf(result.toolUseId, result.content) : said(role, text);
  });
}

function usageOf(given: unknown): Item[] {
  const counts = fieldsOf(given);
  return usage(sum(counts.inputTokens, counts.cacheReadInputTokens, counts.cacheWriteInputTokens), counts.outputTokens);
}

interface Block {
  text: string;
  call?: PendingCall;
  result?: { id: unknown; parts: Fields[] };
}

function openBlock({ toolUse: call, toolResult: result }: Fields): Block {
  if (isFields(call)) return { text: '', call: new PendingCall((input) => callOf(call, input)) };
  return { text: '', result: isFields(result) ? { id: result.toolUseId, parts: [] } : undefined };
}

function reply(): Reply {
  const blocks = new Map<unknown, Block>();
  return {
    read({ output, usage: counts, metadata, contentBlockStart, contentBlockDelta, contentBlockStop }) {
      if (output) return [...itemsOf(fieldsOf(fieldsOf(output).message)), ...usageOf(counts)];
      const event = contentBlockStart ?? contentBlockDelta ?? contentBlockStop;
      if (!isFields(event)) return usageOf(fieldsOf(metadata).usage);
      // A block of text has no start.
      const block = blocks.get(event.contentBlockIndex) ?? openBlock(fieldsOf(event.start));
      blocks.set(event.contentBlockIndex, block);
      if (contentBlockStop) {
        blocks.delete(event.contentBlockIndex);
        if (block.result) return [resultOf(block.result.id, block.result.parts)];
        return block.call?.finish() ?? said('assistant', block.text);
      }
      const delta = fieldsOf(event.delta);
      block.text += stringOf(delta.text) ?? '';
      for (const part of listOf(delta.toolResult)) block.result?.parts.push(part);
      return block.call?.add(stringOf(fieldsOf(delta.toolUse).input) ?? '') ?? [];
    },
  };
}

export const converse: Dialect = {
  provider: 'bedrock',
  request(path, { system, messages, toolConfig, inferenceConfig, schemaVersion }) {
    // Amazon's own models take the same messages at the other path.
    const invoked = /\/invoke(-with-response-stream)?$/.test(path) && (toolConfig ?? inferenceConfig ?? schemaVersion);
    if (!(invoked || /\/converse(-stream)?$/.test(path)) || !Array.isArray(messages)) return undefined;
    const tools = listOf(fieldsOf(toolConfig).tools).map(({ toolSpec }) => toolSpec);
    return {
      model: modelIn(path),
      tools,
      offersTools: tools.length > 0,
      items: [...said('system', system), ...listOf(messages).flatMap(itemsOf)],
    };
  },
  speaks: (event) =>
    EVENTS.some((name) => isFields(event[name])) || (isFields(fieldsOf(event.output).message) && 'stopReason' in event),
  reply,
};
