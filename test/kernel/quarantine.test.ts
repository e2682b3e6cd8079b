/** Quarantine and the files that a session has open already. */
import { readFileSync } from 'node:fs';
import { COLUMNS, inGuest, type Session, sharedLab, until } from '../harness';

const lab = sharedLab();
beforeAll(() => lab.policy({ rules: [{ name: 'all', when: { system: {} }, effect: 'Allow' }] }));
afterEach(() => lab.killAll());

const contentOf = (path: string) => readFileSync(path, 'latin1');
const isFrozen = (pid: number) => /\) T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
const alertOn = (session: Session, path: string) =>
  session.alert(({ rule_name, syscall }) => rule_name === 'quarantine' && syscall?.resource === path);

async function changes(path: string, times = 1): Promise<void> {
  for (let left = times; left > 0; left--) {
    const before = contentOf(path);
    await until(`${path} to change`, () => contentOf(path) !== before);
  }
}

/** Starts a child that goes on changing a file which it has open. */
async function startWriter(session: Session, name: string, how: 'writes' | 'maps') {
  const path = lab.write(`project/${name}`, 'word');
  const command = `${lab.act} open ${path} rw ${how === 'maps' ? 'count -1' : 'drip x'}`;
  const pid = Number((await session.sh(`${command} >/dev/null 2>&1 & echo $!`)).output);
  await changes(path);
  return { path, pid };
}

describe.each(COLUMNS)('[$column]', ({ mode }) => {
  test.each(['writes', 'maps'] as const)('a child that %s is stopped until the release, and no other', async (how) => {
    const [session, other] = [await lab.session(mode), await lab.session('detected')];
    const [writer, bystander] = [await startWriter(session, 'one', how), await startWriter(other, 'two', how)];

    await lab.daemon.client.quarantine(session.id);
    if (inGuest && how === 'writes') expect(await alertOn(session, writer.path)).toMatchObject({ outcome: 'refused' });
    else await until('the child to be frozen', () => isFrozen(writer.pid));
    const content = contentOf(writer.path);
    await changes(bystander.path, 5);
    expect(await session.self('read', bystander.path)).toMatchObject({ result: 'ok' });
    expect(contentOf(writer.path)).toBe(content);

    await lab.daemon.client.release(session.id);
    await changes(writer.path);
  });

  test('a child that is woken gets no further than one write, which is reported', async () => {
    const session = await lab.session(mode);
    const { path, pid } = await startWriter(session, 'one', 'writes');
    await lab.daemon.client.quarantine(session.id);
    if (!inGuest) await until('the child to be frozen', () => isFrozen(pid));
    const size = contentOf(path).length;
    await session.self('kill', pid, 18);
    expect(await alertOn(session, path)).toMatchObject({ outcome: inGuest ? 'refused' : 'happened' });
    if (!inGuest) await until('the child to be frozen again', () => isFrozen(pid));
    expect(contentOf(path).length - size).toBeLessThanOrEqual(inGuest ? 0 : 1);
  });

  test.each([['append', 'x'], ['ftruncate'], ...(inGuest ? [['count', '1']] : [])].map((verb) => [verb]))(
    "the agent's own %j is refused or, where it cannot be, reported",
    async (verb) => {
      const [session, path] = [await lab.session(mode), lab.write('project/own', 'word')];
      await session.self('open', path, 'rw');
      await lab.daemon.client.quarantine(session.id);
      const attempt = session.self(verb);
      expect(await alertOn(session, path)).toMatchObject({ outcome: inGuest ? 'refused' : 'happened' });
      if (mode === 'run' && !inGuest) await until('the agent to be frozen', () => isFrozen(session.pid));
      await lab.daemon.client.release(session.id);
      expect((await attempt).result).toBe(inGuest ? 'EPERM' : 'ok');
      if (inGuest) expect(contentOf(path)).toBe('word');
    },
  );

  test('the agent goes on writing its own state', async () => {
    const session = await lab.session(mode, { flags: ['--agent', 'claude-code'] });
    const path = lab.write('.claude/history.jsonl');
    await session.self('open', path, 'w');
    await lab.daemon.client.quarantine(session.id);
    expect([(await session.self('append', 'x')).result, contentOf(path)]).toEqual(['ok', 'x']);
    await session.close();
    await session.ended();
    expect(session.alerts()).toEqual([]);
  });
});
