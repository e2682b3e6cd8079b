/**
 * The dashboard with 200 sessions, and 100,000 operations in one. The log, its index, the server and the browser are
 * real. The events are made up here, so it needs no root.
 */
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { startWebServer } from '../src/control/web/server';
import { openEventLog } from '../src/export/event-log';
import { createHub } from '../src/export/hub';
import { openHistory } from '../src/history';
import { NOT_ENDED } from '../src/model/events';
import { BROWSER_FLAGS, openTab } from '../test/browser';
import { medianMs, report } from './report';

const SESSIONS = 200;
const OPERATIONS = 100_000;
const ROUNDS = 7;

const time = new Date().toISOString();
const sessions = Array.from({ length: SESSIONS }, (_, index) => ({
  ...{ id: randomUUID(), agent: 'codex', root_pid: 1000 + index, uid: 1000, user: 'dev', workspace: '/srv/app' },
  ...{ start_time: time, end_time: NOT_ENDED, state: 'active', coverage: 'none', posture: 'normal', blocks: 0 },
}));
const [busy] = sessions;
let seq = 0;

function started(session) {
  const states = ['lifecycle.active', 'coverage.none', 'taint.clean', 'posture.normal'].map(
    (state) => `session.${state}`,
  );
  const data = { event_id: `ak-${seq++}`, time, session_id: session.id, states, cause: 'armed', session };
  return { kind: 'state', time, uid: session.uid, data };
}

/** A write to a new file: the operation, and its edge. */
function write(name: string) {
  const [event_id, resource] = [`ak-${seq++}`, `/srv/app/${name}.txt`];
  const syscall = {
    ...{ event_id, time, timestamp_ns: seq * 1e6, seq, category: 'file', operation: 'write', resource },
    ...{ host_ppid: 1, host_pid: 1000, host_tid: 1000, ppid: 1, pid: 1000, tid: 1000, cpu_id: 0, uid: 1000, gid: 1000 },
    ...{ pid_ns: 4026531836, mnt_ns: 4026531841, cgroup_id: 7, syscall_id: 257, name: 'openat', ret_val: 577 },
    ...{
      comm: 'sh',
      exe_path: '/usr/bin/dash',
      process: 'child',
      verdict: 'Allow',
      policy_version: '0123456789abcdef',
    },
    session: { session_id: busy.id, agent: busy.agent },
  };
  const edge = { session_id: busy.id, kind: 'file_touch', time, src_pid: 1000, resource, ref_event: event_id };
  return Object.entries({ syscall, edge }).map(([kind, data]) => ({ kind, time, uid: busy.uid, data }));
}

async function timeStep(measure: string, step: (round: number) => Promise<unknown>, rounds = ROUNDS): Promise<void> {
  report({ measure, value: await medianMs(rounds, step), unit: 'ms' });
}

async function measure(stateDir: string): Promise<void> {
  const [walDir, log] = [join(stateDir, 'wal'), { ...console, info() {} }];
  const hub = createHub(openEventLog({ dir: walDir, log }));
  hub.publish(sessions.map(started));
  for (let index = 0; index < OPERATIONS; index++) hub.publish(write(`file-${index}`));
  const history = openHistory({ stateDir, walDir, live: () => (hub.flush(), sessions) });
  const approvals = { list: async () => ({ approvals: [], grants: [] }) };
  const ports = { history, approvals, status: () => ({ losses: {}, policy: { invalid: [] } }), fence: async () => {} };
  const server = await startWebServer({ ports, hub, log });
  const { url } = server.link({ uid: 0, seesAll: true }, { uid: 0, gid: 0, pid: process.pid });

  const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: BROWSER_FLAGS });
  const page = await openTab(browser, url, { bypassCSP: true });
  // This checks at each frame. A locator's own waits back off by up to half a second.
  const until = (expression: string) => page.waitForFunction(expression, undefined, { timeout: 30_000 });
  const list = `document.querySelector('[aria-label=Timeline]')`;
  const listed = () => until(`document.querySelectorAll('tbody tr').length === ${SESSIONS}`);
  const shown = (name: string) => until(`${list}?.textContent.includes('${name}.txt')`);

  await timeStep('first visit, which indexes the log', listed, 1);
  await timeStep('load the list of sessions', () => page.reload().then(listed));
  await page.goto(`${url}#/sessions/${busy.id}`);
  await timeStep('load the busy session', () => page.reload().then(() => shown(`file-${OPERATIONS - 1}`)));
  await timeStep('a new event appears', (round) => (hub.publish(write(`new-${round}`)), shown(`new-${round}`)));
  await timeStep('scroll to another part', async (round) => {
    await page.evaluate(`${list}.scrollTop = ${list}.scrollHeight * ${(round * 10_000) / OPERATIONS}`);
    await shown(`file-${round * 10_000 + 5}`);
  });
  await timeStep('search', async (round) => {
    await page.getByRole('searchbox').fill(`file-${77_770 + round}.`);
    await shown(`file-${77_770 + round}`);
  });
  await page.getByLabel('Timeline').focus();
  await timeStep('explain an event', async () => {
    await page.keyboard.press('Escape');
    await until(`!document.querySelector('.trail')`);
    await page.keyboard.press('End');
    await until(`document.querySelector('.trail')`);
  });
  await browser.close();
  await server.close();
  hub.close();
}

const stateDir = mkdtempSync(join(tmpdir(), 'agentknox-bench-'));
void measure(stateDir).finally(() => rmSync(stateDir, { recursive: true }));
