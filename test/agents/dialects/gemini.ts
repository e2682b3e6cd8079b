import { type Dialect, textOf } from '../dialect';

interface Request {
  tools?: { functionDeclarations?: unknown[] }[];
  contents: { parts: { functionResponse?: { response: unknown } }[] }[];
}

/** Google's Gemini API. */
export const gemini: Dialect<Request> = {
  path: /:streamGenerateContent$/,
  offersTools: ({ tools = [] }) => tools.some(({ functionDeclarations }) => functionDeclarations?.length),
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => (functionResponse ? [textOf(functionResponse.response)] : [])),
  stream(replies, responseId) {
    const parts = replies.map((reply) =>
      'text' in reply ? reply : { functionCall: { id: reply.id, name: reply.tool, args: reply.input } },
    );
    return [{ data: { responseId, candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }] } }];
  },
};

/** The same behind a Google login. */
export const codeAssist: Dialect<{ request: Request }> = {
  path: /\/v1internal:streamGenerateContent$/,
  offersTools: ({ request }) => gemini.offersTools(request),
  results: ({ request }) => gemini.results(request),
  stream: (replies, id) => gemini.stream(replies, id).map(({ data }) => ({ data: { response: data } })),
};
