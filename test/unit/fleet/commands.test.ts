/** `agentknox-aggregator` and `akctl fleet`, as programs. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import Sqlite from 'libsql';
import { packagePath } from '../../../src/model/package-path';
import { unixNow } from '../../../src/model/unix-time';
import { authorityIn } from '../../fleet/certificates';
import { scratch, until } from '../control/fixtures';
import { aggregatorOn, defer, event, HEARTBEAT, linked, range, shipment, stored, undo } from './rig';

const bundleOf = (name) => `.cache/fleet-${name}-${process.pid}.js`;
const PROGRAMS = ['aggregator', 'akctl'];

beforeAll(() => {
  const bundles = PROGRAMS.map((name) => `m.bundle('src/cli/${name}.ts', '${bundleOf(name)}')`);
  execFileSync(process.execPath, ['-e', `import('./scripts/bundle.mjs').then((m) => [${bundles}])`], {
    cwd: packagePath(),
  });
});
afterAll(() => PROGRAMS.forEach((name) => fs.rmSync(packagePath(bundleOf(name)))));
afterEach(undo);

function start(name, ...args) {
  const child = spawn(process.execPath, [packagePath(bundleOf(name)), ...args], { env: {} });
  const seen = { out: '', err: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (seen.out += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (seen.err += text));
  const done = once(child, 'close').then(([code]) => ({ code, ...seen }));
  defer(() => child.kill('SIGKILL') && done);
  return { child, seen, done };
}

async function serve(path, ...args) {
  const server = start('aggregator', '-listen=127.0.0.1:0', '-storage', 'bolt', '-bolt-path', path, ...args);
  await until(() => server.seen.err.includes('"ready"') || server.child.exitCode !== null);
  expect(server.seen.err).toContain('"msg":"ready"');
  return { ...server, address: `localhost:${/"listen":"127.0.0.1:(\d+)"/.exec(server.seen.err)[1]}` };
}

const failure = (message) => ({ code: 1, out: '', err: expect.stringContaining(message) });

test('what was acknowledged survives SIGKILL, and a start prunes what is past the retention', async () => {
  const path = join(scratch(), 'made/events.db');
  const ago = (number, hours) => ({ ...event(number), timeNs: unixNow() - BigInt(hours) * 3_600_000_000_000n });
  const events = [ago(1, 721), ago(2, 719), ago(3, 1)];
  const first = await serve(path, '--retention', '0');
  await linked(first.address).as('a').ship(shipment(events));
  first.child.kill('SIGKILL');
  await first.done;

  const second = await serve(path);
  await until(() => second.seen.err.includes('"events":1,"msg":"pruned"'));
  await linked(second.address).as('a').ship(shipment(events));
  expect(await stored(linked(second.address).fleet)).toEqual([{ number: 2 }, { number: 3 }]);
  second.child.kill('SIGTERM');
  expect(await second.done).toMatchObject({ code: 0 });
  expect(fs.statSync(path).mode & 0o777).toBe(0o600);
});

test('the store has a bound unless --retention is 0, and keeps to --retention-mib on disk', async () => {
  const path = join(scratch(), 'events.db');
  for (const [flags, mib] of [
    [[], 10240],
    [['--retention', '0'], 0],
  ]) {
    expect((await serve(join(scratch(), 'other.db'), ...flags)).seen.err).toContain(`"retention_mib":${mib},`);
  }
  const { address, child, done } = await serve(path, '--retention', '0', '--retention-mib', '1');
  const { as, fleet } = linked(address);
  for (let first = 1; first < 4000; first += 1000) {
    await as('a').ship(shipment(range(first, first + 999).map((number) => event(number, { text: 'x'.repeat(600) }))));
    await until(async () => (await fleet.sources())[0].events < 1040);
  }
  child.kill('SIGTERM');
  expect((await done).err).toContain('the store is full');
  expect(fs.statSync(path).size).toBeLessThan(2.2 * 2 ** 20);
});

/** The meta page that a bbolt file begins with: a page header, then its magic number, version and page size. */
function boltFile(path) {
  const bytes = Buffer.alloc(4 * 4096);
  bytes.write('0000000000000000' + '0400' + '0000' + '00000000' + 'edda0ced' + '02000000' + '00100000', 'hex');
  fs.writeFileSync(path, bytes);
}

test.each([
  ['it is a bbolt database', boltFile],
  ['it is not a SQLite database', (path) => fs.writeFileSync(path, 'notes')],
  ["it is another program's SQLite database", (path) => new Sqlite(path).exec('CREATE TABLE notes (text)')],
])('a file is refused and left alone if %s', async (message, make) => {
  const dir = scratch();
  const path = join(dir, 'events.db');
  make(path);
  const state = () => [fs.readdirSync(dir), fs.readFileSync(path, 'hex'), fs.statSync(path).mtimeMs];
  const before = state();
  const { done } = start('aggregator', '--listen', '127.0.0.1:0', '--bolt-path', path);
  expect(await done).toEqual(failure(`agentknox-aggregator: cannot open ${path}: ${message}`));
  expect(state()).toEqual(before);
});

test.each([
  ['--storage postgres', '--storage postgres needs --postgres-dsn'],
  ['--storage postgres --postgres-dsn hunter2', '--postgres-dsn is neither a postgres:// URL nor a list'],
  ['--storage mysql', 'Allowed choices are sqlite, bolt, postgres'],
  ['--retention 30d', 'Expected a duration such as 720h'],
  ['--listen :0', 'other hosts could read and forge events through :0'],
  ['--ui-listen :0', 'token would cross the network in the clear at :0'],
  ['--tls-cert x', 'mutual TLS needs all of'],
])('%s is refused', async (args, message) => {
  const path = join(scratch(), 'events.db');
  expect(await start('aggregator', '--bolt-path', path, ...args.split(' ')).done).toEqual(failure(message));
  expect(fs.existsSync(path)).toBe(false);
});

test("under mutual TLS a host's certificate ingests under its own name and no more, and a reader's only reads", async () => {
  const { server, issue } = authorityIn(scratch());
  const files = ['--tls-cert', server.cert, '--tls-key', server.key, '--tls-client-ca', server.ca];
  const { address } = await serve(join(scratch(), 'events.db'), ...files);
  const readerFiles = issue('/OU=staff/OU=agentknox-reader/CN=one');
  const [host, reader] = [issue('/CN=one'), readerFiles].map((tls) => linked(address, tls));
  const denied = (message) => ({ code: status.PERMISSION_DENIED, message: expect.stringContaining(message) });

  await host.as('one').ship(shipment([event(1)]));
  await expect(host.as('two').ship(shipment([event(2)]))).rejects.toMatchObject(denied('is for "one", not "two"'));
  await expect(host.as('two').beat(HEARTBEAT)).rejects.toMatchObject(denied('is for "one", not "two"'));
  await expect(reader.as('one').ship(shipment([event(3)]))).rejects.toMatchObject(denied('may not ingest'));
  for (const name of ['Query', 'Sources', 'Search', 'Hosts', 'Sessions', 'FleetDashboard']) {
    await expect(host.call(name, {})).rejects.toMatchObject(denied('may only ingest'));
  }
  for (const tls of [undefined, { ...authorityIn(scratch()).issue('/CN=one'), ca: server.ca }]) {
    await expect(
      linked(address, tls)
        .as('one')
        .ship(shipment([event(4)])),
    ).rejects.toThrow('cannot reach the aggregator');
  }
  expect(await stored(reader.fleet)).toEqual([{ number: 1 }]);
  const flags = Object.entries(readerFiles).flatMap(([name, path]) => [`--tls-${name}`, path]);
  const { out } = await start('akctl', '--addr', address, ...flags, 'fleet', 'sources', '--json').done;
  expect(JSON.parse(out)).toMatchObject([{ source: 'one', events: 1 }]);
});

test('akctl lists sources and sessions, and pages through a query', async () => {
  const { address, as } = await aggregatorOn();
  const run = (args) => start('akctl', '--addr', address, 'fleet', ...args.split(' ')).done;
  const cells = async (args) => (await run(args)).out.split('\n').map((line) => line.split(/ {2,}/));
  const session = {
    id: 'abc',
    agent: 'codex',
    user: 'dev',
    start_time: '2026-03-04T04:00:00Z',
    state: 'active',
    blocks: 2,
    losses: { log: 3 },
  };
  const syscall = { operation: 'read', resource: '/k\x1b[2J' };
  const alert = { session_id: 'abc', agent: 'codex', rule_name: 'no-keys', outcome: 'refused', syscall };
  const events = [
    event(3, { session_id: 'abc', session }, 'state'),
    event(4, alert, 'alert'),
    event(5, alert, 'alert'),
  ];
  await as('one').ship(shipment(events, [{ first: 1, last: 2 }]));
  await as('one').beat({ ...HEARTBEAT, dry_run: true, losses: { bulk: 7, log: 0 } });

  expect((await cells('sources'))[1]).toEqual([
    ...['one', 'unprotected', expect.stringMatching(/Z$/), '1.2.3', 'bpf-lsm', 'abc123', '0', '3'],
    'dry run, gap: 2, lost in bulk: 7',
  ]);
  expect((await cells('sessions'))[1]).toEqual(['one', 'abc', 'codex', 'dev', session.start_time, 'active', '2', '3']);
  const query =
    'query --host one --session AB --agent codex --kind alert --rule no-keys --text READ --since 2026-03-04 --until 1s';
  const [, row, [more]] = await cells(`${query} --limit 1`);
  expect(row).toEqual(['2026-03-04T04:53:20.000000005Z', 'one', 'alert', 'abc', 'no-keys refused read /k\\u001b[2J']);
  expect(JSON.parse((await run(`${query} ${more.replace('more: ', '')} --json`)).out)).toEqual({
    records: [{ source: 'one', kind: 'alert', time: '2026-03-04T04:53:20.000000004Z', data: alert }],
    next: null,
  });
  expect((await run('query --since 2026-03-04T05:53:20.000000006+01:00')).out).toBe('no events\n');
  expect(await run('query --since 2026-02-30')).toEqual(failure('--since: expected a time'));
});
