/** A mistake in one policy file costs no rule that was ever in force, and shows wherever people look. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { defaultPack, privateLab } from '../harness';
import { blockRead, execute, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
beforeEach(async () => void (lab = await privateLab()));
afterEach(() => lab.close());

const ANY_UUID = '????????-????-????-????-????????????';
/** Text between two wildcards, either way round. */
const TOO_COSTLY = `**/*a${'[a-z]'.repeat(18)}a*`;

function save(name: string, text: string): string {
  fs.writeFileSync(join(lab.policyDir, name), text);
  return join(lab.policyDir, name);
}

async function reads(...paths: string[]): Promise<string[]> {
  const session = await lab.session('run');
  const results = [];
  for (const path of paths) results.push((await session.child('read', path)).result);
  await session.close();
  return results;
}

test('the last good rules outlive restarts, whatever is wrong with the file', async () => {
  const keys = ['a', 'b', 'c', 'd'].map((name) => lab.write(name));
  const good = keys.map((key, at) => policyText(blockRead(`key-${at}`, key)));
  good.forEach((text, at) => save(`${at}.yaml`, text));
  await lab.start();
  await lab.daemon.stop();
  const broken = [
    `${good[0]}\tx: 1\n`,
    good[1].replace('op: read', 'op: raed'),
    policyText({ name: 'all', effect: 'Allow', when: { system: { op: 'read', paths: '/x' } } }),
    policyText(blockRead('costly', TOO_COSTLY)),
  ].map((text, at) => save(`${at}.yaml`, text));
  await lab.start();
  await lab.daemon.stop();
  const { policy } = await (await lab.start()).client.status();
  expect(policy).toMatchObject({ rules: 4, invalid: broken.map((path) => ({ path, last_good: true })) });
  expect(await reads(...keys)).toEqual(keys.map(() => 'EPERM'));

  fs.rmSync(broken[0]);
  await lab.daemon.stop();
  await lab.start();
  expect(await reads(keys[0], keys[1])).toEqual(['ok', 'EPERM']);
});

test('a file that has never been good shows in run, doctor, health and every page, and costs no other its rules', async () => {
  const key = lab.write('.ssh/id_ed25519');
  lab.writePolicy(...defaultPack());
  const file = save('team.yaml', policyText(blockRead('costly', TOO_COSTLY)));
  const checked = await execute(lab, ['akctl', 'policy', 'check', lab.policyDir]);
  expect(checked).toMatchObject({ status: 1, stdout: expect.stringMatching(/team\.yaml:1:1: .* in rule "costly"/) });

  await lab.start();
  expect(await reads(key)).toEqual(['EPERM']);
  const notice = `${file} is invalid and has never loaded`;
  const socket = join(lab.stateDir, 'agentknox.sock');
  const asRoot = (...argv: string[]) => execute(lab, argv, { uid: 0, env: { AGENTKNOX_SOCKETPATH: socket } });
  expect((await execute(lab, ['agentknox', 'run', '--socket', socket, 'true'])).stderr).toContain(notice);
  expect(await asRoot('agentknox', 'doctor')).toMatchObject({ status: 1, stdout: expect.stringContaining(notice) });
  expect((await asRoot('akctl', '--addr', `unix:${socket}`, 'health')).stdout).toContain(notice);

  const url = await dashboardUrl(lab);
  const browser = await launchBrowser(lab);
  try {
    const page = await openTab(browser, url);
    for (const name of ['Alerts', 'Approvals', 'Policies', 'Health', 'Sessions']) {
      await page.getByRole('navigation').getByRole('link', { name }).click();
      await page.getByRole('heading', { name, level: 1 }).waitFor();
      await page.getByRole('alert').filter({ hasText: notice }).waitFor();
    }
  } finally {
    await browser.close();
  }
});

test('a hundred rules of each multiplying kind load beside the default pack, and hold across a rename', async () => {
  const rules = [...Array(100).keys()].flatMap((n) => [
    blockRead(`nested-${n}`, `**/folder${n}/**/*.e${n}`),
    blockRead(`uuid-${n}`, `**/*-${ANY_UUID}.j${n}`),
  ]);
  const nested = lab.write('project/folder99/a/b.e99');
  const uuid = lab.write('project/keys/k-0a1b2c3d-0000-4000-8000-00000000beef.j99');
  const others = [lab.write('project/folder99/a/b.e98'), lab.write('project/keys/k-0a1b2c3d.j99')];
  lab.writePolicy({ rules }, ...defaultPack());
  expect(await execute(lab, ['akctl', 'policy', 'check', lab.policyDir])).toMatchObject({ status: 0 });
  expect((await (await lab.start()).client.status()).policy.invalid).toEqual([]);
  expect(await reads(nested, uuid, lab.write('.ssh/id_ed25519'), ...others)).toEqual([
    'EPERM',
    'EPERM',
    'EPERM',
    'ok',
    'ok',
  ]);

  const session = await lab.session('run');
  const move = async (from: string, to: string) =>
    (await session.child('rename', join(lab.workspace, from), join(lab.workspace, to))).result;
  expect([
    await move('folder99/a', 'out'),
    await move('folder99/a', 'folder99/c'),
    await move('keys', 'moved'),
  ]).toEqual(['EPERM', 'ok', 'ok']);
});
