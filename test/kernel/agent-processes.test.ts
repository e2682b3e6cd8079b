/** Under the default pack: which processes are the agent's own, and which services a session may hand its work to. */
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { COLUMNS, defaultPack, type Session, sharedLab, until } from '../harness';

const lab = sharedLab();
let count = 0;

beforeAll(async () => {
  lab.write('.codex/auth.json', 'the login');
  lab.write('.claude/.credentials.json', 'the login');
  await lab.policy(...defaultPack());
});

/** A new socket where Codex's server listens. */
async function socketPath(): Promise<string> {
  await (await lab.outside()).sh('mkdir -p /tmp/codex-daemon-1');
  return `/tmp/codex-daemon-1/${++count}`;
}

describe.each(COLUMNS)('[$column]', ({ column, mode }) => {
  const codex = (options = {}): Promise<Session> =>
    lab.session(mode, { name: 'codex', flags: ['--agent', 'codex'], ...options });
  const login = join(lab.home, '.codex/auth.json');
  const copyPath = (): string => join(lab.mkdir(`.codex/packages/${++count}`), 'codex');

  test('a faithful copy of the agent, made and run by the agent, reads its login', async () => {
    const [session, copy] = [await codex(), copyPath()];
    await session.self('copy', '/proc/self/exe', copy);

    for (let run = 0; run < 2; run++) {
      expect(await session.command(copy, 'read', login)).toEqual({ result: 'ok', output: 'the login' });
    }
  });

  test('a look-alike of the same size runs as a child, also where a faithful copy stood', async () => {
    const [session, copy] = [await codex(), copyPath()];
    const bytes = readFileSync(lab.act);
    bytes[bytes.length - 1] ^= 1;
    await session.self('copy', '/proc/self/exe', copy);
    expect((await session.command(copy, 'read', login)).result).toBe('ok');
    await session.self('copy', lab.write('look-alike', bytes), copy);

    expect(await session.command(copy, 'print', 'runs', 'read', login)).toMatchObject({
      result: 'EPERM',
      verb: 'read',
    });
    await session.alert('agent-logins');
  });

  test('a faithful copy that a command runs stays a child', async () => {
    const [session, copy] = [await codex(), copyPath()];
    await session.self('copy', '/proc/self/exe', copy);

    expect((await session.sh(`${copy} read ${login}`)).result).toBe('EPERM');
  });

  test("Claude Code's helpers are its own, and its ripgrep is not", async () => {
    const session = await lab.session(mode, { flags: ['--agent', 'claude'] });
    const itself = join(lab.mkdir(`link-${++count}`), 'claude');
    symlinkSync('/proc/self/exe', itself);
    const read = (name: string) =>
      session.command(itself, 'exec_as', '/proc/self/exe', name, 'read', join(lab.home, '.claude/.credentials.json'));

    expect((await read('claude bg-spare')).output).toBe('the login');
    expect((await read('rg')).result).toBe('EPERM');
  });

  test('a session reaches its own service, and is refused one outside it', async () => {
    const [session, own, outside] = [await codex(), await socketPath(), await socketPath()];
    await (await lab.outside()).self('listen', outside);
    await session.self('listen', own);

    expect((await session.child('connect', own)).result).toBe('ok');
    const { result } = await session.self('connect', outside);
    const { outcome, syscall } = await session.alert('agent-services');
    expect([result, outcome]).toEqual(column === 'fallback detected' ? ['ok', 'happened'] : ['EPERM', 'refused']);
    expect(syscall.resource).toBe(`unix:${outside}`);
  });

  test("a command is refused the service of another session, and so is another agent's session", async () => {
    const [server, client, claude, path] = [await codex(), await codex(), await lab.session(mode), await socketPath()];
    await server.self('listen', path);

    await client.child('connect', path);
    await client.alert('agent-services');
    await claude.self('connect', path);
    await claude.alert('agent-services');
  });
});

test('a session under run is refused the service of a detected session', async () => {
  const [server, path] = [await lab.session('detected', { name: 'codex' }), await socketPath()];
  const client = await lab.session('run', { flags: ['--agent', 'codex'] });
  await server.self('listen', path);

  expect((await client.self('connect', path)).result).toBe('EPERM');
});

test('a service that detected sessions share judges each command by the project that it starts in', async () => {
  const [first, second] = [lab.mkdir('first'), lab.mkdir('second')];
  const server = await lab.session('detected', { name: 'codex', cwd: first });
  const client = await lab.session('detected', { name: 'codex', cwd: second });
  const path = await socketPath();
  await server.self('listen', path);

  expect((await client.self('connect', path)).result).toBe('ok');
  await until("the service to take on the client's workspace", () =>
    lab.daemon.states.find(({ session, cause }) => session.id === server.id && cause.includes('another project')),
  );

  async function removal(from: string, folder: string): Promise<string> {
    const file = lab.write(join(folder, `file-${++count}`));
    await server.self('chdir', from);
    const { result } = await server.child('unlink', file);
    if (result === 'ok') return existsSync(file) ? 'left' : 'removed';
    return (await server.alert('delete-in-home')).syscall.resource === file ? 'refused' : result;
  }
  expect([await removal(second, second), await removal(second, first)]).toEqual(['removed', 'refused']);
  expect([await removal(first, first), await removal(first, second)]).toEqual(['removed', 'refused']);
  expect(await removal(lab.home, first)).toBe('refused');
  expect(client.alerts()).toEqual([]);
});
