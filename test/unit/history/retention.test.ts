/** What the real writer leaves of a session once others have filled the log, and what a replay makes of it. */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replay } from '../../../src/cli/commands/replay';
import { openEventLog } from '../../../src/export/event-log';
import { createHub } from '../../../src/export/hub';
import { verifyLog } from '../../../src/export/verify';
import { recordingLog } from '../control/fixtures';
import { policy } from '../policy/fixture';
import { ID, recorder } from './recorder';

const SMALL = { segmentBytes: 20_000, segments: 3, sessionBytes: 10_000, keptSegments: 4 };
const idOf = (n: number) => `01900000-bbbb-7000-8000-${String(n).padStart(12, '0')}`;

function site() {
  const { stateDir, walDir, open } = recorder();

  /** One daemon's life, in which one session does this much. */
  function run(id: string, count: number, operation = 'read', after = (_hub) => {}) {
    const session = recorder(undefined, id);
    for (let n = 0; n < count; n++) {
      if (operation === 'refuse') session.refuse('read', `/data/${n}`);
      else session.act(operation, `/data/${n}`);
    }
    session.state({ state: 'ended' });
    const hub = createHub(openEventLog({ dir: walDir, log: recordingLog(), limits: SMALL }));
    hub.publish(session.lines.map((line) => ({ uid: 1000, ...JSON.parse(line) })));
    after(hub);
    hub.close();
  }

  function replayed(id: string, path: string) {
    const file = join(stateDir, 'candidate.yaml');
    writeFileSync(file, policy([['Block', `system: { op: read, path: ${path} }`]]));
    return replay([id], { stateDir, policy: [file], failOn: 'block' });
  }
  const session = async (id: string) => (await open().sessions()).find((each) => each.id === id);
  return { stateDir, walDir, run, replayed, session };
}

beforeEach(() => {
  for (const stream of [process.stdout, process.stderr]) jest.spyOn(stream, 'write').mockReturnValue(true);
});
afterEach(() => jest.restoreAllMocks());

test.each(['read', 'write', 'refuse'])('floods of %s push out nothing of a quiet session', async (operation) => {
  const log = site();
  log.run(ID, 5);
  for (let n = 0; n < 8; n++) log.run(idOf(n), 300, operation);
  log.run(idOf(8), 3, 'write');
  expect(await log.session(ID)).toMatchObject({ records: 7, state: 'ended' });
  expect(await log.replayed(ID, '/data/3')).toBe(3);
  expect(await log.replayed(ID, '/other')).toBe(0);
  expect(verifyLog(log.stateDir).ok).toBe(true);
});

test('a session whose own flood has rotated away fails a replay that finds nothing', async () => {
  const log = site();
  log.run(ID, 600);
  expect(await log.session(ID)).toMatchObject({ partial: true });
  expect(await log.replayed(ID, '/other')).toBe(3);
});

test('so does one with a line removed, and one with lost events', async () => {
  const log = site();
  log.run(ID, 5);
  log.run(idOf(1), 5, 'read', (hub) => hub.lose('bulk', 2, idOf(1)));
  expect([await log.replayed(ID, '/other'), await log.replayed(idOf(1), '/other')]).toEqual([0, 3]);
  const file = join(log.walDir, 'wal-1.jsonl');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/.*\/data\/3.*\n/, ''));
  expect(await log.replayed(ID, '/data/3')).toBe(3);
});

test('losses add up across restarts, and removing their ledger is found', async () => {
  const log = site();
  for (const count of [2, 3]) log.run(ID, 1, 'read', (hub) => hub.lose('bulk', count, ID));
  log.run(idOf(1), 1, 'read', (hub) => hub.lose('webhook', 1));
  expect(verifyLog(log.stateDir)).toMatchObject({ ok: false, faults: [], session_losses: { [ID]: { bulk: 5 } } });
  expect(verifyLog(log.stateDir).losses).toEqual({ bulk: 5 });
  rmSync(join(log.stateDir, 'log.losses'));
  expect(verifyLog(log.stateDir).faults).toMatchObject([{ file: 'log.losses' }]);
  log.run(idOf(2), 1);
  expect(verifyLog(log.stateDir).faults).toMatchObject([{ kind: 'damaged' }]);
  expect(await log.session(ID)).toMatchObject({ losses: { bulk: 2 } });
});
