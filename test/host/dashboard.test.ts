/** The dashboard in Chromium, against the real daemon. */
import * as fs from 'node:fs';
import type { Browser } from 'playwright-core';
import { backendFix } from '../../src/control/lsm';
import { packagePath } from '../../src/model/package-path';
import { claude, startAgent } from '../agents';
import { dashboardUrl, launchBrowser, openTab, type Tab, WINDOW } from '../browser';
import { OTHER_USER, sharedLab, until, USER } from '../harness';
import { asks } from '../harness/approvals';
import { blockRead, execute } from '../harness/commands';

const lab = sharedLab();
const SHIPPED = ['test-before-commit', 'repeated-denials'];
let browser: Browser;
let page: Tab;
let url: string;
let key: string;

beforeAll(async () => {
  key = lab.write('key', 'secret');
  lab.write('project/src/index.ts');
  const charts = SHIPPED.map((name) => fs.readFileSync(packagePath('statecharts', `${name}.yaml`), 'utf8'));
  await lab.policy(
    {
      rules: [
        blockRead('keep-the-key', '~/key', { reason: 'Ask first.' }),
        asks('echoes', { op: 'exec', program: 'echo' }),
      ],
    },
    ...charts,
  );
  url = await dashboardUrl(lab);
  browser = await launchBrowser(lab);
  page = await openTab(browser, url);
});
afterEach(() => expect(page.faults).toEqual([]));
afterAll(() => browser?.close());

const visit = (...route: string[]) => page.goto(`${url}#/${route.join('/')}`);
const button = (name: string) => page.getByRole('button', { name, exact: true });
const timeline = () => page.getByRole('listbox', { name: 'Timeline' });
const row = (text: string | RegExp) => timeline().getByRole('option').filter({ hasText: text });
const list = (name: string) => page.getByRole('region', { name });
const lit = (state: string) => page.locator(`[data-state="${state}"][aria-current=true]`).waitFor();
const shows = (role: 'complementary' | 'main', text: string | RegExp) =>
  page.getByRole(role).filter({ hasText: text }).waitFor();

test('a session appears by itself, and its block is counted, explained and added to its rule', async () => {
  const session = await lab.session('detected', { name: 'codex' });
  const listed = page.getByRole('row').filter({ hasText: session.id.slice(0, 18) });
  await listed.waitFor();
  await session.command('cat', key);
  await listed.locator('b.bad').waitFor();
  expect(await listed.getByRole('cell').allTextContents()).toEqual(
    expect.arrayContaining([expect.stringContaining('codex'), 'active', USER.name, lab.workspace, 'clean', '1']),
  );

  await page.getByRole('link', { name: 'Alerts' }).click();
  await page.getByRole('option').filter({ hasText: 'keep-the-key' }).first().click();
  await shows('complementary', /Refused before it completed.*Ask first\..*00\.yaml:\d+.*cat /s);
  await page.getByRole('link', { name: 'Show in its session' }).click();
  await row('~/key')
    .and(page.getByRole('option', { selected: true }))
    .waitFor();

  await page.getByRole('link', { name: 'Policies' }).click();
  const cells = page.getByRole('row').filter({ hasText: 'keep-the-key' }).getByRole('cell');
  await cells.first().waitFor();
  const { when } = (await lab.daemon.client.rules()).find(({ name }) => name === 'keep-the-key');
  expect(await cells.allTextContents()).toEqual(expect.arrayContaining(['Block', when, '1']));

  await page.getByRole('link', { name: 'Health' }).click();
  const [fix] = backendFix((await lab.daemon.client.status()).canary);
  expect((await execute(lab, ['agentknox', 'doctor'])).stdout).toContain(fix);
  await page
    .getByRole('region', { name: 'Protection' })
    .filter({ hasText: /Refused beforehandUnder agentknox run: .*Only reported.*deletes, renames.*The fix/ })
    .filter({ hasText: fix })
    .waitFor();
  await page
    .getByRole('table', { name: 'Lost events' })
    .getByRole('row', { name: /^urgent/ })
    .waitFor();
});

test('the charts follow the session, and go back to the moment of a selected event', async () => {
  const session = await lab.session('run');
  await visit('sessions', session.id);
  await lit('tests.fresh');
  await session.sh('echo edit > src/index.ts; /usr/bin/git commit; cat ~/key; true');
  await Promise.all(['tests.stale', 'denials.counting', 'denials.counting.two'].map(lit));
  const chart = page.getByRole('figure', { name: 'tests' });
  expect(await chart.locator('figcaption').textContent()).toContain('EDIT (write ~/project/src/index.ts)');
  expect(await chart.locator('.taken').allTextContents()).toEqual(['EDIT']);

  await row('/bin/sh -c').click();
  await Promise.all(['tests.fresh', 'denials.calm'].map(lit));
  await row(/exec.*git commit.*Block/).click();
  await shows('complementary', /tests\.stale.*How the state came about.*EDIT/s);
  await lit('tests.stale');

  await button('Processes').click();
  await page.getByRole('listbox', { name: 'Processes' }).getByRole('option', { name: /^cat / }).click();
  await row('/bin/sh -c').waitFor({ state: 'detached' });
  await row(/read~\/key/).waitFor();
});

test('thousands of events are paged, searched and walked by keyboard, with few rows in the page', async () => {
  const session = await lab.session('run');
  await session.sh('for n in $(seq 3000); do : > file-$n; done');
  await visit('sessions', session.id);
  await row('file-3000').waitFor();
  expect(await timeline().getByRole('option').count()).toBeLessThan(60);
  await session.sh(': > the-newest');
  await row(/write~.*the-newest/).waitFor();

  await timeline().press('Home');
  await row('file-3000').waitFor({ state: 'detached' });
  await shows('complementary', 'lifecycle.');
  await page.keyboard.press('/');
  await page.keyboard.type('FILE-150');
  await page.getByText(/^11 events/).waitFor();
  for (const name of ['Tab', 'End', 'ArrowUp']) await page.keyboard.press(name);
  await shows('complementary', 'write ~/project/file-1508');

  // The address names the selected event.
  await page.reload();
  await row('file-1508')
    .and(page.getByRole('option', { selected: true }))
    .waitFor();
  await page.keyboard.press('1');
  await page.getByRole('heading', { name: 'Your sessions' }).waitFor();
});

test('the timeline goes on following when its box shrinks during a scroll', async () => {
  const session = await lab.session('detected');
  await session.sh('for n in $(seq 100); do : > early-$n; done');
  await visit('sessions', session.id);
  await row('early-100').waitFor();
  await timeline().evaluate((list) => {
    list.style.maxHeight = '120px';
    list.dispatchEvent(new Event('scroll'));
  });
  await session.sh('for n in $(seq 100); do : > late-$n; done');
  await row('late-100').waitFor();
  await shows('main', 'following');
});

test("an agent's markup, escape sequences and bidi marks stay text", async () => {
  const name = '<img src=x onerror=alert(1)>\u001b[2J\u202egpj.exe\nsecond';
  const session = await lab.session('run');
  await session.command('touch', name);
  await visit('sessions', session.id);
  await row(/write.*onerror/).click();
  await shows('complementary', String.raw`<img src=x onerror=alert(1)>\u001b[2J\u202egpj.exe\u000asecond`);
  await shows('complementary', 'The process and its ancestors');
  expect(await page.locator('main img').count()).toBe(0);
  expect(await page.locator('main').textContent()).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
});

test('quarantine, release and kill take effect, and a kill asks first', async () => {
  const session = await lab.session('run');
  await visit('sessions', session.id);
  await button('Quarantine').click();
  await lit('session.posture.quarantined');
  await until('the quarantine', async () => (await session.command('true')).result !== 'ok');
  await button('Release').click();
  await lit('session.posture.normal');
  await button('Kill').click();
  await button('Cancel').click();
  await until('the release', async () => (await session.command('true')).result === 'ok');

  await button('Kill').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Kill' }).click();
  expect(await session.ended()).toMatchObject({ posture: 'killed' });
  await lit('session.lifecycle.ended');
  await page
    .getByRole('alert')
    .filter({ hasText: `was killed: kill ordered by uid ${USER.uid}` })
    .waitFor();
});

describe('a session that has ended', () => {
  const SCRIPT = `read line <src/index.ts; for n in $(seq 1010); do /bin/true; done; echo 1 >first; mv first second
    ln second linked; sh -c 'cat ~/key; /usr/bin/git commit -m "a b"; true'; exit 3`;
  const search = (text: string) => page.getByLabel('Search events').fill(text);
  const rows = (...texts: RegExp[]) =>
    until(
      () => `the rows ${texts.join()}`,
      async () => {
        const shown = await timeline().locator('.event:not(.is-state)').allTextContents();
        return shown.length === texts.length && texts.every((text, at) => text.test(shown[at]));
      },
    );
  let id: string;

  beforeAll(async () => {
    const script = `echo $AGENTKNOX_SESSION_ID; echo edit >>src/index.ts; ${SCRIPT}`;
    id = (await execute(lab, ['agentknox', 'run', '--', 'sh', '-c', script])).stdout.trim();
  }, 120_000);

  test('its row has its command and exit status and is a link all over, and Back keeps the search', async () => {
    await visit('sessions');
    await page.getByLabel('Search sessions').fill('mv first second');
    await until('one row', async () => (await page.locator('tbody tr').count()) === 1);
    const listed = page.getByRole('row', { name: /^sh -c .* ended status 3 / });
    await listed.getByRole('cell', { name: USER.name, exact: true }).click();
    await page.getByRole('heading', { name: new RegExp(`^sh -c .*status 3.*${id}`) }).waitFor();
    await page.goBack();
    await listed.waitFor();
    expect(await page.getByLabel('Search sessions').inputValue()).toBe('mv first second');
    expect(await page.locator('tbody tr').count()).toBe(1);
  });

  test('on a laptop, the summary and the newest events are both in the window', async () => {
    await page.setViewportSize({ width: 1366, height: 650 });
    await visit('sessions', id);
    await list('Files')
      .filter({ hasText: /2 created, 1 changed.*linked.*second.*src\/index.ts/ })
      .waitFor();
    await list('Refusals').filter({ hasText: 'refused read ~/key' }).waitFor();
    await until('the last row in view', async () => {
      const box = await timeline().getByRole('option').last().boundingBox();
      const { y, height } = await timeline().boundingBox();
      return box.y + box.height <= y + height + 1 && y + height <= 650;
    });
    expect(await timeline().getByRole('option').last().getAttribute('aria-posinset')).toBe(
      await timeline().getByRole('option').last().getAttribute('aria-setsize'),
    );
    await page.setViewportSize(WINDOW);
  });

  test('a search finds what is on the screen, and the filter keeps one operation', async () => {
    await visit('sessions', id);
    await search(`git commit -m 'a b'`);
    await rows(/exec.*git commit -m 'a b'Block/);
    await search('read ~/key');
    await rows(/read~\/keyBlock/);
    await search('refused');
    await rows(/read~\/key/, /alertkeep-the-key.*refused/, /exec.*git commit/, /alerttest-before-commit.*refused/);
    await search('');
    await page.getByLabel('Operation').selectOption('rename');
    await rows(/rename~\/project\/first → ~\/project\/second/);
    await page.getByLabel('Operation').selectOption('write');
    await row(/write~\/project\/linked \(a hard link to ~\/project\/second\)/).waitFor();

    await visit('alerts');
    await page.getByLabel('Search alerts').fill(`~/key ${id}`);
    await until(
      'one alert',
      async () => (await page.getByRole('listbox', { name: 'Alerts' }).getByRole('option').count()) === 1,
    );
  });

  test("the process list says what it leaves out, and a process's view has its children", async () => {
    await visit('sessions', id);
    await shows('complementary', /\d+ earlier processes are not listed/);
    const processes = page.getByRole('listbox', { name: 'Processes' });
    await processes.press('End');
    await processes.getByRole('option', { name: /^sh -c cat / }).click();
    await row(/exec.*mv first/).waitFor({ state: 'detached' });
    await search('~/key');
    await row(/read~\/keyBlockcat/).waitFor();
  });

  test('a link to a read shows it, and labels the charts with its moment', async () => {
    const { records } = await lab.daemon.client.page('events', { id, operations: ['read'], text: 'src/index.ts' });
    await visit('sessions', id, records[0].data.event_id);
    await page.reload();
    await shows('complementary', 'read ~/project/src/index.ts');
    await page
      .locator('.statecharts > summary')
      .filter({ hasText: /at the selected event, .*lifecycle.active/ })
      .waitFor();
  });

  test('a refusal can be allowed from its explanation, which first shows the exception', async () => {
    await visit('sessions', id);
    await list('Refusals')
      .getByRole('button', { name: /read ~\/key/ })
      .click();
    await button('Allow it').click();
    await page
      .getByRole('dialog')
      .filter({ hasText: /path: ~\/key/ })
      .getByRole('button', { name: 'Allow it' })
      .click();
    const file = await page.locator('.notice:focus code').textContent();
    expect((await execute(lab, ['agentknox', 'run', '--', 'sh', '-c', 'cat ~/key; true'])).stdout).toBe('secret');
    fs.rmSync(file);
    await lab.daemon.client.reload();
  });
});

test("a background job's read is blamed on the call that began it, and a later call shows only its own programs and files", async () => {
  const recipe = claude();
  const job = '(until [ -e go ]; do sleep 0.1; done; cat ~/key; : >done) >/dev/null 2>&1 &';
  const later = 'ls src >listing; : >go; until [ -e done ]; do sleep 0.1; done';
  const agent = await startAgent(lab, recipe, [recipe.shell(job), recipe.shell(later)], ['agentknox', 'run', '--']);
  const { id } = await agent.session();
  await agent.results;
  await visit('sessions', id);
  await list('Tokens')
    .filter({ hasText: /mock \d+ in, \d+ out/ })
    .waitFor();
  await list('Hosts')
    .filter({ hasText: new URL(agent.model.url).port })
    .waitFor();
  await row(/read~\/keyBlock/).click();
  await shows('complementary', /Tool callBash +\(until .* cat ~\/key/);

  await row(/^\S+toolBash +ls src/).click();
  await page.getByRole('list', { name: 'Programs' }).getByRole('button', { name: 'ls src', exact: true }).waitFor();
  expect(await page.getByRole('list', { name: 'Files changed' }).textContent()).toContain('write ~/project/listing');
  expect(await page.getByRole('complementary').textContent()).not.toContain('~/key');
  await button("Show only this call's events").click();
  await row(/read~\/keyBlock/).waitFor({ state: 'detached' });
}, 120_000);

describe('approvals', () => {
  const approval = (word: string) => page.getByRole('article').filter({ hasText: word });
  const grant = (word: string) =>
    page.getByRole('table', { name: 'Grants' }).getByRole('row').filter({ hasText: word });

  async function asked(...words: string[]) {
    const session = await lab.session('run');
    const passes = async () => (await session.command('/bin/echo', words)).result === 'ok';
    await visit('approvals');
    expect(await passes()).toBe(false);
    return { session, passes, card: approval(words[0]) };
  }

  test('the exact action is shown; approved once it passes once, and denied it is not asked again', async () => {
    const { passes, card } = await asked('first', 'two words', '\u202e');
    expect(await card.locator('.subject').textContent()).toBe(String.raw`exec echo first 'two words' '\u202e'`);
    expect(await card.textContent()).toContain(`Program/usr/bin/echoFolder${lab.workspace}`);
    await card.getByRole('button', { name: 'Approve' }).click();
    await grant('first').waitFor();
    expect([await passes(), await passes()]).toEqual([true, false]);
    await grant('first').filter({ hasText: '1 of 1' }).waitFor();
    await card.getByRole('button', { name: 'Deny' }).click();
    await page.getByRole('table', { name: 'Denied or expired' }).filter({ hasText: 'first' }).waitFor();
    expect(await passes()).toBe(false);
    expect((await lab.daemon.client.approvals()).approvals.filter(({ state }) => state === 'pending')).toEqual([]);
  });

  test('a refusal leads to its approval, and the focus stays on the card after Approve', async () => {
    const { session, card, passes } = await asked('linked');
    await visit('sessions', session.id);
    await row(/alert.*echoes.*asked/).click();
    await page.getByRole('link', { name: 'Go to its approval' }).click();
    await card.locator('.decision:focus').waitFor();
    await page.setViewportSize({ width: 360, height: 640 });
    const { x, width } = await page.locator('nav .count.urgent').boundingBox();
    expect(x + width).toBeLessThanOrEqual(360);
    await page.setViewportSize(WINDOW);
    await card.getByRole('button', { name: 'Approve' }).and(page.locator(':enabled')).press('Enter');
    await card.locator('.decision:focus').filter({ hasText: 'approved' }).waitFor();

    expect(await passes()).toBe(true);
    await visit('sessions', session.id);
    await list('Refusals')
      .filter({ hasText: /approved +exec \S*echo linked/ })
      .waitFor();
  });

  test('a decided card keeps its place, so a second click approves nothing, and a denial can be undone', async () => {
    const [upper, lower] = [await asked('upper'), await asked('lower')];
    await lower.card.waitFor();
    await page.reload();
    const approve = upper.card.getByRole('button', { name: 'Approve' });
    await approve.hover();
    const [{ x, y }, below] = [await approve.boundingBox(), await lower.card.boundingBox()];
    await approve.click();
    await grant('upper').waitFor();
    await page.mouse.click(x + 10, y + 10);
    expect(await lower.card.boundingBox()).toEqual(below);

    await lower.card.getByRole('button', { name: 'Deny' }).click();
    await lower.card.getByRole('button', { name: 'Undo' }).click();
    expect(await lower.passes()).toBe(false);
    await lower.card.getByRole('button', { name: 'Approve' }).waitFor();
    // Clearing moves the card, and for a moment its buttons take no click.
    const clearAndLook = `(async () => {
      [...document.querySelectorAll('button')].find((each) => each.textContent.startsWith('Clear')).click();
      while (document.querySelectorAll('article').length > 1) await new Promise(requestAnimationFrame);
      return document.querySelector('article button').disabled;
    })()`;
    expect(await page.evaluate(clearAndLook)).toBe(true);
    await lower.card.getByRole('button', { name: 'Approve' }).click();
    await grant('lower').waitFor();
    expect(await lower.passes()).toBe(true);
  });

  test.each([
    ['timed', 'for 10 minutes'],
    ['session', 'for this session'],
    ['workspace', 'and remember for this workspace'],
  ])('a %s grant passes until it is revoked', async (scope, label) => {
    const word = `word-${scope}`;
    const { passes, card } = await asked(word);
    await card.getByRole('combobox').selectOption(label);
    await card.getByRole('button', { name: 'Approve' }).click();
    await grant(word).waitFor();
    expect((await lab.daemon.client.approvals()).grants.at(-1)).toMatchObject({ scope, granted_by: USER.name });
    expect([await passes(), await passes()]).toEqual([true, true]);
    await grant(word).getByRole('button', { name: 'Revoke' }).click();
    await grant(word).filter({ hasText: 'revoked' }).waitFor();
    expect(await passes()).toBe(false);
  });
});

test('the theme follows the system, unless one is chosen', async () => {
  const isDark = () =>
    page.evaluate(`getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)[0] < 64`);
  expect(await isDark()).toBe(false);
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await isDark()).toBe(true);
  await page.getByLabel('Theme').selectOption('Light');
  await until('the light theme', async () => !(await isDark()));
});

test("another user's link shows none of these sessions", async () => {
  const session = await lab.session('detected');
  const theirs = await dashboardUrl(lab, { uid: OTHER_USER.uid, cwd: '/' });
  const tab = await openTab(browser, `${theirs}#/sessions/${session.id}`);
  await tab.getByRole('alert').filter({ hasText: 'no session' }).waitFor();
  await tab.close();
});

test.each(['detected', 'run'] as const)(
  'a %s session gets no link, and cannot use one that it is given',
  async (mode) => {
    const session = await lab.session(mode);
    const asked = await session.command('akctl', 'ui');
    expect([asked.result === 'ok', asked.output.includes('token=')]).toEqual([false, false]);

    const { port, searchParams } = new URL(url);
    const order = (host: string) => [
      ...['curl', '-sSf', '-H', `Authorization: Bearer ${searchParams.get('token')}`, '-H', `Host: 127.0.0.1:${port}`],
      ...['-d', JSON.stringify({ id: session.id, verb: 'untaint' }), `http://${host}:${port}/api/order`],
    ];
    for (const host of ['127.0.0.1', '0.0.0.0', '[::ffff:127.0.0.1]']) {
      expect((await session.command(order(host))).result).toBe('exit 7');
      expect((await execute(lab, order(host))).status).toBe(0);
    }
    expect(await session.alert('protect-dashboard')).toMatchObject({ outcome: 'refused' });
  },
);
