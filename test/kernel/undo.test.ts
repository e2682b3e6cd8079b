/** Undo on each backend: the kernel's events tell the session's changes from the user's. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { storeFile } from '../../src/undo/store/files';
import { makeUserFolder } from '../../src/undo/store/places';
import { defaultPack, sharedLab, until, USER } from '../harness';
import { execute } from '../harness/commands';
import type { Mode } from '../harness/lab';
import { treeOf } from '../harness/trees';

const lab = sharedLab();

async function akctl(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await execute(lab, ['akctl', ...args]);
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

test.each<Mode>(['run', 'detected'])("%s: every kind of change is undone, and the user's stays", async (mode) => {
  await lab.reset();
  await lab.policy();
  for (const name of ['written', 'cut', 'removed', 'moved/inner/file', 'mode', 'held', 'mine'])
    lab.write(`project/${name}`, name);
  const before = treeOf(lab.workspace);
  const session = await lab.session(mode);
  // Only a request to its model waits until a detected agent's start is kept, and a puppet makes none.
  const isKept = async () => (await execute(lab, ['akctl', 'diff', session.id])).status === 0;
  if (mode === 'detected') await until('the start to be kept', isKept);
  const script = `exec 3>>held; echo 1 >written; truncate -s 1 cut; rm -rf removed .git; mv moved renamed; chmod 600 mode
    mkdir made; ln -s written link; ln written made/hard; echo 2 >&3`;
  expect(await session.sh(script)).toMatchObject({ result: 'ok' });
  lab.write('project/mine', 'edited meanwhile');
  await session.close();
  await session.ended();

  await akctl('undo', '--yes');
  expect(treeOf(lab.workspace)).toEqual({ ...before, mine: '644 edited meanwhile' });
  expect(fs.statSync(join(lab.workspace, '.git/HEAD')).uid).toBe(USER.uid);
  expect(session.alerts()).toEqual([]);
});

test('where the store cannot be opened, nothing in the workspace is deleted or discarded unasked', async () => {
  await lab.reset();
  await lab.policy(...defaultPack());
  const notes = lab.write('broken/notes.md', 'KEEP');
  const cwd = join(lab.home, 'broken');
  const folder = makeUserFolder(lab.inside(lab.stateDir), { uid: USER.uid, gids: [] });
  fs.mkdirSync(storeFile(folder, cwd));
  const script = 'git init -q; rm notes.md; git clean -fdq; echo new >made && rm made && echo worked';
  const { stdout, stderr } = await execute(lab, ['agentknox', 'run', '--', 'sh', '-c', script], { cwd });
  fs.rmdirSync(storeFile(folder, cwd));
  expect([fs.readFileSync(notes, 'utf8'), stdout]).toEqual(['KEEP', 'worked\n']);
  for (const said of [`there is no undo for ${cwd}`, 'delete-in-unkept-folder', 'forced-clean']) {
    expect(stderr).toContain(said);
  }
});

test('no session can read or change a store, and what is too large to keep is asked about', async () => {
  await lab.reset();
  await lab.policy(...defaultPack());
  lab.write('project/.env', 'KEY=secret');
  const large = lab.write('project/data/large.bin');
  fs.truncateSync(large, 101 * 1024 * 1024);
  const session = await lab.session('run');
  const folder = join(lab.stateDir, 'undo', String(USER.uid));
  const store = join(
    folder,
    fs.readdirSync(folder).find((name) => name.endsWith('.agentknox-undo'))!,
  );
  expect([fs.statSync(folder).mode & 0o777, fs.statSync(store).uid]).toEqual([0o700, USER.uid]);
  const { session: view } = await lab.daemon.client.inspect(session.id);
  expect([view.tainted, view.undo_gaps]).toEqual([undefined, [`undo does not cover ${large} (too large)`]]);

  for (const script of [
    'rm data/large.bin',
    ': >data/large.bin',
    'touch x; mv x data/large.bin',
    'mv data /tmp/moved-data',
    'mv data renamed && rm -r renamed',
  ]) {
    expect([script, (await session.sh(script)).result]).not.toEqual([script, 'ok']);
  }
  expect(await session.alert('change-unkept-file')).toMatchObject({ effect: 'Ask', outcome: 'refused' });
  expect(fs.statSync(large).size).toBe(101 * 1024 * 1024);
  expect(await session.sh('touch data/other; rm data/other')).toMatchObject({ result: 'ok' });
  for (const script of [`cat ${store}`, `rm -f ${store}`, `mv ${folder} /tmp/moved-store`]) {
    expect((await session.sh(script)).output).toMatch(/not permitted/);
  }
  const detected = await lab.session('detected');
  expect((await detected.child('read', store)).result).toBe('EPERM');
});
