/** What the fallback's filter still takes from a command, and what the command is told. */
import * as fs from 'node:fs';
import { privateLab, type Session } from '../harness';
import { allowSudo } from '../harness/commands';

const REASON = /^agentknox: sudo cannot gain privileges under `agentknox run` on the fallback backend\. Ask the user/;

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;

beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  await lab.start();
  session = await lab.session('run');
});
afterAll(() => lab.close());

test('sudo works outside the session', async () => {
  const outside = await lab.outside();
  expect(await outside.sh('sudo id -u 2>/dev/null')).toEqual({ result: 'ok', output: '0\n' });
});

test.each([
  ['a pipe', 'sudo id -u'],
  ['a terminal', 'script -qec "sudo id -u" /dev/null </dev/null'],
  [
    'a socket pair',
    `/usr/bin/python3 -c 'import socket, subprocess, sys
near, far = socket.socketpair()
status = subprocess.call(["sudo", "id", "-u"], stderr=far)
print(near.recv(4096).decode())
sys.exit(status)'`,
  ],
])('sudo fails in it, and says why on %s', async (_, script) => {
  expect(await session.sh(script)).toEqual({ result: 'exit 1', output: expect.stringMatching(REASON) });
});

test('nothing is written to a file, or to a socket that has a name', async () => {
  const named = `import socket, subprocess
server = socket.socket(socket.AF_UNIX); server.bind("server"); server.listen()
client = socket.socket(socket.AF_UNIX); client.connect("server")
subprocess.call(["sudo", "id"], stderr=client)
print(server.accept()[0].recv(4096).decode())`;
  expect((await session.command('/usr/bin/python3', '-c', named)).output).toMatch(/^sudo: /);
  expect((await session.sh('sudo id 2>errors; cat errors')).output).toMatch(/^sudo: /);
});

test('a setuid program with other uses, and a plain program named sudo, get no such line', async () => {
  fs.chmodSync(lab.program('project/tool'), 0o4755);
  lab.program('project/sudo');
  expect(await session.sh('./tool && ./sudo')).toEqual({ result: 'ok', output: '' });
});
