/** The dashboard's fleet page, with a real aggregator behind a real daemon. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { privateLab, until, USER } from '../harness';
import { begin, blockRead, execute, type Running } from '../harness/commands';

const ADDRESS = '127.0.0.1:36930';
let lab: Awaited<ReturnType<typeof privateLab>>;
let aggregator: Running;
let browser: Browser;

beforeAll(async () => {
  lab = await privateLab();
  const argv = [
    join(lab.site.dir, 'product/bin/agentknox-aggregator'),
    '--listen',
    ADDRESS,
    '--bolt-path',
    '/tmp/fleet.db',
  ];
  aggregator = begin(lab, ['sh', '-c', 'exec "$@" 2>&1', 'sh', ...argv], { uid: 0, cgroup: 'service' });
  await aggregator.printed(/"msg":"ready"/);
  [browser] = await Promise.all([
    launchBrowser(lab),
    lab.start({ config: { nodeName: 'build-7', aggregatorAddr: ADDRESS, heartbeatInterval: '1h' } }),
  ]);
  await lab.policy({ rules: [blockRead('no-key', '~/key', { reason: 'Ask first.' })] });
});
afterAll(async () => {
  await browser?.close();
  await lab.close();
});

test('a user who sees only their own sessions is neither offered the fleet nor given it', async () => {
  const url = new URL(await dashboardUrl(lab));
  const page = await openTab(browser, `${url}#/fleet`);
  await page.getByRole('alert').filter({ hasText: 'only root and the group agentknox' }).waitFor();
  expect(await page.getByRole('link', { name: 'Fleet' }).count()).toBe(0);
  await page.close();
});

const asRoot = async (...argv: string[]) => (await execute(lab, argv, { uid: 0, cgroup: 'service' })).stdout;

test("the digest is the one that policy check prints, whatever the files' folder, a dashboard or an exception", async () => {
  const copy = lab.write('elsewhere/team.yaml', fs.readFileSync(join(lab.policyDir, '00.yaml')));
  const [, digest] = /^digest: (\w{16})$/m.exec(await asRoot('akctl', 'policy', 'check', copy));
  const session = await lab.session('run');
  await session.command('cat', lab.write('key', 'secret'));
  await dashboardUrl(lab);
  await asRoot(
    'akctl',
    '--addr',
    `unix:${lab.stateDir}/agentknox.sock`,
    'allow',
    (await session.alert('no-key')).alert_id,
  );
  expect((await lab.daemon.client.status()).policy).toMatchObject({ digest, exceptions: 1 });
  const exceptions = join(lab.stateDir, 'exceptions');
  for (const name of fs.readdirSync(exceptions)) fs.rmSync(join(exceptions, name));
  await lab.daemon.client.reload();
  await session.close();
  await until('the fleet to show it', async () => (await asRoot('akctl', 'fleet', 'sources')).includes(digest));
  fs.writeFileSync(copy, fs.readFileSync(copy, 'utf8').replace('Block', 'Alert'));
  expect(await asRoot('akctl', 'policy', 'check', copy)).toMatch(new RegExp(`^digest: (?!${digest})`, 'm'));
});

test("the hosts, their sessions and their alerts show, and so does the aggregator's absence", async () => {
  const key = lab.write('key', 'secret');
  const session = await lab.session('run');
  await session.command('cat', key);
  const page = await openTab(browser, await dashboardUrl(lab, { uid: 0 }));
  const choose = (name: string) => page.getByRole('button', { name, exact: true }).click();
  await page.getByRole('link', { name: 'Fleet' }).click();
  await page.getByRole('row', { name: /^build-7 active fallback/ }).waitFor();
  await page.getByLabel('Host', { exact: true }).selectOption('build-7');
  await choose('Sessions');
  await page
    .getByRole('row', { name: new RegExp(`^build-7 .*${session.id.slice(0, 18)} active ${USER.name}`) })
    .waitFor();
  const shownId = await page.locator(`[title="${session.id}"] code`).innerText();
  expect(await asRoot('akctl', 'fleet', 'query', '--session', shownId)).toContain(session.id);
  expect((await lab.daemon.client.inspect(shownId)).session.id).toBe(session.id);

  // The heartbeat is an hour away, and 600 newer alerts bury the first.
  for (let n = 1; n <= 600; n++) lab.write(`pile/${n}`);
  await lab
    .policy(
      { rules: [blockRead('no-key', '~/key', { reason: 'Ask first.' }), blockRead('no-pile', '~/pile/*')] },
      'broken: [',
    )
    .catch(() => undefined);
  await session.sh(`for n in $(seq 600); do true <${lab.home}/pile/$n; done 2>/dev/null`);
  await page.getByRole('row', { name: new RegExp(`${shownId} active .* 601`) }).waitFor();
  await choose('Hosts');
  await page.getByRole('row', { name: /^build-7 degraded .*never loaded: .*01\.yaml/ }).waitFor();
  await choose('Alerts');
  await page.getByRole('button', { name: 'Older' }).waitFor();
  await page.getByLabel('Search alerts').fill(`no-key ${shownId}`);
  await page.getByRole('option', { name: /no-key.*build-7/ }).click();
  await page.getByRole('complementary').filter({ hasText: key }).getByText('Ask first.').waitFor();

  aggregator.child.kill();
  await page.getByRole('alert').filter({ hasText: ADDRESS }).waitFor();
  expect(page.faults).toEqual([]);
});
