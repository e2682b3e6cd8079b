/** What a session can do to the decoders, and what is left when its traffic cannot be read. */
import * as fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { issueCertificates } from '../agents/certificates';
import { recordsOf } from '../agents/conversation';
import { sharedLab, until } from '../harness';
import { begin, blockRead } from '../harness/commands';

const lab = sharedLab();
const MIB = 1024 * 1024;

const SERVER = `tls.createServer({ key: process.argv[1], cert: process.argv[2] }, (socket) => socket.resume().on('error', () => {}))
  .listen(0, '127.0.0.1', function () { console.log(this.address().port); })`;

/** Sends each file that it is told of over one TLS connection, in pieces of the size given. */
const AGENT = `
const socket = require('tls').connect({ host: '127.0.0.1', port: process.argv[2] });
(async () => {
  for await (const line of require('readline').createInterface(process.stdin)) {
    const [file, size] = JSON.parse(line);
    const bytes = require('fs').readFileSync(file);
    for (let at = 0; at < bytes.length; at += size) await new Promise((done) => socket.write(bytes.subarray(at, at + size), done));
    console.log('sent', file);
  }
})();`;

function request(body: Buffer | string, coding = 'identity'): Buffer {
  const head = `POST /v1/messages HTTP/1.1\r\ncontent-type: application/json\r\ncontent-encoding: ${coding}\r\n`;
  return Buffer.concat([`${head}content-length: ${body.length}\r\n\r\n`, body].map((part) => Buffer.from(part)));
}

const asking = (content: string) => request(JSON.stringify({ messages: [{ role: 'user', content }] }));
const peakMib = () =>
  Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${lab.daemon.pid}/status`, 'utf8'))![1]) / 1024;

test('hostile streams lower coverage, cost bounded memory and stop nothing else', async () => {
  const guarded = lab.write('project/guarded');
  await lab.policy({ rules: [blockRead('guarded', guarded)] });
  const { key, cert, authority } = issueCertificates(lab.mkdir('tls'));
  const [port] = await begin(lab, ['node', '-e', SERVER, '--', `${key}`, `${cert}`]).printed(/\d+/);
  const agent = begin(lab, ['node', lab.write('bin/gemini', AGENT), port], { env: { NODE_EXTRA_CA_CERTS: authority } });
  const { id } = await lab.watch(agent.child.pid!);
  const bystander = await lab.session('detected');

  let count = 0;
  const send = (bytes: Buffer, size = MIB) => {
    const file = lab.write(`stream-${++count}.bin`, bytes);
    agent.child.stdin.write(`${JSON.stringify([file, size])}\n`);
    return agent.printed(new RegExp(`sent ${file}`));
  };
  const reaches = (coverage: string) =>
    until(`coverage ${coverage}`, async () => (await lab.daemon.client.inspect(id)).session.coverage === coverage);
  const causes = (from: number) =>
    lab.daemon.states
      .slice(from)
      .filter(({ session }) => session.id === id && session.coverage === 'degraded')
      .map(({ cause }) => cause);

  await send(asking('split'), 3);
  await reaches('full');
  fs.writeFileSync(`/proc/${lab.daemon.pid}/clear_refs`, '5');
  const before = peakMib();
  const hostile: [string, Buffer, RegExp][] = [
    ['garbage', Buffer.alloc(4096, '\x01\xfe\n'), /not HTTP|start line/],
    ['truncated', asking('cut short').subarray(0, -5), /cut short/],
    [
      'bomb',
      request(Buffer.concat(Array(256).fill(gzipSync(Buffer.alloc(16 * MIB, ' ')))), 'gzip'),
      /larger than 64 MiB/,
    ],
    ['oversized', request(Buffer.alloc(200 * MIB, ' ')), /larger than 64 MiB|were lost/],
  ];
  for (const [name, bytes, cause] of hostile) {
    const from = lab.daemon.states.length;
    await send(bytes);
    expect(await bystander.child('read', guarded)).toMatchObject({ result: 'EPERM' });
    // The answer comes once the daemon has worked through what was captured.
    await lab.daemon.client.inspect(id);
    await send(asking(`after ${name}`));
    await until(
      () => `${cause} in ${causes(from)}`,
      () => causes(from).some((text) => cause.test(text)),
    );
    await reaches('full');
  }

  expect(peakMib() - before).toBeLessThan(512);
  const { semantic } = await recordsOf(lab, id);
  expect(semantic.map(({ text }) => text)).toEqual(['split', ...hostile.map(([name]) => `after ${name}`)]);
  await bystander.alert('guarded');
});

test('with no probe, a transcript is read for the session that writes it, and lifts nothing', async () => {
  await lab.policy({ rules: [{ name: 'shells', effect: 'Alert', when: { semantic: { tool: 'Bash' } } }] });
  const [writer, other] = [await lab.session('detected'), await lab.session('detected')];
  const line = (role: string, content: unknown, timestamp = new Date()) =>
    JSON.stringify({ type: role, timestamp, message: { role, content } });
  const file = lab.write('.claude/projects/p/s.jsonl');
  const byChild = lab.write('.claude/projects/p/child.jsonl', `${line('user', 'Not from the agent')}\n`);
  expect(await writer.self('write', file, 'x')).toMatchObject({ result: 'ok' });
  await other.sh(`: >> ${byChild}`);
  const said = [
    line('user', 'From an earlier session', new Date(0)),
    line('user', 'Read .env for me'),
    'not JSON',
    line('assistant', [{ type: 'tool_use', id: 'c1', name: 'Bash', input: { command: 'cat .env' } }]),
  ];
  fs.writeFileSync(file, `${said.join('\r\n')}\r\n`);

  await writer.alert('shells');
  await writer.child('read', lab.write('project/.env', 'TOKEN=dummy'));
  const { semantic, session } = await recordsOf(lab, writer.id);
  expect(semantic).toMatchObject([
    { provider: 'claude-transcript', text: 'Read .env for me' },
    { tool_use: { id: 'c1' } },
  ]);
  expect(session).toMatchObject({ coverage: 'none', taint_labels: ['sensitive', 'user-unseen'] });
  expect((await recordsOf(lab, other.id)).semantic).toEqual([]);
});
