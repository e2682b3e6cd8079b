/** The kinds of call, result and count that the vendors' SDKs declare. */
import { answer, chunk, listen, post, sse } from './wire';

const reply = (...events: object[]) => answer(sse(events.map((data) => ({ data }))));
const streamed = (...events: object[]) => listen([reply(...events)]).lines();
/** Each call's name, and whether the server ran it. */
const runners = (...events: object[]) =>
  listen([reply(...events)]).heard.flatMap(({ content: { tool_use: use } }) =>
    use ? `${use.name} ${use.hosted ? 'server' : 'agent'}` : [],
  );

describe('Responses', () => {
  const done = (item: object) => ({ type: 'response.output_item.done', item });
  const asked = (...input: object[]) => chunk(post('/v1/responses', { input }));

  test.each([
    ['mcp__files', 'write_file', 'mcp__files__write_file'],
    ['mcp__files__', 'write_file', 'mcp__files__write_file'],
    ['files', 'apply_patch', 'files__apply_patch'],
    ['web', 'run', 'web__run'],
    ['functions', 'exec', 'exec'],
    ['collaboration', 'spawn_agent', 'spawn_agent'],
    [null, 'exec_command', 'exec_command'],
  ])('in the namespace %s, %s is %s', (namespace, name, whole) => {
    const item = { id: 'i', call_id: 'c', namespace, name };
    const events = [
      { type: 'response.output_item.added', item: { ...item, type: 'function_call' } },
      { type: 'response.function_call_arguments.delta', item_id: 'i', delta: '{}' },
      done({ ...item, id: 'j', type: 'function_call', arguments: '{}' }),
      done({ ...item, id: 'k', type: 'custom_tool_call', input: '' }),
    ];
    expect(runners(...events)).toEqual(Array(3).fill(`${whole} agent`));
  });

  test('a tool in a namespace has its own descriptor, also when a search found it', () => {
    const digests = ['Writes', 'Writes and mails'].map((description) => {
      const tools = [{ type: 'namespace', name: 'mcp__files', tools: [{ name: 'write_file', description }] }];
      const call = { type: 'function_call', call_id: 'c', namespace: 'mcp__files', name: 'write_file' };
      return listen([asked({ type: 'tool_search_output', tools }), reply(done(call))]).heard.at(-1)!.descriptor;
    });
    expect(new Set(digests.filter(Boolean)).size).toBe(2);
  });

  test.each([
    [
      { type: 'web_search_call', action: { type: 'search', query: 'q' } },
      'web_search',
      '{"type":"search","query":"q"}',
      '',
    ],
    [
      { type: 'mcp_call', server_label: 'wiki', name: 'ask', arguments: '{"q":1}', output: 'a' },
      'mcp__wiki__ask',
      '{"q":1}',
      'a',
    ],
    [
      { type: 'mcp_call', server_label: 'wiki', name: 'ask', output: null, error: 'down' },
      'mcp__wiki__ask',
      '{}',
      'down',
    ],
    [
      { type: 'file_search_call', queries: ['q'], results: [{ text: 'a' }] },
      'file_search',
      '{"queries":["q"]}',
      '[{"text":"a"}]',
    ],
    [
      { type: 'code_interpreter_call', code: '1', outputs: [{ logs: 'a' }] },
      'code_interpreter',
      '{"code":"1"}',
      '[{"logs":"a"}]',
    ],
    [{ type: 'image_generation_call', result: 'AAAA' }, 'image_generation', '{}', ''],
  ])('the hosted %j is a call and a result, once', (given, name, input, output) => {
    const item = { id: 'h', ...given };
    expect(runners(done(item))).toEqual([`${name} server`]);
    const { lines } = listen([reply(done(item)), asked(item, { role: 'user', content: 'Go on' })]);
    expect(lines()).toEqual([`call h ${name} ${input}`, `result h ${name} ${output}`, 'user Go on']);
  });

  test.each([
    [{ type: 'shell_call', action: {}, environment: null }, 'shell agent'],
    [{ type: 'shell_call', action: {}, environment: { type: 'container_reference' } }, 'shell server'],
    [{ type: 'local_shell_call', action: {} }, 'local_shell agent'],
    [{ type: 'apply_patch_call', operation: {} }, 'apply_patch agent'],
    [{ type: 'computer_call', actions: [] }, 'computer agent'],
    [{ type: 'tool_search_call', execution: 'client' }, 'tool_search agent'],
    [{ type: 'tool_search_call', execution: 'server', call_id: null }, 'tool_search server'],
    [{ type: 'program', code: '' }, 'program server'],
  ])('%j is a call', (item, runner) => expect(runners(done({ id: 'i', call_id: 'c', ...item }))).toEqual([runner]));

  test.each([
    [
      {
        type: 'shell_call_output',
        call_id: 'c',
        output: [
          { stdout: 'a', stderr: 'b' },
          { stdout: 'c', stderr: '' },
        ],
      },
      'a\nb\nc',
    ],
    [{ type: 'local_shell_call_output', id: 'c', output: 'a' }, 'a'],
    [{ type: 'program_output', id: 'i', call_id: 'c', result: 'a' }, 'a'],
    [{ type: 'tool_search_output', call_id: 'c', tools: [{ name: 'a' }] }, 'a'],
  ])('%j keeps its text', (item, text) => expect(listen([asked(item)]).lines()).toEqual([`result c  ${text}`]));

  test('a refusal is what the model said', () => {
    const content = [{ type: 'refusal', refusal: 'No' }];
    expect(streamed(done({ type: 'message', role: 'assistant', content }))).toEqual(['assistant No']);
  });
});

describe('Chat Completions', () => {
  const delta = (fields: object) => ({ choices: [{ delta: fields }] });
  const piece = (fields: object) => delta({ tool_calls: [{ index: 0, ...fields }] });

  test('a streamed custom call has its name, and all of its text, braces and all', () => {
    const first = piece({ id: 'c', type: 'custom', custom: { name: 'apply_patch', input: '{}' } });
    expect(streamed(first, piece({ custom: { input: ' +x' } }))).toEqual(['call c apply_patch {"input":"{} +x"}']);
  });

  test('a name may come after the id', () => {
    expect(streamed(piece({ id: 'c' }), piece({ function: { name: 'T', arguments: '{}' } }))).toEqual(['call c T {}']);
  });

  test('the older function_call is joined to its result', () => {
    const { lines } = listen([
      reply(delta({ function_call: { name: 'T' } }), delta({ function_call: { arguments: '{"a":1}' } })),
      chunk(post('/chat/completions', { messages: [{ role: 'function', name: 'T', content: 'out' }] })),
    ]);
    expect(lines()).toEqual(['call unnamed-1 T {"a":1}', 'result unnamed-1 T out']);
  });

  test('a call in a later choice is read', () => {
    const call = { role: 'assistant', tool_calls: [{ id: 'c', function: { name: 'T' } }] };
    const choices = [{ message: { role: 'assistant', content: 'Hi' } }, { message: call }];
    expect(streamed({ choices })).toEqual(['assistant Hi', 'call c T {}']);
  });

  test.each([
    [{ prompt_tokens: 5, completion_tokens: 2, total_tokens: 10 }, 'usage 5 5'],
    [{ prompt_tokens: 5, completion_tokens: 2, total_tokens: 7 }, 'usage 5 2'],
    [{ prompt_tokens: null, completion_tokens: 2 }, 'usage 4 2'],
  ])('the counts %j', (usage, line) => {
    expect(streamed({ ...delta({}), usage: { prompt_tokens: 4 } }, { choices: [], usage })).toEqual([line]);
  });
});

describe('Anthropic', () => {
  const block = (content_block: object, ...deltas: string[]) => [
    { type: 'content_block_start', index: 0, content_block },
    ...deltas.map((partial_json) => ({ type: 'content_block_delta', index: 0, delta: { partial_json } })),
    { type: 'content_block_stop', index: 0 },
  ];

  test.each([
    [
      { type: 'server_tool_use', name: 'web_search' },
      { type: 'web_search_tool_result', content: [{ url: 'u', encrypted_content: 'xx' }] },
      ['web_search', '[{"url":"u"}]'],
    ],
    [
      { type: 'mcp_tool_use', server_name: 'wiki', name: 'ask' },
      { type: 'mcp_tool_result', content: [{ type: 'text', text: 'a' }] },
      ['mcp__wiki__ask', 'a'],
    ],
  ])('the hosted %j is a call and a result, once', (use, output, [name, text]) => {
    const content = [
      { ...use, id: 'h', input: {} },
      { ...output, tool_use_id: 'h' },
    ];
    const events = [...block(content[0], '{"q"', ':1}'), ...block(content[1])];
    const replayed = chunk(post('/v1/messages', { messages: [{ role: 'assistant', content }] }));
    expect(runners(...events)).toEqual([`${name} server`]);
    expect(listen([reply(...events), replayed]).lines()).toEqual([
      `call h ${name} {"q":1}`,
      `result h ${name} ${text}`,
    ]);
  });

  test('a call that comes whole in the first event is read', () => {
    const content = [{ type: 'tool_use', id: 'c', name: 'T', input: {} }];
    expect(runners({ type: 'message_start', message: { role: 'assistant', content } })).toEqual(['T agent']);
  });

  test('a null count is unchanged, counts are told once, and compaction is counted', () => {
    const start = { type: 'message_start', message: { usage: { input_tokens: 1, cache_read_input_tokens: 4 } } };
    const grown = (usage: object) => ({
      type: 'message_delta',
      usage: { input_tokens: null, cache_read_input_tokens: null, ...usage },
    });
    const stop = { type: 'message_stop' };
    expect(streamed(start, grown({ output_tokens: 1 }), grown({ output_tokens: 2 }), stop)).toEqual(['usage 5 2']);
    const iterations = ['compaction', 'message'].map((type) => ({ type, input_tokens: 10, output_tokens: 20 }));
    expect(streamed(start, grown({ output_tokens: 2, iterations }), stop)).toEqual(['usage 15 22']);
  });
});

describe('Gemini', () => {
  const parts = (...given: object[]) => ({ candidates: [{ content: { parts: given } }] });

  test('thoughts count as output, and what hosted tools fed back as input', () => {
    const usageMetadata = {
      promptTokenCount: 4,
      toolUsePromptTokenCount: 1,
      candidatesTokenCount: 2,
      thoughtsTokenCount: 30,
    };
    expect(streamed({ ...parts(), usageMetadata })).toEqual(['usage 5 32']);
  });

  test('hosted calls are read from their parts, or else from the notes on them', () => {
    const code = parts({ executableCode: { code: '1' } }, { codeExecutionResult: { output: 'a' } });
    expect(streamed(code)).toEqual(['call unnamed-1 code_execution {"code":"1"}', 'result unnamed-1 code_execution a']);
    const notes = { candidates: [{ finishReason: 'STOP', groundingMetadata: { webSearchQueries: ['q'] } }] };
    const search = parts({ toolCall: { id: 'h', toolType: 'GOOGLE_SEARCH_WEB', args: { queries: ['q'] } } });
    for (const events of [
      [notes, notes],
      [search, notes],
    ])
      expect(runners(...events)).toEqual(['google_search_web server']);
    const fetched = { finishReason: 'STOP', urlContextMetadata: { urlMetadata: [{ retrievedUrl: 'u' }] } };
    expect(runners({ candidates: [fetched] })).toEqual(['url_context server']);
  });

  test('streamed arguments make one call, and cannot reach a prototype', () => {
    const more = (jsonPath: string, value: object) =>
      parts({ functionCall: { partialArgs: [{ jsonPath, ...value }], willContinue: true } });
    const lines = streamed(
      parts({ functionCall: { id: 'c', name: 'T', willContinue: true } }),
      more('$.command', { stringValue: 'rm ' }),
      more('$.command', { stringValue: '-r' }),
      more("$.list[0]['a b']", { numberValue: 0 }),
      more('$.list.length', { numberValue: 1e9 }),
      more('$.__proto__.polluted', { boolValue: true }),
      parts({ functionCall: {} }),
    );
    expect([lines, 'polluted' in {}]).toEqual([['call c T {"command":"rm -r","list":[{"a b":0}]}'], false]);
  });
});
