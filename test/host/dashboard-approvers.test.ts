/** The dashboard's buttons, for people who may decide different things. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { dashboardUrl, launchBrowser, openTab } from '../browser';
import { OTHER_USER, privateLab } from '../harness';
import { asks } from '../harness/approvals';

let lab: Awaited<ReturnType<typeof privateLab>>;
let browser: Browser;

beforeAll(async () => {
  lab = await privateLab();
  const cedarPolicies = join(lab.site.dir, 'team.cedar');
  const cedar = `permit(principal, action, resource);
    forbid(principal, action == Action::"approve", resource) when { context.scope == "workspace" };`;
  fs.writeFileSync(cedarPolicies, cedar);
  await lab.start({ config: { approvers: [OTHER_USER.name], cedarPolicies } });
  await lab.policy({ rules: [asks('notes', { op: 'read', dir: '~/notes' })] });
  browser = await launchBrowser(lab);
});
afterAll(async () => {
  await browser?.close();
  await lab.close();
});

test("only an approver is offered Approve, in the scopes that Cedar permits, and the Undo of an approver's denial", async () => {
  await (await lab.session('detected')).child('read', lab.write('notes/plan'));
  const cardOf = async (placement) => {
    const page = await openTab(browser, `${await dashboardUrl(lab, placement)}#/approvals`);
    await page.getByRole('article').waitFor();
    return page.getByRole('article');
  };
  const [owners, approvers] = [await cardOf({}), await cardOf({ uid: OTHER_USER.uid, cwd: '/' })];
  expect(await owners.getByRole('button').allTextContents()).toEqual(['Deny']);
  expect(await approvers.getByRole('button').allTextContents()).toEqual(['Approve', 'Deny']);
  expect((await approvers.getByRole('option').allTextContents()).at(-1)).toBe('for this session');

  await approvers.getByRole('button', { name: 'Deny' }).click();
  await approvers.getByRole('button', { name: 'Undo' }).waitFor();
  await owners.getByText(`by ${OTHER_USER.name}`).waitFor();
  expect(await owners.getByRole('button').count()).toBe(0);
});
