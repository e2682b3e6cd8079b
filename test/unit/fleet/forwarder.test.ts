import * as fs from 'node:fs';
import { join } from 'node:path';
import { linkTo, uplinkOver } from '../../../src/control/fleet-client';
import { loadConfig } from '../../../src/daemon/config';
import { startForwarding } from '../../../src/daemon/forwarding';
import { openEventLog } from '../../../src/export/event-log';
import { startForwarder } from '../../../src/export/forward/forwarder';
import { FORWARD_KINDS } from '../../../src/export/forward/selection';
import { createHub } from '../../../src/export/hub';
import { EVENT_KINDS } from '../../../src/export/record';
import { envelope, recordingLog, scratch, until } from '../control/fixtures';
import { aggregatorOn, defer, HEARTBEAT, range, stored, undo } from './rig';

afterEach(undo);

const PACE = { pollMs: 5, retryMs: 2, longestRetryMs: 20, farewellMs: 30_000 };
const SMALL = { segmentBytes: 2000, segments: 2, sessionBytes: 1e6 };

/** A real log, and forwarders that read it. */
function hostOf(aggregator, limits?) {
  const stateDir = scratch();
  const dir = join(stateDir, 'wal');
  const log = recordingLog();
  const gaps = [];
  const open = () => createHub(openEventLog({ dir, log, limits }));
  let hub = open();
  defer(() => hub.close());
  const publish = (kind, data) => (hub.publish([envelope(kind, data)]), hub.flush());
  return {
    ...{ stateDir, dir, log, gaps, publish },
    write: (first, last) => range(first, last).forEach((number) => publish('edge', { number, kind: 'file_touch' })),
    restart(meanwhile = () => {}) {
      hub.close();
      meanwhile();
      hub = open();
    },
    forward({
      kinds = FORWARD_KINDS,
      through = (ship, shipment) => ship(shipment),
      pace = PACE,
      beat = HEARTBEAT,
    } = {}) {
      const direct = uplinkOver(linkTo(aggregator.address), 'host');
      const uplink = { ...direct, ship: (shipment) => through(direct.ship, shipment) };
      const onGap = (records) => gaps.push(records);
      const forwarder = startForwarder({ dir, kinds, uplink, log, pace, onGap, heartbeat: () => beat });
      defer(() => forwarder.close({ drain: false }));
      return forwarder;
    },
    /** One forwarder's whole life. */
    drain(options?) {
      return this.forward(options).close({ drain: true });
    },
  };
}

const numbersIn = async ({ fleet }) => (await stored(fleet)).map(({ number }) => number);

test('the log is followed across segments and restarts, and nothing is sent twice', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator, { ...SMALL, segments: 100 });
  const sent = [];
  const through = (ship, shipment) => (sent.push(...shipment.events.map(({ number }) => number)), ship(shipment));
  host.write(1, 30);
  const forwarder = host.forward({ through });
  await until(() => sent.length === 30);
  host.write(31, 60);
  await until(() => sent.length === 60);
  expect(await aggregator.fleet.sources()).toMatchObject([{ source: 'host' }]);
  await forwarder.close({ drain: true });
  host.restart();
  host.restart();
  host.write(61, 70);
  await host.drain({ through });
  expect(sent).toEqual(range(1, 70));
  expect(await numbersIn(aggregator)).toEqual(range(1, 70));
  expect(await aggregator.fleet.sources()).toMatchObject([{ state: 'stopped', gap: 0 }]);
  expect(host.log.lines).toEqual([]);
});

test('lost requests, lost answers and a cursor that is behind store each event once', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator);
  const cursor = join(host.dir, 'forward-cursor.json');
  host.write(1, 5);
  await host.drain();
  const early = fs.readFileSync(cursor);
  let calls = 0;
  const forwarder = host.forward({
    async through(ship, shipment) {
      if (++calls % 4 > 1) await ship(shipment);
      if (calls % 4 > 0) throw new Error('the line broke');
      await ship(shipment);
    },
  });
  host.write(6, 20);
  await until(() => JSON.parse(fs.readFileSync(cursor, 'utf8')).number === 20 && !forwarder.error());
  expect(host.log.lines).toMatchObject([{ error: 'the line broke' }, { msg: 'forwarding again' }]);
  await forwarder.close({ drain: false });
  fs.writeFileSync(cursor, early);
  host.write(21, 25);
  await host.drain();
  expect(await numbersIn(aggregator)).toEqual(range(1, 25));
});

test('a host whose events are held up says so in its heartbeat', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator);
  host.write(1, 1);
  host.forward({ through: () => Promise.reject(new Error('no room')), beat: { ...HEARTBEAT, interval_ms: 5 } });
  await until(async () => (await aggregator.fleet.sources())[0]?.heartbeat.forward_error);
  expect(await aggregator.fleet.sources()).toMatchObject([{ events: 0, heartbeat: { forward_error: 'no room' } }]);
});

test('of what rotated away unsent, alerts and kept records still arrive, and the rest is a counted gap', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator, SMALL);
  host.write(1, 3);
  await host.drain();
  host.write(4, 20);
  host.publish('alert', { number: 21, session_id: 's' });
  host.publish('action', { number: 22, session_id: 's' });
  host.publish('alert', { number: 23, session_id: 's' });
  host.write(24, 100);
  const left = fs.readdirSync(host.dir).filter((name) => name.startsWith('wal-'));
  const inWal = left.flatMap((name) => fs.readFileSync(join(host.dir, name), 'utf8').match(/\n/g) ?? []).length;
  expect(inWal).toBeLessThan(70);
  await host.drain();
  expect(await numbersIn(aggregator)).toEqual([1, 2, 3, 21, 22, 23, ...range(101 - inWal, 100)]);
  expect(await aggregator.fleet.sources()).toMatchObject([{ gap: 94 - inWal }]);
  expect(host.gaps).toEqual([94 - inWal]);
});

test('what rotated away before forwarding was first turned on is no gap', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator, SMALL);
  host.write(1, 100);
  await host.drain();
  const numbers = await numbersIn(aggregator);
  expect(numbers[0]).toBeGreaterThan(1);
  expect(numbers).toEqual(range(numbers[0], 100));
  expect(await aggregator.fleet.sources()).toMatchObject([{ gap: 0 }]);
});

test('a damaged line and one past 8 MiB are gaps, and a long one is sent', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator);
  host.write(1, 4);
  host.publish('edge', { number: 5, resource: 'x '.repeat(1e6) });
  host.publish('edge', { number: 6, resource: 'x '.repeat(4.3e6) });
  host.write(7, 7);
  const path = join(host.dir, 'wal-1.jsonl');
  const text = fs.readFileSync(path, 'utf8');
  fs.writeFileSync(path, text.replace('"number":2', '"number"?2').replace(/,"n":4\b/, '\0\0\0\0\0\0'));
  await host.drain();
  expect(await numbersIn(aggregator)).toEqual([1, 3, 5, 7]);
  expect(await aggregator.fleet.sources()).toMatchObject([{ gap: 3 }]);
});

test('a log that starts over under an old cursor is not taken for repeats', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator);
  host.write(1, 5);
  await host.drain();
  const cursor = fs.readFileSync(join(host.dir, 'forward-cursor.json'));
  host.restart(() => fs.rmSync(host.stateDir, { recursive: true }));
  fs.writeFileSync(join(host.dir, 'forward-cursor.json'), cursor);
  host.write(6, 15);
  await host.drain();
  expect(await numbersIn(aggregator)).toEqual(range(1, 15));
  expect(host.log.lines).toMatchObject([{ msg: expect.stringContaining('the event log was replaced') }]);
});

test('allowed reads and the text of the conversation leave only when asked for', async () => {
  const read = { category: 'file', operation: 'read', verdict: 'Allow' };
  const prompt = { kind: 'prompt', role: 'user', text: 'my plans' };
  const withheld = { kind: 'prompt', role: 'user', withheld: true };
  const call = { kind: 'tool_use', tool_use: { id: '1', name: 'Bash', input: { command: 'ls' } } };
  const same = (kind, data) => [kind, data, data];
  const cases = [
    ['syscall', read, undefined],
    ['edge', { kind: 'file_touch' }, undefined],
    same('syscall', { ...read, verdict: 'Block' }),
    same('syscall', { ...read, taints: ['sensitive'] }),
    same('syscall', { ...read, operation: 'write', resource: '/"operation":"read"' }),
    same('alert', { syscall: read }),
    same('semantic', call),
    ['semantic', prompt, withheld],
    ['alert', { semantic: prompt }, { semantic: withheld }],
    ['semantic', { kind: 'mcp', mcp_params: { content: 'a file' } }, { kind: 'mcp', withheld: true }],
  ];
  async function forwarded(kinds) {
    const aggregator = await aggregatorOn();
    const host = hostOf(aggregator);
    for (const [kind, data] of cases) host.publish(kind, data);
    await host.drain({ kinds });
    expect(await aggregator.fleet.sources()).toMatchObject([{ gap: 0 }]);
    return stored(aggregator.fleet);
  }
  expect(await forwarded(EVENT_KINDS)).toEqual(cases.flatMap(([, , sent]) => sent ?? []));
  expect(await forwarded(FORWARD_KINDS)).toEqual(cases.map(([, data]) => data));
  expect(await forwarded(['alert'])).toEqual([{ syscall: read }, { semantic: withheld }]);
});

test('closing gives up on an aggregator that does not answer, and the next start sends the rest', async () => {
  const aggregator = await aggregatorOn();
  const host = hostOf(aggregator);
  let release;
  const stalled = aggregator.database.transaction(() => new Promise((resolve) => (release = resolve)));
  host.write(1, 5);
  await host.drain({ pace: { ...PACE, farewellMs: 200 } });
  release();
  await stalled;
  await host.drain();
  expect(await numbersIn(aggregator)).toEqual(range(1, 5));
});

test('the daemon follows aggregatorAddr in its config file, and reports how forwarding fares', async () => {
  const [first, second] = [await aggregatorOn(), await aggregatorOn()];
  const host = hostOf(first);
  const configFile = join(host.stateDir, 'agentknox.yaml');
  const base = `stateDir: ${host.stateDir}\nnodeName: host\nagentSignatures: codex, aider\nforwardKinds: edge, reads\n`;
  const configure = (line) => fs.writeFileSync(configFile, `${base}${line}\n`);
  configure('');
  const { version, started, backend, canary, dry_run } = HEARTBEAT;
  const policy = {
    ...{ version: 'of this host', digest: 'abc123', rules: 5, exceptions: 1 },
    invalid: [
      { path: '/p/new.yaml', last_good: false },
      { path: '/p/old.yaml', last_good: true },
    ],
    diagnostics: [{ severity: 'error' }, { severity: 'warning' }],
  };
  const fenced = [];
  const { ports, close } = startForwarding({
    fences: { add: async (address) => void fenced.push(address) },
    ...{ configFile, config: loadConfig({ file: configFile }).config, log: host.log },
    hub: { flush() {}, logFault: () => 'ENOSPC', losses: () => ({ log: 2 }) },
    ports: {
      status: () => ({ version, started, backend, canary, dry_run, policy, losses: { bulk: 1 } }),
      sessions: () => [
        { id: 'a', state: 'active', blocks: 603 },
        { id: 'b', state: 'ended', blocks: 1 },
      ],
    },
  });
  defer(close);
  expect(ports.fleet()).toBeUndefined();

  host.write(1, 3);
  configure(`aggregatorAddr: ${first.address}`);
  await until(async () => (await numbersIn(first)).length === 3 && (await first.fleet.sources())[0].heartbeat);
  expect((await ports.fleet().sources())[0].heartbeat).toEqual({
    ...{ ...HEARTBEAT, policy_errors: 1, sessions: 1, interval_ms: 15_000 },
    ...{ exceptions: 1, never_loaded: ['/p/new.yaml'], log_fault: 'ENOSPC', blocks: { a: 603 } },
    ...{ capture: true, detects: ['codex'], misses: expect.arrayContaining(['claude']) },
    losses: { bulk: 1, log: 2, forward: 0 },
  });

  configure('aggregatorAddr: nonsense');
  await until(() => host.log.lines.some(({ msg }) => msg.endsWith('Forwarding goes on as it was')));
  expect(ports.status().forwarding).toEqual({ address: first.address });

  const missing = ['CA', 'Cert', 'Key'].map((name) => `aggregator${name}File: ${host.stateDir}/missing`).join('\n');
  configure(`aggregatorAddr: ${second.address}\n${missing}`);
  await until(() => ports.status().forwarding?.error?.includes('ENOENT'));
  host.write(4, 6);
  configure(`aggregatorAddr: ${second.address}`);
  await until(async () => (await numbersIn(second)).length === 3);
  expect([await numbersIn(first), await numbersIn(second)]).toEqual([range(1, 3), range(4, 6)]);

  expect(new Set(fenced.filter(Boolean))).toEqual(new Set([first.address, second.address]));

  configure('aggregatorAddr: off');
  await until(() => !ports.fleet());
  expect(await second.fleet.sources()).toMatchObject([{ state: 'stopped' }]);
});

test.each([
  [{ aggregatorCAFile: '/ca' }, 'aggregatorCAFile: mutual TLS also needs aggregatorCertFile and aggregatorKeyFile'],
  [{ aggregatorReaderCertFile: '/c' }, 'mutual TLS also needs aggregatorReaderKeyFile and aggregatorCAFile'],
  [{ forwardKinds: 'alert,prompt' }, 'forwardKinds: expected one of syscall'],
  [{ heartbeatInterval: '10ms' }, 'heartbeatInterval: expected a duration from 1s to 1h'],
])('the settings %j are refused', (overrides, message) => {
  expect(() => loadConfig({ search: [], env: {}, overrides })).toThrow(message);
});
