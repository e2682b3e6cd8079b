/** The small stores keep within their bounds in bytes. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { createLogger, FILE_BYTES } from '../../../src/daemon/logger';
import { keepVersion, VERSIONS_FOLDER } from '../../../src/history/versions';
import { scratch } from './fixtures';

/** It takes no room on disk. */
function oldFile(path, bytes) {
  fs.writeFileSync(path, '');
  fs.truncateSync(path, bytes);
  fs.utimesSync(path, 1, 1);
}

test("a private daemon's own log moves aside when it is full, and loses no line", () => {
  const path = join(scratch(), 'daemon.log');
  oldFile(path, FILE_BYTES - 1);
  const log = createLogger('info', path);
  for (const word of ['first', 'second', 'third']) log.info({}, word);
  expect(fs.readFileSync(`${path}.1`, 'latin1').slice(FILE_BYTES - 1)).toMatch(/^.*first.*\n$/);
  expect(fs.readFileSync(path, 'utf8')).toMatch(/^.*second.*\n.*third.*\n$/);
});

test('policy versions are bounded by size as well as by number', () => {
  const dir = join(scratch(), VERSIONS_FOLDER);
  fs.mkdirSync(dir);
  oldFile(join(dir, 'aa.json'), 128 * 2 ** 20);
  keepVersion(join(dir, '..'), { set: { version: 'bb' } });
  expect(fs.readdirSync(dir)).toEqual(['bb.json']);
});
