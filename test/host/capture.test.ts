/** The bytes that the probes deliver, set against those that a server really got. */
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { createServer, type Server } from 'node:https';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { installedPrograms } from '../../src/capture/tls/installed';
import { listenInside } from '../agents';
import { issueCertificates } from '../agents/certificates';
import { privateLab, until } from '../harness';
import { type CaptureRig, HOLD_MS, startCapture } from '../harness/capture';
import { begin, execute } from '../harness/commands';

const REPLY = 'the reply';
const POST = `
const [url, file] = process.argv.slice(2);
const post = () => fetch(url, { method: 'POST', body: require('fs').readFileSync(file) }).then((r) => r.text()).then(console.log);`;

let lab: Awaited<ReturnType<typeof privateLab>>;
let rig: CaptureRig;
let server: Server;
let url: string;
let env: Record<string, string>;

const answer: http.RequestListener = (request, response) => void buffer(request).then(() => response.end(REPLY));
const sent = (channel: 'tls' | 'socket' | 'stdio' = 'tls') => Buffer.concat(rig.streams(channel, 'send'));
const heard = (channel: 'tls' | 'socket' = 'tls') =>
  until('the reply', () => Buffer.concat(rig.streams(channel, 'receive')).includes(REPLY));
/** A script by this name is an agent. */
const agent = (source: string, ...args: string[]) => ['node', lab.write('bin/gemini', source), ...args];
const posting = (body: string | Buffer, to = url) => agent(`${POST} post();`, to, lab.write('body', body));

beforeAll(async () => {
  lab = await privateLab();
  rig = await startCapture(lab);
  const certificates = issueCertificates(fs.mkdtempSync(`${lab.site.dir}/tls-`));
  const authority = `${lab.site.dir}/authority.pem`;
  fs.copyFileSync(certificates.authority, authority);
  env = { NODE_EXTRA_CA_CERTS: authority, SSL_CERT_FILE: authority };
  server = createServer(certificates, answer).listen(await listenInside(lab));
  url = `https://127.0.0.1:${(server.address() as AddressInfo).port}/`;
});

beforeEach(async () => {
  await lab.reset();
  rig.reset();
  fs.rmSync(rig.offsetDBPath, { force: true });
});

afterAll(async () => {
  server?.close();
  await rig?.close();
  await lab.close();
  expect(rig.errors).toEqual([]);
});

test('a request of 20 MB and its reply arrive byte for byte', async () => {
  const body = randomBytes(20e6);
  await execute(lab, posting(body), { env });
  await heard();

  expect(sent().subarray(-body.length).equals(body)).toBe(true);
  expect(sent().length - body.length).toBe(sent().indexOf('\r\n\r\n') + 4);
  expect(rig.chunks.some(({ lost }) => lost)).toBe(false);
  expect(rig.reports).toMatchObject([{ attached: 'both', plan: { boundary: 'ssl', tier: 'T1-dynsym' } }]);
});

test('a write that overflows the ring is flagged as lost, and the stream goes on', async () => {
  const source = `const socket = require('tls').connect(new URL(process.argv[2]).port, '127.0.0.1', () => {
    socket.write('POST / HTTP/1.1\\r\\nhost: x\\r\\ncontent-length: 80000004\\r\\n\\r\\n');
    process.stdin.on('data', (line) => socket.write(line == 'flood' ? Buffer.alloc(8e7) : line));
    console.log('ready');
  }).on('data', () => process.exit());`;
  const { child, printed, finished } = begin(lab, agent(source, url), { env });
  await printed(/ready/);
  child.stdin.write('flood');
  // This process is the ring's reader too, and reads nothing until the write has filled the ring.
  const resident = () => Number(/RssAnon:\s*(\d+)/.exec(fs.readFileSync(`/proc/${child.pid}/status`, 'utf8'))![1]);
  while (resident() < 80_000);
  await until('the loss', () => rig.chunks.some(({ lost }) => lost));
  child.stdin.write('tail');
  await finished;
  await heard();

  const marked = rig.chunks.filter(({ lost }) => lost);
  expect(marked.map(({ direction }) => direction)).not.toContain('receive');
  expect(marked[0].bytes).toHaveLength(0);
  expect(sent().subarray(-4).toString()).toBe('tail');
});

describe('the hold', () => {
  /** A copy of node that no one has resolved, whose resolving waits until the result is called. */
  function stalled(name: string) {
    const node = lab.write(`${name}/node`, fs.readFileSync(process.execPath), 0o755);
    const { resolve } = rig;
    let release!: () => void;
    const released = new Promise<void>((done) => (release = done));
    rig.resolve = (request) => released.then(() => resolve(request));
    return { argv: posting('the first request').with(0, node), release };
  }

  test('keeps the first request back until the probes are set', async () => {
    const { argv, release } = stalled('slow');
    const connected = new Promise((done) => server.once('connection', done));
    const finished = execute(lab, argv, { env });
    await connected;
    await until('a handshake to be held', async () => {
      const { stdout } = await execute(lab, ['ss', '-tni', 'dport', new URL(url).port], { cgroup: 'service' });
      return /backoff:[1-9]/.test(stdout);
    });
    release();

    expect((await finished).stdout).toContain(REPLY);
    await heard();
    expect(sent().toString()).toMatch(/^POST \/ .*the first request$/s);
  });

  test('ends at its deadline if the daemon never answers', async () => {
    const { argv, release } = stalled('stuck');
    const start = performance.now();
    const { stdout } = await execute(lab, argv, { env });
    release();

    expect(stdout).toContain(REPLY);
    expect(performance.now() - start).toBeGreaterThan(HOLD_MS);
    expect(rig.chunks).toEqual([]);
  });
});

test('an installed agent is resolved ahead of time, and not again when it starts', async () => {
  const launcher = lab.write('node_modules/@maker/gemini/launch.js');
  const program = lab.write('node_modules/@maker/gemini-linux-x64/bin/node', fs.readFileSync(process.execPath), 0o755);
  fs.symlinkSync(launcher, `${lab.mkdir('bin')}/gemini`);
  const { resolve } = rig;
  const resolved: string[] = [];
  rig.resolve = (request) => (resolved.push(fs.readlinkSync(request.path)), resolve(request));

  await rig.prepare(installedPrograms(['claude', 'gemini'], `/nowhere:${lab.home}/bin`));
  expect(resolved).toEqual([program]);
  await execute(lab, posting('the first request').with(0, program), { env });
  await heard();
  expect(resolved.filter((path) => path === program)).toHaveLength(1);
});

test('a library that is loaded later is probed before its first request', async () => {
  const source = `import sys
input()
import urllib.request
print(urllib.request.urlopen(sys.argv[1], b'from python').read())`;
  const { child, finished } = begin(lab, ['python3', lab.write('bin/gemini', source), url], { env });
  await until('a report', () => rig.reports.length);
  expect(rig.reports[0]).toMatchObject({ attached: 'none', cause: expect.stringContaining('no known TLS library') });
  child.stdin.end('\n');
  await finished;
  await heard();

  expect(sent().toString()).toMatch(/^POST \/ .*\r\nfrom python$/s);
  expect(rig.reports.at(-1)).toMatchObject({ attached: 'both', plan: { library: 'libssl.so.3' } });
});

test('a nested agent is read, and neither a plain child nor a process outside the session is', async () => {
  const script = (name: string) => [
    lab.write(name, `${POST} post();`),
    url,
    lab.write(`${name}.txt`, `I am ${basename(name)}`),
  ];
  const source = `process.stdin.on('data', () => {
    for (const args of JSON.parse(process.argv[2])) require('child_process').execFileSync('env', ['node', ...args]);
  });`;
  const { child, finished } = begin(lab, agent(source, JSON.stringify([script('tool.js'), script('bin/codex')])), {
    env,
  });
  await until('the probes', () => rig.reports.length);
  expect((await execute(lab, ['node', ...script('outsider.js')], { env })).stdout).toContain(REPLY);
  child.stdin.end('go');
  expect(await finished).toMatchObject({ status: 0 });
  await heard();

  expect(
    sent()
      .toString()
      .match(/I am \w+/g),
  ).toEqual(['I am codex']);
});

test("JSON-RPC with a child is read once, and a child's other output and the agent's own are not", async () => {
  const request = '{"method":"ping","jsonrpc":"2.0","id":1}\n';
  const source = `const { spawn, execSync } = require('child_process');
    execSync('echo {\\\\"id\\\\":1}');
    console.log(process.argv[2]);
    const server = spawn('cat');
    server.stdout.once('data', () => server.stdin.end('anything'));
    server.stdin.write(process.argv[2]);`;
  await execute(lab, agent(source, request));
  await until('the echo', () => rig.streams('stdio', 'receive').join().includes('anything'));

  expect(rig.streams('stdio', 'send').map(String)).toEqual([`${request}anything`]);
  expect(rig.streams('stdio', 'receive').map(String)).toEqual([`${request}anything`]);
});

test('JSON-RPC is read over pipes too', async () => {
  const source = `import subprocess
subprocess.run('cat', input=b'{"jsonrpc": "2.0"}', stdout=subprocess.PIPE)`;
  await execute(lab, ['python3', lab.write('bin/gemini', source)]);
  await until('the echo', () => rig.streams('stdio', 'receive').length);
  expect(rig.chunks.map(({ direction, bytes }) => `${direction} ${bytes}`)).toEqual([
    'send {"jsonrpc": "2.0"}',
    'receive {"jsonrpc": "2.0"}',
  ]);
});

test('plain HTTP is read with its endpoint', async () => {
  const plain = http.createServer(answer).listen(await listenInside(lab));
  const endpoint = `127.0.0.1:${(plain.address() as AddressInfo).port}`;
  await execute(lab, posting('in the clear', `http://${endpoint}/`));
  plain.close();
  await heard('socket');

  expect(sent('socket').toString()).toMatch(/^POST \/ .*in the clear$/s);
  expect(new Set(rig.chunks.map((chunk) => chunk.endpoint))).toEqual(new Set([endpoint]));
});

test('a wrong offset harms nothing, and an unlisted build is tampered', async () => {
  const run = async () => {
    rig.reset();
    expect((await execute(lab, posting('hello'), { env })).stdout).toContain(REPLY);
    await heard();
    return rig.reports.at(-1)!;
  };
  const { build_id, offsets } = (await run()).plan!;

  fs.writeFileSync(rig.offsetDBPath, JSON.stringify({ [build_id!]: { read: offsets.read + 2, write: offsets.write } }));
  expect(await run()).toMatchObject({ tampered: false, plan: { tier: 'T4-offsetdb', known_good: true, offsets } });
  fs.writeFileSync(rig.offsetDBPath, JSON.stringify({ abcd: {} }));
  expect(await run()).toMatchObject({ tampered: true, plan: { known_good: false, reference_set: true } });
});

test('no probe outlives its process', async () => {
  const probes = () =>
    fs.readdirSync('/proc/self/fdinfo').filter((fd) => {
      try {
        return /link_type:\s*(perf|uprobe|uretprobe)/.test(fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'));
      } catch {
        return false;
      }
    });
  const { child } = begin(lab, agent('process.stdin.resume()'));
  await until('the probes', () => rig.reports.length);
  expect(probes()).not.toEqual([]);
  child.stdin.end();
  await until('the probes to go', () => probes().length === 0);
});
