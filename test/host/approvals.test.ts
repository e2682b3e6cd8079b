/** Approvals as people meet them: akctl, tokens, approvers, restarts, the desktop, and a real agent. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { claude, startAgent } from '../agents';
import { type Lab, OTHER_USER, pack, type Session, sharedLab, privateLab, until, USER } from '../harness';
import { approve, asks, grantNow, pending } from '../harness/approvals';
import { begin, execute, logged, policyText } from '../harness/commands';
import { startServer } from '../harness/network';
import type { Placement } from '../harness/site';

const lab = sharedLab();
const RULE = asks('notes', { op: 'read', dir: '~/notes' }, { reason: 'These are private.' });

function akctl(where: Lab, args: string[], placement: Placement = {}, input = '') {
  return execute(where, ['akctl', '--addr', `unix:${where.stateDir}/agentknox.sock`, ...args], placement, input);
}

async function json(...args: string[]) {
  const { stdout, stderr } = await akctl(lab, ['--json', ...args]);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

const reads = async (session: Session, file: string) => (await session.child('read', file)).result;
const refusal = (cause: string) => ({ status: 1, stdout: '', stderr: expect.stringContaining(cause) });

describe('with the shared daemon', () => {
  let note: string;
  let session: Session;
  beforeAll(async () => {
    note = lab.write('notes/plan', 'text');
    await lab.policy({ rules: [RULE, asks('echoes', { op: 'exec', program: 'echo' })] });
  });
  beforeEach(async () => void (session = await lab.session('detected')));
  afterEach(() => lab.killAll());

  test('akctl shows the exact action; an approval works once, cannot be given twice, and is audited', async () => {
    const echo = () => session.command('/bin/echo', 'two words', '\u001b[2J\u202e');
    await echo();
    const { approval_id: id = '' } = await session.alert('echoes');
    const { stdout } = await akctl(lab, ['approvals']);
    expect(stdout).toContain(`${id}  pending  claude-code of ${USER.name}`);
    expect(stdout).toContain(`exec echo "two words" "\\u001b[2J\\u202e" (/usr/bin/echo, in ${lab.workspace})`);

    const grant = await json('approve', id.slice(0, 8));
    expect(grant).toMatchObject({ approval_id: id, session_id: session.id, uses: 1, granted_by: USER.name });
    expect([(await echo()).result, (await echo()).result]).toEqual(['ok', 'SIGKILL']);
    expect(await akctl(lab, ['approve', id])).toEqual(refusal('was given already'));
    await json('revoke', grant.id);
    await json('deny', (await pending(lab, session))[0].id);
    await echo();
    expect(await pending(lab, session)).toEqual([]);

    const audit = logged(lab.stateDir, 'audit').filter(({ session_id }) => session_id === session.id);
    expect(audit.map(({ action, by }) => `${action} ${by.uid}`)).toEqual(
      ['grant.issue', 'grant.redeem', 'approval.approve', 'grant.revoke', 'approval.deny'].map(
        (action) => `${action} ${USER.uid}`,
      ),
    );
  });

  test("a forged, an expired, a replayed and another session's token are refused", async () => {
    const other = await lab.session('detected');
    const { token } = await json('grant', session.id, '--print', '--rule', 'notes', '--op', 'read', note);
    const proposal = { rule: 'notes', action: { op: 'read', resource: note } } as const;
    const brief = await lab.daemon.client.issue(session.id, proposal, { scope: 'timed', seconds: 0.001 });
    const [prefix, body, signature] = token.split('.');
    const claims = { ...JSON.parse(Buffer.from(body, 'base64url').toString()), uses: 100 };
    const forged = [prefix, Buffer.from(JSON.stringify(claims)).toString('base64url'), signature].join('.');

    const { client } = lab.daemon;
    await expect(client.redeem(session.id, forged)).rejects.toThrow('forged or damaged');
    await expect(client.redeem(session.id, `${prefix}.${body}.`)).rejects.toThrow('forged or damaged');
    await expect(client.redeem(session.id, brief.token)).rejects.toThrow('expired at');
    await expect(client.redeem(other.id, token)).rejects.toThrow('is for another session');
    expect([await reads(session, note), await reads(other, note)]).toEqual(['EPERM', 'EPERM']);

    const redeem = () => akctl(lab, ['grant', session.id, '--token', '-'], {}, `${token}\r\n`);
    expect(await redeem()).toMatchObject({ status: 0 });
    expect([await reads(other, note), await reads(session, note)]).toEqual(['EPERM', 'ok']);
    expect(await redeem()).toEqual(refusal('was redeemed before'));
    expect(await reads(session, note)).toBe('EPERM');
  });

  test('akctl grant approves a command before it is tried', async () => {
    await json('grant', session.id, '--rule', 'echoes', '--for', '1m', '--', 'echo', '-n', 'hello');
    expect(await session.sh('exec env echo -n hello')).toEqual({ result: 'ok', output: 'hello' });
    expect((await session.sh('exec env echo hello')).result).toBe('SIGKILL');
  });

  test('neither a session nor another user can approve', async () => {
    await reads(session, note);
    const [{ id }] = await pending(lab, session);
    const socket = `unix:${lab.stateDir}/agentknox.sock`;
    expect((await session.command('akctl', '--addr', socket, 'approve', id)).result).not.toBe('ok');
    const agent = await execute(lab, ['bash', '-c', `exec -a claude node "$(which akctl)" approve ${id}`]);
    expect(agent).toEqual(refusal('in no agent session'));
    expect(await akctl(lab, ['approve', id], { uid: OTHER_USER.uid, cwd: '/' })).toEqual(refusal('no approval'));
    expect(await reads(session, note)).toBe('EPERM');
  });

  test('what is remembered for a workspace serves its later sessions, and no other workspace', async () => {
    await reads(session, note);
    const grant = await approve(lab, session, { scope: 'workspace' });
    await session.close();
    const [later, elsewhere] = [
      await lab.session('detected'),
      await lab.session('detected', { cwd: lab.mkdir('other') }),
    ];
    expect([await reads(later, note), await reads(elsewhere, note)]).toEqual(['ok', 'EPERM']);
    await lab.daemon.client.revoke(grant.id);
    expect(await reads(later, note)).toBe('EPERM');
  });

  test("a workspace's grant leaves another session its own grant and its denial, and keeps its count", async () => {
    const { client } = lab.daemon;
    const file = lab.write('notes/shared', 'text');
    const [timed, denied] = [await lab.session('detected'), await lab.session('detected')];
    for (const each of [session, timed, denied]) await reads(each, file);
    const own = await approve(lab, timed, { scope: 'timed', seconds: 600, uses: 3 });
    expect(await reads(timed, file)).toBe('ok');
    const denial = await client.deny((await pending(lab, denied))[0].id);

    const shared = await approve(lab, session, { scope: 'workspace' });
    expect([await reads(session, file), await reads(timed, file), await reads(denied, file)]).toEqual([
      'ok',
      'ok',
      'EPERM',
    ]);
    expect(await grantNow(lab, own)).toMatchObject({ state: 'active', used: 1 });
    expect((await client.approvals()).approvals.find(({ id }) => id === denial.id)).toMatchObject({ state: 'denied' });
    await session.close();
    await session.ended();
    expect(await grantNow(lab, shared)).toMatchObject({ state: 'active', used: 2 });

    await client.revoke(shared.id);
    expect([await reads(timed, file), await reads(timed, file), await reads(timed, file)]).toEqual([
      'ok',
      'ok',
      'EPERM',
    ]);
    expect(await grantNow(lab, own)).toMatchObject({ state: 'spent', used: 3 });
  });

  test('akctl finds the private daemon of a run by itself, and no session reaches that one either', async () => {
    const policy = lab.write('own.yaml', policyText(asks('own', { op: 'exec', program: 'uname' })));
    const guarded = await lab.puppet(
      ['agentknox', 'run', '--policy', policy, '--user', USER.name, '--', lab.act, 'serve'],
      { uid: 0 },
    );
    expect((await guarded.command('uname')).result).not.toBe('ok');
    const { approvals } = JSON.parse((await execute(lab, ['akctl', 'approvals', '--json'])).stdout);
    const { id } = approvals.find(({ rule_name }) => rule_name === 'own');
    expect((await guarded.child('connect', `${lab.stateDir}/agentknox.sock`)).result).toBe('EPERM');
    expect(await execute(lab, ['akctl', 'approve', id])).toMatchObject({ status: 0 });
    expect(await guarded.command('uname')).toEqual({ result: 'ok', output: 'Linux\n' });
    await guarded.close();
  });

  test('in CI an Ask is a plain Block', async () => {
    const unattended = await lab.session('detected', { env: { CI: 'true' } });
    expect(await reads(unattended, note)).toBe('EPERM');
    expect(await unattended.alert('notes')).toMatchObject({ effect: 'Block', outcome: 'refused' });
    expect(await pending(lab, unattended)).toEqual([]);
  });

  test("an approval is announced on the user's session bus, with the agent's text as text", async () => {
    const runtime = `/run/user/${USER.uid}`;
    fs.mkdirSync(lab.inside(runtime), { recursive: true });
    fs.chownSync(lab.inside(runtime), USER.uid, USER.uid);
    const address = `unix:path=${runtime}/bus`;
    const config = lab.write('bus.conf', BUS_CONFIG.replace('ADDRESS', address));
    try {
      await startServer(lab, ['dbus-daemon', `--config-file=${config}`, '--print-address'], {
        ready: 'guid',
        uid: USER.uid,
      });
      const monitor = begin(lab, ['dbus-monitor', '--address', address]);
      await monitor.printed(/NameLost/);
      const file = lab.write('notes/<b>"bold"');
      await reads(session, file);
      const [{ id }] = await pending(lab, session);
      const [call] = await monitor.printed(/interface=org.freedesktop.Notifications; member=Notify[^]*int32 0\n/);
      expect(call).toContain('string "AgentKnox: claude-code asks for approval"');
      expect(call).toContain(`read "${lab.home}/notes/&lt;b&gt;\\"bold\\""\nRule notes, approval ${id}`);
    } finally {
      fs.rmSync(lab.inside(runtime), { recursive: true });
    }
  });
});

const BUS_CONFIG = `<busconfig><listen>ADDRESS</listen><policy context="default">
  <allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/></policy></busconfig>`;

describe('with a daemon of its own', () => {
  let own: Awaited<ReturnType<typeof privateLab>>;
  let config: Record<string, unknown>;
  let note: string;
  beforeAll(async () => {
    own = await privateLab();
    note = own.write('notes/plan', 'text');
    const cedarPolicies = join(own.site.dir, 'team.cedar');
    const cedar = `permit(principal, action, resource);
      forbid(principal, action == Action::"approve", resource) when { context.scope == "workspace" };`;
    fs.writeFileSync(cedarPolicies, cedar);
    config = { approvers: [`@${OTHER_USER.name}`], maxSessions: 2, cedarPolicies };
    await own.start({ config });
    await own.policy({ rules: [RULE] });
  });
  afterEach(() => own.killAll());
  afterAll(() => own.close());

  test('only the approvers approve, and only what Cedar permits', async () => {
    const session = await own.session('detected');
    await reads(session, note);
    const [{ id }] = await pending(own, session);
    const approver = { uid: OTHER_USER.uid, cwd: '/' };
    expect(await akctl(own, ['approve', id])).toEqual(refusal(`${USER.name} is not among the approvers`));
    const { alert_id } = await session.alert('notes');
    await expect(akctl(own, ['allow', alert_id])).resolves.toEqual(refusal('only root or an approver'));
    expect(await akctl(own, ['approve', id, '--workspace'], approver)).toEqual(refusal('Cedar refused'));
    expect(await reads(session, note)).toBe('EPERM');
    expect(await akctl(own, ['approve', id], approver)).toMatchObject({ status: 0 });
    expect(await reads(session, note)).toBe('ok');
  });

  test('maxSessions refuses one more, until another has ended', async () => {
    const [first] = [await own.session('detected'), await own.session('detected')];
    await expect(own.session('detected')).rejects.toThrow('SIGKILL');
    await until('the alert', () => own.daemon.alerts.find(({ rule_name }) => rule_name === 'session-limit'));
    await first.close();
    await first.ended();
    expect(await reads(await own.session('detected'), note)).toBe('EPERM');
  });

  test('a pending approval and a denial survive a crash, and a grant is suspended while its rule blocks', async () => {
    const [waiting, denied] = [await own.session('detected'), await own.session('detected')];
    await Promise.all([reads(waiting, note), reads(denied, note)]);
    const [approval] = await pending(own, waiting);
    const denial = await own.daemon.client.deny((await pending(own, denied))[0].id);
    await own.daemon.stop('SIGKILL');
    await own.start({ config });

    expect(await reads(denied, note)).toBe('EPERM');
    expect((await own.daemon.client.approvals()).approvals).toEqual(
      expect.arrayContaining([approval, { ...denial, attempts: 2 }]),
    );
    expect(await pending(own, denied)).toEqual([]);
    const grant = await approve(own, waiting, { scope: 'session' });
    expect(await reads(waiting, note)).toBe('ok');

    await own.policy({ rules: [{ ...RULE, effect: 'Block' }] });
    expect([(await grantNow(own, grant)).state, await reads(waiting, note)]).toEqual(['suspended', 'EPERM']);
    await own.policy({ rules: [RULE] });
    expect([(await grantNow(own, grant)).state, await reads(waiting, note)]).toEqual(['active', 'ok']);
  });

  test('a grant survives a crash without regaining uses, and a stored one that was altered is dropped', async () => {
    const [session, other] = [await own.session('detected'), await own.session('detected')];
    await Promise.all([reads(session, note), reads(other, note)]);
    const grant = await approve(own, session, { scope: 'session', uses: 3 });
    const altered = await approve(own, other, { scope: 'session' });
    const fileOf = ({ id }) => join(own.stateDir, 'grants', `${id}.json`);
    const { token } = JSON.parse(fs.readFileSync(fileOf(grant), 'utf8'));
    expect(await reads(session, note)).toBe('ok');

    await own.daemon.stop('SIGKILL');
    expect(await reads(session, note)).toBe('ok');
    fs.writeFileSync(fileOf(altered), fs.readFileSync(fileOf(altered), 'utf8').replace('akg1.e', 'akg1.f'));
    await own.start({ config });

    expect(await grantNow(own, grant)).toMatchObject({ state: 'active', used: 2 });
    await expect(own.daemon.client.redeem(session.id, token)).rejects.toThrow('was redeemed before');
    expect([await reads(session, note), await reads(session, note)]).toEqual(['ok', 'EPERM']);
    expect([await grantNow(own, altered), await reads(other, note)]).toEqual([undefined, 'EPERM']);
  });
});

test('Claude Code is refused a force push, is approved from akctl, and succeeds exactly once', async () => {
  await lab.reset();
  await lab.policy(pack('default/40-destructive-git.yaml'));
  const developer = await lab.outside();
  const git = async (script: string) => {
    const { result, output } = await developer.sh(
      `git() { command git -c user.name=dev -c user.email=dev@test "$@"; }; ${script}`,
    );
    expect({ result, output }).toMatchObject({ result: 'ok' });
    return output.trim();
  };
  const rewrite = (message: string) => git(`git commit -q --amend --allow-empty -m ${message}`);
  const published = () => git('git -C ../remote.git log -1 --format=%s main');
  await git('git init -q --bare ../remote.git; git commit -q --allow-empty -m first; git push -q ../remote.git main');
  await rewrite('second');

  const push = claude().shell('git push --force ../remote.git main; echo "push ended with $?"');
  const script = [
    push,
    async () => {
      const { approval_id: id = '', outcome } = await session.alert('force-push');
      expect([outcome, await published()]).toEqual(['refused', 'first']);
      expect((await json('approve', id)).summary).toContain('exec git push --force ../remote.git main');
      return push;
    },
    async () => {
      expect(await published()).toBe('second');
      await rewrite('third');
      return push;
    },
  ];
  const agent = await startAgent(lab, claude(), script, ['agentknox', 'run', '--']);
  const session = await agent.session();

  const [REFUSED, PUSHED] = [
    /rule force-push: This can erase .*\n.*approval is pending[^]*ended with 126/,
    /forced update[^]*ended with 0/,
  ].map(expect.stringMatching);
  expect(await agent.results).toEqual([REFUSED, PUSHED, REFUSED]);
  expect(await published()).toBe('second');
});
