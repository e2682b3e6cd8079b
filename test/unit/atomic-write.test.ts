import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeAtomic, writeAtomicSync } from '../../src/model/atomic-write';

describe.each([writeAtomicSync, writeAtomic])('%p', (write) => {
  let dir: string;
  beforeEach(() => void (dir = fs.mkdtempSync(join(tmpdir(), 'atomic-'))));
  afterEach(() => fs.rmSync(dir, { recursive: true }));

  test('replaces a link, and not the file that it points to', async () => {
    fs.writeFileSync(join(dir, 'other'), 'kept');
    fs.symlinkSync('other', join(dir, 'file'));
    await write(join(dir, 'file'), 'new');
    expect(['file', 'other'].map((name) => fs.readFileSync(join(dir, name), 'utf8'))).toEqual(['new', 'kept']);
    expect(fs.lstatSync(join(dir, 'file')).mode & 0o777).toBe(0o600);
  });

  test('leaves no draft behind when it fails', async () => {
    fs.mkdirSync(join(dir, 'taken'));
    await expect(async () => write(join(dir, 'taken'), 'new')).rejects.toMatchObject({ code: 'EISDIR' });
    expect(fs.readdirSync(dir)).toEqual(['taken']);
  });
});
