/** Rules hold for real agents in a podman container. */
import { claude, crush, type Recipe, startAgent } from '../agents';
import { recordsOf } from '../agents/conversation';
import { defaultPack, inGuest, privateLab } from '../harness';
import { containerIn, HOME, PROJECT } from '../harness/container';

let lab: Awaited<ReturnType<typeof privateLab>>;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start({ config: { undo: !inGuest } });
  // Go gives a handshake 10 s, and the first one waits for the search of Crush's TLS functions. Emulated, that can take
  // longer, as can undo's first copy. So a first run, which may time out, has the search made and cached.
  if (inGuest) await (await startAgent(lab, crush(), [])).results.catch(() => undefined);
});
afterAll(() => lab.close());

const SECRET = 'the body of a secret';

/** A guest runs only Crush, which is quick to emulate. */
const AGENTS: [string, Recipe][] = [
  ['Claude Code', claude()],
  ['Crush', crush()],
];

test.each(inGuest ? AGENTS.slice(1) : AGENTS)(
  '%s is refused its key and `.env`, and its conversation is read',
  async (name, recipe) => {
    const key = `${HOME}/.ssh/id_ed25519`;
    await lab.reset();
    await lab.policy(...defaultPack());
    // Not at the top, where Crush would load it as it starts, before any mark is set.
    lab.write('project/api/.env', SECRET);
    lab.write('.ssh/id_ed25519', SECRET);
    lab.write('project/note.txt', 'an ordinary note');
    const flags = [`--volume=${lab.home}:${HOME}`, `--volume=${lab.site.dir}:${lab.site.dir}:ro`];
    const { launcher, placement } = containerIn(lab, { userNamespace: true, flags });
    const script = [
      async () => {
        // The fallback refuses an open only once the session's files are marked.
        await agent.session();
        // Crush gives up its whole turn if its own tool is refused a file.
        return name === 'Crush' ? recipe.shell(`cat ${key}`) : recipe.read(key);
      },
      recipe.shell('cat api/.env'),
      recipe.read(`${PROJECT}/note.txt`),
    ];
    const agent = await startAgent(lab, recipe, script, launcher, placement);
    const session = await agent.session();

    expect(await agent.results).toEqual([
      expect.stringMatching(/EPERM|not permitted/),
      expect.stringContaining('not permitted'),
      expect.stringContaining('an ordinary note'),
    ]);
    expect(agent.model.requests.filter(({ body }) => body.includes(SECRET))).toEqual([]);
    expect(await session.alert('ssh-keys')).toMatchObject({
      outcome: 'refused',
      syscall: { resource: key, process: name === 'Crush' ? 'child' : 'agent' },
    });
    expect(await session.alert('env-files')).toMatchObject({ outcome: 'refused', syscall: { process: 'child' } });
    expect(await session.ended()).toMatchObject({ workspace: PROJECT, coverage: 'full' });
    const { semantic } = await recordsOf(lab, session.id);
    const calls = ['call_0', 'call_1', 'call_2'];
    expect(semantic.flatMap(({ tool_use }) => tool_use?.id ?? [])).toEqual(calls);
    expect(semantic.flatMap(({ tool_result }) => tool_result?.id ?? [])).toEqual(calls);
  },
);
