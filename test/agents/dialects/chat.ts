import { type Dialect, fragments, type Reply, textOf } from '../dialect';

interface Request {
  tools?: unknown[];
  messages: { role: string; content: unknown }[];
}

function deltasOf(reply: Reply, index: number): object[] {
  if ('text' in reply) return fragments(reply.text).map((content) => ({ content }));
  const [type, key, text] =
    typeof reply.input === 'string'
      ? ['custom', 'input', reply.input]
      : ['function', 'arguments', JSON.stringify(reply.input)];
  const calls = [
    { id: reply.id, type, [type]: { name: reply.tool, [key]: '' } },
    ...fragments(text).map((piece) => ({ [type]: { [key]: piece } })),
  ];
  return calls.map((call) => ({ tool_calls: [{ index, ...call }] }));
}

/** OpenAI's Chat Completions API. */
export const chat: Dialect<Request> = {
  path: /\/chat\/completions$/,
  offersTools: ({ tools }) => Boolean(tools?.length),
  results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => textOf(content)),
  stream(replies, id) {
    const choices = [
      ...[{ role: 'assistant' }, ...replies.flatMap(deltasOf)].map((delta) => ({ delta, finish_reason: null })),
      { delta: {}, finish_reason: 'text' in replies[0] ? 'stop' : 'tool_calls' },
    ];
    const envelope = { id, object: 'chat.completion.chunk', created: 0, model: 'mock' };
    const chunks = choices.map((choice) => ({ data: { ...envelope, choices: [{ index: 0, ...choice }] } }));
    return [...chunks, { data: '[DONE]' }];
  },
};
