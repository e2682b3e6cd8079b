/** The fallback's marks: on files that are deleted or replaced while a session lives, and in large trees. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync, renameSync, rmSync, statSync } from 'node:fs';
import { orUndefined } from '../../src/model/or-undefined';
import { sharedLab, until } from '../harness';
import { readRule, servicePids } from '../harness/enforcer';

const lab = sharedLab();

function gateHolds(path: string): boolean {
  const folder = `/proc/${servicePids(lab, 'gate')[0]}/fd`;
  return readdirSync(folder).some((fd) => {
    try {
      return readlinkSync(`${folder}/${fd}`).startsWith(path);
    } catch {
      return false;
    }
  });
}

test('the gate lets go of a deleted file, which still cannot be reopened through a descriptor', async () => {
  const key = lab.write('vault/key', 'secret');
  await lab.policy({ rules: [readRule('no-key', 'Block', key)] });
  const session = await lab.session('detected');
  expect(await session.self('open', key, 'p')).toMatchObject({ result: 'ok' });
  expect(gateHolds(key)).toBe(true);

  rmSync(key);
  await until('the gate to let go', () => !gateHolds(key));
  expect(await session.self('read', '/proc/self/fd/100')).toMatchObject({ result: 'EPERM' });
});

function isMarked(path: string): boolean {
  const folder = `/proc/${servicePids(lab, 'gate')[0]}`;
  const group = readdirSync(`${folder}/fd`).find((fd) =>
    orUndefined(() => readlinkSync(`${folder}/fd/${fd}`))?.includes('fanotify'),
  );
  return readFileSync(`${folder}/fdinfo/${group}`, 'utf8').includes(`fanotify ino:${statSync(path).ino.toString(16)} `);
}

test('a file that takes the place of a marked one is refused beforehand, each time and for each session', async () => {
  const login = lab.write('vault/login', 'secret');
  await lab.policy({ rules: [readRule('no-login', 'Block', login)] });
  const [first, second] = [await lab.session('detected'), await lab.session('detected')];
  const saves = [
    () => renameSync(lab.write('vault/.new', 'renewed'), login),
    () => (renameSync(login, `${login}~`), lab.write('vault/login', 'edited')),
    () => renameSync(lab.write('elsewhere/login', 'moved'), login),
  ];
  for (const save of saves) {
    save();
    await until('the new file to be marked', () => isMarked(login));
    expect(await first.child('read', login)).toMatchObject({ result: 'EPERM' });
  }
  await second.close();
  expect(await first.child('read', login)).toMatchObject({ result: 'EPERM' });
  await lab.killAll();
  await until('the mark to go with its sessions', () => !isMarked(login));
});

test('every key in a tree with more files than get a mark is refused', async () => {
  for (let i = 0; i < 1100; i++) lab.write(`keys/junk-${i}`);
  const keys = Array.from({ length: 50 }, (_, i) => lab.write(`keys/host-${i}/deep/key`, 'secret'));
  await lab.policy({ rules: [readRule('no-keys', 'Block', '~/keys/**')] });
  const session = await lab.session('detected');
  for (const key of keys) expect(await session.self('read', key)).toMatchObject({ result: 'EPERM' });
});

test('a tree that is too large to search is named as the session is armed', async () => {
  const folder = lab.mkdir('project/large');
  execFileSync('sh', ['-c', 'seq 20000 | xargs touch'], { cwd: folder });
  await lab.policy({ rules: [readRule('no-env', 'Block', '**/.env')] });
  const { id } = await lab.session('detected');
  const causes = lab.daemon.states.filter(({ session_id }) => session_id === id).map(({ cause }) => cause);
  expect(causes).toContainEqual(expect.stringContaining(`${lab.workspace} is too large to mark whole`));
});
