/** Chromium in a lab: as the test user, in no session, and with the lab's loopback as its only network. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { execute } from '../harness/commands';
import type { Lab } from '../harness/lab';
import { inSite, type Placement } from '../harness/site';
import { PATIENCE_MS } from '../harness/until';

export const BROWSER_FLAGS = ['--disable-background-networking', '--disable-gpu', '--no-proxy-server', '--no-pings'];

export const WINDOW = { width: 1440, height: 1260 };

export async function launchBrowser(lab: Lab): Promise<Browser> {
  const { file, args, env } = inSite(lab.site, ['chromium'], { cgroup: 'service', env: { HOME: '/tmp/browser' } });
  const executablePath = join(lab.site.dir, 'browser.sh');
  fs.writeFileSync(executablePath, `#!/bin/sh\nexec ${[file, ...args].join(' ')} "$@"\n`, { mode: 0o755 });
  return chromium.launch({ executablePath, env, args: BROWSER_FLAGS });
}

/** What `akctl ui` prints. */
export async function dashboardUrl(lab: Lab, placement: Placement = {}): Promise<string> {
  const { status, stdout, stderr } = await execute(lab, ['akctl', 'ui'], placement);
  if (status !== 0) throw new Error(stderr);
  return stdout.trim();
}

export interface Tab extends Page {
  /** Uncaught errors, breaches of the content security policy, dialogs, and requests to any other origin. */
  faults: string[];
}

export async function openTab(browser: Browser, url: string, options: BrowserContextOptions = {}): Promise<Tab> {
  const page = await browser.newPage({ viewport: WINDOW, locale: 'en-US', ...options });
  const faults: string[] = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  await page.goto(url);
  return Object.assign(page, { faults });
}
