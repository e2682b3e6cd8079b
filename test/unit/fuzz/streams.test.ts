import fc from 'fast-check';
import { z } from 'zod';
import type { Chunk } from '../../../src/model/capture';
import { statementsOf } from '../../../src/sensors/database/sql';
import { Undecodable } from '../../../src/sensors/protocols/limits';
import { redactContent } from '../../../src/sensors/redaction';
import { SESSION_BYTES } from '../../../src/sensors/conversation';
import { EVENT_STREAM, frameOf } from '../../agents/dialects/bedrock';
import { FORMS } from '../../databases/forms';
import { SESSIONS } from '../decoders/database-wire';
import { BEDROCK_SCRIPTS, SCRIPTS } from '../decoders/scripts';
import {
  answer,
  chunk,
  CODINGS,
  listen,
  overHttp1,
  overHttp2,
  overWebSocket,
  post,
  split,
  sse,
} from '../decoders/wire';
import { damaged, fuzz, misshapen } from './mutate';

const text = z.string().optional();
const count = z.number().optional();
const fields = z
  .custom((value) => value?.constructor !== Array && typeof value === 'object' && value !== null)
  .optional();
const use = z.object({ id: text, name: text, input: fields }).optional();
const query = z.object({ database: text, op: z.string(), table: text, tables: z.string().array().optional() });
const CONTENT = z.object({
  ...{ model: text, text, tool_use: use, tool_result: use, mcp_method: text, mcp_params: fields },
  ...{ db_query: query.optional(), tokens_in: count, tokens_out: count },
});

const NEXT = post('/v1/messages', { messages: [{ role: 'user', content: 'still heard' }] });

/** Whatever the bytes, what comes out is well typed, another connection is read, and all memory is given back. */
function survive(chunks: Chunk[]) {
  const ear = listen([...chunks, chunk(NEXT, { stream: 99n })]);
  for (const { content } of ear.heard) JSON.stringify(redactContent(CONTENT.parse(content) && content, 'wire'));
  expect(ear.lines().at(-1)).toBe('user still heard');
  ear.conversation.closeProcess();
  expect([ear.budget.held, ear.peak() <= SESSION_BYTES]).toEqual([0, true]);
  return ear;
}

const sizes = fc.array(fc.oneof(fc.integer({ min: 16, max: 300 }), fc.constant(1), fc.constant(16384)), {
  minLength: 1,
});

/** Damages one direction of a connection. Some cases must get as far as the contents, and some be reported. */
function fuzzStream(valid: Chunk[], runs: number): void {
  const bytes = Buffer.concat(valid.map((piece) => piece.bytes));
  const outcomes = new Set<string>();
  fuzz(fc.tuple(damaged(bytes), sizes), runs, ([changed, pieces]) => {
    const { heard } = survive(split([{ ...valid[0], bytes: changed }], [...pieces, 512]));
    outcomes.add(JSON.stringify(heard.map(({ content }) => content.kind)));
  });
  expect(outcomes.size).toBeGreaterThan(1);
}

describe.each([
  ...Object.keys(CODINGS).map(
    (coding) => [`HTTP/1.1 and SSE in ${coding}`, () => overHttp1(SCRIPTS.anthropic, coding)] as const,
  ),
  ['HTTP/2', () => overHttp2(SCRIPTS.chat)],
  ['WebSocket', () => overWebSocket(SCRIPTS.responses, false)],
  ['compressed WebSocket', () => overWebSocket(SCRIPTS.responses)],
])('%s', (_, record) => {
  test.each(['send', 'receive'])('survives damage to what the agent would %s', async (wanted) => {
    fuzzStream(
      (await record()).filter(({ direction }) => direction === wanted),
      60,
    );
  });
});

test.each(Object.entries(BEDROCK_SCRIPTS))("Bedrock's %s survives damage", (_, [{ events }]) => {
  fuzzStream([answer(Buffer.concat(events.map((event) => frameOf(event))), EVENT_STREAM)], 60);
});

test.each(SESSIONS)('the database at $endpoint survives damage', ({ endpoint, sent }) => {
  fuzzStream([chunk(sent, { channel: 'socket', endpoint })], 400);
});

test.each(['postgres', 'mysql'] as const)('any text is read as %s, or refused for a stated limit', (engine) => {
  const forms = [...FORMS[engine].denied, ...FORMS[engine].allowed].map((sql) => damaged(Buffer.from(sql)));
  fuzz(fc.oneof(...forms), 400, (sql) => {
    try {
      for (const statement of statementsOf(`${sql}`, engine)) {
        redactContent(
          { kind: 'db_query', db_query: { engine, endpoint: '', ...query.parse(statement), ...statement } },
          'wire',
        );
      }
    } catch (error) {
      expect(error).toBeInstanceOf(Undecodable);
    }
  });
});

const MCP = [
  { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'read', arguments: { path: '/a' } } },
  { jsonrpc: '2.0', id: 1, result: { content: [{ type: 'text', text: 'a' }] } },
  { jsonrpc: '2.0', id: 2, error: { code: -32601, message: 'no' } },
];
const overStdio = (messages: unknown[]) =>
  chunk(messages.map((each) => `${JSON.stringify(each)}\n`).join(''), { channel: 'stdio' });

test('MCP survives damage', () => fuzzStream([overStdio(MCP)], 300));

test('MCP takes JSON of any shape', () => {
  fuzz(misshapen(MCP), 200, (messages) =>
    expect(survive([overStdio(messages), chunk(post('/mcp', messages))]).troubles).toEqual([]),
  );
});

const converse = BEDROCK_SCRIPTS.converse.map((exchange) => ({
  ...exchange,
  events: exchange.events.map(({ name, data }) => ({ data: { [name!]: data } })),
}));

test.each(Object.entries({ ...SCRIPTS, converse }))('the %s dialect takes JSON of any shape', (_, script) => {
  const valid = script.flatMap(({ request, events }) => [request, ...events.map(({ data }) => data)]);
  fuzz(misshapen(valid), 200, (values) => {
    const left = values.map((value) => (typeof value === 'object' && value) || {});
    const chunks = script.flatMap(({ path, events }) => [
      chunk(post(path, left.shift()!)),
      answer(sse(events.map(() => ({ data: left.shift()! })))),
    ]);
    // This is how a fault in the reader itself would show.
    expect(survive(chunks).troubles).not.toContain('a message is malformed');
  });
});
