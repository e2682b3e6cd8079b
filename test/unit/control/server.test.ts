import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect as connectHttp2 } from 'node:http2';
import { connect as connectTcp, createServer } from 'node:net';
import { join } from 'node:path';
import { credentials, status } from '@grpc/grpc-js';
import { plainTcpCaller } from '../../../src/control/access';
import { STREAM_LIMIT } from '../../../src/control/export-service';
import { liveProcess } from '../../../src/control/live-process';
import { farEnd, farEndInTable } from '../../../src/control/tcp-owner';
import { ALICE, BOB, fakeDaemon, IDS, session, subscribe } from './fake-daemon';
import { envelope, scratch, until } from './fixtures';

const ids = (sessions) => sessions.map(({ id }) => id).sort();
const numbers = (events) => events.map(({ json }) => JSON.parse(json).n);
const denied = (text) => ({ code: status.PERMISSION_DENIED, message: expect.stringContaining(text) });

const children = [];
afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));
async function waitingChild(options = {}) {
  const child = spawn('cat', options);
  children.push(child);
  await once(child, 'spawn');
  return child;
}

/** One call in bytes, with none of our own .proto files on the calling side. */
async function rawCall(address, path, message) {
  const connection = connectHttp2(`http://${address}`);
  const call = connection.request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc' });
  call.end(Buffer.concat([Buffer.from([0, 0, 0, 0, message.length]), message]));
  const reply = Buffer.concat(await call.toArray());
  connection.close();
  return reply.subarray(5);
}

describe('the export service', () => {
  test('keeps the published field numbers, and nanoseconds', async () => {
    const { hub, server } = await fakeDaemon();
    hub.publish([envelope('edge', { n: 1 }, process.getuid()), envelope('edge', { n: 2 }, process.getuid())]);
    const request = Buffer.from('\x0a\x04edge\x10\x01', 'latin1');
    const reply = await rawCall(server.tcpAddress, '/agentknox.v1.AgentKnoxExport/Recent', request);
    expect(reply.subarray(0, 9).toString('latin1')).toBe('\x0a\x19\x0a\x04edge\x10');
    const nanoseconds = [...reply.subarray(9, 18)].reduceRight((sum, byte) => sum * 128n + BigInt(byte & 127), 0n);
    expect(nanoseconds).toBe(BigInt(Date.UTC(2026, 2, 4, 5, 6, 7)) * 1_000_000n + 123_456_789n);
    expect(reply.subarray(18).toString('latin1')).toBe('\x1a\x07{"n":2}');
  });

  test('answers health and reflection', async () => {
    const { server, client, socketPath } = await fakeDaemon();
    expect(await client(server.tcpAddress).health()).toBe('SERVING');
    expect(await client(`unix://${socketPath}`).health()).toBe('SERVING');
    const path = '/grpc.reflection.v1.ServerReflection/ServerReflectionInfo';
    const listed = (await rawCall(server.tcpAddress, path, Buffer.from('\x3a\x01*'))).toString();
    for (const name of ['v1.AgentKnoxExport', 'v1.AgentKnoxControl', 'v1.Health']) expect(listed).toContain(name);
  });

  test('Recent defaults to 100 alerts, oldest first, and knows no other kinds', async () => {
    const { hub, as } = await fakeDaemon();
    hub.publish(Array.from({ length: 150 }, (_, n) => envelope('alert', { n })));
    const root = await as(0);
    expect(numbers(await root.recent('', 0))).toEqual(Array.from({ length: 100 }, (_, n) => n + 50));
    expect(numbers(await root.recent('alert', 2))).toEqual([148, 149]);
    expect(await root.recent('constructor', 5)).toEqual([]);
  });

  test('a stream is live only, holds the kinds asked for, and ends when the daemon stops', async () => {
    const { hub, server, as } = await fakeDaemon();
    hub.publish([envelope('alert', { n: 'before' })]);
    const next = await subscribe(await as(0), ['alert', 'edge']);
    hub.publish([envelope('syscall', {}), ...Array.from({ length: 2000 }, (_, n) => envelope('edge', { n }))]);
    for (let n = 0; n < 2000; n++) expect(await next()).toEqual({ n });
    await server.close();
    expect(await next()).toBeUndefined();
  });

  test('a user has a limit of streams, and gets one back on closing it', async () => {
    const alice = await (await fakeDaemon()).as(ALICE);
    const first = new AbortController();
    await subscribe(alice, [], first.signal);
    for (let n = 1; n < STREAM_LIMIT; n++) await subscribe(alice);
    await expect(subscribe(alice)).rejects.toMatchObject({ code: status.RESOURCE_EXHAUSTED });
    first.abort();
    await until(() => subscribe(alice).catch(() => false));
  });
});

describe('who sees what', () => {
  test('a user sees only their own sessions and events', async () => {
    const { hub, as } = await fakeDaemon();
    const [root, bob] = [await as(0), await as(BOB)];
    const next = await subscribe(bob);
    hub.publish([ALICE, BOB, ALICE].map((uid, n) => envelope('alert', { n }, uid)));
    expect(await next()).toEqual({ n: 1 });
    expect(numbers(await bob.recent('alert', 1))).toEqual([1]);
    expect(ids(await bob.sessions())).toEqual([IDS.bob]);
    expect(ids(await root.sessions())).toEqual([IDS.alice, IDS.bob, IDS.ended]);
    for (const method of ['inspect', 'kill', 'untaint', 'wait']) {
      await expect(bob[method](IDS.alice)).rejects.toMatchObject({ code: status.NOT_FOUND });
    }
  });

  test("the group sees every session, and changes nobody else's", async () => {
    const id = (flag) => execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }).trim();
    const member = await (await fakeDaemon({ group: id('-gn') })).as(Number(id('-u')));
    expect(await member.sessions()).toHaveLength(3);
    await expect(member.kill(IDS.bob)).rejects.toMatchObject(denied(`only root or u${BOB}`));
    expect(await (await (await fakeDaemon()).as(Number(id('-u')))).sessions()).toEqual([]);
  });

  test('a caller whose credentials cannot be read sees and changes nothing', async () => {
    const { ports, as } = await fakeDaemon();
    ports.peerCredentials = () => {
      throw new Error('no credentials');
    };
    const unknown = await as(0);
    expect(await unknown.sessions()).toEqual([]);
    await expect(unknown.reload()).rejects.toMatchObject({ code: status.PERMISSION_DENIED });
  });

  test('a prefix must fit one visible session', async () => {
    const { as } = await fakeDaemon();
    const root = await as(0);
    await expect(root.inspect('019000')).rejects.toThrow(`fits 2 sessions: ${IDS.bob}, ${IDS.alice}`);
    await expect(root.kill('')).rejects.toThrow('empty');
    expect((await root.inspect('01900000-A ')).session.id).toBe(IDS.alice);
    expect((await (await as(BOB)).inspect('019000')).session.id).toBe(IDS.bob);
  });

  test('a process in a session is told nothing on the sockets, not even the rules', async () => {
    const { state, as, client, dir } = await fakeDaemon();
    state.members.add(process.pid);
    for (const member of [await as(0), client(`unix:${join(dir, 'agentknox.ro')}`)]) {
      expect(await member.sessions()).toEqual([]);
      for (const ask of [member.status, member.rules, member.charts]) {
        await expect(ask()).rejects.toThrow('only the worker role');
      }
    }
  });

  test('a user on loopback sees only their own sessions', async () => {
    const { state, server, client } = await fakeDaemon();
    const user = process.getuid() || ALICE;
    state.sessions = [session(IDS.alice, user), session(IDS.bob, BOB)];
    // Loads, while they can still be read, the modules that a first connection needs.
    await client(server.tcpAddress).sessions();
    process.seteuid(user);
    const seen = await client(server.tcpAddress)
      .sessions()
      .finally(() => process.seteuid(process.getuid()));
    expect(ids(seen)).toEqual([IDS.alice]);
  });

  test('a loopback caller is the user who holds its socket, and nobody once it is closed', async () => {
    const listener = createServer({ allowHalfOpen: true }).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    const far = connectTcp(listener.address().port, '127.0.0.1');
    const [near] = await once(listener, 'connection');
    expect((await farEnd(near)).uid).toBe(process.getuid());
    far.destroy();
    await once(far, 'close');
    expect(await plainTcpCaller(near, 'agentknox')).toEqual({ seesAll: false });
    near.destroy();
    listener.close();
  });

  test.each([
    ['127.0.0.1', '0100007F'],
    ['::ffff:127.0.0.1', '0100007F'],
    ['127.0.0.1', '0000000000000000FFFF00000100007F'],
    ['::1', '00000000000000000000000001000000'],
  ])("for %s listed as %s, the owner is the caller's end, not the daemon's", (address, hex) => {
    const row = (from, to, uid) => `   1: ${hex}:${from} ${hex}:${to} 01 0:0 00:0 0 ${uid} 0 4242 1\n`;
    const ends = { localAddress: address, localPort: 0x9038, remoteAddress: address, remotePort: 0xc001 };
    expect(farEndInTable(row('9038', 'C001', 0) + row('C001', '0050', 7) + row('C001', '9038', BOB), ends).uid).toBe(
      BOB,
    );
    expect(farEndInTable(row('9038', 'C001', 0), ends)).toBeUndefined();
  });

  test('a caller from another host, which only `insecure` lets in, sees all', async () => {
    const ends = { localAddress: '192.0.2.1', localPort: 36920, remoteAddress: '192.0.2.2', remotePort: 5000 };
    expect(await plainTcpCaller(ends, 'agentknox')).toEqual({ seesAll: true });
  });
});

describe('changes', () => {
  const changes = (client) => [
    () => client.kill(IDS.alice),
    () => client.untaint(IDS.alice),
    () => client.reload(),
    () => client.launch({ pid: 1, agent: 'codex' }),
  ];

  test("are open to root and the session's user", async () => {
    const { state, as } = await fakeDaemon();
    await (await as(ALICE)).untaint('01900000-a');
    await (await as(0)).kill('01900000-b');
    await expect((await as(0)).kill(IDS.ended)).rejects.toThrow('has ended');
    expect(state.calls).toEqual([
      ['untaint', IDS.alice, ALICE],
      ['kill', IDS.bob, 0],
    ]);
  });

  test('are refused over TCP', async () => {
    const { server, client } = await fakeDaemon();
    for (const change of changes(client(server.tcpAddress)))
      await expect(change()).rejects.toMatchObject(denied('read-only'));
  });

  test('are refused to a process in a session, though it is root and connected before it joined', async () => {
    const { state, as } = await fakeDaemon();
    const root = await as(0);
    state.members.add(process.pid);
    for (const change of changes(root)) await expect(change()).rejects.toMatchObject(denied('in no agent session'));
    expect(state.calls).toEqual([]);
  });

  test('are refused once the process that connected has exited, and to one in another pid namespace', async () => {
    const { as } = await fakeDaemon();
    const child = await waitingChild();
    const client = await as(0, child.pid);
    await client.reload();
    child.kill();
    // No turn of the event loop passes here, so the child stays a zombie.
    while (!readFileSync(`/proc/${child.pid}/stat`, 'utf8').includes(') Z'));
    expect(liveProcess(child.pid)).toBeUndefined();
    await expect(client.reload()).rejects.toMatchObject(denied('running'));
    await expect((await as(0, 0)).reload()).rejects.toMatchObject(denied('running'));
  });

  test("a port's error reaches the caller, and the server goes on", async () => {
    const { ports, as } = await fakeDaemon();
    ports.reload = () => Promise.reject(new Error('more than 1,024 rules'));
    const root = await as(0);
    await expect(root.reload()).rejects.toMatchObject({ message: 'more than 1,024 rules', unreachable: false });
    expect((await root.status()).losses).toEqual({ bulk: 3, log: 0, stream: 0 });
  });
});

describe('joining as `agentknox run` does', () => {
  const USER = process.getuid() || ALICE;

  test("Launch takes the caller's own child, and root's whoever it runs as", async () => {
    const { state, as } = await fakeDaemon();
    const { pid } = await waitingChild({ uid: USER });
    await (await as(USER)).launch({ pid, seccompFd: 0, agent: 'codex', workspace: '/w' });
    await (await as(0)).launch({ pid, agent: 'unknown' });
    expect(state.calls).toEqual([
      ['launch', { pid, uid: USER, seccompFd: 0, agent: 'codex', workspace: '/w' }],
      ['launch', { pid, uid: USER, agent: 'unknown' }],
    ]);
  });

  test('Launch takes nothing else', async () => {
    const { state, as } = await fakeDaemon();
    const [{ pid }, sibling] = [await waitingChild({ uid: USER }), await waitingChild({ uid: USER })];
    const launch = async (client, fields) => (await client).launch({ pid, agent: 'codex', ...fields });
    await expect(launch(as(USER, sibling.pid), {})).rejects.toMatchObject(denied('not a running child'));
    await expect(launch(as(USER), { pid: process.pid })).rejects.toMatchObject(denied('not a running child'));
    await expect(launch(as(USER), { pid: -1 })).rejects.toMatchObject(denied('not a running child'));
    await expect(launch(as(BOB), {})).rejects.toMatchObject(denied("caller's user"));
    await expect(launch(as(USER), { agent: 'other' })).rejects.toThrow('must be one of');
    await expect(launch(as(USER), { workspace: 'src' })).rejects.toThrow('absolute');
    await expect(launch(as(USER), { seccompFd: -1 })).rejects.toThrow('negative');
    expect(state.calls).toEqual([]);
  });

  test("Wait returns the count of blocks once the session's last event is in the log", async () => {
    const { ports, hub, dir, as } = await fakeDaemon();
    ports.ended = async (id) => {
      hub.publish([envelope('syscall', { n: 'last' })]);
      return session(id, ALICE, { state: 'ended', blocks: 4 });
    };
    expect((await (await as(ALICE)).wait(IDS.alice)).blocks).toBe(4);
    expect(readFileSync(join(dir, 'wal/wal-1.jsonl'), 'utf8')).toContain('"last"');
  });

  test('a Wait that the daemon stops under says so', async () => {
    const { ports, server, as } = await fakeDaemon();
    ports.ended = () => new Promise(() => void server.close());
    await expect((await as(ALICE)).wait(IDS.alice)).rejects.toMatchObject({ unreachable: true });
  });
});

describe('listening', () => {
  test('anyone may connect to the socket, TCP can be off, and close removes the socket', async () => {
    const { server, socketPath, client } = await fakeDaemon({ settings: { grpcAddr: '' } });
    expect([server.tcpAddress, statSync(socketPath).mode & 0o666]).toEqual([undefined, 0o666]);
    await server.close();
    expect(existsSync(socketPath)).toBe(false);
    await expect(client(`unix:${socketPath}`).sessions()).rejects.toThrow(
      `no daemon is listening at unix:${socketPath}`,
    );
  });

  test('a port in use is named, and leaves no socket behind', async () => {
    const [grpcAddr, dir] = [(await fakeDaemon()).server.tcpAddress, scratch()];
    await expect(fakeDaemon({ dir, settings: { grpcAddr } })).rejects.toThrow(`${grpcAddr}: the address is in use`);
    expect(existsSync(join(dir, 'agentknox.sock'))).toBe(false);
  });

  test("a dead daemon's socket is replaced; a live one's, and any other file, is not", async () => {
    const [dir, other] = [scratch(), scratch()];
    const crash = "net.createServer().listen('agentknox.sock', () => process.kill(process.pid, 'SIGKILL'))";
    spawnSync(process.execPath, ['-e', crash], { cwd: dir });
    expect(statSync(join(dir, 'agentknox.sock')).isSocket()).toBe(true);
    const { as } = await fakeDaemon({ dir });
    await expect(fakeDaemon({ dir })).rejects.toThrow('another daemon is listening');
    expect(await (await as(0)).health()).toBe('SERVING');
    writeFileSync(join(other, 'agentknox.sock'), 'mine');
    await expect(fakeDaemon({ dir: other })).rejects.toThrow('is not a socket');
  });

  test('a socket path that is too long, and an open address with no protection, are refused', async () => {
    await expect(fakeDaemon({ dir: join(scratch(), 'x'.repeat(100)) })).rejects.toThrow('longer than 107 bytes');
    await expect(fakeDaemon({ settings: { grpcAddr: ':0' } })).rejects.toThrow('insecure: true');
  });

  test('bytes that are not gRPC end only their own connection', async () => {
    const { socketPath, as } = await fakeDaemon();
    await once(connectTcp(socketPath).end('GET / HTTP/1.0\r\n\r\nand so on and so on').resume(), 'close');
    expect(await (await as(0)).health()).toBe('SERVING');
  });

  test("mutual TLS lets in the CA's clients, to read, and nobody else", async () => {
    const dir = scratch();
    const [ours, theirs] = ['ours', 'theirs'].map((name) => {
      const [key, cert] = [join(dir, `${name}.key`), join(dir, `${name}.crt`)];
      const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ');
      execFileSync('openssl', [...request, '-keyout', key, '-out', cert], { stdio: 'pipe' });
      return { key, cert };
    });
    const settings = { tlsCertFile: ours.cert, tlsKeyFile: ours.key, tlsClientCAFile: ours.cert };
    const { server, client } = await fakeDaemon({ settings });
    const address = server.tcpAddress.replace('127.0.0.1', 'localhost');
    const holding = (...files) => client(address, credentials.createSsl(...files.map((file) => readFileSync(file))));
    const trusted = holding(ours.cert, ours.key, ours.cert);
    expect(await trusted.sessions()).toHaveLength(3);
    await expect(trusted.reload()).rejects.toMatchObject(denied('read-only'));
    for (const other of [holding(ours.cert, theirs.key, theirs.cert), holding(ours.cert), client(address)]) {
      await expect(other.sessions()).rejects.toMatchObject({ unreachable: true });
    }
    await expect(fakeDaemon({ settings: { ...settings, tlsKeyFile: theirs.key } })).rejects.toThrow('mutual TLS');
  });
});
