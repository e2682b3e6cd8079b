/** What every kernel must do: find an agent, let it work, and hold it to the default pack. */
import { createServer } from 'node:net';
import { defaultPack, type Session, sharedLab } from '../harness';
import { furnishForMainJob, testMainJob } from '../harness/main-job';

const lab = sharedLab();
let session: Session;

beforeAll(async () => {
  furnishForMainJob(lab);
  await lab.policy(...defaultPack());
  session = await lab.session('detected');
});

testMainJob(() => ({ lab, session }));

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
