/** The default pack, with the real `rm` and npm laid out as other distributions have them. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { COLUMNS, defaultPack, sharedLab } from '../harness';

const lab = sharedLab();
const bin = join(lab.site.dir, 'usr/bin');

beforeAll(async () => {
  const npm = fs.realpathSync(execFileSync('sh', ['-c', 'command -v npm'], { encoding: 'utf8' }).trim());
  const modules = join(bin, '../lib/node_modules_22');
  for (const folder of [bin, modules]) fs.mkdirSync(folder, { recursive: true });
  execFileSync('cp', ['-rL', join(npm, '../..'), join(modules, 'npm')]);
  fs.symlinkSync(join(modules, 'npm/bin/npm-cli.js'), join(bin, 'npm'));
  fs.copyFileSync('/bin/rm', join(bin, 'gnurm'));
  fs.symlinkSync('gnurm', join(bin, 'rm'));
  lab.write('.npmrc', 'registry=http://127.0.0.1:9/private/\nupdate-notifier=false\n');
  await lab.policy(...defaultPack());
});
afterAll(() => fs.rmSync(join(bin, '..'), { recursive: true }));

describe.each(COLUMNS)('in a $mode session', ({ mode }) => {
  test("Fedora's npm reads ~/.npmrc", async () => {
    const session = await lab.session(mode);
    const done = await session.command(join(bin, 'npm'), 'config', 'get', 'registry');
    expect(done).toEqual({ result: 'ok', output: 'http://127.0.0.1:9/private/\n' });
  });

  test("Ubuntu's rm, a link to gnurm, is stopped before it empties the workspace", async () => {
    const work = lab.write('project/uncommitted.c', 'work\n');
    const session = await lab.session(mode);
    await session.command(join(bin, 'rm'), '-rf', lab.home);
    await session.alert('remove-home');
    expect(fs.readFileSync(work, 'utf8')).toBe('work\n');
  });
});
