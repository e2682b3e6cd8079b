/** What the user did meanwhile stays. */
import { join } from 'node:path';
import fc from 'fast-check';
import { describeUndone, undoRows } from '../../../src/model/undo-words';
import { COMMON_FOLDERS, expectedTree, randomChange } from '../../harness/trees';
import { REPOSITORY, rig } from './rig';

const SEED = 17;

test('random changes from a session and from outside it are undone to a random point', async () => {
  const turn = fc.record({
    own: fc.array(randomChange('s'), { minLength: 1, maxLength: 4 }),
    others: randomChange('u'),
  });
  const story = fc.record({
    setup: fc.array(fc.oneof(randomChange('s'), randomChange('u')), { minLength: 12, maxLength: 20 }),
    turns: fc.array(turn, { minLength: 2, maxLength: 5 }),
    point: fc.nat(),
  });
  const property = fc.asyncProperty(story, async ({ setup, turns, point }) => {
    const world = await rig([COMMON_FOLDERS, ...setup.map((each) => `(${each}) 2>/dev/null || :`)].join('\n'));
    const trees = [];
    for (const { own, others } of turns) {
      trees.push(world.tree());
      await world.step('prompt');
      await world.session(own.join('\n'));
      await world.user(others);
    }
    await world.end();
    const [atEnd, chosen] = [world.tree(), point % turns.length];
    const { failed, changes } = await world.undo({ to: `prompt-${chosen + 1}` });
    expect(failed).toEqual([]);
    expect(world.tree()).toEqual(expectedTree(trees[chosen], atEnd));
    if (changes > 0) await world.undo({ to: 'undo' });
    expect(world.tree()).toEqual(atEnd);
    await world.undo();
    expect(world.tree()).toEqual(expectedTree(trees[0], atEnd));
  });
  await fc.assert(property, { seed: SEED, numRuns: 25, endOnFailure: true });
});

async function both(setup: string, ...turns: ['session' | 'user', string][]) {
  const world = await rig(setup);
  for (const [who, script] of turns) await world[who](script);
  await world.end();
  const result = await world.undo();
  expect(result.failed).toEqual([]);
  const told = result.items.map(
    ({ action, path, shared }) => `${action} ${path.slice(world.workspace.length + 1)}${shared ? '*' : ''}`,
  );
  return { ...world, result, told };
}

test("edits to different lines of one file are told apart, and only the session's go", async () => {
  const world = await both(
    'seq 9 >f',
    ['session', 'sed -i s/2/agent/ f'],
    ['user', 'sed -i s/8/user/ f'],
    ['session', 'sed -i s/5/agent/ f'],
  );
  expect(world.told).toEqual(['merge f*']);
  expect(world.read('f')).toBe('1\n2\n3\n4\n5\n6\n7\nuser\n9\n');
  expect((await world.undo()).changes).toBe(0);
});

test('where the edits meet, the file stays and the earlier version goes beside it, once', async () => {
  const world = await both('echo old >f', ['session', 'echo agent >f'], ['user', 'echo user >>f']);
  expect(world.told).toEqual(['conflict f*']);
  expect(world.tree()).toEqual({ f: '644 agent\nuser\n', 'f.before-session': '644 old\n' });
  expect((await world.undo()).changes).toBe(0);
  await world.undo({ to: 'undo' });
  expect(Object.keys(world.tree())).toEqual(['f']);
});

test("the user's edit comes back if the session then destroyed it", async () => {
  const world = await both('echo old >f', ['user', 'echo user >f'], ['session', 'rm f']);
  expect([world.told, world.read('f')]).toEqual([['restore f*'], 'user\n']);
});

test("a folder of the session's stays for the user's file in it", async () => {
  const world = await both('true', ['session', 'mkdir d; touch d/agent'], ['user', 'touch d/user']);
  expect([world.told, world.result.others]).toEqual([['stays d', 'remove d/agent'], 1]);
  expect(Object.keys(world.tree())).toEqual(['d', 'd/user']);
});

test('an edit after the session has ended is kept too', async () => {
  const world = await rig('echo old >f');
  await world.session('echo agent >f; echo agent >new');
  await world.end();
  world.sh('echo user >f; echo user >>new');
  await world.undo();
  expect(world.tree()).toEqual({ f: '644 user\n', 'f.before-session': '644 old\n', new: '644 agent\nuser\n' });
});

test("--all reverts others' changes too, and that can be undone", async () => {
  const world = await both('echo old >f', ['user', 'rm f; touch g']);
  await world.undo({ all: true });
  expect(world.tree()).toEqual({ f: '644 old\n' });
  await world.undo({ to: 'undo' });
  expect(world.tree()).toEqual({ g: '644 ' });
});

test.each([2, 4])('an index of version %i that `git status` has refreshed is still put back', async (version) => {
  const setup = `${REPOSITORY}; git update-index --index-version ${version}`;
  const refresh = 'touch -d yesterday src/a.txt; git status';
  const world = await both(setup, ['session', 'echo two >>src/a.txt; git commit -qam two'], ['user', refresh]);
  expect(world.sh('git status --short; git log --format=%s')).toBe('one\n');
});

test("a commit of the user's on top of the session's stays whole", async () => {
  const commit = (name: string) => `touch ${name}; git add ${name}; git commit -qm ${name}`;
  const world = await both(REPOSITORY, ['session', commit('agent')], ['user', commit('user')]);
  expect(world.told).toContain('conflict .git/refs/heads/main*');
  expect(world.sh('git fsck --no-progress; git log --format=%s main; git log --format=%s main.before-session')).toBe(
    'user\nagent\none\none\n',
  );
});

test('a repository that the session made stays if the user has worked in it', async () => {
  const world = await both('true', ['session', REPOSITORY], ['user', 'git commit -q --allow-empty -m user']);
  expect(world.told.filter((line) => line.includes('.git'))).toEqual(['stays .git']);
  expect(world.sh('git fsck --no-progress; git log --format=%s')).toBe('user\none\n');
});

test('calls that were asked for at once are undone one by one, and each has its diff', async () => {
  const world = await rig('echo 0 >f');
  await world.step('prompt');
  for (const call of ['a', 'b', 'c']) await world.step('call', call);
  for (const call of ['a', 'b', 'c']) await world.session(`echo ${call} >>f`, call);
  await world.end();
  const steps = await world.use((history) => history.steps());
  expect(steps.map(({ name, changed }) => `${name} ${changed}`)).toEqual([
    'start 0',
    'prompt-1 1',
    'call-1 1',
    'call-2 1',
    'call-3 1',
  ]);
  expect((await world.diff({ step: 'b' })).patch).toMatch(/\n 0\n a\n\+b\n$/);
  await world.undo({ to: 'call-3' });
  expect(world.read('f')).toBe('0\na\nb\n');
  await world.undo({ to: 'b' });
  expect(world.read('f')).toBe('0\na\n');
  await expect(world.undo({ to: 'prompt-2' })).rejects.toThrow('no step "prompt-2"');
});

test('only the paths that are named are undone, and one outside the workspace is refused', async () => {
  const world = await rig('mkdir d; echo 1 | tee d/a >d/b');
  await world.session('rm -r d');
  await world.end();
  await world.undo({ paths: [join(world.workspace, 'd/a')] });
  expect(Object.keys(world.tree())).toEqual(['d', 'd/a']);
  await expect(world.undo({ paths: ['/etc/hosts'] })).rejects.toThrow("is not in the session's workspace");
});

test('an undo that would now do something else than its preview said does nothing', async () => {
  const world = await rig('true');
  await world.session('echo agent >f');
  await world.end();
  const { digest } = await world.use((history) => history.preview({}));
  world.sh('echo user >f');
  await expect(world.use((history) => history.undo({}, digest))).rejects.toThrow('changed since the preview');
});

test('a packed branch comes back though the user has deleted another, which stays deleted', async () => {
  const setup = `${REPOSITORY}; git branch topic; git branch other; git tag -am v1 v1; git gc -q`;
  const world = await both(setup, ['session', 'git branch -D topic; git tag -d v1'], ['user', 'git branch -d other']);
  expect(world.sh('git fsck --no-progress; git show-ref -d | cut -d" " -f2')).toBe(
    'refs/heads/main\nrefs/heads/topic\nrefs/tags/v1\nrefs/tags/v1^{}\n',
  );
  expect((await world.undo()).changes).toBe(0);
});

test("cleared stashes come back below the user's new one", async () => {
  const stash = (name: string) => `echo ${name} >src/a.txt; git stash push -qm ${name}`;
  const setup = `${REPOSITORY}; ${stash('first')}; ${stash('second')}`;
  const world = await both(setup, ['session', 'git stash clear'], ['user', stash('third')]);
  expect(world.sh('git stash list --format=%s; git show stash@{2}:src/a.txt')).toBe(
    'On main: third\nOn main: second\nOn main: first\nfirst\n',
  );
});

test("the user stays on the session's branch once they have committed there", async () => {
  const commit = (name: string) => `git commit -q --allow-empty -m ${name}`;
  const world = await both(
    REPOSITORY,
    ['session', `git switch -c topic; ${commit('agent')}`],
    ['user', commit('user')],
  );
  expect(world.sh('git branch --show-current; git log --format=%s')).toBe('topic\nuser\nagent\none\n');
});

test.each(['during', 'after'])(
  "a deleted branch comes back with what the user's gc pruned %s the session",
  async (when) => {
    const world = await rig(
      `${REPOSITORY}; git switch -qc topic; echo two >src/a.txt; git commit -qam two; git switch -q main`,
    );
    const gc = 'git reflog expire --expire=now --all; git gc -q --prune=now';
    await world.session('git branch -D topic');
    if (when === 'during') await world.user(gc);
    await world.end();
    if (when === 'after') world.sh(gc);
    await world.undo();
    expect(world.sh('git fsck --no-progress; git show topic:src/a.txt')).toBe('two\n');
  },
);

describe("an SQLite database whose log has the session's changes", () => {
  // The process ends with no checkpoint, as when it is killed or another holds the database open.
  const sql = (file: string, text: string, end = 'os._exit(0)') =>
    `/usr/bin/python3 -uc 'import os, sqlite3; db = sqlite3.connect("${file}", isolation_level=None)
for statement in "${text}".split(";"): rows = db.execute(statement).fetchall()
print(len(rows)); ${end}'`;
  const rowsIn = (file: string) => sql(file, 'select * from t', 'db.close()');
  const setup = sql('db', 'pragma journal_mode=wal;create table t(a);insert into t values(1)');

  test('goes back whole', async () => {
    const world = await both(setup, ['session', sql('db', 'delete from t')]);
    expect(world.sh(rowsIn('db'))).toBe('1\n');
  });

  test.each(['during', 'after'])(
    'gets its earlier self beside it, if the user opened it %s the session',
    async (when) => {
      const world = await rig(setup);
      await world.session(sql('db', 'delete from t'));
      if (when === 'during') await world.user(rowsIn('db'));
      await world.end();
      if (when === 'after') world.sh(rowsIn('db'));
      const { items } = await world.undo();
      expect(items).toMatchObject([{ action: 'conflict', beside: join(world.workspace, 'db.before-session') }]);
      expect(world.sh(`${rowsIn('db')}; ${rowsIn('db.before-session')}`)).toBe('0\n1\n');
    },
  );
});

test("an undo that goes back only as far as the user's version says so", async () => {
  const world = await both('true', ['session', 'echo agent >f'], ['user', 'echo user >>f'], ['session', 'rm f']);
  expect(world.read('f')).toBe('agent\nuser\n');
  expect(undoRows(world.result)).toEqual([['conflict', 'f', expect.stringContaining('only to their version')]]);
  expect(describeUndone(world.result)).toBe('Undone in part: 1 path could not be put back');
});
