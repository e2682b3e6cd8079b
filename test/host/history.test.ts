/** The commands that read the log, on real recordings. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { OTHER_USER, sharedLab } from '../harness';
import { begin, blockRead, execute, logged, policyText } from '../harness/commands';
import type { Placement } from '../harness/site';

// Before the lab's own, which disconnects.
afterAll(async () => {
  const folder = join(lab.stateDir, 'exceptions');
  for (const name of fs.readdirSync(folder)) fs.rmSync(join(folder, name));
  await lab.policy();
});

const lab = sharedLab();
const CHART = fs.readFileSync(packagePath('statecharts/test-before-commit.yaml'), 'utf8');
const RULES = { rules: [blockRead('no-notes', '~/notes/*', { reason: 'Ask first.' })] };
const LOCKED = { locked: true, rules: [blockRead('no-vault', '~/vault')] };
const GIT = 'git -c user.name=a -c user.email=a@example.com';
const WORK = `cat .env >/dev/null; echo 1 >src/a.js; sed -i s/1/2/ src/a.js; git add src; ${GIT} commit -qm first
  ~/bin/npm test; ${GIT} commit -qm second; mkdir out; cp src/a.js out/b.js; mv out/b.js out/c.js; rm -r out
  node -e 'const s = net.createServer((c) => c.end()).listen(4000, () => net.connect(4000, "localhost", () => process.exit()))'`;

const akctl = (args: string[], placement: Placement = {}) => execute(lab, ['akctl', ...args], placement);
async function output(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await akctl(args);
  expect({ status, stderr: status === 0 ? '' : stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}
const json = async (...args: string[]) => JSON.parse(await output(...args, '--json'));

async function record(script: string) {
  const report = join(lab.home, 'report.json');
  const finished = await execute(lab, ['agentknox', 'run', '--report', report, '--', 'sh', '-c', script]);
  const { session, alerts } = JSON.parse(fs.readFileSync(report, 'utf8'));
  const alertOf = (rule: string) => alerts.find(({ rule_name }) => rule_name === rule).alert_id;
  return { ...finished, id: session.id, blocks: session.blocks, alerts, alertOf };
}

let work: Awaited<ReturnType<typeof record>>;
let refused: typeof work;

beforeAll(async () => {
  for (const name of ['notes/a', 'notes/b', 'vault', 'project/.env', 'project/src/a.js']) lab.write(name, 'text\n');
  lab.write('bin/npm', '#!/bin/sh\nexit 0\n', 0o755);
  await lab.policy(RULES, LOCKED, CHART);
  work = await record(WORK);
  refused = await record(`cat ~/notes/a ~/vault; rm ${lab.policyDir}/00.yaml; touch ${lab.policyDir}/x`);
}, 120_000);

test('inspect shows the tree, the taint with its cause, the transitions and the refusal', async () => {
  expect(work.stderr).toContain(`agentknox: for more: akctl inspect ${work.id}\n`);
  const shown = await output('inspect', work.id.slice(0, -4));
  expect(shown).toMatch(new RegExp(`taint +sensitive, user-unseen \\(.*: read ${lab.workspace}/.env\\)`));
  expect(shown).toMatch(/\d+ +\d+ +sh -c cat .*\n\d+ +\d+ +cat .env\n/);
  expect(shown).toMatch(/tests.stale +tests: EDIT/);
  expect(shown).toMatch(/refused +test-before-commit +exec git .* commit -qm first/);
  const diagram = await output('inspect', work.id, '--format', 'mermaid');
  expect(diagram).toContain(`class ${/state "fresh" as (s\d+)/.exec(diagram)[1]} active`);
});

test('summary has the net changes, the commands, the host and the refusal', async () => {
  const { files, commands, hosts, refusals } = await json('summary', work.id);
  expect(files.items).toEqual([{ path: 'src/a.js', change: 'changed' }]);
  expect(commands.items.map(({ name }) => name.split(' ')[0]).join(' ')).toBe(
    'cat sed git ~/bin/npm git mkdir cp mv rm node',
  );
  expect(hosts.items).toEqual([{ name: expect.stringMatching(/:4000$/), times: expect.any(Number) }]);
  expect(refusals.items).toMatchObject([{ rule: 'test-before-commit', alert_id: work.alertOf('test-before-commit') }]);
  expect(await output('summary', work.id)).toMatch(
    /\nFiles: 1 changed\n {2}changed +src\/a.js\n\nFolded: .*\n {2}\.git\/ /,
  );
});

test('explain names the rule, its file and version, the state and its cause, and says that nothing ran', async () => {
  const shown = await output('explain', work.alertOf('test-before-commit'));
  const { version } = (await lab.daemon.client.status()).policy;
  expect(shown).toMatch(/^Block: exec git .* commit -qm first\n\nran +no: it was refused/);
  expect(shown).toMatch(new RegExp(`version ${version}\n +${lab.policyDir}/02.yaml:\\d+\n`));
  expect(shown).toMatch(/state then .*tests.stale/);
  expect(shown).toMatch(/tests: EDIT.*src\/a.js/);
  expect(shown).toMatch(/from \d+ sh -c cat/);
});

test('export prints every record of the session, and no other', async () => {
  const lines = (await output('export', work.id, '--kinds', 'syscall')).trimEnd().split('\n');
  const inLog = logged(lab.stateDir, 'syscall').filter(({ session }) => session.session_id === work.id);
  expect(inLog.length).toBeGreaterThan(100);
  expect(lines.map((line) => JSON.parse(line).data)).toEqual(inLog);
});

test('a replay under the same policies finds no difference, and under others finds exactly theirs', async () => {
  const same = await json('replay', work.id, refused.id, '--policy', lab.policyDir, '--fail-on', 'change');
  expect(same).toMatchObject({ sessions: 2, changed: 0, uncertain: 0 });
  expect(same.refused).toBe(work.blocks + refused.blocks);

  const other = lab.write('other.yaml', policyText(blockRead('no-env', '**/.env')));
  const { status, stdout } = await akctl(['replay', work.id, '--policy', other, '--fail-on', 'block']);
  expect(stdout).toMatch(
    /^Block by no-env, was Allow: 1 time\n {2}ak\S+ {2}read \S+\/.env\n\nAllow, was Block by test-/,
  );
  expect([status, stdout]).toEqual([
    3,
    expect.stringContaining(`with 1 newly refused and ${work.blocks} newly allowed`),
  ]);
});

test('another user sees none of it', async () => {
  const alert = refused.alertOf('no-notes');
  const asked = [
    ['inspect', work.id],
    ['export', work.id],
    ['learn', work.id],
    ['explain', alert],
    ['allow', alert],
  ];
  for (const args of asked) {
    const answer = await akctl(args, { uid: OTHER_USER.uid, cwd: '/' });
    expect(answer).toEqual({ status: 1, stdout: '', stderr: expect.stringMatching(/^akctl: no (session|alert)/) });
  }
  const offline = await akctl(['inspect', work.id, '--state-dir', lab.stateDir], { uid: OTHER_USER.uid, cwd: '/' });
  expect(offline).toEqual({ status: 1, stdout: '', stderr: expect.stringContaining('you may not read') });
});

test('allow lifts one operation by one program, and neither a locked rule nor self-protection', async () => {
  const { file } = await json('allow', refused.alertOf('no-notes'));
  expect(await output('allow', refused.alertOf('no-notes'))).toContain(`In force, from ${file}\n`);
  const again = await record(
    `cat ~/notes/a; cat ~/notes/b; head ~/notes/a; akctl allow ${refused.alertOf('no-notes')}`,
  );
  expect([again.stdout, again.status]).toEqual(['text\n', 1]);
  // It also looks for past runs, if the user has had any.
  const rules = again.alerts.map(({ rule_name }) => rule_name).filter((name) => name !== 'protect-kept-runs');
  expect(rules).toEqual(['no-notes', 'no-notes', 'protect-own-ports', 'protect-own-sockets']);

  expect((await akctl(['allow', refused.alertOf('no-vault')])).stderr).toContain(
    'is locked, and no exception lifts it',
  );
  expect((await akctl(['allow', again.alertOf('protect-own-sockets')])).stderr).toContain('is built into AgentKnox');
  expect(fs.readdirSync(join(lab.stateDir, 'exceptions'))).toHaveLength(1);
});

test('inspect --watch follows a live session to its end', async () => {
  const session = await lab.session('detected');
  const watching = begin(lab, ['akctl', 'inspect', session.id, '--watch']);
  await watching.printed(/taint +none/);
  await session.self('read', '.env');
  await watching.printed(/taint +sensitive/);
  await session.close();
  expect(await watching.finished).toMatchObject({ status: 0, stdout: expect.stringMatching(/state +ended/) });
});

test('with no daemon and after a restart, the sessions and the exception are still there', async () => {
  const before = await output('explain', work.id);
  await lab.daemon.stop();
  const offline = await akctl(['explain', work.id, '--state-dir', lab.stateDir], { uid: 0 });
  await lab.start();
  expect(offline.stdout).toBe(`${before.trimEnd()} --print --state-dir ${lab.stateDir}\n`);
  expect((await json('inspect', work.id)).session).toMatchObject({ state: 'ended', blocks: work.blocks });
  expect((await json('sessions', '--all')).map(({ id }) => id)).toContain(work.id);
  expect((await record('cat ~/notes/a')).stdout).toBe('text\n');
}, 120_000);

test('a learned policy replays its recording with no block, lets the work run again, and refuses the unseen', async () => {
  await lab.policy();
  const recording = await record(WORK.replace('echo 1', 'echo 31'));
  const learned = await output('learn', recording.id);
  const file = lab.write('learned.yaml', learned);
  expect(learned.split('\n').length).toBeLessThan(100);
  expect(await json('policy', 'check', file)).toMatchObject({ diagnostics: [] });
  const replayed = await json('replay', recording.id, '--policy', file);
  expect(replayed).toMatchObject({ refused: 0, changed: 0, uncertain: 0 });
  expect(replayed.decisions).toBeGreaterThan(100);

  const secrets = [lab.write('project/web/.env', 'secret'), lab.write('.aws/credentials', 'secret')];
  await lab.policy(learned);
  expect(await record(WORK.replace('echo 1', 'echo 41'))).toMatchObject({ status: 0, alerts: [] });
  const stray = await record(`cat ${secrets.join(' ')} ~/notes/b; /usr/bin/id`);
  expect(stray.stdout).toBe('');
  expect(stray.alerts.map(({ rule_name }) => rule_name)).toEqual([
    'other-secrets',
    'other-secrets',
    'default',
    'default',
  ]);
}, 120_000);
