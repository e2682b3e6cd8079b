import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { openScriptArchive } from '../../../src/export/script-archive';
import { recordingLog, scratch } from './fixtures';

/** Root may read anything, so a run as root plays another user. */
const USER = process.getuid() || 61001;

function setUp({ dir = join(scratch(), 'scripts'), limitMiB = undefined } = {}) {
  const [home, log] = [scratch(), recordingLog()];
  const own = (path) => (fs.lchownSync(path, USER, -1), path);
  own(home);
  const archive = openScriptArchive({ dir, limitMiB, log });
  const write = (name, content = 'echo hi\n') => (fs.writeFileSync(join(home, name), content), own(join(home, name)));
  const store = (path, fields = {}) =>
    archive.store({
      sessionId: 's1',
      pid: 7,
      uid: USER,
      gids: [],
      path,
      reason: 'interpreter-script',
      argv: ['sh', path],
      ...fields,
    });
  async function refusal(path, fields = {}) {
    expect(await store(path, fields)).toBeUndefined();
    expect(fs.existsSync(dir)).toBe(false);
    return log.lines.at(-1).cause;
  }
  return { home, dir, log, archive, own, write, store, refusal };
}

test('a script is copied under its time, hash and name, with its metadata', async () => {
  const { dir, write, store } = setUp();
  const path = write('run.sh');
  fs.utimesSync(path, 0, new Date('2026-01-02T03:04:05.678Z'));
  const sha256 = createHash('sha256').update('echo hi\n').digest('hex');
  const copy = await store(path);
  expect(copy).toBe(join(dir, 's1', `20260102T030405_${sha256.slice(0, 12)}_run.sh`));
  expect(fs.readFileSync(copy, 'utf8')).toBe('echo hi\n');
  expect(JSON.parse(fs.readFileSync(`${copy}.meta.json`, 'utf8'))).toEqual({
    ...{ session_id: 's1', pid: 7, path, reason: 'interpreter-script', argv: ['sh', path], sha256, size: 8 },
    archived_at: expect.stringMatching(/^\d{4}-.*Z$/),
  });
  const modes = [dir, join(dir, 's1'), copy, `${copy}.meta.json`].map((made) => fs.statSync(made).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o600, 0o600]);
});

test('the same content is copied once for each session', async () => {
  const { dir, archive, write, store } = setUp();
  void [store(write('a')), store(write('b')), store(write('c', 'other')), store(write('d'), { sessionId: 's2' })];
  await archive.idle();
  expect(['s1', 's2'].map((id) => fs.readdirSync(join(dir, id)).length)).toEqual([4, 2]);
});

test('5 MiB is copied and one byte more is not', async () => {
  const { write, store, refusal } = setUp();
  expect(await refusal(write('big', Buffer.alloc(5 * 2 ** 20 + 1)))).toMatch('larger than');
  expect(fs.statSync(await store(write('fits', Buffer.alloc(5 * 2 ** 20)))).size).toBe(5 * 2 ** 20);
});

test('a long name is cut at a character, and an escape in it is replaced', async () => {
  const { write, store } = setUp();
  expect(basename(await store(write(`\x1b${'é'.repeat(127)}`)))).toMatch(/^\d{8}T\d{6}_[\da-f]{12}__é{99}$/);
});

test('a link is not followed, at the end of the path or along it', async () => {
  const { home, own, write, refusal } = setUp();
  fs.symlinkSync(write('secret'), join(home, 'link'));
  fs.symlinkSync(home, join(home, 'folder'));
  expect(await refusal(own(join(home, 'link')))).toMatch('not a regular file');
  expect(await refusal(join(home, 'folder/secret'))).toMatch('through a link');
});

test('a FIFO, a device, a directory and a missing file are passed over', async () => {
  const { home, own, refusal } = setUp();
  execFileSync('mkfifo', [join(home, 'fifo')]);
  for (const path of [own(join(home, 'fifo')), '/dev/zero', home]) {
    expect(await refusal(path)).toMatch('not a regular file');
  }
  expect(await refusal(join(home, 'gone'))).toMatch('ENOENT');
});

test('nothing is copied that the user could not read', async () => {
  const { home, write, refusal } = setUp();
  const path = write('secret');
  expect(await refusal(path, { uid: USER + 1 })).toMatch('cannot enter');
  fs.chmodSync(home, 0o755);
  expect(await refusal(path, { uid: USER + 1 })).toMatch('another user');
  fs.chmodSync(path, 0o344);
  expect(await refusal(path)).toMatch('cannot read');
});

test('an archive that cannot be written is reported, and the next script is tried', async () => {
  const { dir, log, write, store } = setUp();
  fs.writeFileSync(dir, '');
  expect(await store(write('a'))).toBeUndefined();
  expect(log.lines).toMatchObject([{ level: 'warn', cause: expect.stringContaining('ENOTDIR') }]);
  fs.rmSync(dir);
  expect(await store(write('a'))).toMatch(/_a$/);
});

const copiesIn = (folder) => fs.readdirSync(folder).filter((name) => !name.endsWith('.meta.json'));

test('twenty builds of one program leave the first and the last two, and every version of a script stays', async () => {
  const { dir, write, store } = setUp();
  for (let build = 0; build < 20; build++) {
    await store(write('app', `\x7fELF ${build}`));
    await store(write('run.sh', `echo ${build}`));
  }
  const contents = copiesIn(join(dir, 's1')).map((name) => fs.readFileSync(join(dir, 's1', name), 'utf8'));
  expect(contents.filter((text) => text.includes('ELF')).sort()).toEqual(['\x7fELF 0', '\x7fELF 18', '\x7fELF 19']);
  expect(contents).toHaveLength(23);
});

test('the archive keeps within its bound across restarts, at the cost of the sessions that hold most', async () => {
  const first = setUp({ limitMiB: 1 });
  const quiet = await first.store(first.write('a'), { sessionId: 'a-quiet' });
  fs.writeFileSync(join(first.dir, 'a-quiet/notes'), 'not a copy');
  for (const sessionId of ['b', 'c', 'd', 'e']) {
    const { write, store, log } = setUp({ dir: first.dir, limitMiB: 1 });
    const large = (fill) => store(write('large', Buffer.alloc(200_000, fill)), { sessionId });
    expect([await large(1), await large(2), await large(3)].map(Boolean)).toEqual([true, true, false]);
    expect(log.lines.at(-1).cause).toMatch('used up');
  }
  const files = fs.readdirSync(first.dir, { recursive: true }).map((name) => fs.statSync(join(first.dir, name)));
  expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(2 ** 20);
  expect([quiet, join(first.dir, 'a-quiet/notes')].map(fs.existsSync)).toEqual([true, true]);
  expect(copiesIn(join(first.dir, 'e'))).toHaveLength(2);
});
