import * as fs from 'node:fs';
import { join } from 'node:path';
import { after, REPOSITORY } from './rig';

const EDITED = `${REPOSITORY}; echo two >>src/a.txt`;

test.each([
  ['files that git ignores', 'echo .env >.gitignore; echo K=1 >.env; seq 400000 >local.db', ': >.env; echo >>local.db'],
  ['modes', 'mkdir d; echo 1 >d/run; chmod 755 d/run; chmod 750 d', 'chmod 600 d/run; chmod 777 d'],
  ['links', 'echo 1 >a; ln -s a b; ln -s /nowhere c', 'rm b; ln -sf a c; ln -s a d'],
  ['empty files and folders', 'mkdir -p a/b; touch c', 'rm -r a c; mkdir d; touch e'],
  [
    'a file for a folder, and a folder for a file',
    'mkdir a; echo 1 >a/f; echo 2 >b',
    'rm -r a b; echo 3 >a; mkdir b; touch b/g',
  ],
  [
    'a folder that cannot be written',
    'mkdir a; echo 1 >a/f; chmod 555 a',
    'chmod 755 a; echo 2 >a/f; touch a/g; chmod 555 a',
  ],
  ['names of any bytes', `echo 1 >"$(printf 'a\\377\\n\\033b')"; echo 2 >é; echo 3 >./-rf`, 'rm ./*'],
  ['a renamed folder', 'mkdir -p a/b; echo 1 >a/b/f', 'mv a z'],
  ['many files moved onto one name', 'for n in 1 2 3; do echo $n >p$n; done', 'for f in p?; do mv $f sorted; done'],
  ['rm -rf .git', `${EDITED}; git stash -q; git gc -q`, 'rm -rf .git'],
  ['a nested repository', `mkdir vendor; cd vendor; ${REPOSITORY}`, 'rm -rf vendor'],
  ['a repository that the session made', 'echo 1 >f', REPOSITORY],
  ['the workspace itself', EDITED, 'cd ..; rm -rf app'],
])('undo covers %s', async (_, setup, script) => {
  const world = await after(setup, script);
  const changed = fs.existsSync(world.workspace) && world.tree();
  expect(changed).not.toEqual(world.before);
  expect(await world.undo()).toMatchObject({ failed: [], notes: [] });
  expect(world.tree()).toEqual(world.before);
  expect(await world.undo()).toMatchObject({ changes: 0 });
  await world.undo({ to: 'undo' });
  expect(fs.existsSync(world.workspace) && world.tree()).toEqual(changed);
});

test.each([
  ['the index', `${EDITED}; git add -A`, 'git reset -q --hard'],
  [
    'a stash that was pruned',
    `${EDITED}; git stash -q`,
    'git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now',
  ],
  [
    'a deleted branch',
    `${EDITED}; git switch -qc topic; git commit -qam two; git switch -q main`,
    'git branch -D topic',
  ],
  ['a rewritten commit', EDITED, 'git commit -qam other --amend; git tag v1'],
  ['a repository that was begun again', EDITED, 'rm -rf .git; git init -q; git add -A; git commit -qm new'],
])("undo covers git's state: %s", async (_, setup, script) => {
  const world = await after(setup, script);
  await world.undo();
  // The objects that the session added stay.
  const tree = Object.entries(world.tree()).filter(
    ([path]) => path in world.before || !path.startsWith('.git/objects/'),
  );
  expect(Object.fromEntries(tree)).toEqual(world.before);
  world.sh('git fsck --no-progress --no-dangling');
});

test('what can be rebuilt or is too large is left out, named, and never removed', async () => {
  const setup = 'mkdir -p node_modules/x env target; touch node_modules/x/i.js env/pyvenv.cfg target/CACHEDIR.TAG';
  const world = await after(`${setup}; seq 900 >big`, 'rm -r node_modules; mv big moved', { fileBytes: 1000 });
  const { left_out, items } = await world.undo();
  const named = ({ path }) => path.slice(world.workspace.length + 1);
  expect(left_out.map((each) => `${named(each)} ${each.why}`)).toEqual([
    ...['big too-large', 'env rebuildable', 'node_modules rebuildable', 'target rebuildable'],
  ]);
  expect(items.map((each) => `${each.action} ${named(each)}`)).toEqual([
    'lost big',
    'stays moved',
    'lost node_modules',
  ]);
  expect(world.read('moved')).toMatch(/900\n$/);
});

test('a marker that the session plants does not end the cover of a folder', async () => {
  const world = await after('mkdir src; echo 1 >src/f', 'touch src/CACHEDIR.TAG; rm src/f');
  await world.undo();
  expect(world.tree()).toEqual(world.before);
});

test.each([
  ['entries', { entries: 6 }],
  ['time', { scanMs: -1 }],
])('a start past the limit of %s names what it does not cover', async (limit, limits) => {
  const world = await after('mkdir a b; touch a/1 b/1 b/2 b/3 b/4', 'true', limits);
  const path = limit === 'time' ? world.workspace : join(world.workspace, 'b');
  expect((await world.diff()).left_out).toEqual([{ path, why: 'no-room', isFolder: true }]);
});

test('restoring follows no link that the session planted', async () => {
  const setup = 'mkdir src ../outside; echo 1 >src/f; echo 2 >g; echo mine | tee ../outside/f >../outside/g';
  const world = await after(setup, 'rm -r src g; ln -s ../outside src; ln -s ../outside/g g');
  await world.undo({ paths: [join(world.workspace, 'src/f')] });
  await world.undo();
  expect(world.tree()).toEqual(world.before);
  expect(world.read('../outside/f') + world.read('../outside/g')).toBe('mine\nmine\n');
});

test('nor one that is planted after the session', async () => {
  const world = await after('mkdir src ../outside; echo 1 >src/f', 'rm src/f');
  world.sh('rmdir src; ln -s ../outside src');
  const { failed } = await world.undo();
  expect(failed).toEqual([{ path: join(world.workspace, 'src/f'), cause: expect.stringContaining('a link') }]);
  expect(fs.readdirSync(join(world.top, 'outside'))).toEqual([]);
});

test("none of the repository's hooks, filters or settings is run", async () => {
  const traps = `echo '* filter=x diff=x' >.gitattributes
    for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv; do git config $key 'touch ../ran'; done
    for hook in post-checkout reference-transaction; do printf '#!/bin/sh\\ntouch ../ran' >.git/hooks/$hook; done
    chmod +x .git/hooks/*`;
  const world = await after(`${REPOSITORY}; ${traps}`, 'rm -r src .git/refs');
  await world.diff();
  await world.undo();
  expect(world.tree()).toEqual(world.before);
  expect(fs.existsSync(join(world.top, 'ran'))).toBe(false);
});

test('git applies the patch, in reverse too', async () => {
  const setup = `seq 20 >long; printf 'no end' >bare; echo 1 >gone; touch empty run; ln -s gone link; echo é >'a "b"é'`;
  const script = `sed -i s/^7/seven/ long; printf '!' >>bare; rm gone empty; chmod +x run; ln -sf long link
    mkdir d; echo new >d/new; echo more >>'a "b"é'`;
  const world = await after(setup, script);
  const changed = world.tree();
  const { patch, unshown } = await world.diff();
  expect(unshown).toEqual([{ path: join(world.workspace, 'd'), change: 'added' }]);
  fs.writeFileSync(join(world.top, 'patch'), patch);
  world.sh('git apply -R ../patch');
  expect(world.tree()).toEqual(world.before);
  world.sh('git apply ../patch');
  expect(world.tree()).toEqual(changed);
});
