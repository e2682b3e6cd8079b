/** What the release left in a state directory opens whole. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { ApprovalService } from '../../src/approvals/approval-service';
import { openGrantStore } from '../../src/approvals/store';
import { readAudit } from '../../src/export/audit-trail';
import { openEventLog } from '../../src/export/event-log';
import { createHub } from '../../src/export/hub';
import { verifyLog } from '../../src/export/verify';
import { openHistory } from '../../src/history';
import { packagePath } from '../../src/model/package-path';
import { checkPolicies } from '../../src/policy/check';
import { exportPreset, listPresets, readWhitelist } from '../../src/presets/store';
import { openJournal } from '../../src/sessions/journal';
import { envelope, recordingLog, scratch } from './control/fixtures';
import { rig } from './daemon/rig';

const FIXTURE = packagePath('test/fixtures/release-state');
const released = JSON.parse(fs.readFileSync(join(FIXTURE, 'as-released.json'), 'utf8'));
const [rotated, whole, live] = released.sessions;
let stateDir: string;
let walDir: string;
const history = () => openHistory({ stateDir, walDir })(() => true);
const policies = () => checkPolicies([join(stateDir, 'exceptions'), join(FIXTURE, 'policies')]);

beforeEach(() => {
  stateDir = scratch();
  walDir = join(stateDir, 'wal');
  fs.cpSync(join(FIXTURE, 'state'), stateDir, { recursive: true });
  // Git keeps no modes.
  fs.chmodSync(join(stateDir, 'grants'), 0o700);
  // Grants and kept records expire.
  jest.spyOn(Date, 'now').mockReturnValue(Date.parse(released.written));
});
afterEach(() => jest.restoreAllMocks());

test('the log reads and verifies as it did', async () => {
  expect(verifyLog(stateDir)).toEqual(released.verify);
  expect(await history().sessions()).toMatchObject(released.sessions);
  expect(readAudit(walDir, { limit: 100 }).map(({ action }) => action)).toEqual(released.audit);
  expect(await history().explain(whole.id)).toMatchObject({ ran: false, rule: { name: 'no-key', line: 6 } });
});

test('its chain goes on, and rotation keeps whole what was whole', async () => {
  for (let start = 0; start < 9; start++) {
    const hub = createHub(openEventLog({ dir: walDir, log: recordingLog() }));
    hub.publish([envelope('syscall', { operation: 'read' })]);
    hub.close();
  }
  expect(fs.existsSync(join(walDir, 'wal-9.jsonl'))).toBe(false);
  expect(verifyLog(stateDir)).toMatchObject({ ok: true, keyed: true });
  expect(await history().sessions()).toMatchObject([rotated, whole, live]);
});

test("the journal's session is taken up with its posture and workspace", () => {
  const log = recordingLog();
  const journal = openJournal(stateDir, log);
  const [[book], [snapshot]] = [journal.read('rules'), journal.read('session')];
  expect(log.lines).toEqual([]);
  expect(book.rules.map(({ name }) => name)).toEqual(expect.arrayContaining(['no-key', 'notes']));
  const { supervisor } = rig([]);
  const { id, posture, workspace, blocks } = live;
  expect(supervisor.restore(snapshot).view()).toMatchObject({ id, posture, workspace, blocks });
  supervisor.stop();
});

test("the workspace's grant serves a new session there", () => {
  const [grant] = released.grants;
  const session = { id: 'new', slot: 0, serial: 1, uid: grant.uid, workspace: grant.workspace };
  const table = { put: jest.fn(), entries: () => [], remove: () => {} };
  const { rules } = policies().set;
  const ports = { table, store: openGrantStore(stateDir), rules: () => rules, sessions: () => [session], log: console };
  const service = new ApprovalService(ports, new Map());
  service.welcome(session.id);
  // Its one use was counted in the kernel alone.
  expect(service.ledger.list()).toEqual([{ ...grant, used: 0 }]);
  expect(table.put).toHaveBeenCalledWith(session, expect.anything(), expect.objectContaining({ id: grant.id }));
});

test('the exception loads ahead of the rules', () => {
  const { set, diagnostics } = policies();
  expect(diagnostics).toEqual([]);
  const own = set.rules.filter(({ origin }) => origin !== 'built-in');
  expect(own.map(({ policy }) => policy)).toEqual([expect.stringMatching(/^exception-/), 'team', 'team']);
});

test('the preset and the whitelist are there, and the preset exports', () => {
  const store = join(stateDir, 'presets');
  expect(listPresets(store)).toMatchObject([{ name: 'team', policies: ['team.yaml'] }]);
  expect(readWhitelist(store)).toEqual(['github.com/example/packs']);
  const [file] = exportPreset(store, 'team', scratch(), true);
  expect(fs.readFileSync(file)).toEqual(fs.readFileSync(join(FIXTURE, 'policies/team.yaml')));
});
