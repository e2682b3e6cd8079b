import { type Dialect, type ModelEvent, type Reply, textOf, typed } from '../dialect';

export interface ResponsesRequest {
  tools?: unknown[];
  input: { type: string; output?: unknown }[];
  /** A side request, such as Codex's for a title, may offer tools too, but asks for a set format. */
  text?: { format?: object };
  /** On a WebSocket: `input` continues this response's. */
  previous_response_id?: string;
  /** On a WebSocket: false for a warm-up, which wants no output. */
  generate?: boolean;
}

function itemOf(reply: Reply): object {
  if ('text' in reply) return { type: 'message', role: 'assistant', content: [{ type: 'output_text', ...reply }] };
  const call = { call_id: reply.id, name: reply.tool, namespace: reply.namespace };
  return typeof reply.input === 'string'
    ? { type: 'custom_tool_call', ...call, input: reply.input }
    : { type: 'function_call', ...call, arguments: JSON.stringify(reply.input) };
}

/** The events of a response that consists of these items. */
export function responseEvents(id: string, output: object[]): ModelEvent[] {
  return [
    typed('response.created', { response: { id, status: 'in_progress', output: [] } }),
    ...output.map((item, index) => typed('response.output_item.done', { output_index: index, item })),
    typed('response.completed', { response: { id, status: 'completed', output } }),
  ];
}

/** OpenAI's Responses API. */
export const responses: Dialect<ResponsesRequest> = {
  path: /\/responses$/,
  offersTools: ({ tools, input, text }) =>
    !text?.format && (Boolean(tools?.length) || input.some(({ type }) => type === 'additional_tools')),
  results: ({ input }) => input.filter((item) => 'output' in item).map(({ output }) => textOf(output)),
  stream: (replies, id) =>
    responseEvents(
      id,
      replies.map((reply, at) => ({ id: `item_${id}_${at}`, ...itemOf(reply) })),
    ),
};
