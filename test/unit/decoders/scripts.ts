/** One conversation, in each dialect: a prompt, a tool call, its result, and a last word. */
import { anthropic } from '../../agents/dialects/anthropic';
import { converse, invoke } from '../../agents/dialects/bedrock';
import { chat } from '../../agents/dialects/chat';
import { gemini } from '../../agents/dialects/gemini';
import { responses } from '../../agents/dialects/responses';
import type { Exchange } from './wire';

const input = { command: 'echo "é}" \\' };
const json = JSON.stringify(input);
const call = { id: 'c1', tool: 'Bash', input };

export const TOLD = ['system Be brief', 'user Hello ✓', `call c1 Bash ${json}`, 'result c1 Bash out', 'assistant Done'];

const script = (dialect, path: string, request: (more: object[]) => object, more: object[]): Exchange[] => [
  { path, request: request([]), events: dialect.stream([call], 'r1') },
  { path, request: request(more), events: dialect.stream([{ text: 'Done' }], 'r2') },
];

const user = { role: 'user', content: 'Hello ✓' };

export const SCRIPTS = {
  anthropic: script(anthropic, '/v1/messages', (more) => ({ system: 'Be brief', messages: [user, ...more] }), [
    { role: 'assistant', content: [{ type: 'tool_use', id: 'c1', name: 'Bash', input }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c1', content: [{ type: 'text', text: 'out' }] }] },
  ]),
  chat: script(
    chat,
    '/v1/chat/completions',
    (more) => ({ messages: [{ role: 'system', content: 'Be brief' }, user, ...more] }),
    [
      { role: 'assistant', tool_calls: [{ id: 'c1', function: { name: 'Bash', arguments: json } }] },
      { role: 'tool', tool_call_id: 'c1', content: 'out' },
    ],
  ),
  responses: script(responses, '/v1/responses', (more) => ({ instructions: 'Be brief', input: [user, ...more] }), [
    { type: 'function_call', call_id: 'c1', name: 'Bash', arguments: json },
    { type: 'function_call_output', call_id: 'c1', output: 'out' },
  ]),
  gemini: script(
    gemini,
    '/v1beta/models/flash:streamGenerateContent',
    (more) => ({
      systemInstruction: { parts: [{ text: 'Be brief' }] },
      contents: [{ role: 'user', parts: [{ text: 'Hello ✓' }] }, ...more],
    }),
    [
      { role: 'model', parts: [{ functionCall: { id: 'c1', name: 'Bash', args: input } }] },
      { role: 'user', parts: [{ functionResponse: { id: 'c1', name: 'Bash', response: { output: 'out' } } }] },
    ],
  ),
};

const [asking, answering] = SCRIPTS.anthropic.map(({ request }) => ({
  ...request,
  anthropic_version: 'bedrock-2023-05-31',
}));
const MODEL = '/model/us.anthropic.claude-v1%3A0';

/** Their events are sent in AWS's event stream. */
export const BEDROCK_SCRIPTS = {
  invoke: script(invoke, `${MODEL}/invoke-with-response-stream`, (more) => (more.length ? answering : asking), [{}]),
  converse: script(
    converse,
    `${MODEL}/converse-stream`,
    (more) => ({
      system: [{ text: 'Be brief' }],
      messages: [{ role: 'user', content: [{ text: 'Hello ✓' }] }, ...more],
    }),
    [
      { role: 'assistant', content: [{ toolUse: { toolUseId: 'c1', name: 'Bash', input } }] },
      { role: 'user', content: [{ toolResult: { toolUseId: 'c1', content: [{ text: 'out' }] } }] },
    ],
  ),
};

export const withoutUsage = (lines: string[]) => lines.filter((line) => !line.startsWith('usage'));
