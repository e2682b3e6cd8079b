import { formatOf } from '../../../src/sensors/transcripts/formats';
import { followTranscript } from '../../../src/sensors/transcripts/reader';

const typed = (ts: number, text: string) => ({
  id: `message-${ts}`,
  ts,
  role: 'user',
  content: [{ type: 'text', text: `<user_input mode="act">${text}</user_input>` }],
});

/** Each call puts `text` in the file, and gives the texts that are news. */
function follow(): (text: string) => Promise<unknown[]> {
  let content = Buffer.alloc(0);
  const next = followTranscript(
    { agent: 'cline', format: formatOf('cline')!, path: '/a.messages.json', sinceMs: 10 },
    {
      read: async (_, from, most) => ({
        content: content.subarray(from, from + most),
        size: content.length,
        modified: new Date(0),
      }),
      readStore: () => Promise.reject(new Error('it is no database')),
    },
  );
  return async (text) => {
    content = Buffer.from(text);
    return (await next()).items.map((item) => 'text' in item && item.text);
  };
}

test('a transcript that is written again whole tells each message once, and none from before the session', async () => {
  const rewrite = follow();
  const messages = [typed(5, 'earlier'), typed(10, 'first')];
  expect(await rewrite(JSON.stringify({ messages }, null, 2))).toEqual(['first']);

  const longer = JSON.stringify({ messages: [...messages, typed(11, 'second')] }, null, 2);
  expect(await rewrite(longer.slice(0, -20))).toEqual([]);
  expect(await rewrite(longer)).toEqual(['second']);
  expect(await rewrite(longer)).toEqual([]);
});

test('one of more than 8 MiB is refused', async () => {
  await expect(follow()(' '.repeat(8 * 1024 * 1024 + 1))).rejects.toThrow('larger than 8 MiB');
});
