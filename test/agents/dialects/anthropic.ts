import { type Dialect, fragments, type Reply, textOf, typed } from '../dialect';

interface Request {
  tools?: { input_schema?: object }[];
  messages: { content: string | { type: string; content?: unknown }[] }[];
}

function contentOf(reply: Reply) {
  if ('text' in reply) {
    const deltas = fragments(reply.text).map((text) => ({ type: 'text_delta', text }));
    return { block: { type: 'text', text: '' }, deltas, stop: 'end_turn' };
  }
  const deltas = fragments(JSON.stringify(reply.input)).map((json) => ({
    type: 'input_json_delta',
    partial_json: json,
  }));
  return { block: { type: 'tool_use', id: reply.id, name: reply.tool, input: {} }, deltas, stop: 'tool_use' };
}

/** Anthropic's Messages API, also on Vertex. */
export const anthropic: Dialect<Request> = {
  path: /(\/messages|:streamRawPredict)$/,
  // A hosted tool has no schema. Claude Code offers one alone, to have the server search.
  offersTools: ({ tools = [] }) => tools.some(({ input_schema }) => input_schema),
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => textOf(content)),
  stream(replies, id) {
    const contents = replies.map(contentOf);
    const usage = { input_tokens: 1, output_tokens: 1 };
    return [
      typed('message_start', {
        message: { id, type: 'message', role: 'assistant', model: 'mock', content: [], usage },
      }),
      ...contents.flatMap(({ block, deltas }, index) => [
        typed('content_block_start', { index, content_block: block }),
        ...deltas.map((delta) => typed('content_block_delta', { index, delta })),
        typed('content_block_stop', { index }),
      ]),
      typed('message_delta', { delta: { stop_reason: contents[0].stop }, usage }),
      typed('message_stop'),
    ];
  },
};
