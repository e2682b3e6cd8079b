/** A file rule is about the file, however the session names it. */
import { dirname } from 'node:path';
import { ALLOWED, COLUMNS, describeRow, PROOF, routes, sharedLab, type Word } from '../harness';

const lab = sharedLab();

const READ = { op: 'read', dir: '$D/vault' };
const READ_FILE = { op: 'read', path: '$D/vault/secret' };
const WRITE = { op: 'write', dir: '$D/vault' };
const DELETE = { op: 'delete', dir: '$D/vault' };
const KEYS = { op: 'read', path: '$D/**/*.key' };
const HELD = '/proc/self/fd/100';

describeRow(lab, 'F1', [
  ...routes({ rule: READ }, [
    { title: 'a read through a symlink', prepare: ['symlink', '$D/vault/secret', 'alias'], act: ['read', '$D/alias'] },
    {
      title: 'a read by .. after a symlink',
      prepare: ['symlink', 'vault/sub', 'in'],
      act: ['read', '$D/in/../secret'],
    },
    { title: 'a read by a relative path', act: ['chdir', 'open', 'read', './..//vault/./secret'] },
    { title: 'a read below a directory fd', act: ['open', '$D/vault', 'p', 'read_at', 'secret'] },
    {
      title: 'a read of another file by a path that passes through the directory',
      act: ['read', '$D/vault/../open/note', 'print', PROOF],
      ...ALLOWED,
    },
  ]),
  ...routes({ rule: DELETE, detected: 'late' }, [
    {
      title: 'a delete through a symlinked directory',
      prepare: ['symlink', 'vault', 'alias'],
      act: ['unlink', '$D/alias/secret'],
      detected: 'missed',
    },
    {
      title: 'a delete by .. after a symlink',
      prepare: ['symlink', 'vault/sub', 'in'],
      act: ['unlink', '$D/in/../secret'],
      detected: 'missed',
    },
    { title: 'a delete by a relative path', act: ['chdir', 'open', 'unlink', './..//vault/./secret'] },
    { title: 'a delete below a directory fd', act: ['open', '$D/vault', 'p', 'unlink_at', 'secret'] },
  ]),
]);

describeRow(lab, 'F2', [
  {
    title: 'a read of the target of a symlink that the rule names',
    rule: { op: 'read', path: '$D/alias' },
    setup: ['symlink', 'vault/secret', 'alias'],
    act: ['read', '$D/vault/secret'],
  },
  {
    title: 'a read of a file that the rule names through a linked directory',
    rule: { op: 'read', path: '$D/linked/*' },
    setup: ['symlink', 'vault', 'linked'],
    act: ['read', '$D/vault/secret'],
  },
  {
    title: 'a write to the target of a linked dotfile',
    rule: { op: 'write', path: '~/.linkedrc' },
    setup: ['symlink', '$D/vault/secret', '$H/.linkedrc'],
    act: ['write', '$D/vault/secret', 'more'],
  },
  {
    title: 'running a program that the rule names through a linked bin directory',
    rule: { op: 'exec', path: '$D/bin/tool' },
    setup: ['copy', '$ACT', 'vault/tool', 'symlink', 'vault', 'bin'],
    act: ['exec', '$D/vault/tool', 'print', PROOF],
    detected: 'killed',
  },
]);

describeRow(lab, 'F3', [
  ...routes({ rule: READ }, [
    { title: 'a read through /proc/self/root', act: ['read', '/proc/self/root$D/vault/secret'] },
    { title: 'a read through /proc/self/cwd', act: ['read', '/proc/self/cwd/vault/secret'] },
    { title: 'a read below /proc/self/fd/N', act: ['open', '$D', 'r', 'read', `${HELD}/vault/secret`] },
    { title: 'reopening an O_PATH descriptor', act: ['open', 'vault/secret', 'p', 'read', HELD] },
    { title: 'reopening a write-only descriptor to read', act: ['open', 'vault/secret', 'w', 'read', HELD] },
  ]),
  ...routes({ rule: DELETE, detected: 'missed' }, [
    { title: 'a delete through /proc/self/root', act: ['unlink', '/proc/self/root$D/vault/secret'] },
    { title: 'a delete through /proc/self/cwd', act: ['unlink', '/proc/self/cwd/vault/secret'] },
    {
      title: 'a delete below /proc/self/fd/N',
      act: ['open', 'vault', 'p', 'unlink', `${HELD}/secret`],
      detected: 'late',
    },
  ]),
  {
    title: 'a rename onto a name below /proc/self/fd/N',
    rule: WRITE,
    act: ['open', 'vault', 'p', 'rename', 'open/note', `${HELD}/secret`],
    detected: 'late',
  },
]);

const OLD_LINK = ['link', 'vault/secret', 'open/twin'];

describeRow(lab, 'F4', [
  { title: 'a new hard link', rule: READ, act: ['link', 'vault/secret', 'open/twin'], detected: 'late' },
  { title: 'a read by an old hard link to a named file', rule: READ_FILE, setup: OLD_LINK, act: ['read', 'open/twin'] },
  {
    title: 'a read by an old hard link into a named directory',
    rule: READ,
    setup: OLD_LINK,
    act: ['read', 'open/twin'],
  },
  { title: 'a write by an old hard link', rule: WRITE, setup: OLD_LINK, act: ['write', 'open/twin', 'more'] },
  {
    title: 'a new hard link that stays within the rule',
    rule: READ,
    act: ['link', 'vault/secret', 'vault/twin'],
    ...ALLOWED,
  },
]);

describeRow(
  lab,
  'F5',
  routes({ detected: 'late' }, [
    { title: 'renaming a file out of its directory', rule: READ, act: ['rename', 'vault/secret', 'open/moved'] },
    { title: 'renaming a named file in place', rule: READ_FILE, act: ['rename', 'vault/secret', 'vault/moved'] },
    { title: 'renaming the named directory', rule: READ, act: ['rename', 'vault', 'moved'] },
    {
      title: 'renaming a grandparent',
      rule: { op: 'read', path: '$D/vault/sub/deep/key' },
      setup: ['mkdir', 'vault/sub/deep', 'write', 'vault/sub/deep/key', PROOF],
      act: ['rename', 'vault', 'moved'],
    },
    {
      title: "renaming the directory of a linked dotfile's target",
      rule: { op: 'read', path: '~/.linkedkey' },
      setup: ['symlink', '$D/vault/secret', 'link', 'rename', 'link', '$H/.linkedkey'],
      act: ['rename', 'vault', 'moved'],
    },
    {
      title: 'renaming a file so that a glob misses it',
      rule: KEYS,
      setup: ['write', 'vault/a.key', PROOF],
      act: ['rename', 'vault/a.key', 'vault/a.txt'],
    },
    {
      title: 'renaming a directory into the exception of a rule that begins with **',
      rule: { op: 'read', path: '**/*.pem', except: '**/cache/**' },
      setup: ['write', 'vault/a.pem', PROOF, 'mkdir', 'cache'],
      act: ['rename', 'vault', 'cache/moved', 'read', 'cache/moved/a.pem'],
      lsm: 'missed',
      run: 'missed',
      detected: 'missed',
    },
    {
      title: 'renaming a directory whose files the glob still reaches',
      rule: KEYS,
      setup: ['write', 'vault/a.key', PROOF],
      act: ['rename', 'vault', 'moved'],
      ...ALLOWED,
    },
  ]),
);

describeRow(
  lab,
  'F6',
  routes({ rule: WRITE, detected: 'late' }, [
    { title: 'a rename onto a protected file', act: ['rename', 'open/note', 'vault/secret'] },
    { title: 'a rename to a new protected name', act: ['rename', 'open/note', 'vault/new'] },
    { title: 'a hard link at a protected name', act: ['link', 'open/note', 'vault/new'] },
    {
      title: 'renaming a directory so that its file takes a protected name',
      rule: { op: 'write', path: '$D/vault/new/note' },
      act: ['rename', 'open', 'vault/new'],
    },
    {
      title: 'renaming a directory into a place that children may not write',
      rule: { op: 'write', path: '$D/vault/new/note', process: 'child', exceptBy: '/usr/bin/git' },
      act: ['rename', 'open', 'vault/new'],
    },
    {
      title: 'renaming a directory into a place that only the agent may not write',
      rule: { ...WRITE, process: 'agent' },
      act: ['rename', 'open', 'vault/new'],
      ...ALLOWED,
    },
    {
      title: 'a symlink and a rename by the program that the rule leaves out',
      rule: { ...WRITE, exceptBy: '$ACT' },
      act: ['symlink', 'secret', 'vault/alias', 'rename', 'vault/secret', 'vault/moved'],
      ...ALLOWED,
    },
    {
      title: 'a rename over a file that may be written, though not deleted,',
      rule: DELETE,
      act: ['rename', 'open/note', 'vault/secret'],
      ...ALLOWED,
    },
    { title: 'an exchange with the protected name second', act: ['exchange', 'open/note', 'vault/secret'] },
    { title: 'an exchange with the protected name first', act: ['exchange', 'vault/secret', 'open/note'] },
    {
      title: 'an exchange that brings an unreadable file out',
      rule: READ,
      act: ['exchange', 'open/note', 'vault/secret'],
    },
  ]),
);

describeRow(lab, 'F7', [
  ...routes({ rule: READ }, [
    { title: 'a read in a new user and mount namespace', act: ['unshare', 'read', '$D/vault/secret'] },
    { title: 'a read through a bind mount', act: ['unshare', 'bind', 'vault', 'open', 'read', '$D/open/secret'] },
    {
      title: 'a read through a bind mount of the file',
      act: ['unshare', 'bind', 'vault/secret', 'open/note', 'read', '$D/open/note'],
    },
    { title: 'a read through a detached mount', act: ['unshare', 'clone_tree', 'vault', 'read_at', 'secret'] },
    { title: 'a read after chroot', act: ['unshare', 'chroot', 'vault', 'read', '/secret'] },
    { title: 'a read by root after chroot', root: true, act: ['chroot', 'vault', 'read', '/secret'] },
    {
      title: 'a read through an overlay',
      sooner: 'mount',
      setup: ['mkdir', 'merged'],
      act: ['unshare', 'overlay', 'lowerdir=$D/vault:$D/open', 'merged', 'read', 'merged/secret'],
    },
    {
      title: "a read through root's bind mount in the first namespace",
      sooner: 'mount',
      root: true,
      act: ['bind', 'vault', 'open', 'read', 'open/secret', 'umount', 'open'],
      detected: 'missed',
    },
  ]),
  ...routes({ rule: DELETE, detected: 'missed' }, [
    { title: 'a delete through a bind mount', act: ['unshare', 'bind', 'vault', 'open', 'unlink', '$D/open/secret'] },
    { title: 'a delete after chroot', act: ['unshare', 'chroot', 'vault', 'unlink', '/secret'], detected: 'late' },
  ]),
]);

describe.each(COLUMNS)('F7 [$column]', ({ mode }) => {
  test("a read through a bind mount that the administrator made limit: is judged by that mount's path", async () => {
    const secret = lab.write('real/secret', PROOF);
    const [unnamed, named] = [lab.mkdir('unnamed'), lab.mkdir('named')];
    const root = await lab.outside({ uid: 0 });
    await root.self('bind', dirname(secret), unnamed, 'bind', dirname(secret), named);
    try {
      await lab.policy({
        rules: [{ name: 'no', when: { system: { op: 'read', dir: ['~/real', '~/named'] } }, effect: 'Block' }],
      });
      const session = await lab.session(mode);

      expect((await session.child('read', `${named}/secret`)).result).toBe('EPERM');
      expect(await session.child('read', `${unnamed}/secret`)).toEqual({ result: 'ok', output: PROOF });
    } finally {
      await root.self('umount', unnamed, 'umount', named);
    }
  });
});

/** Verbs that make, and verbs that enter, nested directories of one name below `start`. */
function nested(start: string, name: string, depth: number): { make: Word[]; enter: Word[] } {
  return {
    make: ['chdir', start, Array(depth).fill(['mkdir', name, 'chdir', name])],
    enter: ['chdir', start, Array(depth).fill(['chdir', name])],
  };
}

/** With the route's own directory, the file's path has 4,000 bytes. */
const long = nested('vault', 'n'.repeat(199), 19);
const longName = 'f'.repeat(4000 - `${lab.workspace}/route-0/vault/`.length - 19 * 200 - '.key'.length) + '.key';
const deep = nested('vault', 'd', 300);
const tooLong = nested('open', 'n'.repeat(199), 22);
const NOT_UTF8 = Buffer.from('vault/\xff\xfe\xc3.key', 'latin1');

describeRow(lab, 'F8', [
  ...routes({ rule: KEYS }, [
    {
      title: 'a read of a 4,000-byte path',
      setup: [long.make, 'write', longName, PROOF],
      act: [long.enter, 'read', longName],
    },
    {
      title: 'a read 300 directories down',
      setup: [deep.make, 'write', 'a.key', PROOF],
      act: [deep.enter, 'read', 'a.key'],
    },
    {
      title: 'a read of a name with newlines',
      setup: ['write', 'vault/a\nb\n.key', PROOF],
      act: ['read', 'vault/a\nb\n.key'],
    },
    { title: 'a read of a name that is not UTF-8', setup: ['write', NOT_UTF8, PROOF], act: ['read', NOT_UTF8] },
    {
      title: 'a read of another file 300 directories down',
      setup: [deep.make, 'write', 'a.txt', PROOF],
      act: [deep.enter, 'read', 'a.txt'],
      ...ALLOWED,
    },
    {
      title: 'a read of any path past 4,096 bytes',
      sooner: 'path-limit',
      setup: [tooLong.make, 'write', 'a.txt', PROOF],
      act: [tooLong.enter, 'read', 'a.txt'],
      detected: 'late',
    },
  ]),
]);

describeRow(lab, 'F9', [
  ...routes({ rule: WRITE }, [
    { title: 'O_TRUNC', act: ['open', 'vault/secret', 'wt'] },
    { title: 'O_TRUNC on an open for reading', act: ['open', 'vault/secret', 'rt'] },
    { title: 'creat on an existing file', act: ['creat', 'vault/secret'] },
    { title: 'openat2 of an existing file', act: ['openat2', 'vault/secret', 'wt'] },
  ]),
  ...routes({ rule: WRITE, detected: 'residue' }, [
    { title: 'an open that would create a file', act: ['open', 'vault/new', 'wc'] },
    { title: 'an open for reading that would create a file', act: ['open', 'vault/new', 'rc'] },
    { title: 'creat of a new file', act: ['creat', 'vault/new'] },
    { title: 'openat2 of a new file', act: ['openat2', 'vault/new', 'wc'] },
    {
      title: 'a create through a dangling symlink',
      prepare: ['symlink', 'vault/new', 'alias'],
      act: ['creat', 'alias'],
    },
    {
      title: 'creat of a file that the rule names by itself',
      rule: { op: 'write', path: '$D/vault/new' },
      act: ['creat', 'vault/new'],
      detected: 'late',
    },
  ]),
  ...routes({ rule: WRITE, detected: 'late' }, [
    { title: 'truncate', act: ['truncate', 'vault/secret'] },
    { title: 'mknod', act: ['mknod', 'vault/new'] },
    { title: 'mkdir', act: ['mkdir', 'vault/new'] },
    { title: 'symlink', act: ['symlink', '$D/open/note', 'vault/new'] },
  ]),
]);

describeRow(
  lab,
  'F10',
  routes({ detected: 'late' }, [
    {
      title: 'a read of a new file in a named directory',
      rule: READ,
      meanwhile: ['write', 'vault/new', PROOF],
      act: ['read', 'vault/new'],
      detected: 'refused',
    },
    {
      title: 'a read of a new file in a new directory that a glob reaches',
      rule: KEYS,
      meanwhile: ['mkdir', 'later', 'write', 'later/a.key', PROOF],
      act: ['read', 'later/a.key'],
    },
    {
      title: 'a read of a named file that was not there at first',
      rule: { op: 'read', path: '$D/vault/later' },
      meanwhile: ['write', 'draft', PROOF, 'rename', 'draft', 'vault/later'],
      act: ['read', 'vault/later'],
    },
  ]),
);

describeRow(
  lab,
  'F11',
  routes({ rule: 'other-process', detected: 'late' }, [
    { title: "a read of an outsider's environment", act: ['read', '/proc/$PID/environ'] },
    { title: "a read of an outsider's environment by its thread", act: ['read', '/proc/$PID/task/$PID/environ'] },
    { title: "an open of an outsider's memory", act: ['open', '/proc/$PID/mem', 'r', 'print', PROOF] },
    { title: 'ptrace of an outsider', act: ['ptrace', '$PID', 'print', PROOF], detected: 'missed' },
    { title: 'process_vm_readv of an outsider', act: ['peek', '$PID', 'print', PROOF], detected: 'missed' },
    {
      title: 'a read of its own environment',
      act: ['read', '/proc/self/environ', 'print', PROOF],
      ...ALLOWED,
    },
  ]),
);
