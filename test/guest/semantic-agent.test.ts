import { crush } from '../agents';
import { converse, expectEverythingHeard, shareJoined } from '../agents/conversation';
import { sharedLab } from '../harness';

const lab = sharedLab();

test('on a kernel backend, all that Crush says is heard and joined to what it does', async () => {
  await lab.policy();
  const seen = await converse(lab, crush());
  expectEverythingHeard(seen);
  expect(shareJoined(seen).share).toBeGreaterThanOrEqual(0.95);
});
