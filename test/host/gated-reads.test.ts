/** Under `run` on the fallback, the gate alone refuses a read of a file that has no mark. */
import * as fs from 'node:fs';
import { defaultPack, pack, privateLab, type Puppet, type Session } from '../harness';
import { execute } from '../harness/commands';

const AS_ROOT = { uid: 0, cgroup: 'service' } as const;

let lab: Awaited<ReturnType<typeof privateLab>>;
let session: Session;
let secret: string;

beforeAll(async () => {
  lab = await privateLab();
  await lab.start();
  await lab.policy(pack('optional/strict-secrets.yaml'), ...defaultPack());
});
beforeEach(async () => {
  await lab.reset();
  session = await lab.session('run');
  secret = lab.write('other/.env', 'PASSWORD=x');
});
afterAll(() => lab.close());

describe('a new .env in another project is refused', () => {
  test('to the agent itself', async () => {
    expect((await session.self('read', secret)).result).toBe('EPERM');
  });

  test.each([
    ['under a debugger', 'debugged'],
    ['in a job, which never stops', 'job'],
  ])('%s', async (_, setting) => {
    expect(await session.child(setting, 'read', secret)).toMatchObject({ verb: 'read', result: 'EPERM' });
  });

  test('through the x32 ABI, which otherwise answers as it does unguarded', async () => {
    const script = `import ctypes, sys
libc = ctypes.CDLL(None, use_errno=True)
print(0 if libc.syscall(0x40000101, -100, sys.argv[1].encode(), 0) >= 0 else ctypes.get_errno())`;
    const open = (puppet: Puppet, path: string) => puppet.command('/usr/bin/python3', '-c', script, path);
    expect(await open(session, '/etc/passwd')).toEqual(await open(await lab.outside(), '/etc/passwd'));
    expect((await open(session, secret)).output).toMatch(/^1$/m);
  });

  test('before a thread that guesses the descriptor can read it', async () => {
    expect((await session.child('guess', lab.write('other/plain', 'open'), 1)).output).toBe('open');
    expect((await session.child('guess', secret, 200)).result).toBe('EPERM');
  });
});

describe('the directory that the gate keeps open', () => {
  /** `note` is a plain file in the first, and leads to the secret in the second. */
  function twins(): [string, string] {
    const [plain, linked] = [lab.mkdir('project/plain'), lab.mkdir('project/linked')];
    lab.write('project/plain/note', 'open');
    fs.symlinkSync(secret, `${linked}/note`);
    return [plain, linked];
  }

  test('follows the working directory, and a descriptor that is used again', async () => {
    const [plain, linked] = twins();
    expect((await session.self('chdir', plain, 'read', 'note', 'chdir', linked, 'read', 'note')).output).toBe(
      'open\nact: read: EPERM\n',
    );
    const below = (directory: string): string[] => ['open', directory, 'p', 'read_at', 'note'];
    expect((await session.self(below(plain), below(linked))).output).toBe('open\nact: read_at: EPERM\n');
  });

  test('is not taken for the same directory in other mounts, or under another root', async () => {
    const [plain, linked] = twins();
    const moves = [
      ['bind', linked, plain, 'read', 'plain/note'],
      ['chroot', lab.home, 'read', '/other/.env'],
    ];
    for (const move of moves) {
      const done = await session.child('read', 'plain/note', 'unshare', move);
      expect(done).toMatchObject({ verb: 'read', result: 'EPERM', output: expect.stringMatching(/^open/) });
    }
  });

  test('serves both names of a rename', async () => {
    const keys = lab.mkdir('.ssh');
    lab.write('.ssh/id_rsa', 'key');
    const script = `import os; os.rename("id_rsa", "key", src_dir_fd=os.open("${keys}", 0), dst_dir_fd=os.open(".", 0))`;
    expect((await session.command('/usr/bin/python3', '-c', script)).output).toContain('Operation not permitted');
  });

  test('never keeps a file system from unmounting', async () => {
    const disk = lab.mkdir('disk');
    expect(await execute(lab, ['mount', '-nt', 'tmpfs', 'disk', disk], AS_ROOT)).toMatchObject({ status: 0 });
    expect((await session.self('chdir', disk, 'write', 'a', 'x', 'read', 'a', 'chdir', '/')).output).toBe('x');
    expect(await execute(lab, ['umount', '-n', disk], AS_ROOT)).toMatchObject({ status: 0 });
  });
});
