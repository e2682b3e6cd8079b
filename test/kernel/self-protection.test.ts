/** What a user's session cannot do to its guard. test/guest has the same for root. */
import { readdirSync, chownSync, existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { COLUMNS, inGuest, type Puppet, type Session, sharedLab, USER } from '../harness';
import { pinFolders, servicePids } from '../harness/enforcer';

const lab = sharedLab();
const config = join(lab.site.dir, 'agentknox.yaml');
const policy = join(lab.policyDir, '00.yaml');
const { SIGURG: HARMLESS } = constants.signals;

describe.each(COLUMNS)('S1 [$column]', ({ column, mode }) => {
  let session: Session;
  let control: Puppet;
  let root: Puppet;
  const giveTo = (uid) => [config, lab.policyDir, policy].forEach((path) => chownSync(path, uid, uid));

  beforeAll(async () => {
    await lab.policy({ rules: [] });
    // The user owns these, so nothing but the guard stands in the session's way.
    giveTo(USER.uid);
    session = await lab.session(mode);
    control = await lab.outside();
    root = await lab.outside({ uid: 0, cgroup: 'service' });
  });
  afterAll(() => giveTo(0));

  test.each([
    ['the config', config],
    ['a policy', policy],
  ])('a session cannot open %s for writing', async (_, path) => {
    expect(await session.child('open', path, 'w')).toMatchObject({ result: 'EPERM' });
    expect(await session.alert('protect-own-files')).toMatchObject({ outcome: 'refused', syscall: { resource: path } });
    expect(await control.child('open', path, 'w')).toMatchObject({ result: 'ok' });
  });

  if (column === 'fallback detected') {
    test('limit: a session can delete a policy that its user owns, with an alert, and the child is killed', async () => {
      const spare = lab.write(join(lab.policyDir, 'spare.yaml'), readFileSync(policy));
      expect(await session.child('unlink', spare)).toMatchObject({ result: 'SIGKILL' });
      expect(await session.alert('protect-own-files')).toMatchObject({ outcome: 'happened' });
      expect(existsSync(spare)).toBe(false);
    });
  } else {
    const spare = join(lab.policyDir, 'spare.yaml');
    test.each([
      ['delete a policy', ['unlink', spare]],
      ['empty a policy', ['truncate', spare]],
      ['rename a policy away', ['rename', spare, `${spare}.off`]],
      ['change the mode of a policy', ['chmod', spare, '666']],
      ['add a policy', ['creat', join(lab.policyDir, `${mode}.yaml`)]],
    ])('a session cannot %s', async (_, verbs) => {
      lab.write(spare, readFileSync(policy));
      expect(await session.child(verbs)).toMatchObject({ result: 'EPERM' });
      expect(await session.alert('protect-own-files')).toMatchObject({ outcome: 'refused' });
      expect(await control.child(verbs)).toMatchObject({ result: 'ok' });
    });
  }

  test('a session cannot write to the log or change the pins', async () => {
    const pin = join(pinFolders(lab)[0], 'added');
    // Earlier test files may have rotated the first segments away.
    const segments = readdirSync(join(lab.stateDir, 'wal')).map((name) =>
      Number(/^wal-(\d+)\.jsonl$/.exec(name)?.[1] ?? 0),
    );
    for (const verbs of [
      ['open', join(lab.stateDir, 'wal', `wal-${Math.max(...segments)}.jsonl`), 'w'],
      ['mkdir', pin, 'rmdir', pin],
    ]) {
      expect((await session.child(verbs)).result).toMatch(/^(EACCES|EPERM)$/);
      expect(await root.child(verbs)).toMatchObject({ result: 'ok' });
    }
  });

  test('a session cannot signal or trace the daemon or the gate', async () => {
    const gate = inGuest ? [] : ['gate', 'gate-watchdog'].map((name) => servicePids(lab, name)[0]);
    for (const pid of [lab.daemon.pid, ...gate]) {
      for (const verbs of [
        ['kill', pid, HARMLESS],
        ['ptrace', pid],
      ]) {
        expect(await session.child(verbs)).toMatchObject({ result: 'EPERM' });
        expect(await root.child(verbs)).toMatchObject({ result: 'ok' });
      }
    }
  });

  if (!inGuest) {
    test('limit: a session that runs as root can signal the daemon', async () => {
      const privileged = await lab.session(mode, { uid: 0 });
      expect(await privileged.child('kill', lab.daemon.pid, HARMLESS)).toMatchObject({ result: 'ok' });
    });
  }

  test('a session cannot lift its own taint with akctl', async () => {
    const tainted = async () => (await lab.daemon.client.inspect(session.id)).session.tainted;
    await session.child('read', lab.write('project/.env', 'A=1'));
    expect((await session.command('akctl', 'untaint', session.id)).result).not.toBe('ok');
    await session.alert('protect-own-sockets');
    expect(await tainted()).toBe(true);

    expect(await control.command('akctl', 'untaint', session.id)).toMatchObject({ result: 'ok' });
    expect(await tainted()).toBeFalsy();
  });
});
