/** What the user did meanwhile stays. */
import { join } from 'node:path';
import fc from 'fast-check';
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
