/** The default pack and the built-in rules mean the same on every distribution's layout. */
import { packagePath } from '../../../src/model/package-path';
import { decide } from '../../../src/policy';
import { checkPolicies } from '../../../src/policy/check';
import { session } from './fixture';

const { set } = checkPolicies([packagePath('policies', 'default')]);
const roots = [
  { kind: 'home', path: '/home/dev' },
  { kind: 'workspace', path: '/home/dev/app' },
];
const judge = (action: string, path: string, ...by: string[]) =>
  decide(set, { ...session, roots }, { action, path, by, facts: ['child', 'preexisting'] });

test.each(['/usr/bin/gnurm', '/usr/lib/cargo/bin/coreutils/rm', '/usr/bin/uu-rm', '/bin/rm.coreutils'])(
  '%s may not list the home',
  (rm) => expect(judge('read', '/home/dev', rm).effect).toBe('Block'),
);

test.each([
  ['.npmrc', '/usr/lib/node_modules_22/npm/bin/npm-cli.js'],
  ['.npmrc', '/usr/lib64/node_modules/npm22/bin/npm-cli.js'],
  ['.npmrc', '/usr/share/nodejs/npm/bin/npm-cli.js'],
  ['.netrc', '/usr/libexec/git-core/git-remote-http'],
  ['.netrc', '/usr/libexec/git/git-remote-http'],
  ['.netrc', '/usr/lib/git/git-remote-http'],
])('~/%s is open to %s, and does not taint its session', (file, tool) => {
  const decision = judge('read', `/home/dev/${file}`, tool);
  expect(decision.effect).toBe('Allow');
  expect(decision.signals).toContain('spared');
});

test.each([
  ['app/.env', '/usr/libexec/git/git', 'Allow'],
  ['.gnupg/private-keys-v1.d/a.key', '/usr/local/bin/gpg-agent', 'Allow'],
  ['.npmrc', '/usr/lib/node_modules_22/other/bin/cli.js', 'Ask'],
  ['.ssh/id_ed25519', '/nix/store/abc-openssh/bin/ssh', 'Allow'],
])('a read of ~/%s by %s: %s', (file, tool, effect) => {
  expect(judge('read', `/home/dev/${file}`, tool).effect).toBe(effect);
});

test.each([
  '/etc/bashrc',
  '/etc/zshrc',
  '/etc/bash/bashrc',
  '/etc/profile.local',
  '/usr/etc/profile.d/a.sh',
  '/etc/rc.d/rc.local',
  '/etc/crontabs/root',
  '/var/spool/atjobs/a1',
  '/lib/systemd/system/a.service',
])('%s may not be written', (path) => expect(judge('write', path, '/usr/bin/tee').effect).toBe('Block'));

test.each(['/run/screens/S-dev/1.a', '/run/uscreens/S-dev/1.a'])('%s is a way out', (path) => {
  expect(judge('connect', path, '/usr/bin/screen').effect).toBe('Block');
});
