/** The fallback's marks: on files that are deleted while a session lives, and in large trees. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync, rmSync } from 'node:fs';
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
