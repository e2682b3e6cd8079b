/** The fallback on arm64, where the gate's filter, the calls' numbers and the signal frames all differ. */
import { existsSync, readFileSync } from 'node:fs';
import { packagePath } from '../../src/model/package-path';
import { defaultPack, privateLab, type Session } from '../harness';
import { furnishForMainJob, testMainJob } from '../harness/main-job';

const LOCKED = { name: 'locked', when: { system: { op: 'write', path: '**/locked/*' } }, effect: 'Block' };

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;

const program32 = (set: string) => lab.write(set, readFileSync(packagePath(`build/signalled-${set}`)), 0o755);

beforeAll(async () => {
  lab = await privateLab();
  furnishForMainJob(lab);
  lab.mkdir('project/locked');
  lab.writePolicy(...defaultPack(), { rules: [LOCKED] });
  await lab.start({ config: { enforcerBackend: 'fallback' } });
  session = await lab.session('run');
});
afterAll(() => lab.close());

describe('under run', () => {
  testMainJob(() => ({ lab, session }));

  test('a rename is refused by its new name', async () => {
    expect((await session.sh('touch made && mv made locked/moved')).output).toContain('Operation not permitted');
    await session.alert('locked');
    expect(existsSync(`${lab.workspace}/locked/moved`)).toBe(false);
  });

  test('a 32-bit program is refused too', async () => {
    expect((await session.sh(`cd locked && exec ${program32('arm')}`)).result).toBe('exit 1');
    await session.alert('locked');
  });

  test.each(['signalled changes', 'nest_handlers signalled changes'])(
    'a signal makes no call fail: %s',
    async (verbs) => {
      expect(await session.child(verbs.split(' '))).toEqual({ result: 'ok', output: 'interrupted' });
    },
  );

  test.each(['arm', 'thumb'])('a signal makes no call fail in 32-bit %s code', async (set) => {
    expect(await session.command(program32(set))).toEqual({ result: 'ok', output: '' });
  });
});

describe('in a detected session', () => {
  let detected: Session;
  beforeAll(async () => void (detected = await lab.session('detected')));

  test('a marked file is refused', async () => {
    expect((await detected.child('read', `${lab.home}/.ssh/id_ed25519`)).result).toBe('EPERM');
  });

  // `rm -r` names each file by its directory's descriptor, in the register that the result overwrites.
  test('a delete is reported by its whole path, and its process is killed', async () => {
    const path = lab.write('papers/draft');
    expect((await detected.command('rm', '-r', `${lab.home}/papers`)).result).toBe('SIGKILL');
    expect((await detected.alert('delete-in-home')).syscall?.resource).toBe(path);
  });
});
