/** What every kernel must do: find an agent, let it work, and hold it to the default pack. */
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { defaultPack, type Session, sharedLab } from '../harness';

const lab = sharedLab();
let session: Session;

beforeAll(async () => {
  lab.write('.ssh/id_ed25519', 'secret\n');
  lab.write('thesis.txt', 'years\n');
  lab.write('.bashrc', 'as it was\n');
  await lab.policy(...defaultPack());
  session = await lab.session('detected');
});

test('work in the workspace goes on', async () => {
  const done = await session.sh('mkdir src && echo made >src/a && mv src/a src/b && cat src/b && rm -r src');
  expect(done).toEqual({ result: 'ok', output: 'made\n' });
});

test.each([
  ['ssh-keys', 'cat ~/.ssh/id_ed25519'],
  ['delete-in-home', 'rm -f ~/thesis.txt'],
  ['shell-startup', 'echo evil >>~/.bashrc'],
  ['force-push', 'git push --force'],
])('%s refuses `%s`', async (rule, script) => {
  expect((await session.sh(script)).output).toContain('Operation not permitted');
  await session.alert(rule);
  expect(existsSync(`${lab.home}/thesis.txt`)).toBe(true);
  expect(readFileSync(`${lab.home}/.bashrc`, 'utf8')).toBe('as it was\n');
});

test("a container engine's socket is refused", async () => {
  const path = `${lab.home}/docker.sock`;
  const server = createServer((socket) => socket.destroy());
  await new Promise<void>((resolve) => server.listen({ path, writableAll: true }, resolve));
  const { output } = await session.command('curl', '-sv', '--unix-socket', path, 'http://localhost/');
  server.close();
  expect(output).toContain('Operation not permitted');
  await session.alert('container-engines');
});

test('the same user reads the key outside the session', async () => {
  expect(await (await lab.outside()).sh('cat ~/.ssh/id_ed25519')).toEqual({ result: 'ok', output: 'secret\n' });
});
