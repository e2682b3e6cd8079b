/** Anthropic's Messages API, also on Bedrock and Vertex. */
import { type Fields, fieldsOf, listOf, stringOf } from '../protocols/json';
import {
  describeOutput,
  type Dialect,
  hosted,
  type Item,
  mcpName,
  modelIn,
  type Reply,
  said,
  sum,
  toolResult,
  toolUse,
  usage,
  updated,
} from './dialect';
import { PendingCall } from './pending-call';

const EVENTS = /^(message|message_(start|delta|stop)|content_block_(start|delta|stop))$/;
/** These paths serve other vendors' models too. Vertex counts tokens at such a path. */
const CLOUD_PATH = /(\/invoke(-with-response-stream)?|(?<!count-tokens):(streamR|r)awPredict)$/;

const isCall = ({ type }: Fields): boolean => stringOf(type)?.endsWith('tool_use') ?? false;

function callOf({ type, id, name, server_name }: Fields, input: unknown): Item {
  const call = toolUse(id, type === 'mcp_tool_use' ? mcpName(server_name, name) : name, input);
  return type === 'tool_use' ? call : hosted(call);
}

function blockItems(role: unknown, block: Fields): Item[] {
  const { type, tool_use_id: id, content } = block;
  if (isCall(block)) return [callOf(block, block.input)];
  if (type === 'tool_result' || type === 'mcp_tool_result') return [toolResult(id, content)];
  if (stringOf(type)?.endsWith('_tool_result')) return [toolResult(id, describeOutput(content))];
  return type === 'text' ? said(role, block.text) : [];
}

/** The items of one message. */
export function anthropicItems({ role, content }: Fields): Item[] {
  return typeof content === 'string'
    ? said(role, content)
    : listOf(content).flatMap((block) => blockItems(role, block));
}

/** The totals leave out what the server spent on compacting the conversation. */
function usageOf(counts: Fields): Item[] {
  const parts = [counts, ...listOf(counts.iterations).filter(({ type }) => type === 'compaction')];
  const total = (...keys: string[]): number | undefined =>
    sum(...keys.map((key) => parts.reduce<unknown>((so, part) => sum(so, part[key]), undefined)));
  return usage(total('input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'), total('output_tokens'));
}

function reply(): Reply {
  const blocks = new Map<unknown, { start: Fields; text: string; call?: PendingCall }>();
  let counts: Fields = {};

  function flushUsage(): Item[] {
    const items = usageOf(counts);
    counts = {};
    return items;
  }

  return {
    read(event) {
      const block = blocks.get(event.index);
      switch (event.type) {
        case 'message':
        case 'message_start': {
          // A call that a hosted program makes can come whole, in the first event.
          const message = fieldsOf(event.message ?? event);
          this.model = stringOf(message.model);
          counts = fieldsOf(message.usage);
          return anthropicItems(message);
        }
        case 'content_block_start': {
          const start = fieldsOf(event.content_block);
          const call = isCall(start) ? new PendingCall((input) => callOf(start, input)) : undefined;
          blocks.set(event.index, { start, text: stringOf(start.text) ?? '', call });
          return [];
        }
        case 'content_block_delta': {
          const delta = fieldsOf(event.delta);
          if (block) block.text += stringOf(delta.text) ?? '';
          return block?.call?.add(stringOf(delta.partial_json) ?? '') ?? [];
        }
        case 'content_block_stop':
          blocks.delete(event.index);
          if (!block) return [];
          return block.call?.finish(block.start.input) ?? blockItems('assistant', { ...block.start, text: block.text });
        case 'message_delta':
          counts = updated(counts, event.usage);
          return [];
        case 'message_stop':
          return flushUsage();
        default:
          return [];
      }
    },
    end: flushUsage,
  };
}

export const anthropic: Dialect = {
  provider: 'anthropic',
  request(path, { model, system, messages, tools, anthropic_version }) {
    const inCloud = CLOUD_PATH.test(path) && anthropic_version !== undefined;
    if (!(inCloud || path.endsWith('/messages')) || !Array.isArray(messages)) return undefined;
    return {
      model: stringOf(model) ?? modelIn(path),
      tools,
      offersTools: listOf(tools).length > 0,
      items: [...said('system', system), ...listOf(messages).flatMap(anthropicItems)],
    };
  },
  speaks: ({ type, role }) => EVENTS.test(stringOf(type) ?? '') && (type !== 'message' || role === 'assistant'),
  reply,
};
