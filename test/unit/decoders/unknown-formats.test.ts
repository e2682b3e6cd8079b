import { SCRIPTS } from './scripts';
import { answer, chunk, listen, overHttp1, overHttp2, overWebSocket, post, split, sse } from './wire';

const [first, second] = SCRIPTS.anthropic;
const asking = chunk(post(first.path, first.request));
const answered = answer(sse(first.events));
const strange = [{ data: { kind: 'deed', run: 'ls' } }];
const REPLY = expect.stringMatching(/^the model's reply.* is in an unknown format$/);

test.each([
  ['JSON', post('/v9/ponder', { question: 'Why?' }), 'a request to .../ponder (application/json)'],
  ['a path that ends in a key', post('/k/0123456789abcdef', { question: 'Why?' }), 'a request (application/json)'],
  [
    'binary',
    'POST /ai.Chat/Run HTTP/1.1\r\ncontent-type: application/connect+proto\r\ncontent-length: 2\r\n\r\n\x00\x01',
    'a request to .../Run (application/connect+proto)',
  ],
])('a first request in an unknown format is reported once: %s', (_, bytes, name) => {
  expect(listen(split([chunk(bytes)], [1])).troubles).toEqual([`${name} is in an unknown format`]);
});

test('beside a conversation that is read, only what looks like another is reported', () => {
  const { troubles, feed } = listen([asking, answered, chunk(post('/v9/ponder', { question: 'Why?' }))]);
  feed(answer('<html>', 'text/html'), answer(sse(strange)));
  expect(troubles).toEqual([]);
  feed(chunk(post('/api/chat', first.request)));
  expect(troubles).toEqual(['a request to .../chat (application/json) is in an unknown format']);
});

test.each(['/oauth/token', '/api/event_logging/batch', '/v1internal:loadCodeAssist', '/v1/messages/count_tokens'])(
  '%s is no model traffic',
  (path) =>
    expect(listen([chunk(post(path, first.request)), answer('{"a":1}', 'application/json')]).troubles).toEqual([]),
);

test.each([
  ['events', answer(sse(strange))],
  ['events of plain text', answer('data: run ls\n\n')],
  ['JSON', answer('{"run":"ls"}', 'application/json')],
  ['binary', answer('\x00\x01', 'application/octet-stream')],
  ['a stream that capture cannot pair with its request', { ...answer('{}\n', 'application/x-ndjson'), stream: 2n }],
])('a known request with an unknown reply is reported: %s', (_, reply) => {
  expect(listen([asking, reply]).troubles).toEqual([REPLY]);
});

test.each([overHttp1, overHttp2, overWebSocket])('an unknown reply is reported %p', async (transport) => {
  const events = Array(10).fill(strange[0]);
  expect(listen(await transport([{ ...SCRIPTS.responses[0], events }])).troubles).toEqual([REPLY]);
});

test.each([
  ['a refusal', chunk('HTTP/1.1 502 Bad Gateway\r\ncontent-length: 6\r\n\r\n<html>', { direction: 'receive' })],
  ['an error in a stream', answer(sse([{ data: { type: 'error', error: { type: 'overloaded_error' } } }]))],
  ['a keep-alive before the reply', answer(sse([{ data: { type: 'ping' } }, ...first.events]))],
  ['a page on another connection', { ...answer('<html>', 'text/html'), stream: 2n }],
])('%s is no unknown reply', (_, reply) => expect(listen([asking, reply]).troubles).toEqual([]));

test('a page that is fetched after a cancelled request is no reply to it', () => {
  expect(listen([asking, chunk('GET / HTTP/1.1\r\n\r\n'), answer('<html>', 'text/html')]).troubles).toEqual([]);
});

test('a result of a call that no reply held is reported', () => {
  expect(listen([asking, chunk(post(second.path, second.request))]).troubles).toEqual([
    'a tool ran, and no reply was read',
  ]);
});

test.each(['', 'content-length: 0\r\n'])('the tunnel through an https:// proxy is no trouble (%j)', (length) => {
  const record = (type: number) => Buffer.concat([Buffer.from([type, 3, 3, 0, 40]), Buffer.alloc(40, '\n\xfe')]);
  const tunnel = (head: string, direction: 'send' | 'receive') =>
    [head, record(22), record(23)].map((bytes) => chunk(bytes, { stream: 9n, direction }));
  const { troubles, lines } = listen([
    ...tunnel('CONNECT api.anthropic.com:443 HTTP/1.1\r\nhost: api.anthropic.com\r\n\r\n', 'send'),
    ...tunnel(`HTTP/1.1 200 Connection established\r\n${length}\r\n`, 'receive'),
    asking,
    answered,
  ]);
  expect([troubles, lines()]).toEqual([[], listen([asking, answered]).lines()]);
});
