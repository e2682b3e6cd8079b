import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { shareLogLater } from '../../../src/history/share-log';
import { openEventLog } from '../../../src/export/event-log';
import { createHub } from '../../../src/export/hub';
import { verifyLog } from '../../../src/export/verify';
import { ownGroup } from '../../../src/sensors/accounts';
import { envelope, recordingLog, scratch } from './fixtures';

/** Only root can give a file to a group that it is not in. */
const GID = process.getuid() === 0 ? 54321 : process.getgid();
const modeOf = (...path) => (fs.statSync(join(...path)).mode & 0o777).toString(8);

function record(state: string, gid?: number): void {
  const share = gid === undefined ? undefined : shareLogLater(state, gid);
  const hub = createHub(openEventLog({ dir: join(state, 'wal'), log: recordingLog() }));
  hub.publish([envelope('syscall', { operation: 'read', resource: '/a' })]);
  hub.close();
  share?.();
}

test("the caller's group may read the log of each run, and may neither change it nor read its key", () => {
  const state = scratch();
  record(state, GID);
  record(state, GID);
  const shared = ['wal', 'wal/wal-1.jsonl', 'wal/wal-2.jsonl', 'log.head'];
  expect([...shared, 'log.key'].map((name) => modeOf(state, name))).toEqual(['750', '640', '640', '640', '600']);
  for (const name of shared) expect(fs.statSync(join(state, name))).toMatchObject({ uid: process.getuid(), gid: GID });
});

test("a group is a user's own if it has their name: root's is, and nobody's `nogroup` is not", async () => {
  expect(await Promise.all([0, 65534, 54321].map(ownGroup))).toEqual([0, undefined, undefined]);
});

test('a log that someone else began is not shared', () => {
  const state = scratch();
  record(state);
  record(state, process.getgid() + 1);
  expect(modeOf(state, 'wal/wal-2.jsonl')).toBe('600');
});

test('no link leads to another file, and a FIFO is no hang', () => {
  const [state, other] = [scratch(), scratch()];
  const share = shareLogLater(state, GID);
  for (const name of ['a', 'b']) fs.writeFileSync(join(other, name), '', { mode: 0o600 });
  fs.mkdirSync(join(state, 'wal'));
  fs.symlinkSync(other, join(state, 'policy-versions'));
  fs.symlinkSync(join(other, 'a'), join(state, 'wal/soft'));
  fs.linkSync(join(other, 'b'), join(state, 'log.head'));
  expect(spawnSync('mkfifo', [join(state, 'wal/fifo')]).status).toBe(0);
  share();
  expect(['a', 'b'].map((name) => modeOf(other, name))).toEqual(['600', '600']);
});

test('without the key, a check says so and still finds an edit and a cut', () => {
  const state = scratch();
  record(state);
  // Root reads any file, so the refusal cannot come from the file's mode.
  const real = jest.requireActual('node:fs');
  const { readFileSync } = real;
  const refusing = jest.spyOn(real, 'readFileSync').mockImplementation((path, ...rest) => {
    if (path === join(state, 'log.key')) throw Object.assign(new Error('refused'), { code: 'EACCES' });
    return readFileSync(path, ...rest);
  });
  try {
    expect(verifyLog(state)).toMatchObject({ ok: true, keyed: false, records: 1 });
    expect(() => verifyLog(state, undefined, join(state, 'log.key'))).toThrow('refused');
    const path = join(state, 'wal/wal-1.jsonl');
    fs.writeFileSync(path, fs.readFileSync(path, 'utf8').replace('"/a"', '"/b"'));
    expect(verifyLog(state).faults).toMatchObject([{ kind: 'edited' }]);
    fs.truncateSync(path);
    expect(verifyLog(state).faults).toMatchObject([{ kind: 'cut' }]);
  } finally {
    refusing.mockRestore();
  }
});
