/** On a kernel backend, a real agent whose script prints a secret is told why, and carries on. */
import { claude, codex, startAgent } from '../agents';
import { defaultPack, privateLab } from '../harness';
import { envFile, newSecret, WHY } from '../harness/secrets';

let lab: Awaited<ReturnType<typeof privateLab>>;

beforeAll(async () => {
  lab = await privateLab();
  // The guard must not depend on reading the conversation, and the search for TLS functions is slow to emulate.
  await lab.start({ config: { undo: false, semanticEnabled: false } });
  await lab.policy(...defaultPack());
});
afterAll(() => lab.close());

test.each([
  ['Claude Code', claude()],
  ['Codex', codex()],
])('%s never gets the value to its model', async (_, recipe) => {
  const secret = newSecret();
  await lab.reset();
  lab.write('project/.env', envFile(secret));
  lab.write('project/print.sh', 'set -a; . ./.env; env; echo "env ended with $?"');
  const first = async () => {
    await agent.session();
    return recipe.shell('sh print.sh');
  };
  const agent = await startAgent(lab, recipe, [first, recipe.shell('echo carried on')]);

  const [printed, next] = await agent.results;
  expect([printed, next]).toEqual([
    expect.stringMatching(/env ended with [1-9]/),
    expect.stringContaining('carried on'),
  ]);
  expect(printed).toContain(WHY);
  expect(agent.model.requests.filter(({ body }) => body.includes(secret))).toEqual([]);
});
