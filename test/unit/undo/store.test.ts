import * as fs from 'node:fs';
import { DAY_MS, MIB } from '../../../src/undo/limits';
import { Recorder, UNWATCHED } from '../../../src/undo/record/recorder';
import { sessionsIn } from '../../../src/undo/store/catalog';
import { storeFile, storesIn } from '../../../src/undo/store/files';
import { trim } from '../../../src/undo/store/retention';
import { after, rig } from './rig';

const random = (name: string, mib: number) => `head -c ${mib * MIB} /dev/urandom >${name}`;
const kept = ({ folder }) => sessionsIn(folder, () => {}).map(({ id }) => id);

test('the store grows with the changes, and not with copies or sessions', async () => {
  const world = await after(`${random('a', 4)}; cp a b; for n in $(seq 300); do seq $n >f$n; done`, 'cp a c');
  const first = fs.statSync(world.store).size;
  expect(first).toBeLessThan(5 * MIB);
  for (const id of ['2', '3', '4']) {
    await world.begin(id);
    await world.session(`touch *; echo ${id} >>a`);
    await world.end();
  }
  await world.recorder().trim();
  expect(fs.statSync(world.store).size - first).toBeLessThan(100_000);
  expect(fs.statSync(world.store).mode & 0o777).toBe(0o600);
});

test('past its size the oldest sessions go, and the latest can still be undone', async () => {
  const world = await after(random('a', 1), random('a', 1), { storeBytes: 6 * MIB });
  let before;
  for (const id of ['2', '3', '4', '5', '6']) {
    await world.begin(id);
    before = world.tree();
    await world.session(random('a', 1));
    await world.end();
    await world.recorder().trim();
    expect(fs.statSync(world.store).size).toBeLessThan(6 * MIB);
  }
  expect(kept(world).sort()).toEqual(['4', '5', '6']);
  await world.undo();
  expect(world.tree()).toEqual(before);
});

test("past their age sessions go, and so does another workspace's store unless it is in use", async () => {
  const world = await after('true', 'touch f');
  const [idle, busy] = ['/idle', '/busy'].map((path) =>
    Recorder.takeAny({ ...world.options, store: storeFile(world.folder, path) }),
  );
  idle.close();
  await trim(world.recorder().database, world.options.limits, Date.now() + 13 * DAY_MS);
  expect([kept(world), storesIn(world.folder).length]).toEqual([['session-1'], 3]);
  await trim(world.recorder().database, world.options.limits, Date.now() + 15 * DAY_MS);
  expect([kept(world), storesIn(world.folder).sort()]).toEqual([[], [world.store, busy.database.file].sort()]);
  busy.close();
});

test('what changed after the recorder died can still be put back, and the gap is told', async () => {
  const world = await rig('echo 1 >early; echo 2 >late');
  const before = world.tree();
  await world.session('rm early');
  world.abandon();
  world.sh('rm late');
  expect(await world.undo()).toMatchObject({ changes: 1, others: 1, notes: [UNWATCHED] });
  await world.undo({ all: true });
  expect(world.tree()).toEqual(before);
});

test('a damaged store is reported, and nothing wrong is written', async () => {
  const world = await after('echo precious >f', 'echo 2 >f');
  world.abandon();
  fs.writeFileSync(world.store, fs.readFileSync(world.store, 'latin1').replaceAll('precious', 'PRECIOUS'), 'latin1');
  const outcome = await world.undo().then(({ failed }) => failed[0].cause, String);
  expect([outcome, world.read('f')]).toEqual([expect.stringContaining('is damaged'), '2\n']);
  expect(fs.readdirSync(world.workspace)).toEqual(['f']);
});
