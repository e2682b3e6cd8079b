import { linkSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Rule, SystemPredicate } from '../../src/model/rule';
import { builtinRules, decide } from '../../src/policy';
import { newSession } from '../../src/policy/arming';
import { findNamedFiles } from '../../src/policy/named-files';

let top: string;
beforeEach(() => {
  top = realpathSync(mkdtempSync(join(tmpdir(), 'named-files-')));
  mkdirSync(`${top}/home/work`, { recursive: true });
});
afterEach(() => rmSync(top, { recursive: true }));

function at(path: string) {
  mkdirSync(dirname(`${top}/${path}`), { recursive: true });
  return `${top}/${path}`;
}
const make = (...paths: string[]) => paths.forEach((path) => writeFileSync(at(path), ''));
const numbered = (count: number) => Array.from({ length: count }, (_, index) => index);

function block(op: string, path: string, system: SystemPredicate = {}, fields: Partial<Rule> = {}): Rule {
  const selector = { agents: ['*'] };
  return {
    name: 'r',
    policy: 'p',
    origin: 'policy',
    effect: 'Block',
    selector,
    system: { op: [op], path: [path], ...system },
    ...fields,
  };
}

function look(...rules: Rule[]) {
  const facts = newSession('codex');
  facts.roots = [
    { kind: 'home', path: `${top}/home` },
    { kind: 'workspace', path: `${top}/home/work` },
  ];
  const set = { version: '', rules };
  const { roots, files } = findNamedFiles(set, facts);
  expect(roots.slice(0, 2)).toEqual(facts.roots);
  return {
    links: roots.slice(2).map(({ as, path }) => `${as} -> ${path.replace(`${top}/`, '')}`),
    files: files.map(({ path, linked }) => path.replace(`${top}/`, '') + (linked ? ' (linked)' : '')).sort(),
    effectOn: (action: 'read' | 'write', path: string) =>
      decide(set, { ...facts, roots }, { action, path: `${top}/${path}`, facts: [] }).effect,
  };
}

test('an anchored pattern finds its files and leaves out the exceptions', () => {
  make('home/.ssh/id_a', 'home/.ssh/id_a.pub', 'home/.ssh/config', 'etc/a/key', 'etc/b/key', 'etc/b/other');
  const { files } = look(block('read', '~/.ssh/id_*', { except: ['**/*.pub'] }), block('open', `${top}/etc/*/key`));
  expect(files).toEqual(['etc/a/key', 'etc/b/key', 'home/.ssh/id_a']);
});

test('a tree comes with its directories, whose marks cover files made later', () => {
  make('home/.aws/sso/token', 'home/work/a/secrets/x');
  expect(look(block('read', '~/.aws/**')).files).toEqual(['home/.aws', 'home/.aws/sso', 'home/.aws/sso/token']);
  expect(look(block('read', '~/.aws/*')).files).toEqual(['home/.aws', 'home/.aws/sso']);
  expect(look(block('read', '**/secrets/**')).files).toEqual(['home/work/a/secrets', 'home/work/a/secrets/x']);
  expect(look(block('read', '~')).files).toEqual(['home']);
});

test('a floating pattern is looked for in the workspace and at the top of the home', () => {
  make('home/.env', 'home/other/.env', 'home/work/a/b/.env', 'home/work/x.env', 'home/work/node_modules/p/.env');
  make('home/.kube/config', 'home/a.pem');
  const { files } = look(block('read', '**/{.env,.kube/config}'), block('read', '**.pem'));
  expect(files).toEqual(['home/.env', 'home/.kube/config', 'home/a.pem', 'home/work/a/b/.env']);
});

test('write rules name their files, and sensitive paths only those that have another hard link', () => {
  make('home/.bashrc', 'home/.zshrc', 'home/.netrc', 'home/.npmrc');
  linkSync(at('home/.bashrc'), at('copy1'));
  linkSync(at('home/.netrc'), at('copy2'));
  const builtins = builtinRules({ protectedPaths: [], protectedSockets: [] });
  expect(look(...builtins, block('write', '~/.*shrc')).files).toEqual([
    'home/.bashrc (linked)',
    'home/.netrc (linked)',
    'home/.zshrc',
  ]);
});

test.each(['exec', 'chmod', 'chown'])('a rule on %s names only files that have another hard link', (op) => {
  make('home/bin/single', 'home/bin/double');
  linkSync(at('home/bin/double'), at('twin'));
  expect(look(block(op, '~/bin/**')).files).toEqual(['home/bin/double (linked)']);
});

test('a file whose name is not UTF-8 is watched through its directory', () => {
  writeFileSync(Buffer.concat([Buffer.from(at('home/vault/a')), Buffer.of(0xff), Buffer.from('.key')]), '');
  expect(look(block('read', '~/vault/*.key')).files).toEqual(['home/vault']);
});

test('only rules that can refuse this session have files watched', () => {
  make('home/key');
  const filesWith = (fields: Partial<Rule>) => look(block('read', '~/key', {}, fields)).files;
  expect(filesWith({ effect: 'Alert' })).toEqual([]);
  expect(filesWith({ effect: 'Allow' })).toEqual([]);
  expect(filesWith({ shadow: true })).toEqual([]);
  expect(filesWith({ selector: { agents: ['gemini'] } })).toEqual([]);
  expect(filesWith({ effect: 'Kill' })).toEqual(['home/key']);
  expect(filesWith({ condition: { state: ['session.taint.tainted'] } })).toEqual(['home/key']);
});

test.each(['/**', '**', '**/*', '~/**', '${workspace}/**', '/usr/**', '/usr/lib', '/proc/**', '~/../home/a'])(
  'nothing is watched for %s',
  (pattern) => {
    make('home/a', 'home/work/b');
    expect(look(block('read', pattern)).files).toEqual([]);
  },
);

test('a file that every process opens is watched only if a rule spells it out', () => {
  expect(look(block('read', '/etc/passw*')).files).not.toContain('/etc/passwd');
  expect(look(block('read', '/etc/passwd')).files).toEqual(['/etc/passwd']);
});

test('a huge tree yields its shallowest part, and crowds out no named file', () => {
  make(...numbered(1500).map((n) => `home/big/deep/${n}`), 'home/big/top', 'home/key');
  const { files } = look(block('read', '~/big/**'), block('read', '~/key'));
  expect(files).toEqual(expect.arrayContaining(['home/big/top', 'home/big/deep', 'home/key']));
  expect(files).toHaveLength(1026);
});

test('a rule holds for the target of a link that it names or passes through', () => {
  make('vault/ssh/id_a', 'vault/ssh/notes', 'vault/b', 'vault/c');
  symlinkSync('../vault/ssh', at('home/.ssh'));
  symlinkSync('../b', at('vault/ssh/id_b'));
  symlinkSync(at('vault/c'), at('home/work/private/c'));
  const found = look(block('read', '~/.ssh/id_*'), block('read', '${workspace}/private/**'));
  expect(found.links).toEqual(['/.ssh -> vault/ssh', '/.ssh/id_b -> vault/b', '/private/c -> vault/c']);
  expect(found.files).toEqual(['home/work/private', 'vault/b', 'vault/c', 'vault/ssh/id_a']);
  expect(['ssh/id_a', 'b', 'c', 'ssh/notes'].map((path) => found.effectOn('read', `vault/${path}`))).toEqual([
    'Block',
    'Block',
    'Block',
    'Allow',
  ]);
});

test('a dangling link protects the file that a write through it would make', () => {
  symlinkSync('../dotfiles/bashrc', at('home/.bashrc'));
  expect(look(block('write', '~/.bashrc')).effectOn('write', 'dotfiles/bashrc')).toBe('Block');
});

test('loops, excepted links and links to /, /proc or /dev make no root', () => {
  const targets = { loop: 'loop', top: '/', self: '/proc/self/cwd', null: '/dev/null', spared: at('x') };
  for (const [name, target] of Object.entries(targets)) symlinkSync(target, at(`home/d/${name}`));
  expect(look(block('read', '~/d/**', { except: ['~/d/spared'] })).links).toEqual([]);
});

test('links are limited in number and length, and refusing rules come first', () => {
  for (const n of numbered(40)) symlinkSync(at(`vault/${n}`), at(`home/many/${n}`));
  for (const name of ['a'.repeat(110), 'a'.repeat(111)]) symlinkSync(at('vault/long'), at(`home/${name}`));
  const { links } = look(block('read', '~/many/*', {}, { effect: 'Audit' }), block('read', '~/a*'));
  expect(links).toHaveLength(28);
  expect(links.filter((link) => link.endsWith('long'))).toEqual([`/${'a'.repeat(110)} -> vault/long`]);
});
