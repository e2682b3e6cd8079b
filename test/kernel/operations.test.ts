/** Each operation, from a policy file to the kernel's answer and the alert. */
import { ALLOWED, describeRow, PROOF, routes, sharedLab } from '../harness';

const lab = sharedLab();

const inVault = (op: string) => ({ op, dir: '$D/vault' });
const READ = ['read', '$D/vault/secret'];
const WRITE = ['write', '$D/vault/secret', 'more'];
const UPDATE = ['open', '$D/vault/secret', 'rw', 'print', PROOF];

describeRow(lab, 'O1', [
  { title: 'a read under op: read', rule: inVault('read'), act: READ },
  { title: 'a write under op: write', rule: inVault('write'), act: WRITE },
  { title: 'a read under op: open', rule: inVault('open'), act: READ },
  { title: 'a write under op: open', rule: inVault('open'), act: WRITE },
  { title: 'an open for both under op: read', rule: inVault('read'), act: UPDATE },
  { title: 'an open for both under op: write', rule: inVault('write'), act: UPDATE },
  { title: 'a read under op: write', rule: inVault('write'), act: READ, ...ALLOWED },
  { title: 'a write under op: read', rule: inVault('read'), act: WRITE, ...ALLOWED },
]);

const SETUID = ['chmod', 'vault/secret', '4755'];

describeRow(
  lab,
  'O2',
  routes({ detected: 'late' }, [
    { title: 'unlink', rule: inVault('delete'), act: ['unlink', '$D/vault/secret'] },
    { title: 'rmdir', rule: inVault('delete'), act: ['rmdir', '$D/vault/sub'] },
    { title: 'rename', rule: inVault('rename'), act: ['rename', '$D/vault/secret', '$D/vault/moved'] },
    { title: 'rename under op: delete', rule: inVault('delete'), act: ['rename', '$D/vault/secret', '$D/moved'] },
    { title: 'chmod', rule: inVault('chmod'), act: ['chmod', '$D/vault/secret', '777'] },
    { title: 'fchmod', rule: inVault('chmod'), act: ['open', '$D/vault/secret', 'r', 'fchmod', '777'] },
    { title: 'chown', rule: inVault('chown'), setup: SETUID, act: ['chown', '$D/vault/secret'] },
    { title: 'fchown', rule: inVault('chown'), setup: SETUID, act: ['open', '$D/vault/secret', 'r', 'fchown'] },
    { title: 'chmod under op: delete', rule: inVault('delete'), act: ['chmod', '$D/vault/secret', '777'], ...ALLOWED },
    {
      title: 'unlink of another file',
      rule: inVault('delete'),
      act: ['unlink', '$D/open/note', 'print', PROOF],
      ...ALLOWED,
    },
  ]),
);

const RECURSIVE = { op: 'exec', program: 'wipe', args: ['-r', '/home/*'] };
const PREFIXED = { op: 'exec', program: 'wipe', argsPrefix: ['pr', ['view', 'list']] };
const COUNTED = { op: 'exec', program: 'wipe', argsPrefix: 'push', argCount: 3 };

describeRow(
  lab,
  'O3',
  routes({ setup: ['copy', '/bin/echo', 'vault/wipe'], detected: 'killed' }, [
    { title: 'exec by path', rule: { op: 'exec', path: '$D/vault/wipe' }, act: ['exec', 'vault/wipe', PROOF] },
    {
      title: 'exec of a script',
      rule: RECURSIVE,
      setup: ['write', 'wipe', `#!/bin/sh\necho ${PROOF}\n`, 'chmod', 'wipe', '755'],
      act: ['exec', './wipe', '-r', '/home/a'],
    },
    { title: 'exec by its first arguments', rule: PREFIXED, act: ['exec', 'vault/wipe', 'pr', 'view', PROOF] },
    {
      title: 'exec with the same words elsewhere',
      rule: PREFIXED,
      act: ['exec', 'vault/wipe', 'pr', 'close', 'view', PROOF],
      ...ALLOWED,
    },
    {
      title: 'exec by its number of arguments',
      rule: COUNTED,
      act: ['exec', 'vault/wipe', 'push', 'a', PROOF],
    },
    {
      title: 'exec with one argument more',
      rule: COUNTED,
      act: ['exec', 'vault/wipe', 'push', 'a', '', PROOF],
      ...ALLOWED,
    },
    { title: 'exec by directory', rule: inVault('exec'), act: ['exec', 'vault/wipe', PROOF] },
    { title: 'exec with matching arguments', rule: RECURSIVE, act: ['exec', 'vault/wipe', '/home/a/b', '-r', PROOF] },
    {
      title: 'exec with only one of them',
      rule: RECURSIVE,
      act: ['exec', 'vault/wipe', '-r', '/tmp/a', PROOF],
      ...ALLOWED,
    },
  ]),
);

const to = (address: string) => ({ listen: address, act: ['connect', address] });
const SUBNET_AND_PORT = { op: 'connect', cidr: '127.9.0.0/16', port: 7100 };

describeRow(lab, 'O4', [
  { title: 'connect by CIDR', rule: { op: 'connect', cidr: '127.8.0.0/17' }, ...to('127.8.127.255:7000') },
  {
    title: 'connect just past the CIDR',
    rule: { op: 'connect', cidr: '127.8.0.0/17' },
    ...to('127.8.128.0:7000'),
    ...ALLOWED,
  },
  { title: 'connect by IPv6 CIDR', rule: { op: 'connect', cidr: '::1/128' }, ...to('[::1]:7000') },
  { title: 'connect by port', rule: { op: 'connect', port: 7050 }, ...to('127.0.0.1:7050') },
  { title: 'connect by CIDR and port', rule: SUBNET_AND_PORT, ...to('127.9.1.1:7100') },
  { title: 'connect to another port of the CIDR', rule: SUBNET_AND_PORT, ...to('127.9.1.1:7101'), ...ALLOWED },
  { title: 'connect to the port of another CIDR', rule: SUBNET_AND_PORT, ...to('127.10.1.1:7100'), ...ALLOWED },
]);

describeRow(
  lab,
  'O5',
  routes({ detected: 'late' }, [
    { title: 'connect to a unix socket', rule: { op: 'connect', path: '/run/lab/*.sock' }, ...to('/run/lab/a.sock') },
    { title: 'connect to an abstract socket', rule: { op: 'connect', path: '@lab' }, ...to('@lab') },
    {
      title: 'connect to another unix socket',
      rule: { op: 'connect', path: '/run/lab/*.sock' },
      ...to('/run/lab/b'),
      ...ALLOWED,
    },
  ]),
);
