import { EVENT_STREAM, frameOf } from '../../agents/dialects/bedrock';
import { BEDROCK_SCRIPTS, SCRIPTS, TOLD, withoutUsage } from './scripts';
import { answer, chunk, type Exchange, listen, post, split } from './wire';

const framed = (events: Exchange['events']) => Buffer.concat(events.map((event) => frameOf(event)));
const played = (exchanges: Exchange[]) =>
  exchanges.flatMap(({ path, request, events }) => [chunk(post(path, request)), answer(framed(events), EVENT_STREAM)]);

describe.each([
  ['invoke', 'anthropic'],
  ['converse', 'bedrock'],
])("Bedrock's %s", (api, provider) => {
  const [first, second] = BEDROCK_SCRIPTS[api];

  test.each([1, 7, 4096])('is read in pieces of %d bytes', (size) => {
    const { lines, troubles, heard, budget } = listen(split(played([first, second]), [size]));
    expect([withoutUsage(lines()), troubles, budget.held]).toEqual([TOLD, [], 0]);
    expect(lines()).toContain('usage 1 1');
    expect(heard[0].content).toMatchObject({ provider, model: 'us.anthropic.claude-v1:0' });
  });

  test('reports a damaged message, and reads the next reply', () => {
    const [request] = played([first]);
    const damaged = framed(first.events).fill('x', 100, 101);
    const { lines, troubles } = listen([request, answer(damaged, EVENT_STREAM), ...played([first])]);
    expect([troubles, lines()]).toEqual([['a message is malformed'], expect.arrayContaining([TOLD[2]])]);
  });

  test('takes an exception for no unknown format', () => {
    const exception = frameOf({ name: 'throttlingException', data: { message: 'Slow down' } }, 'exception');
    expect(listen([played([first])[0], answer(exception, EVENT_STREAM)]).troubles).toEqual([]);
  });
});

test.each([
  [0, 'a message is malformed'],
  [0xff, 'a message is larger than 64 MiB'],
])('an event stream of bytes %d is refused at once', (byte, cause) => {
  expect(listen([answer(Buffer.alloc(64, byte), EVENT_STREAM)]).troubles).toEqual([cause]);
});

test('a Converse reply that is not streamed is read, with its cached tokens', () => {
  const content = [{ text: 'Hi' }, { toolUse: { toolUseId: 'c', name: 'T', input: { a: 1 } } }];
  const usage = { inputTokens: 1, cacheReadInputTokens: 3, cacheWriteInputTokens: 1, outputTokens: 2 };
  const body = { output: { message: { role: 'assistant', content } }, stopReason: 'tool_use', usage };
  const { lines } = listen([answer(JSON.stringify(body), 'application/json')]);
  expect(lines()).toEqual(['assistant Hi', 'call c T {"a":1}', 'usage 5 2']);
});

const VERTEX = '/v1/projects/p/locations/us-east5/publishers';
const claude = { ...SCRIPTS.anthropic[0].request, anthropic_version: 'vertex-2023-10-16' };

test.each([
  [`${VERTEX}/anthropic/models/claude@2025:streamRawPredict`, claude, 'anthropic claude@2025'],
  [`${VERTEX}/anthropic/models/claude:rawPredict`, claude, 'anthropic claude'],
  [`${VERTEX}/anthropic/models/count-tokens:rawPredict`, claude, undefined],
  [`${VERTEX}/mistralai/models/large:streamRawPredict`, SCRIPTS.chat[0].request, 'openai large'],
  [`${VERTEX}/google/models/flash:streamGenerateContent`, SCRIPTS.gemini[0].request, 'gemini flash'],
  [`${VERTEX}/google/models/flash:countTokens`, SCRIPTS.gemini[0].request, undefined],
  ['/model/nova/invoke', { ...BEDROCK_SCRIPTS.converse[0].request, schemaVersion: 'messages-v1' }, 'bedrock nova'],
  ['/model/openai.gpt-oss/invoke', SCRIPTS.chat[0].request, 'openai openai.gpt-oss'],
  ['/model/arn%3Aaws%3Abedrock%3A%2Fmine/invoke', claude, 'anthropic arn:aws:bedrock:/mine'],
])('%s', (path, request, speaker) => {
  const { heard, troubles } = listen([chunk(post(path, request))]);
  const speakers = heard.map(({ content }) => `${content.provider} ${content.model}`);
  expect([speakers, troubles]).toEqual([speaker ? [speaker, speaker] : [], []]);
});
