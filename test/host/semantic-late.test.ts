/** A daemon that starts while real agents are in the middle of their conversations. */
import { claude, codex, crush, type Recipe, startAgent } from '../agents';
import { recordsOf } from '../agents/conversation';
import { privateLab, until } from '../harness';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeAll(async () => void (lab = await privateLab()));
afterAll(() => lab.close());

/** An agent that has made one call, and waits for the model's next. */
async function paused(recipe: Recipe) {
  let proceed: (() => void) | undefined;
  const second = async () => {
    await new Promise<void>((resolve) => (proceed = resolve));
    return recipe.shell('echo second');
  };
  const last = async () => {
    const heard = async () =>
      (await recordsOf(lab, id)).semantic.some(({ tool_result }) => tool_result?.id === 'call_1');
    await until('the second result to be reported', heard);
    return recipe.shell('echo third');
  };
  const agent = await startAgent(lab, recipe, [recipe.shell('echo first'), second, last]);
  const { id } = await agent.session();
  await until('the first result', async () => proceed && (await told(id)).length === 2);
  return { id, proceed: () => (proceed!(), agent.results) };
}

async function told(id: string): Promise<string[]> {
  const { semantic } = await recordsOf(lab, id);
  return semantic.flatMap(({ kind, tool_use, tool_result, provider }) => {
    const call = tool_use ?? tool_result;
    return call ? `${call.id} ${kind} ${provider}` : [];
  });
}

test('after a restart, HTTP/1.1 is read again, and transcripts stand in for h2 and WebSocket with no doubles', async () => {
  await lab.start();
  const agents = [await paused(claude()), await paused(codex()), await paused(crush())];
  const nextSecond = (Math.floor(Date.now() / 1000) + 1) * 1000;
  await lab.daemon.stop();
  // Crush dates its messages in whole seconds, so those from the second in which a daemon starts are read again.
  await until("the second of Crush's last message to end", () => Date.now() >= nextSecond);
  await lab.start();
  await Promise.all(agents.map(({ proceed }) => proceed()));

  const each = (n: number, provider: string) =>
    ['tool_use', 'tool_result'].map((kind) => expect.stringMatching(`^call_${n} ${kind} ${provider}`));
  const expected = [
    // The second call may pass before the probes are back.
    [...each(0, 'anthropic'), ...each(1, ''), ...each(2, '')],
    [...each(0, 'openai'), ...each(1, 'codex-rollout'), ...each(2, 'codex-rollout')],
    [...each(0, 'openai'), ...each(1, 'crush-transcript'), ...each(2, 'crush-transcript')],
  ];
  const inOrder = (lines: string[]) =>
    lines.sort((a, b) => a.slice(0, 6).localeCompare(b.slice(0, 6)) || b.localeCompare(a));
  for (const [at, { id }] of agents.entries()) {
    let items: string[] = [];
    await until(
      () => `six items of session ${at}, which has ${items}`,
      async () => (items = await told(id)).length >= 6,
    );
    expect(inOrder(await told(id))).toEqual(expected[at]);
  }
  const sessions = await Promise.all(agents.map(async ({ id }) => (await recordsOf(lab, id)).session));
  const late = { coverage: 'degraded', coverage_cause: expect.stringContaining('joined too late') };
  expect(sessions).toMatchObject([{ coverage: 'full', provider: 'anthropic' }, late, late]);
});
