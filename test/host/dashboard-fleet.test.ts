/** The dashboard's fleet page, with a real aggregator behind a real daemon. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { authorityIn } from '../fleet/certificates';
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

test('the hosts, their sessions and their alerts show', async () => {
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
  expect(page.faults).toEqual([]);
  await page.close();
});

test('the aggregator serves the pages itself; an alert has its user, folder and process, and leads to its session', async () => {
  const session = await lab.session('run');
  await session.command('cat', `${lab.home}/key`);
  const url = new URL((await asRoot('akctl', 'fleet', 'ui')).trim());
  const page = await openTab(browser, url.href);
  await page.getByRole('row', { name: /^build-7 / }).waitFor();
  expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['Fleet']);
  await page.getByRole('button', { name: 'Alerts' }).click();
  await page.getByLabel('Search alerts').fill(session.id);
  await page.getByRole('option', { name: new RegExp(session.id.slice(0, 18)) }).click();
  const facts = new RegExp(`User${USER.name}Folder${lab.workspace}Process\\d+ /usr/bin/cat`);
  await page.getByRole('complementary').filter({ hasText: facts }).waitFor();
  await page.getByRole('link', { name: 'Show its session' }).click();
  await page.getByRole('heading', { name: new RegExp(`on build-7 active ${session.id}`) }).waitFor();
  await page.getByRole('row', { name: /exec cat \S+key/ }).waitFor();
  expect(page.faults).toEqual([]);
  await page.close();

  const post = (token: string, name: string) => [
    'curl',
    '-sS',
    '-d',
    '{}',
    '-H',
    `Authorization: Bearer ${token}`,
    `${url.origin}/api/${name}`,
  ];
  const token = url.searchParams.get('token');
  expect(await asRoot(...post('guess', 'fleetSources'))).toContain('Run `akctl fleet ui`');
  expect(await asRoot(...post(token, 'order'))).toContain('no such call');
  expect((await session.command(post(token, 'fleetSources'))).result).toBe('exit 7');
  expect((await execute(lab, ['akctl', 'fleet', 'ui'])).stderr).toContain('only root, the group agentknox');
});

test('beyond loopback the pages are served over TLS, under the name that the reader dialled', async () => {
  const { server, issue } = authorityIn(lab.mkdir('tls'));
  const places = ['--listen', ':36931', '--ui-listen', ':36932', '--bolt-path', '/tmp/second.db'];
  const files = ['--tls-cert', server.cert, '--tls-key', server.key, '--tls-client-ca', server.ca];
  const argv = [join(lab.site.dir, 'product/bin/agentknox-aggregator'), ...places, ...files];
  const second = begin(lab, ['sh', '-c', 'exec "$@" 2>&1', 'sh', ...argv], { uid: 0, cgroup: 'service' });
  await second.printed(/"msg":"ready"/);
  const reader = Object.entries(issue('/OU=agentknox-reader/CN=one')).flatMap(([name, path]) => [
    `--tls-${name}`,
    path,
  ]);
  const url = new URL(await asRoot('akctl', '--addr', 'localhost:36931', ...reader, 'fleet', 'ui'));
  expect(url.origin).toBe('https://localhost:36932');
  const post = [
    'curl',
    '-sS',
    '--cacert',
    server.ca,
    '-d',
    '{}',
    '-H',
    `Authorization: Bearer ${url.searchParams.get('token')}`,
  ];
  const from = (origin: string) => asRoot(...post, '-H', `Origin: ${origin}`, `${url.origin}/api/fleetSources`);
  expect([await from(url.origin), await from('https://elsewhere.test')]).toEqual([
    '[]',
    expect.stringContaining("another site's page"),
  ]);
  second.child.kill();
  expect((await second.finished).status).toBe(0);
});

test("a daemon's fleet page says when the aggregator has gone", async () => {
  const page = await openTab(browser, `${await dashboardUrl(lab, { uid: 0 })}#/fleet`);
  await page.getByRole('row', { name: /^build-7 / }).waitFor();
  aggregator.child.kill();
  await page.getByRole('alert').filter({ hasText: ADDRESS }).waitFor();
  expect(page.faults).toEqual([]);
});
