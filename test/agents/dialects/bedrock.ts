import { EventStreamCodec } from '@smithy/eventstream-codec';
import { type Dialect, fragments, type ModelEvent, type Reply, textOf } from '../dialect';
import { anthropic } from './anthropic';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

export const EVENT_STREAM = 'application/vnd.amazon.eventstream';

/** One message of AWS's event stream. */
export function frameOf({ name, data }: ModelEvent, kind = 'event'): Buffer {
  const values = { [`:${kind}-type`]: name!, ':content-type': 'application/json', ':message-type': kind };
  const headers = Object.entries(values).map(([key, value]) => [key, { type: 'string', value }]);
  return Buffer.from(codec.encode({ headers: Object.fromEntries(headers), body: Buffer.from(JSON.stringify(data)) }));
}

const framing = { type: EVENT_STREAM, frame: (event: ModelEvent) => frameOf(event) };

/** Bedrock's InvokeModel, which wraps the events of the model's own vendor. */
export const invoke: typeof anthropic = {
  ...anthropic,
  path: /\/invoke-with-response-stream$/,
  framing,
  stream: (replies, id) =>
    anthropic.stream(replies, id).map(({ data }) => ({
      name: 'chunk',
      data: { bytes: Buffer.from(JSON.stringify(data)).toString('base64'), p: 'abcd' },
    })),
};

interface Request {
  toolConfig?: { tools: unknown[] };
  messages: { content: { toolResult?: { content: unknown } }[] }[];
}

function blockOf(reply: Reply, contentBlockIndex: number): ModelEvent[] {
  const event = (name: string, data = {}) => ({ name, data: { contentBlockIndex, ...data } });
  const events =
    'text' in reply
      ? fragments(reply.text).map((text) => event('contentBlockDelta', { delta: { text } }))
      : [
          event('contentBlockStart', { start: { toolUse: { toolUseId: reply.id, name: reply.tool } } }),
          ...fragments(JSON.stringify(reply.input)).map((input) =>
            event('contentBlockDelta', { delta: { toolUse: { input } } }),
          ),
        ];
  return [...events, event('contentBlockStop')];
}

/** Bedrock's Converse API. */
export const converse: Dialect<Request> = {
  path: /\/converse-stream$/,
  framing,
  offersTools: ({ toolConfig }) => Boolean(toolConfig?.tools.length),
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .flatMap(({ toolResult }) => (toolResult ? textOf(toolResult.content) : [])),
  stream: (replies) => [
    { name: 'messageStart', data: { role: 'assistant' } },
    ...replies.flatMap(blockOf),
    { name: 'messageStop', data: { stopReason: 'text' in replies[0] ? 'end_turn' : 'tool_use' } },
    {
      name: 'metadata',
      data: { usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 }, metrics: { latencyMs: 1 } },
    },
  ],
};
