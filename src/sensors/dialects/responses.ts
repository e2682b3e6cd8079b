/** OpenAI's Responses API, over HTTP and over a WebSocket. */
import { type Fields, fieldsOf, listOf, stringOf } from '../protocols/json';
import { nameIn } from '../tools/namespaces';
import {
  describeOutput,
  type Dialect,
  hosted,
  type Item,
  mcpName,
  type Reply,
  said,
  toolResult,
  toolUse,
  usage,
} from './dialect';
import { PendingCall } from './pending-call';

function functionCall({ call_id, namespace, name }: Fields, input: unknown): Item {
  return toolUse(call_id, nameIn(namespace, name), input);
}

/** The server ran this call, and one item holds both its input and its output. An image is no text, and is left out. */
function hostedItems(tool: string, item: Fields): Item[] {
  const { id, action, queries, code } = item;
  const name = tool === 'mcp' ? mcpName(item.server_label, item.name) : tool;
  const input = item.arguments ?? action ?? (queries ? { queries } : code && { code });
  const output = item.output ?? item.error ?? item.outputs ?? item.results;
  return [hosted(toolUse(id, name, input)), toolResult(id, describeOutput(output))];
}

/** A call of a tool that the API itself defines. Its output is an item of its own. */
function apiCall(tool: string, item: Fields): Item {
  const { call_id, id, action, actions, operation, code, environment, execution } = item;
  const call = toolUse(
    call_id ?? id,
    tool,
    action ?? operation ?? item.arguments ?? (actions ? { actions } : { code }),
  );
  const onServer = tool === 'program' || execution === 'server' || fieldsOf(environment).type === 'container_reference';
  return onServer ? hosted(call) : call;
}

function outputOf({ type, output, result, tools }: Fields): unknown {
  if (type === 'tool_search_output') return listOf(tools).map(({ name }) => ({ text: name }));
  if (type === 'computer_call_output') return '';
  if (type !== 'shell_call_output') return output ?? result;
  return listOf(output).flatMap(({ stdout, stderr }) => [{ text: stdout }, { text: stderr }]);
}

/** The steps in one item of a request or a response. */
export function responsesItems(item: Fields): Item[] {
  const type = stringOf(item.type) ?? 'message';
  if (type === 'message') return said(item.role, item.content);
  if (type === 'function_call') return [functionCall(item, item.arguments)];
  if (type === 'custom_tool_call') return [functionCall(item, { input: item.input })];
  if (type.endsWith('_output')) return [toolResult(item.call_id ?? item.id, outputOf(item))];
  if (type !== 'program' && !type.endsWith('_call')) return [];
  const tool = type.replace(/_call$/, '');
  return 'call_id' in item ? [apiCall(tool, item)] : hostedItems(tool, item);
}

function reply(): Reply {
  const calls = new Map<unknown, PendingCall>();
  /** The last event repeats the items that were streamed. */
  let streamed = false;

  function finish({ output, usage: counts }: Fields): Item[] {
    const items = streamed ? [] : listOf(output).flatMap(responsesItems);
    streamed = false;
    calls.clear();
    return [...items, ...usage(fieldsOf(counts).input_tokens, fieldsOf(counts).output_tokens)];
  }

  return {
    read(event) {
      const item = fieldsOf(event.item);
      const response = event.object === 'response' ? event : fieldsOf(event.response);
      this.model = stringOf(response.model) ?? this.model;
      switch (event.type) {
        case 'response.output_item.added':
          if (item.type === 'function_call') calls.set(item.id, new PendingCall((input) => functionCall(item, input)));
          return [];
        case 'response.function_call_arguments.delta':
          return calls.get(event.item_id)?.add(stringOf(event.delta) ?? '') ?? [];
        case 'response.output_item.done': {
          streamed = true;
          const call = calls.get(item.id);
          calls.delete(item.id);
          return call?.finish(item.arguments) ?? responsesItems(item);
        }
        case 'response.completed':
        case 'response.incomplete':
        case 'response.failed':
        case undefined:
          return finish(response);
        default:
          return [];
      }
    },
  };
}

export const responses: Dialect = {
  provider: 'openai',
  request(path, { model, instructions, input, previous_response_id, tools }) {
    if (!path.endsWith('/responses') || input === undefined) return undefined;
    const items = typeof input === 'string' ? said('user', input) : listOf(input).flatMap(responsesItems);
    // Tools are also added by items, in the course of a conversation.
    const offered = [...listOf(tools), ...listOf(input).flatMap((item) => listOf(item.tools))];
    return {
      model: stringOf(model),
      tools: offered,
      items: [...said('system', instructions), ...items],
      offersTools: offered.length > 0 || !!previous_response_id,
      after: stringOf(previous_response_id),
    };
  },
  speaks: ({ type, object }) => object === 'response' || (stringOf(type)?.startsWith('response.') ?? false),
  reply,
};
