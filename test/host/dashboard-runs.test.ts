/** The dashboard of plain `run`, on a host with no daemon. */
import type { Browser } from 'playwright-core';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { OTHER_USER, privateLab } from '../harness';
import { asks } from '../harness/approvals';
import { allowSudo, begin, blockRead, execute, policyText } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;
let browser: Browser;
let flags: string[];

beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  lab.write('key', 'secret');
  const rules = policyText(blockRead('no-key', '~/key'), asks('echoes', { op: 'exec', program: 'echo' }));
  flags = ['--no-default-policy', '--policy', lab.write('rules.yaml', rules)];
  browser = await launchBrowser(lab);
});
afterAll(async () => {
  await browser?.close();
  await lab.close();
});

/** A `run --ui` that obeys one line of shell at a time. */
async function liveRun(more: string[] = [], env = {}) {
  const loop = 'echo "up $AGENTKNOX_SESSION_ID"; while read -r line; do eval "$line"; done';
  const argv = ['agentknox', 'run', ...flags, ...more, '--ui', '--', 'sh', '-c', loop];
  const running = begin(lab, ['sh', '-c', 'exec "$@" 2>&1', 'sh', ...argv], { env });
  const [, url, id] = await running.printed(/^agentknox: dashboard: (\S+)$[^]*^up (\S+)$/m);
  let count = 0;
  async function does(line: string): Promise<number> {
    running.child.stdin.write(`${line}; echo "done ${++count} $?"\n`);
    return Number((await running.printed(new RegExp(`done ${count} (\\d+)\\n`)))[1]);
  }
  return { ...running, url, id, does };
}

test('the page of run --ui approves and kills, shows the kill, and still answers after the run', async () => {
  const { url, id, does, finished } = await liveRun();
  const page = await openTab(browser, `${url}#/approvals`);
  expect(await does('/bin/echo hello')).not.toBe(0);
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByRole('table', { name: 'Grants' }).waitFor();
  expect(await does('/bin/echo hello')).toBe(0);

  // The session can neither use the link nor get one.
  expect(await does(`curl -s '${url}'`)).toBe(7);
  expect(await does('akctl ui')).toBe(1);

  await does('cat ~/key');
  await page.goto(`${url}#/sessions/${id}`);
  await page.getByRole('button', { name: 'Kill' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Kill' }).click();
  expect((await finished).status).toBe(137);
  await page.getByRole('link', { name: 'Policies' }).waitFor({ state: 'detached' });
  await page.getByRole('alert').filter({ hasText: 'This session was killed' }).waitFor();
  await page.locator('[data-state="session.lifecycle.ended"][aria-current=true]').waitFor();
  await page.getByRole('link', { name: 'Alerts' }).click();
  await page.getByRole('option', { name: /no-key/ }).click();
  await page.getByRole('complementary').filter({ hasText: 'The process and its ancestors' }).waitFor();
  expect([await page.getByRole('status').textContent(), page.faults]).toEqual(['Live', []]);
  await page.close();
});

test('akctl ui opens a past run, and what is allowed there is allowed in the next run', async () => {
  const read = () => execute(lab, ['agentknox', 'run', ...flags, '--', 'head', `${lab.home}/key`]);
  expect((await read()).status).toBe(1);
  const page = await openTab(browser, await dashboardUrl(lab));
  await page
    .getByRole('row', { name: /^head \S+key .* ended status 1 / })
    .getByRole('link')
    .click();
  await page.getByRole('region', { name: 'Refusals' }).getByRole('button', { name: 'read ~/key' }).click();
  await page.getByRole('button', { name: 'Allow it' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Allow it' }).click();
  await page.getByText('Allowed from now on').waitFor();
  expect(await read()).toMatchObject({ status: 0, stdout: 'secret' });
  await page.getByRole('link', { name: 'Sessions' }).click();
  await page.getByRole('row', { name: /^head \S+key .* ended status 0 / }).waitFor();
  await page.getByRole('link', { name: 'Health' }).click();
  await page
    .getByRole('region', { name: 'Protection' })
    .filter({ hasText: /Only reported.*The fix/ })
    .waitFor();
  expect(page.faults).toEqual([]);

  await page.goto(await dashboardUrl(lab, { uid: OTHER_USER.uid, cwd: '/' }));
  await page.getByText('No session yet').waitFor();
  await page.close();
});

test('with --state-dir, the page follows that log to its end', async () => {
  const { url, id, child, finished } = await liveRun(['--state-dir', `${lab.home}/state`]);
  const page = await openTab(browser, `${url}#/sessions/${id}`);
  await page.getByRole('heading', { name: / active / }).waitFor();
  child.stdin.end('exit 4\n');
  await finished;
  await page.getByRole('link', { name: 'Policies' }).waitFor({ state: 'detached' });
  await page.getByRole('heading', { name: / ended status 4 / }).waitFor();
  await page.close();
});

test('while a dry run is live, whose session could reach the page, the page changes nothing', async () => {
  const { url, id, does, child, finished } = await liveRun([], { AGENTKNOX_DRYRUN: 'true' });
  await does('tail ~/key');
  const { origin, searchParams } = new URL(url);
  const post = ['curl', '-s', '-H', `Authorization: Bearer ${searchParams.get('token')}`, '-d', JSON.stringify({ id })];
  expect((await execute(lab, [...post, `${origin}/api/allow`])).stdout).toContain('read-only');
  child.stdin.end();
  await finished;
});
