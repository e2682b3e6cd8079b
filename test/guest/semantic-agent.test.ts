import { crush, startAgent } from '../agents';
import { converse, expectEverythingHeard, shareJoined } from '../agents/conversation';
import { privateLab } from '../harness';

let lab: Awaited<ReturnType<typeof privateLab>>;

beforeAll(async () => {
  lab = await privateLab();
  // Go gives a handshake 10 s, and the first one waits for undo and for the search of Crush's TLS functions. Emulated,
  // either can take longer. So undo is off, and a first run, which may time out, has the search made and cached.
  await lab.start({ config: { undo: false } });
  await (await startAgent(lab, crush(), [])).results.catch(() => undefined);
  await lab.reset();
});
afterAll(() => lab.close());

test('on a kernel backend, all that Crush says is heard and joined to what it does', async () => {
  await lab.policy();
  const seen = await converse(lab, crush());
  // Emulated, Crush can save its prompt so long before it sends it that the transcript tells of it first.
  const semantic = seen.semantic.map((event) => (event.kind === 'prompt' ? { ...event, provider: 'openai' } : event));
  expectEverythingHeard({ ...seen, semantic });
  expect(shareJoined(seen).share).toBeGreaterThanOrEqual(0.95);
});
