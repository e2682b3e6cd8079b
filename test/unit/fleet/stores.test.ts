import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { openPostgres } from '../../../src/aggregator/postgres';
import { defaultBound, prune, trim } from '../../../src/aggregator/retention';
import { migrate, ROW_BYTES } from '../../../src/aggregator/schema';
import { openSqlite } from '../../../src/aggregator/sqlite';
import { connect } from '../../../src/control/client';
import { packagePath } from '../../../src/model/package-path';
import { unixNow } from '../../../src/model/unix-time';
import { startPostgres } from '../../fleet/postgres';
import { scratch, until } from '../control/fixtures';
import { aggregatorOn, defer, event, HEARTBEAT, range, shipment, stored, T0, undo } from './rig';

const dir = mkdtempSync(join(tmpdir(), 'ak-pg-'));
let postgres;
beforeAll(async () => (postgres = await startPostgres(dir)));
afterAll(async () => {
  await postgres?.stop();
  rmSync(dir, { recursive: true });
});
afterEach(undo);

async function emptyPostgres() {
  await postgres.sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
  return openPostgres(postgres.url());
}

const wire = (kind, time, data) => ({ kind, time_unix_nano: String(time), data: Buffer.from(data) });
const numbered = (first, last) => range(first, last).map((number) => event(number));
const numbers = (payloads) => payloads.map(({ number }) => number);

describe.each([
  ['SQLite', async () => openSqlite(join(scratch(), 'new/events.db'))],
  ['PostgreSQL', emptyPostgres],
])('on %s', (_, open) => {
  const start = async (options?) => aggregatorOn(await open(), options);

  test('Ingest, Query and Sources serve a client that knows only the original messages', async () => {
    const { call, fleet } = await start();
    const before = unixNow();
    const events = [wire('alert', T0 + 2n, '{"n":2}'), wire('edge', T0 + 1n, '{"n":1}'), wire('alert', 0, '{"n":3}')];
    expect(await call('Ingest', { source: 'b', events })).toEqual({ accepted: 3 });
    expect(
      await call('Ingest', { source: 'a', events: range(1, 1001).map(() => wire('edge', T0, '{"n":0}')) }),
    ).toEqual({
      accepted: 1001,
    });
    const found = async (request) => (await call('Query', request)).records.map(({ data }) => JSON.parse(data).n);
    expect(await found({ source: 'b' })).toEqual([3, 2, 1]);
    expect(await found({ kind: 'alert' })).toEqual([3, 2]);
    expect(await found({ since_unix_nano: String(T0 + 2n) })).toEqual([3, 2]);
    expect(await found({ limit: 1 })).toEqual([3]);
    expect(await found({})).toHaveLength(1000);
    const { sources } = await call('Sources', {});
    expect(sources).toMatchObject([
      { source: 'a', count: '1001', last_seen_unix_nano: String(T0) },
      { source: 'b', count: '3' },
    ]);
    expect(BigInt(sources[1].last_seen_unix_nano) >= before).toBe(true);
    expect((await fleet.sources()).map(({ state }) => state)).toEqual(['unknown', 'unknown']);
  });

  test('a repeated or overlapping shipment is stored once, and so is its gap', async () => {
    const { as, fleet } = await start();
    const first = shipment(numbered(3, 5), [{ first: 1, last: 2 }]);
    await Promise.all([as('a').ship(first), as('a').ship(first)]);
    // The answer was lost, and by the time of the retry 3 to 7 had rotated away.
    await as('a').ship(shipment(numbered(8, 9), [{ first: 1, last: 7 }]));
    await as('a').ship(shipment(numbered(9, 10)));
    await as('a').ship(shipment(numbered(1, 1), [], 'another log'));
    await as('b').ship(first);
    expect(numbers(await stored(fleet, { source: 'a' }))).toEqual([1, 3, 4, 5, 8, 9, 10]);
    expect(await fleet.sources()).toMatchObject([
      { source: 'a', events: 7, gap: 4 },
      { source: 'b', events: 3, gap: 2 },
    ]);
  });

  test('the pages of any query hold what a plain filter finds, in order', async () => {
    const { as, fleet } = await start();
    const labels = {
      source: fc.constantFrom('a', "b'; --"),
      kind: fc.constantFrom('syscall', 'alert'),
      session: fc.constantFrom('s1', 's2'),
      agent: fc.constantFrom('codex', 'crush'),
      rule: fc.constantFrom('r?', '$1%'),
    };
    const moment = fc.bigInt(T0, T0 + 20n);
    const all = fc.sample(fc.record({ ...labels, timeNs: moment }), { seed: 1, numRuns: 120 });
    for (const [index, { source, kind, session, agent, rule, timeNs }] of all.entries()) {
      const whose = kind === 'alert' ? { session_id: session, agent } : { session: { session_id: session, agent } };
      await as(source).ship(shipment([{ ...event(index + 1, { index, rule_name: rule, ...whose }, kind), timeNs }]));
    }
    const filters = fc.record(
      { ...labels, since: moment, until: moment, limit: fc.integer({ min: 5, max: 50 }) },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(filters, async (filter) => {
      const { since = T0, until = T0 + 99n, limit, ...wanted } = filter;
      const expected = [...all.keys()]
        .filter((index) => Object.entries(wanted).every(([key, value]) => all[index][key] === value))
        .filter((index) => all[index].timeNs >= since && all[index].timeNs < until)
        .sort((a, b) => Number(all[a].timeNs - all[b].timeNs));
      expect((await stored(fleet, filter)).map(({ index }) => index)).toEqual(expected);
    });
    await fc.assert(property, { seed: 2, numRuns: 60, examples: [[{ limit: 7 }], [{ source: 'a', limit: 5 }]] });
  });

  test('a session is listed as it last changed, is found by a prefix, and lends its agent to its edges', async () => {
    const { as, fleet } = await start();
    const change = (number, id, state) =>
      event(number, { number, session_id: id, session: { id, agent: 'codex', state } }, 'state');
    await as('a').ship(shipment([change(1, 'abc1', 'active'), change(2, 'abd2', 'active')]));
    await as('a').ship(shipment([event(3, { number: 3, session_id: 'abc1' }, 'edge')]));
    await as('a').ship(shipment([change(4, 'abc1', 'ended')]));
    expect(await fleet.sessions()).toEqual([
      { source: 'a', session: { id: 'abc1', agent: 'codex', state: 'ended' } },
      { source: 'a', session: { id: 'abd2', agent: 'codex', state: 'active' } },
    ]);
    expect([await fleet.sessions({ source: 'b' }), await fleet.sessions({ agent: 'crush' })]).toEqual([[], []]);
    expect(numbers(await stored(fleet, { session: 'abc', agent: 'codex' }))).toEqual([1, 3, 4]);
    expect(await stored(fleet, { session: 'aa' })).toEqual([]);
    await expect(fleet.query({ session: 'ab' })).rejects.toThrow('"ab" fits several sessions, such as abc1 and abd2');
  });

  test('any text and a large integer come back as they were sent', async () => {
    const { as, call, fleet } = await start();
    const texts = ['\0', '\ud800', 'x\udc00', '\\u0000', '\\\0', '😀"\\\n', 'é'.repeat(5000)];
    const payloads = texts.map((text) => ({ rule_name: text, session_id: text, agent: text, [text]: text }));
    await as('a').ship(shipment(payloads.map((payload, index) => event(index + 1, payload))));
    expect(await stored(fleet)).toEqual(payloads);
    expect(await stored(fleet, { rule: texts[6] })).toEqual([payloads[6]]);
    await call('Ingest', { source: 'b', events: [wire('semantic', T0 + 999n, '[1772600000000000123]')] });
    expect((await fleet.query({ source: 'b' })).records).toEqual([
      { source: 'b', kind: 'semantic', time: '2026-03-04T04:53:20.000000999Z', json: '[1772600000000000123]' },
    ]);
  });

  test('retention removes old events, then the sessions and silent sources that have none', async () => {
    const { as, fleet, database } = await start();
    const change = (number, id) => event(number, { number, session_id: id, session: { id } }, 'state');
    const late = event(6000, { number: 6000, session_id: 'long' });
    await as('a').ship(shipment([change(1, 'short'), change(2, 'long'), ...numbered(3, 5999), late]));
    await as('b').ship(shipment(numbered(1, 2)));
    expect(await prune(database, late.timeNs)).toBe(6001);
    await as('b').ship(shipment(numbered(1, 2)));
    expect(numbers(await stored(fleet))).toEqual([6000]);
    expect(await fleet.sessions()).toEqual([{ source: 'a', session: { id: 'long' } }]);
    expect(await fleet.sources()).toMatchObject([{ events: 1 }, { events: 0 }]);
    await prune(database, unixNow() * 2n);
    expect(await fleet.sources()).toEqual([]);
  });

  test("a full store gives up the largest host's oldest events, and its alerts last", async () => {
    const { as, fleet, database } = await start();
    const large = (number, kind?) => event(number, { number, text: 'é'.repeat(1000) }, kind);
    await as('quiet').ship(shipment(range(1, 10).map((number) => large(number))));
    await as('noisy').ship(shipment([large(1, 'alert'), ...range(2, 200).map((number) => large(number))]));
    expect(await trim(database, 600_000n)).toBe(0);
    expect(await trim(database, 100_000n)).toBe(170);
    expect(numbers(await stored(fleet, { source: 'noisy' }))).toEqual([1, ...range(172, 200)]);
    expect(await fleet.sources()).toMatchObject([{ events: 30, evicted: 170 }, { events: 10 }]);
    await trim(database, 1n);
    expect(await database.all('SELECT events, bytes FROM sources')).toEqual(Array(2).fill({ events: 0n, bytes: 0n }));
  });

  test('the default bound is 10 GiB, or twice what a store held when it got one', async () => {
    const { database } = await start();
    expect(await defaultBound(database)).toBe(10n << 30n);
    await database.all('UPDATE inherited SET bytes = $1', 30n << 30n);
    expect(await defaultBound(database)).toBe(60n << 30n);
  });

  test('a search for words or outcomes covers every alert, and only what is said in it', async () => {
    const { as, fleet } = await start();
    const syscall = { argv: ['git', 'Push', '100%_"a"\\'] };
    const alerts = range(1, 600).map((number) =>
      event(number, number === 1 ? { number, outcome: 'happened', syscall } : { number, outcome: 'refused' }, 'alert'),
    );
    await as('build-7').ship(shipment(alerts));
    const found = async (filter) => (await fleet.query({ kind: 'alert', limit: 500, ...filter })).records.length;
    for (const text of ['git push', ' PUSH  build-7 ', '%_"a"\\']) expect(await found({ text })).toBe(1);
    for (const text of ['git pull', 'argv', 'g_t', "' OR 1=1 --", '?']) expect(await found({ text })).toBe(0);
    expect(await found({ outcomes: ['happened', 'dry-run'] })).toBe(1);
    await expect(found({ text: range(1, 9).join(' ') })).rejects.toThrow('at most 8 words');
  });

  test("a live session has its host's latest count of refusals, and is unknown once the host is silent", async () => {
    const { as, fleet } = await start();
    const change = (number, id, state) => event(number, { session_id: id, session: { id, state, blocks: 0 } }, 'state');
    await as('a').ship(shipment([change(1, 'over', 'ended'), change(2, 'live', 'active')]));
    const shown = async () => (await fleet.sessions()).map(({ session }) => `${session.state} ${session.blocks}`);
    const heartbeat = { ...HEARTBEAT, sessions: 1, blocks: { live: 603 } };
    await as('a').beat(heartbeat);
    expect(await shown()).toEqual(['active 603', 'ended 0']);
    await as('a').beat({ ...heartbeat, interval_ms: 0 });
    await until(async () => (await shown())[0] === 'unknown 603');
    await as('a').beat({ ...heartbeat, stopping: true });
    expect(await shown()).toEqual(['unknown 603', 'ended 0']);
  });

  test('a schema from a newer aggregator is refused', async () => {
    const { database } = await start();
    const { length } = database.dialect.migrations;
    expect(await migrate(database)).toEqual({ from: length, to: length });
    await database.all('UPDATE schema_version SET version = 99');
    await expect(migrate(database)).rejects.toThrow(
      `its schema has version 99, and this aggregator knows up to ${length}`,
    );
  });

  test('a failure in the store is INTERNAL, and leaves no trace of the batch', async () => {
    const { as, fleet, database } = await start();
    await database.all('CREATE UNIQUE INDEX trap ON events (kind)');
    await expect(as('a').ship(shipment(numbered(1, 2)))).rejects.toMatchObject({ code: status.INTERNAL });
    await database.all('DROP INDEX trap');
    await as('a').ship(shipment(numbered(1, 2)));
    expect(numbers(await stored(fleet))).toEqual([1, 2]);
  });

  test('the heartbeat tells an idle host from a dead, stopped or unprotected one', async () => {
    const { as, fleet, call } = await start();
    const beats = {
      active: { sessions: 2 },
      dead: { interval_ms: 1 },
      'degraded by a file': { never_loaded: ['/p/10.yaml'] },
      'degraded by its log': { log_fault: 'ENOSPC' },
      'degraded in capture': { capture: false },
      'degraded in signatures': { detects: [], misses: ['claude'] },
      idle: {},
      stopped: { stopping: true },
      unprotected: { dry_run: true },
      'unprotected too': { rules: 0 },
    };
    for (const [name, fields] of Object.entries(beats)) await as(name).beat({ ...HEARTBEAT, ...fields });
    expect((await call('Sources', {})).sources).toEqual([]);
    await as('idle').ship(shipment(numbered(1, 1)));
    await until(async () => (await fleet.sources())[1].state === 'dead');
    const sources = await fleet.sources();
    expect(sources.map(({ state }) => state)).toEqual(Object.keys(beats).map((name) => name.split(' ')[0]));
    expect(sources[6].heartbeat).toEqual(HEARTBEAT);
  });
});

test.each([
  [{ source: '' }, 'the source is empty'],
  [{ source: 'x'.repeat(257) }, 'the source is longer than 256 characters'],
  [{ events: [wire('edge', 1, '{}'), wire('', 1, '{}')] }, 'the kind of event 2 is empty'],
  [{ events: [wire('edge', 1, '1],["edge"')] }, 'the data of event 1 is not JSON'],
  [{ events: [wire('edge', 1, [0x22, 0xff, 0x22])] }, 'the data of event 1 is not UTF-8'],
  [{ log_id: 'l', events: [wire('edge', 1, '{}')] }, 'each event needs one number'],
  [{ numbers: ['1'], events: [wire('edge', 1, '{}')] }, 'log_id is empty'],
  [{ log_id: 'l', numbers: ['0'], events: [wire('edge', 1, '{}')] }, 'numbers must rise from 1'],
  [{ log_id: 'l', gaps: [{ first: '3', last: '2' }] }, 'gaps must rise from 1'],
  [{ heartbeat: Buffer.from(JSON.stringify({ ...HEARTBEAT, losses: 1 })) }, "the heartbeat's losses"],
])('a bad batch is refused whole: %#', async (request, message) => {
  const { call, fleet } = await aggregatorOn();
  await expect(call('Ingest', { source: 'a', ...request })).rejects.toMatchObject({
    code: status.INVALID_ARGUMENT,
    message: expect.stringContaining(message),
  });
  expect(await fleet.sources()).toEqual([]);
});

test('a query past the limit, or with a made-up page, is refused', async () => {
  const { fleet } = await aggregatorOn();
  await expect(fleet.query({ limit: 10_001 })).rejects.toThrow('at most 10000 records');
  for (const page of ['x', '9999999999999999999.1'])
    await expect(fleet.query({ page })).rejects.toThrow('the page is not');
});

test('replicas that start together on a database in the original layout migrate it once, and share it', async () => {
  const databases = [
    await emptyPostgres(),
    openPostgres(`host='${dir}' user=postgres dbname = postgres sslmode=disable`),
  ];
  const payloads = [
    { session: { session_id: 's1', agent: 'codex' } },
    { session_id: 's1', agent: '', reason: 'rule "no-keys" matched' },
  ];
  await postgres.sql(`
    CREATE TABLE events (
      id bigserial PRIMARY KEY, source text NOT NULL, kind text NOT NULL, ts timestamptz NOT NULL, data jsonb NOT NULL
    );
    CREATE INDEX events_ts_idx ON events (ts);
    CREATE INDEX events_source_kind_idx ON events (source, kind);
    INSERT INTO events (source, kind, ts, data) VALUES
      ('old', 'syscall', '2026-01-02 03:04:05.123456+00', '${JSON.stringify(payloads[0])}'),
      ('old', 'alert', '2026-01-02 03:04:06+00', '${JSON.stringify(payloads[1])}')`);
  const [one, two] = await Promise.all(databases.map((database) => aggregatorOn(database)));
  expect(await stored(one.fleet, { session: 's1' })).toEqual(payloads);
  expect(await stored(two.fleet, { rule: 'no-keys' })).toEqual([payloads[1]]);
  expect((await one.fleet.query({ agent: 'codex' })).records).toMatchObject([
    { time: '2026-01-02T03:04:05.123456000Z' },
  ]);

  for (let first = 1; first < 200; first += 10) {
    await Promise.all([one, two].map(({ as }) => as('old').ship(shipment(numbered(first, first + 9)))));
  }
  expect(numbers(await stored(two.fleet, { since: T0 }))).toEqual(range(1, 200));
  expect(await one.fleet.sources()).toMatchObject([{ source: 'old', events: 202 }]);
  const byHand = "SELECT ts FROM events WHERE data->>'number' = '200'";
  expect((await postgres.sql(byHand))[0].ts.toISOString()).toBe('2026-03-04T04:53:20.000Z');
});

describe('a store that release 0.1.0 wrote', () => {
  const fixture = (name) => gunzipSync(readFileSync(packagePath('test/fleet/release-0.1.0', `${name}.gz`)));
  async function sqlite() {
    const path = join(scratch(), 'events.db');
    writeFileSync(path, fixture('events.db'));
    return openSqlite(path);
  }
  async function restored() {
    const database = await emptyPostgres();
    await postgres.sql(fixture('postgres.sql').toString());
    return database;
  }

  test.each([
    ['sqlite', sqlite],
    ['postgres', restored],
  ])('on %s gives the answers that it gave then, and goes on', async (store, open) => {
    const { as, fleet, database } = await aggregatorOn(await open());
    const then = JSON.parse(fixture(`${store}-answers.json`).toString());
    expect(then.records.length).toBeGreaterThan(50);
    expect(await trim(database, await defaultBound(database))).toBe(0);
    expect((await fleet.query({})).records).toEqual(then.records);
    expect(await fleet.sessions()).toEqual(then.sessions);
    expect(await fleet.sources()).toEqual(then.sources);

    const [{ log_id, reached }] = await database.all("SELECT * FROM logs WHERE source = 'odd'");
    await as('odd').ship(shipment(numbered(1, Number(reached) + 1), [], log_id));
    expect((await fleet.query({})).records).toHaveLength(then.records.length + 1);
    // Each old event takes off just the size that the migration counted for it.
    const sizes = `SELECT CAST(sum(${database.dialect.size} + ${ROW_BYTES}) AS bigint) AS bytes FROM events`;
    expect(await database.all('SELECT CAST(sum(bytes) AS bigint) AS bytes FROM sources')).toEqual(
      await database.all(sizes),
    );
  });
});

test('a replica is NOT_SERVING while PostgreSQL is down, and recovers by itself', async () => {
  const { address, as, fleet } = await aggregatorOn(await emptyPostgres());
  const client = connect(address);
  defer(() => client.close());
  await as('a').ship(shipment(numbered(1, 2)));
  expect(await client.health()).toBe('SERVING');
  await postgres.crash();
  await expect(as('a').ship(shipment(numbered(3, 4)))).rejects.toMatchObject({ code: status.INTERNAL });
  await until(async () => (await client.health()) === 'NOT_SERVING');
  await postgres.start();
  await until(async () => (await client.health()) === 'SERVING');
  await as('a').ship(shipment(numbered(1, 4)));
  expect(numbers(await stored(fleet))).toEqual([1, 2, 3, 4]);
});
