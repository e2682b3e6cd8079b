/** What the kernel backend and the probes read from arm64's registers, beyond the main job. */
import { existsSync, readFileSync } from 'node:fs';
import { packagePath } from '../../src/model/package-path';
import { issueCertificates } from '../agents/certificates';
import { sharedLab, until } from '../harness';
import { begin } from '../harness/commands';

const lab = sharedLab();

/** Asks a model once. It is its own server, which spares the guest another start of Node. */
const AGENT = `
const [key, cert] = process.argv.slice(2);
const headers = { 'content-type': 'application/json' };
const reply = { type: 'message', role: 'assistant', content: [{ type: 'text', text: 'the answer' }] };
const server = require('https').createServer({ key, cert }, (request, response) =>
  request.resume().on('end', () => response.writeHead(200, headers).end(JSON.stringify(reply))));
server.listen(0, '127.0.0.1', () =>
  require('https')
    .request('https://127.0.0.1:' + server.address().port + '/v1/messages', { method: 'POST', headers }, (answer) => answer.resume())
    .end(JSON.stringify({ messages: [{ role: 'user', content: 'the question' }] })));`;

test('the guest is arm64', () => {
  expect(process.arch).toBe('arm64');
});

test('a 32-bit program is refused too', async () => {
  await lab.policy({
    rules: [{ name: 'no-dir', when: { system: { op: 'write', path: '**/signalled' } }, effect: 'Block' }],
  });
  const program = lab.write('program32', readFileSync(packagePath('build/signalled-arm')), 0o755);
  const session = await lab.session('detected');
  expect((await session.command(program)).result).toBe('exit 1');
  await session.alert('no-dir');
  expect(existsSync(`${lab.workspace}/signalled`)).toBe(false);
});

test("an agent's prompt and the model's answer are read from its TLS library", async () => {
  await lab.policy();
  const { key, cert, authority } = issueCertificates(lab.mkdir('tls'));
  const argv = ['node', lab.write('bin/gemini', AGENT), `${key}`, `${cert}`];
  const { id } = await lab.watch(begin(lab, argv, { env: { NODE_EXTRA_CA_CERTS: authority } }).child.pid!);
  const heard = async () => (await lab.daemon.client.recent('semantic', 10)).map(({ json }) => JSON.parse(json));
  await until('the answer', async () => (await heard()).some(({ kind }) => kind === 'assistant'));

  expect((await heard()).map(({ kind, text }) => `${kind}: ${text}`).sort()).toEqual([
    'assistant: the answer',
    'prompt: the question',
  ]);
  expect((await lab.daemon.client.inspect(id)).session.coverage).toBe('full');
});
