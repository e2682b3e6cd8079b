import { createHistory } from '../../../src/sensors/dialects/history';
import { redactContent } from '../../../src/sensors/redaction';
import { cluesOf } from '../../../src/sensors/tools/clues';
import { intentOf } from '../../../src/sensors/tools/intent';
import { typed } from '../../agents/dialect';
import { SCRIPTS, TOLD, withoutUsage } from './scripts';
import { answer, chunk, type Exchange, listen, post, split, sse } from './wire';

const played = (exchanges: Exchange[]) =>
  exchanges.flatMap(({ path, request, events }) => [chunk(post(path, request)), answer(sse(events))]);
const streamed = (...events: object[]) => listen([answer(sse(events.map((data) => ({ data }))))]).lines();
const whole = (body: object) => listen([answer(JSON.stringify(body), 'application/json; charset=utf-8')]).lines();
const turns = (...texts: string[]) =>
  chunk(
    post('/v1/messages', { messages: texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content })) }),
  );

describe.each(Object.entries(SCRIPTS))('%s', (_, [first, second]) => {
  test('tells each thing once, though the requests replay it and are retried', () => {
    const retried = [first, second].flatMap((exchange) => [{ ...exchange, events: [] }, exchange]);
    expect(withoutUsage(listen(played(retried)).lines())).toEqual(TOLD);
  });

  test('does not report the calls of a conversation that is resumed', () => {
    expect(listen(played([second])).heard.filter(({ content }) => content.tool_use)).toEqual([]);
  });
});

test('the same words typed again are a new prompt, also after the history was compacted', () => {
  const { lines } = listen([turns('yes'), turns('yes', 'Sure?', 'yes'), turns('Summary', 'Next?', 'yes')]);
  expect(lines()).toEqual(['user yes', 'user yes', 'user yes']);
});

test('counting tokens is not prompting', () => {
  expect(listen([chunk(post('/v1/messages/count_tokens', SCRIPTS.anthropic[0].request))]).lines()).toEqual([]);
});

test('a call is told at the brace that closes its input', () => {
  const pieces = ['{"a":"}\\"', '"', '}'];
  const starts = {
    anthropic: [
      typed('content_block_start', { index: 0, content_block: { type: 'tool_use', id: 'c', name: 'T' } }).data,
      ...pieces.map((partial_json) => typed('content_block_delta', { index: 0, delta: { partial_json } }).data),
    ],
    responses: [
      typed('response.output_item.added', { item: { type: 'function_call', id: 'i', call_id: 'c', name: 'T' } }).data,
      ...pieces.map((delta) => typed('response.function_call_arguments.delta', { item_id: 'i', delta }).data),
    ],
    chat: pieces.map((json) => ({
      choices: [{ delta: { tool_calls: [{ index: 0, id: 'c', function: { name: 'T', arguments: json } }] } }],
    })),
  };
  for (const events of Object.values(starts)) {
    const { feed, lines } = listen([chunk('HTTP/1.1 200 OK\r\n\r\n', { direction: 'receive' })]);
    const counts = events.map((data) => (feed(chunk(sse([{ data }]), { direction: 'receive' })), lines().length));
    expect([counts.slice(-2), lines()]).toEqual([[0, 1], ['call c T {"a":"}\\""}']]);
  }
});

test('parallel Chat calls are kept apart, and usage comes last', () => {
  const piece = (index: number, json: string, id?: string) => ({
    choices: [{ delta: { tool_calls: [{ index, id, function: { name: id && 'T', arguments: json } }] } }],
  });
  const usage = { choices: [], usage: { prompt_tokens: 5, completion_tokens: 2 } };
  expect(streamed(piece(0, '{"a"', 'x'), piece(1, '{"b"', 'y'), piece(1, ':2}'), piece(0, ':1}'), usage)).toEqual([
    'call y T {"b":2}',
    'call x T {"a":1}',
    'usage 5 2',
  ]);
});

test('replies that are not streamed are read, with their usage', () => {
  const usage = { input_tokens: 5, output_tokens: 2 };
  const content = [{ type: 'text', text: 'Hi' }];
  const candidates = [{ content: { parts: [{ text: 'hmm', thought: true }, { text: 'Hi' }] } }];
  for (const body of [
    { type: 'message', role: 'assistant', content, usage: { ...usage, input_tokens: 1, cache_read_input_tokens: 4 } },
    { object: 'response', output: [{ type: 'message', role: 'assistant', content }], usage },
    { choices: [{ message: { role: 'assistant', content: 'Hi' } }], usage: { prompt_tokens: 5, completion_tokens: 2 } },
    { response: { candidates, usageMetadata: { promptTokenCount: 5, candidatesTokenCount: 2 } } },
  ]) {
    expect(whole(body)).toEqual(['assistant Hi', 'usage 5 2']);
  }
});

test('a Gemini call with no id is joined to the result for which the client made one up', () => {
  const call = { role: 'model', parts: [{ functionCall: { name: 'glob', args: {} } }] };
  const result = { parts: [{ functionResponse: { id: 'glob-17', name: 'glob', response: { output: 'a' } } }] };
  const { lines, conversation } = listen([
    answer(sse([{ data: { candidates: [{ content: call }] } }])),
    chunk(post('/models/m:generateContent', { contents: [call, result] })),
  ]);
  const written = [
    { kind: 'tool_use', id: 'glob-17', name: 'glob', input: {} },
    { kind: 'tool_result', id: 'glob-17', text: 'a' },
  ] as const;
  conversation.recall([...written], { provider: 'gemini-transcript', pid: 7, timeNs: 1 });
  expect(lines()).toEqual(['call unnamed-1 glob {}', 'result unnamed-1 glob a']);
});

test('a transcript adds only what the wire missed, and cannot hide the wire', () => {
  const { conversation, feed, heard } = listen([turns('<time>now</time> Hello')]);
  const prompts = ['Hello', 'Missed', 'Early'].map((text) => ({ kind: 'prompt', role: 'user', text }) as const);
  conversation.recall(prompts, { provider: 'claude-transcript', pid: 7, timeNs: 1 });
  feed(turns('Early'));
  expect(heard.slice(1).map(({ content, source, repeated }) => [content.text, source, repeated])).toEqual([
    ['Missed', 'transcript', false],
    ['Early', 'transcript', false],
    ['Early', 'wire', true],
  ]);
});

test.each([
  ['rm -r src', true],
  ['ls', false],
])('a transcript that tells a call first, as %j, stands for the wire: %s', (command, repeated) => {
  const history = createHistory();
  const call = { kind: 'tool_use', id: 'a', name: 'Bash' } as const;
  history.tell({ ...call, input: { command } }, 'transcript');
  history.tell({ kind: 'tool_result', id: 'a', text: command }, 'transcript');
  expect(history.tell({ ...call, input: { command: 'rm -r src' } }, 'wire').repeated).toBe(repeated);
  expect(history.tell({ kind: 'tool_result', id: 'a', text: 'rm -r src' }, 'wire').repeated).toBe(repeated);
});

describe('MCP', () => {
  const request = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'read' } };
  const response = { jsonrpc: '2.0', id: 1, result: { content: [] } };
  const told = [
    { kind: 'mcp', mcp_method: 'tools/call', mcp_params: { name: 'read' } },
    { kind: 'mcp', mcp_params: { content: [] } },
  ];

  test('is read from a pipe, among other lines', () => {
    const text = `starting\n{"log":1}\n${JSON.stringify(request)}\r\n{broken "jsonrpc"\n${JSON.stringify(response)}\n`;
    const { heard, troubles } = listen(split([chunk(text, { channel: 'stdio' })], [3]));
    expect([heard.map(({ content }) => content), troubles]).toEqual([told, []]);
  });

  test('is read from plain HTTP', () => {
    const chunks = [chunk(post('/mcp', [request])), answer(sse([{ data: response }]))];
    const { heard } = listen(chunks.map((piece) => ({ ...piece, channel: 'socket', endpoint: '127.0.0.1:3000' })));
    expect(heard.map(({ content }) => content)).toEqual(told);
  });
});

describe('tools', () => {
  test.each([
    ['Read', '', 'read'],
    ['replace', '', 'write'],
    ['webfetch', '', 'network'],
    ['run_shell_command', '', 'exec'],
    ['mcp__files__read_file', '', undefined],
    ['google_search_web', '', 'network'],
    ['code_interpreter', '', 'exec'],
    ['constructor', '', undefined],
    ['exec', 'await tools.view_image({ path: "a.png" })', 'read'],
    ['exec', 'await tools.view_image({}); await tools["apply_patch"](`x`)', 'write'],
    ['exec', 'await tools.apply_patch("tools.exec_command()") // tools.exec_command()', 'write'],
    ['exec', 'await Promise.all([tools.apply_patch(""), tools.exec_command({ cmd: "ls" })])', 'exec'],
    ['exec', 'await tools[name]()', 'exec'],
    ['exec', 'not ( a program', 'exec'],
  ])('%s %s is of class %s', (name, input, intent) => expect(intentOf(name, { input })).toBe(intent));

  test('the clues of a program are those of the calls in it', () => {
    const input = `const patch = "*** Begin Patch\\n*** Add File: a.txt\\n+x"; const cmd = \`ls -l\`;
      await tools.apply_patch(patch); await tools.exec_command({ cmd }); tools.fetch({ url: 'https://A.example/x' })`;
    const clues = { commands: ['ls -l'], paths: ['a.txt'], hosts: ['a.example'] };
    expect(cluesOf({ id: '', name: 'exec', input: { input } })).toEqual(clues);
  });
});

describe('redaction', () => {
  const long = 'é'.repeat(33);
  const mark = expect.stringMatching(/^<redacted:66 chars sha=[\da-f]{16}>$/);
  const tool_use = { id: 'c', name: 'Edit', input: { path: 'a', edits: [{ long }] } };

  test('leaves a length and a hash of live text, and short inputs', () => {
    expect(redactContent({ kind: 'prompt', text: 'abc' }, 'wire').text).toBe('<redacted:3 chars sha=ba7816bf8f01cfea>');
    expect(redactContent({ kind: 'tool_use', tool_use }, 'wire').tool_use!.input).toEqual({
      path: 'a',
      edits: [{ long: mark }],
    });
  });

  test('leaves less of a transcript', () => {
    expect(redactContent({ kind: 'tool_use', text: long, tool_use }, 'transcript')).toEqual({
      kind: 'tool_use',
      text: '<redacted:66 chars>',
      tool_use: { id: 'c', name: 'Edit' },
    });
  });

  test('reaches into MCP messages', () => {
    const { mcp_params } = redactContent({ kind: 'mcp', mcp_params: { long, content: [{ text: 'short' }] } }, 'wire');
    expect(mcp_params).toEqual({ long: mark, content: [{ text: expect.stringMatching(/^<redacted:5 /) }] });
  });

  test("keeps the short arguments of an MCP request, and nothing of a response but its blocks' types", () => {
    const mcp_params = { type: 'text', structuredContent: { lines: ['short'] } };
    const redacted = (mcp_method) => redactContent({ kind: 'mcp', mcp_method, mcp_params }, 'wire').mcp_params;
    expect(redacted('tools/call')).toEqual(mcp_params);
    expect(redacted(undefined)).toEqual({
      type: 'text',
      structuredContent: { lines: [expect.stringMatching(/^<redacted:5 /)] },
    });
  });

  test.each([
    ['postgres', `SELECT "c", 'a''b\\', E'x\\'y', $q$ it's $q$, $1`, `SELECT "c", '?', '?', '?', $1`],
    ['mysql', "SELECT `c`, 'a\\'b', \"x\", 'open", "SELECT `c`, '?', '?', '?'"],
  ] as const)('takes the literals out of %s', (engine, stmt_redacted, expected) => {
    const { db_query } = redactContent({ kind: 'db_query', db_query: { engine, endpoint: '', stmt_redacted } }, 'wire');
    expect(db_query!.stmt_redacted).toBe(expected);
  });
});
