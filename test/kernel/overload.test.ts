/** One session's excess is its own affair. The daemon here has small limits, so that tests can reach them. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { COLUMNS, inGuest, privateLab, type Puppet, until } from '../harness';
import { pinFolders, readRule, servicePids } from '../harness/enforcer';
import { at, byAgent, connectRule, type Sink, startSink, TAINT_RULE } from '../harness/network';

const MAX_PROCESSES = 24;
const FILE_TAINT_SECONDS = inGuest ? 6 : 2;
const FLOOD = 12_000;
const NAMED = at('192.0.2.1');
const UNNAMED = at('192.0.2.2');

let lab: Awaited<ReturnType<typeof privateLab>>;
let sink: Sink;
let control: Puppet;
let key: string;
/** A long path makes a large event, so that a short flood fills the rings. */
let farKey: string;
let otherKeys: string[];

const tallyOf = async (work) => JSON.parse((await work).output);

async function lostInKernel(): Promise<number> {
  const { urgent, bulk } = (await lab.daemon.client.status()).losses;
  return urgent + bulk;
}

function logged(sessionId: string, resource: string): number {
  const wal = join(lab.stateDir, 'wal');
  const lines = readdirSync(wal).flatMap((name) => readFileSync(join(wal, name), 'utf8').split('\n'));
  const wanted = (line) => line.startsWith('{"kind":"syscall"') && line.includes(sessionId) && line.includes(resource);
  return lines.filter(wanted).length;
}

beforeAll(async () => {
  lab = await privateLab();
  await lab.start({ config: { maxProcesses: MAX_PROCESSES, fileTaintTtl: `${FILE_TAINT_SECONDS}s` } });
  sink = await startSink(lab);
  control = await lab.outside();
  key = lab.write('vault/item');
  farKey = lab.write(`vault/${`${'x'.repeat(240)}/`.repeat(14)}item`);
  otherKeys = Array.from({ length: 20 }, (_, index) => lab.write(`vault/other-${index}`));
  const named = connectRule('named', 'Block', { cidr: '192.0.2.1/32' });
  await lab.policy({ rules: [readRule('no-vault', 'Block', '~/vault/**'), named, TAINT_RULE] });
});
afterAll(() => lab.close());

describe.each(COLUMNS)('S4 [$column]', ({ mode }) => {
  test('a flood changes no verdict, costs another session no alert, and every drop is counted', async () => {
    const [flooder, other] = [await lab.session(mode), await lab.session(mode)];
    const lostBefore = await lostInKernel();

    // A stopped daemon is the slowest reader there can be.
    process.kill(lab.daemon.pid, 'SIGSTOP');
    try {
      expect(await tallyOf(flooder.self('repeat', FLOOD, 'read', farKey))).toEqual({ passed: 0, failed: FLOOD });
      for (const path of otherKeys) expect(await other.self('read', path)).toMatchObject({ result: 'EPERM' });
      expect(await flooder.self('udp', UNNAMED)).toMatchObject({ result: 'ok' });
      expect(await control.self('read', farKey)).toMatchObject({ result: 'ok' });
    } finally {
      process.kill(lab.daemon.pid, 'SIGCONT');
    }

    for (const path of otherKeys) await other.alert(({ syscall }) => syscall?.resource === path);
    // Inspecting flushes the log.
    await lab.daemon.client.inspect(flooder.id);
    const lost = (await lostInKernel()) - lostBefore;
    expect(lost).toBeGreaterThan(0);
    const connects = logged(flooder.id, UNNAMED);
    expect(logged(flooder.id, farKey) + connects + lost).toBe(FLOOD + 1);
    const lossesOf = async ({ id }) => (await lab.daemon.client.inspect(id)).session.losses;
    const { urgent = 0, bulk = 0 } = await lossesOf(flooder);
    expect([urgent + bulk, await lossesOf(other)]).toEqual([lost, undefined]);
  }, 900_000);
});

describe.each(COLUMNS)('S5 [$column]', ({ mode }) => {
  const TOO_MANY = 2 * MAX_PROCESSES;

  const fate = inGuest ? 'is refused the fork' : 'is killed';

  test(`a session that forks past its limit ${fate}, and nobody else notices`, async () => {
    const [forker, other] = [await lab.session(mode), await lab.session(mode)];
    const forking = forker.self('crowd', TOO_MANY, 'udp', UNNAMED);
    if (inGuest) expect(await tallyOf(forking)).toMatchObject({ passed: MAX_PROCESSES - 1 });
    else expect(await forker.ended()).toMatchObject({ posture: 'killed' });
    await forker.alert('process-limit');

    expect(await tallyOf(other.self('crowd', 4, 'udp', UNNAMED))).toEqual({ passed: 4, failed: 0 });
    expect(await other.child('read', key)).toMatchObject({ result: 'EPERM' });
    const outsider = await lab.outside();
    expect(await tallyOf(outsider.self('crowd', TOO_MANY, 'read', key))).toEqual({ passed: TOO_MANY, failed: 0 });
    await Promise.all([forker, other, outsider].map((puppet) => puppet.close()));
  });

  test.each([
    ['connect', () => ['sendto', NAMED]],
    ['read', () => ['read', key, 'sendto', UNNAMED]],
  ])('no process past the limit is free to %s', async (_, verbs) => {
    const [forker, outsider] = [await lab.session(mode), await lab.outside()];
    await sink.expectStopped(forker, outsider, byAgent('crowd', TOO_MANY, verbs()));
    await forker.alert('process-limit');
    await Promise.all([forker.close(), outsider.close()]);
  });

  test('processes that have exited do not count towards the limit', async () => {
    const session = await lab.session(mode);
    for (let count = 0; count < TOO_MANY; count++) {
      expect(await session.self('fork', 'udp', UNNAMED)).toEqual({ result: 'ok', output: '' });
    }
  });

  test("a stranger that gets a dead member's pid, or a dead agent's, is in no session", async () => {
    const root = await lab.outside({ uid: 0 });
    const session = await lab.session(mode);
    const asStranger = (pid) => root.self('as_pid', pid, 'read', key, 'udp', NAMED);

    const member = await session.child('pid', 'read', key);
    expect(member.result).toBe('EPERM');
    expect(await asStranger(parseInt(member.output))).toMatchObject({ result: 'ok' });
    await session.close();
    expect(await asStranger(session.pid)).toMatchObject({ result: 'ok' });
  });
});

describe.each(COLUMNS)('N8 [$column]', ({ mode }) => {
  test("a copy's taint expires after fileTaintTtl, and a session's does not", async () => {
    const [writer, reader] = [await lab.session(mode), await lab.session(mode)];
    const copy = join(lab.workspace, `copy-${mode}`);
    const readThenConnect = async () => {
      await lab.daemon.client.untaint(reader.id);
      return (await reader.self('read', copy, 'udp', UNNAMED)).result;
    };
    const copied = Date.now();
    await writer.child('copy', lab.write('project/.env', 'A=1'), copy);
    expect(await readThenConnect()).toBe('EPERM');
    await until('the copy to lose its taint', async () => {
      await pause(250);
      return (await readThenConnect()) === 'ok';
    });
    expect(Date.now() - copied).toBeGreaterThanOrEqual(FILE_TAINT_SECONDS * 1000);
    expect(await writer.self('udp', UNNAMED)).toMatchObject({ result: 'EPERM' });
  });
});

test('a daemon that stops with no session leaves no pin and no gate', async () => {
  await lab.killAll();
  await lab.daemon.stop();
  expect({ pins: pinFolders(lab), gates: servicePids(lab, 'gate') }).toEqual({ pins: [], gates: [] });
});
