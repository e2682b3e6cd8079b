/** Under `run` on the fallback, an x32 program works and is judged. Few hosts have that ABI switched on. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { packagePath } from '../../src/model/package-path';
import { privateLab, type Session } from '../harness';

const FINE = { result: 'ok', output: '' };
const EPERM = 'exit 1';
const RULES = [
  { name: 'files', effect: 'Block', when: { system: { op: ['read', 'delete', 'connect'], path: '**/secret*' } } },
  { name: 'force', effect: 'Block', when: { system: { op: 'exec', program: 'true', args: '--force' } } },
];

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;
const x32 = (...words: string[]) => session.command('./x32', words);

beforeAll(async () => {
  lab = await privateLab();
  const options = ['-mx32', '-nostdlib', '-static', '-fno-pie', '-fno-stack-protector'];
  execFileSync('cc', [...options, '-o', `${lab.workspace}/x32`, packagePath('test/fixtures/x32.c')]);
  lab.writePolicy({ rules: RULES });
  await lab.start({ config: { enforcerBackend: 'fallback' } });
  session = await lab.session('run');
});
afterAll(() => lab.close());

test.each(['read', 'unlink'])('%s', async (verb) => {
  const [plain, secret] = ['plain', 'secret'].map((name) => lab.write(`other/${name}`));
  expect(await x32(verb, plain)).toEqual(FINE);
  expect((await x32(verb, secret)).result).toBe(EPERM);
  expect(existsSync(secret)).toBe(true);
});

test('an exec, by its arguments', async () => {
  expect(await x32('exec', '/bin/true', 'a', 'b')).toEqual(FINE);
  expect((await x32('exec', '/bin/true', 'a', '--force')).result).toBe(EPERM);
});

test('a message to a unix socket', async () => {
  const outside = await lab.outside();
  await outside.self('listen', 'secret.sock', 'listen', 'plain.sock');
  // EPROTOTYPE is the kernel's own answer to a datagram for a stream socket.
  expect((await x32('message', 'plain.sock')).result).toBe('exit 91');
  expect((await x32('message', 'secret.sock')).result).toBe(EPERM);
});

test('no call fails for a signal', async () => {
  expect(await x32('signalled', 'made')).toEqual(FINE);
});
