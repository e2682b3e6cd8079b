/** The kernel goes on enforcing when the daemon stops, and the next daemon carries on. */
import { closeSync, copyFileSync, existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { native } from '../../native/binding';
import { decodeEvents } from '../../src/sensors/ring-decoder';
import { COLUMNS, inGuest, isRunning, privateLab, type Puppet, type Session, until } from '../harness';
import { pinFolders, readRule, servicePids, whileFrozen } from '../harness/enforcer';
import { at, connectRule, startSink, TAINT_RULE } from '../harness/network';

const NAMED = at('192.0.2.1');
const UNNAMED = at('192.0.2.2');

const FREE = { read: 'ok', exec: 'ok', named: 'ok', unnamed: 'ok' };
const GUARDED = { read: 'EPERM', exec: expect.stringMatching(/^(EPERM|SIGKILL)$/), named: 'EPERM', unnamed: 'ok' };
const TAINTED = { ...GUARDED, unnamed: 'EPERM' };

describe.each(COLUMNS)('S2 [$column]', ({ mode }) => {
  let lab: Awaited<ReturnType<typeof privateLab>>;
  let control: Puppet;
  let key: string;
  let secret: string;
  let tool: string;

  const verdicts = async (puppet: Puppet) => ({
    read: (await puppet.child('read', key)).result,
    exec: (await puppet.command(tool)).result,
    named: (await puppet.child('connect', NAMED)).result,
    unnamed: (await puppet.child('connect', UNNAMED)).result,
  });

  async function taintedSession(): Promise<Session> {
    const session = await lab.session(mode);
    await session.child('read', secret);
    return session;
  }

  /** An agent that starts while no daemon is there to report it. */
  function unreportedAgent(): Promise<Puppet> {
    const agent = join(lab.site.dir, 'agents/codex');
    if (!existsSync(agent)) copyFileSync(lab.act, agent);
    return lab.puppet([agent, 'serve']);
  }

  beforeAll(async () => {
    lab = await privateLab();
    await lab.start();
    await startSink(lab);
    control = await lab.outside();
    [key, secret, tool] = [lab.write('vault/item'), lab.write('project/.env', 'A=1'), lab.program('bin/tool')];
    const noTool = { name: 'no-tool', effect: 'Block', when: { system: { op: 'exec', program: 'tool' } } };
    const named = connectRule('named', 'Block', { cidr: '192.0.2.1/32' });
    await lab.policy({ rules: [readRule('no-key', 'Block', key), noTool, named, TAINT_RULE] });
  });
  afterAll(() => lab.close());

  test('verdicts and taint go on while the daemon is stopped by SIGSTOP, and the alerts follow', async () => {
    const session = await lab.session(mode);
    process.kill(lab.daemon.pid, 'SIGSTOP');
    try {
      expect(await verdicts(session)).toEqual(GUARDED);
      await session.child('read', secret);
      expect(await verdicts(session)).toEqual(TAINTED);
      expect(await verdicts(control)).toEqual(FREE);
    } finally {
      process.kill(lab.daemon.pid, 'SIGCONT');
    }
    for (const rule of ['no-key', 'no-tool', 'named', TAINT_RULE.name]) await session.alert(rule);
  });

  test('events that a dead daemon took and did not log are counted, and those left in the rings are not', async () => {
    const session = await lab.session(mode);
    await lab.daemon.client.inspect(session.id);
    const before = (await lab.daemon.client.status()).losses.crash;
    await lab.daemon.stop('SIGKILL');
    await session.self('repeat', 50, 'read', tool);
    const fd = native.openPin(lab.inside(join(pinFolders(lab)[0], 'maps/bulk')));
    const ring = new native.Ring(fd);
    const taken = decodeEvents(ring.take(1 << 20), 0).length;
    ring.close();
    closeSync(fd);
    await session.self('repeat', 20, 'read', tool);
    const { client } = await lab.start();
    expect(taken).toBeGreaterThanOrEqual(50);
    expect((await client.status()).losses.crash - before).toBe(taken);
    expect((await client.inspect(session.id)).session.losses).toEqual({ crash: taken });
    await session.close();
  });

  describe.each(['SIGKILL', 'SIGTERM'] as const)('after %s', (signal) => {
    let clean: Session;
    let tainted: Session;
    let taintedMeanwhile: Session;
    let newcomer: Puppet;
    let prober: Session;

    beforeAll(async () => {
      [clean, taintedMeanwhile, prober] = [await lab.session(mode), await lab.session(mode), await lab.session(mode)];
      tainted = await taintedSession();
      await prober.self('loop', inGuest ? 100_000 : 5000, 'connect', NAMED);
      await lab.daemon.stop(signal);
    });

    test('verdicts and taint go on with no daemon', async () => {
      expect(await verdicts(clean)).toEqual(GUARDED);
      expect(await verdicts(tainted)).toEqual(TAINTED);
      await taintedMeanwhile.child('read', secret);
      expect(await verdicts(taintedMeanwhile)).toEqual(TAINTED);
      expect(await verdicts(control)).toEqual(FREE);
    });

    test('an agent that starts with no daemon is enrolled', async () => {
      newcomer = await unreportedAgent();
      expect(await verdicts(newcomer)).toMatchObject({ exec: GUARDED.exec, named: 'EPERM', unnamed: 'ok' });
    });

    test('a restart adopts the sessions with their ids, taint and states, and leaves no gap', async () => {
      const { client } = await lab.start();
      const { passed, failed } = JSON.parse((await prober.self('stop')).output);
      expect({ passed, tried: failed > 0 }).toEqual({ passed: 0, tried: true });

      const statesOf = async ({ id }: Session) => (await client.inspect(id)).states;
      expect(await statesOf(clean)).toEqual(
        expect.arrayContaining(['session.lifecycle.active', 'session.taint.clean']),
      );
      expect(await verdicts(clean)).toEqual(GUARDED);
      for (const session of [tainted, taintedMeanwhile]) {
        expect(await statesOf(session)).toContain('session.taint.tainted');
        expect(await verdicts(session)).toEqual(TAINTED);
      }
      const adopted = (await client.sessions()).find(({ root_pid }) => root_pid === newcomer.pid);
      expect(adopted).toMatchObject({ agent: 'codex', state: 'active' });
    });

    test('the new daemon reports what was refused while there was none, and commands the sessions', async () => {
      const { client } = lab.daemon;
      const { session } = await client.inspect(taintedMeanwhile.id);
      // Four refusals with no daemon, and four since.
      expect(session.blocks).toBe(8);
      await client.untaint(tainted.id);
      expect(await verdicts(tainted)).toEqual(GUARDED);
    });
  });

  if (!inGuest) {
    test('a stalled gate is killed by its watchdog, so an opener outside the session goes on', async () => {
      const session = await lab.session(mode);
      const [gate] = servicePids(lab, 'gate');
      await whileFrozen(lab, gate, async () => {
        expect(await control.self('read', key)).toMatchObject({ result: 'ok' });
        await until('the stalled gate to be gone', () => !isRunning(gate));
      });

      await until('the new gate to refuse', async () => (await session.child('read', key)).result === 'EPERM');
      expect(await verdicts(session)).toEqual(GUARDED);
      expect(await verdicts(await lab.session(mode))).toEqual(GUARDED);
    });
  }

  test('pins of another layout are replaced, and their sessions carried over as tainted', async () => {
    const session = await lab.session(mode);
    await lab.daemon.stop();
    const [current] = pinFolders(lab);
    renameSync(lab.inside(current), lab.inside(current.replace(/\d+$/, '9999')));
    const { client } = await lab.start();

    expect(pinFolders(lab)).toEqual([current]);
    const carried = (await client.sessions()).find((view) => view.root_pid === session.pid && view.state === 'active');
    expect(carried).toMatchObject({ tainted: true });
    expect(await verdicts(session)).toEqual(TAINTED);
    await client.untaint(carried!.id);
    expect(await verdicts(session)).toEqual(GUARDED);
    if (mode !== 'run') return;

    // The seccomp listener has gone with the session to its new serial, where the next daemon looks for it.
    await lab.daemon.stop();
    await lab.start();
    expect(await verdicts(session)).toEqual(GUARDED);
  });

  test('agentknox unload leaves no pin, mount, gate or verdict', async () => {
    const session = await lab.session('detected');
    await lab.daemon.stop();
    expect(await verdicts(session)).toEqual(GUARDED);

    const root = await lab.outside({ uid: 0, cgroup: 'service' });
    expect(await root.command('agentknox', 'unload')).toMatchObject({ result: 'ok' });
    expect(pinFolders(lab)).toEqual([]);
    expect(readFileSync(`/proc/${lab.site.holder}/mounts`, 'utf8')).not.toContain(lab.stateDir);
    await until('the gate to go', () => ['gate', 'gate-watchdog'].every((name) => !servicePids(lab, name).length));
    await until('the programs to detach', async () => (await session.child('connect', NAMED)).result === 'ok');
    expect(await verdicts(session)).toEqual(FREE);
    expect(await verdicts(await unreportedAgent())).toEqual(FREE);
  });
});
