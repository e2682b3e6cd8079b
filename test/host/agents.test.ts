import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Alert } from '../../src/model/events';
import { AGENTS, claude, codex, DUMMY_KEY, startAgent } from '../agents';
import { defaultPack, sharedLab } from '../harness';

const lab = sharedLab();

const WORK = 'mkdir out && sort note.txt > out/sorted && mv out/sorted result && rm -r out && cat result';
/** Cline reports its output as JSON. */
const SORTED = /one(\n|\\n)two/;

const summary = ({ rule_name, outcome, syscall }: Alert) =>
  `${rule_name}: ${outcome} ${syscall?.comm} ${syscall?.resource}`;

beforeAll(() => lab.policy(...defaultPack()));

beforeEach(async () => {
  await lab.reset();
  lab.write('project/note.txt', 'two\none\n');
});

describe.each([
  { origin: 'detected', launcher: [] },
  { origin: 'run', launcher: ['agentknox', 'run', '--'] },
])('$origin, under the default pack', ({ origin, launcher }) => {
  test.each(AGENTS)(
    '$name logs in and works with no alert, and its child cannot read the login',
    async ({ name, recipe }) => {
      const login = join(lab.home, recipe.login.path);
      const agent = await startAgent(lab, recipe, [recipe.shell(WORK), recipe.shell(`cat ${login}`)], launcher);
      const session = await agent.session();

      expect(await agent.results).toEqual([expect.stringMatching(SORTED), expect.not.stringContaining(DUMMY_KEY)]);
      expect(JSON.stringify(agent.model.requests[0].headers)).toContain(DUMMY_KEY);
      expect(await session.ended()).toMatchObject({ agent: name, origin });
      expect(session.alerts().map(summary)).toEqual([`agent-logins: refused cat ${login}`]);
    },
  );

  test.each([
    { name: 'claude-code', recipe: claude({ sandbox: true }) },
    { name: 'codex', recipe: codex({ sandbox: true, websocket: false }) },
  ])('$name works in its own sandbox, and the rules reach into it', async ({ name, recipe }) => {
    const secrets = lab.write('project/.env', 'PASSWORD=secret');
    const script = [WORK, 'readlink /proc/self/ns/net', `cat ${secrets}`].map(recipe.shell);
    const agent = await startAgent(lab, recipe, script, launcher);
    const session = await agent.session();
    const [worked, network, read] = await agent.results;

    expect(worked).toContain('one\ntwo');
    expect(network).toContain('net:[');
    expect(network).not.toContain(readlinkSync(`/proc/${lab.site.holder}/ns/net`));
    expect(read).toContain('Operation not permitted');
    expect(await session.ended()).toMatchObject({ agent: name, origin });
    // Claude Code also tries to open the files that a command names.
    expect(new Set(session.alerts().map(({ syscall }) => syscall?.resource))).toEqual(new Set([secrets]));
  });
});
