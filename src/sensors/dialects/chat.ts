/** OpenAI's Chat Completions API, which many other vendors speak as well. */
import { type Fields, fieldsOf, isFields, listOf, numberOf, stringOf } from '../protocols/json';
import { type Dialect, type Item, modelIn, type Reply, said, toolResult, toolUse, usage, updated } from './dialect';
import { PendingCall } from './pending-call';

/** The vendor's own path, Bedrock's and Vertex's. */
const PATH = /(\/chat\/completions|\/invoke(-with-response-stream)?|(?<!count-tokens):(streamR|r)awPredict)$/;

/** The calls of a message, or their pieces in a delta. `function_call` is the older form, with no id. */
function callsIn({ tool_calls, function_call }: Fields): Fields[] {
  const calls = listOf(tool_calls);
  return calls.length === 0 && stringOf(fieldsOf(function_call).name || fieldsOf(function_call).arguments)
    ? [{ function: function_call }]
    : calls;
}

function itemsOf(message: Fields): Item[] {
  const { role, content, refusal, tool_call_id, name } = message;
  if (role === 'tool' || role === 'function') return [toolResult(tool_call_id, content, name)];
  const calls = callsIn(message).map(({ id, function: tool, custom }) =>
    isFields(custom)
      ? toolUse(id, custom.name, { input: custom.input })
      : toolUse(id, fieldsOf(tool).name, fieldsOf(tool).arguments),
  );
  return [...said(role, content ?? refusal), ...calls];
}

/** Some servers leave reasoning out of `completion_tokens`, and count it only in the total. */
function usageOf({ prompt_tokens, completion_tokens, total_tokens }: Fields): Item[] {
  const [input, total] = [numberOf(prompt_tokens), numberOf(total_tokens)];
  return usage(input, input && total ? Math.max(total - input, numberOf(completion_tokens) ?? 0) : completion_tokens);
}

interface Streamed {
  id: unknown;
  name?: unknown;
  call: PendingCall;
}

function openCall({ id, type, custom }: Fields): Streamed {
  const freeText = type === 'custom' || isFields(custom);
  const streamed: Streamed = { id, call: new PendingCall((input) => toolUse(id, streamed.name, input), freeText) };
  return streamed;
}

function reply(): Reply {
  const calls = new Map<unknown, Streamed>();
  let text = '';
  let counts: Fields = {};

  function flushText(): Item[] {
    const items = said('assistant', text);
    text = '';
    return items;
  }

  /** Some servers give every call the same index, and tell them apart by id alone. */
  function addPiece(piece: Fields): Item[] {
    const { index, id } = piece;
    const tool = fieldsOf(piece.custom ?? piece.function);
    const earlier = calls.get(index);
    const current = earlier && (!id || id === earlier.id) ? earlier : openCall(piece);
    current.name ||= tool.name;
    calls.set(index, current);
    const replaced = earlier && earlier !== current ? earlier.call.finish() : [];
    return [...replaced, ...flushText(), ...current.call.add(stringOf(tool.arguments ?? tool.input) ?? '')];
  }

  const finish = (): Item[] => [...flushText(), ...[...calls.values()].flatMap(({ call }) => call.finish())];

  function readChoice({ message, delta, finish_reason }: Fields): Item[] {
    if (isFields(message) && !delta) return itemsOf(message);
    const piece = fieldsOf(delta);
    text += stringOf(piece.content ?? piece.refusal) ?? '';
    return [...callsIn(piece).flatMap(addPiece), ...(finish_reason ? finish() : [])];
  }

  return {
    read(event) {
      this.model = stringOf(event.model) ?? this.model;
      counts = updated(counts, event.usage);
      return listOf(event.choices).flatMap(readChoice);
    },
    end: () => [...finish(), ...usageOf(counts)],
  };
}

export const chat: Dialect = {
  provider: 'openai',
  request(path, { model, messages, functions, tools = functions }) {
    if (!PATH.test(path) || !Array.isArray(messages)) return undefined;
    return {
      model: stringOf(model) ?? modelIn(path),
      tools,
      offersTools: listOf(tools).length > 0,
      items: listOf(messages).flatMap(itemsOf),
    };
  },
  speaks: ({ choices }) => listOf(choices).some(({ delta, message }) => isFields(delta ?? message)),
  reply,
};
