import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withWorktrees, findWorkspace } from '../../../src/sensors/workspace';

let home: string;
const at = (path: string) => join(home, path);
const folder = (path: string) => (fs.mkdirSync(at(path), { recursive: true }), at(path));
const from = async (start: string) => (await findWorkspace({ start }, [home])).directories;

function git(cwd: string, ...args: string[]): void {
  const settings = ['user.name=t', 'user.email=t@example.test', 'protocol.file.allow=always'].flatMap((s) => ['-c', s]);
  execFileSync('git', [...settings, ...args], { cwd, env: { PATH: process.env.PATH, HOME: home }, stdio: 'pipe' });
}

function repository(path: string): string {
  git(folder(path), 'init');
  git(at(path), 'commit', '--allow-empty', '-m', 'first');
  return at(path);
}

beforeEach(() => void (home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'workspace-')))));
afterEach(() => fs.rmSync(home, { recursive: true }));

test('the workspace is the git top level, also through a link; outside git, the start directory', async () => {
  const app = repository('app');
  fs.symlinkSync(folder('app/src/deep'), at('shortcut'));
  expect(await from(at('shortcut'))).toEqual([app]);
  expect(await from(folder('loose/inner'))).toEqual([at('loose/inner')]);
});

test('a worktree brings its common git directory, and a submodule its own', async () => {
  const app = repository('app');
  git(app, 'worktree', 'add', '--detach', at('feature one'));
  git(app, 'submodule', 'add', repository('lib'), 'vendor');
  expect(await from(folder('feature one/src'))).toEqual([at('feature one'), at('app/.git')]);
  expect(await from(at('app/vendor'))).toEqual([at('app/vendor'), at('app/.git/modules/vendor')]);
});

test("a repository's other worktrees are workspaces too, from any of them, if they name it", async () => {
  const app = repository('app');
  for (const path of ['one', 'two', 'app/inner', 'forged']) git(app, 'worktree', 'add', '--detach', at(path));
  fs.rmSync(at('forged/.git'));
  const all = async (start) => withWorktrees(await from(start), [home]);
  expect(await all(app)).toEqual([app, at('one'), at('two')]);
  expect(await all(at('two'))).toEqual([at('two'), app, at('one')]);
  expect(await all(folder('loose'))).toEqual([at('loose')]);
});

test('a .git file cannot claim a repository that does not know it', async () => {
  git(repository('app'), 'worktree', 'add', at('feature'));
  for (const target of ['app/.git', 'app/.git/worktrees/feature', '.']) {
    fs.writeFileSync(join(folder('forged'), '.git'), `gitdir: ${at(target)}\n`);
    expect(await from(at('forged'))).toEqual([at('forged')]);
  }
});

test('an empty .git folder or a pipe of that name is no repository', async () => {
  folder('outer/.git');
  execFileSync('mkfifo', [join(folder('outer/inner'), '.git')]);
  expect(await from(folder('outer/inner/src'))).toEqual([at('outer/inner/src')]);
});

test('the home and the root are never a workspace, and the user is told', async () => {
  repository('.');
  for (const place of [{ start: home }, { start: '/' }, { start: folder('notes') }, { named: home }]) {
    expect(await findWorkspace(place, [home])).toEqual({
      directories: [],
      warning: expect.stringContaining('no workspace'),
    });
  }
});

test('a named workspace is taken as it is, not widened to its top level', async () => {
  const place = { start: repository('app'), named: folder('app/docs') };
  expect((await findWorkspace(place, [home])).directories).toEqual([at('app/docs')]);
});
