/** A session's diff and undo in Chromium, against the real daemon. */
import * as fs from 'node:fs';
import type { Browser } from 'playwright-core';
import { claude, startAgent } from '../agents';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { sharedLab } from '../harness';
import { execute } from '../harness/commands';

const lab = sharedLab();
let browser: Browser;

beforeAll(async () => void (browser = await launchBrowser(lab)));
afterAll(() => browser?.close());

test('a call has its own diff, and the page undoes back to before it', async () => {
  await lab.policy();
  const file = lab.write('project/notes.md', 'mine\n');
  const second = async () => {
    // This waits until the first call's change is recorded.
    await execute(lab, ['akctl', 'diff']);
    return claude().shell("echo '<b>second</b>' >>notes.md");
  };
  const agent = await startAgent(lab, claude(), [claude().shell('echo first >>notes.md'), second]);
  const session = await agent.session();
  await agent.results;
  await session.ended();

  const page = await openTab(browser, `${await dashboardUrl(lab)}#/sessions/${session.id}`);
  const diff = page.getByRole('region', { name: 'Diff' });
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  await page.getByRole('option').filter({ hasText: 'echo first' }).first().click();
  expect(await diff.textContent()).toMatch(/\n mine\n\+first\n$/);

  await button('Changes').click();
  await diff.filter({ hasText: /\+first\s+\+<b>second<\/b>/ }).waitFor();
  await page.getByLabel('Go back to before').selectOption('call-2');
  await diff.filter({ hasText: /mine\s+first\s+\+<b>second/ }).waitFor();
  await button('Undo').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Undo' }).click();
  await page.getByText('Undone.').waitFor();
  expect([fs.readFileSync(file, 'utf8'), page.faults]).toEqual(['mine\nfirst\n', []]);
}, 180_000);
