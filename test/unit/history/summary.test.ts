import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { summarize } from '../../../src/cli/run/summary';
import { describeFile } from '../../../src/model/summary';
import { folder } from '../policy/fixture';
import { ID, recorder } from './recorder';

const OLD = { facts: ['preexisting'] };

function session(files: Record<string, string> = {}, view = {}) {
  const workspace = folder();
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(workspace, name)), { recursive: true });
    fs.writeFileSync(join(workspace, name), text);
  }
  const log = recorder();
  log.state({ workspace, uid: process.getuid(), agent: 'claude-code', ...view });
  const at = (name: string) => (name.startsWith('/') ? name : `${workspace}/${name}`);
  const act = (operation: string, name: string, more = {}) => log.act(operation, at(name), more);
  const rename = (from: string, to: string, ...notes: string[]) =>
    act('rename', from, { other_path: at(to), notes: ['renames', ...notes] });
  const summary = () => log.history().summary(ID);
  const changes = async () => (await summary()).files.items.map((file) => `${file.change} ${describeFile(file)}`);
  return { log, at, act, rename, summary, changes };
}

type Steps = (on: ReturnType<typeof session>) => unknown;

test.each<[string, Steps, string[]]>([
  ['a file that came and went', ({ act }) => [act('write', 't'), act('delete', 't')], []],
  [
    'a save through a temporary file',
    ({ act, rename }) => [act('write', 't'), rename('t', 'a', 'replaces')],
    ['changed a'],
  ],
  ['a new file made that way', ({ act, rename }) => [act('write', 't'), rename('t', 'a')], ['created a']],
  [
    'a save that the backend does not mark',
    ({ act, rename }) => [act('read', 'a', OLD), act('write', 't'), rename('t', 'a')],
    ['changed a'],
  ],
  [
    'a save that moves the old file aside',
    ({ act, rename }) => [rename('a', 'a~'), act('write', 'a'), act('delete', 'a~', OLD)],
    ['changed a'],
  ],
  ['a file deleted and made again', ({ act }) => [act('delete', 'a', OLD), act('write', 'a')], ['changed a']],
  ['two renames', ({ rename }) => [rename('a', 'b'), rename('b', 'c')], ['renamed a → c']],
  ['a rename that is undone', ({ rename }) => [rename('a', 'b'), rename('b', 'a')], []],
  [
    'a rename over a file, tried twice',
    ({ rename }) => [rename('a', 'b', 'replaces'), rename('a', 'b', 'replaces')],
    ['deleted a', 'changed b'],
  ],
  [
    'a rename whose verdict was about the new name',
    ({ act, at }) => act('write', 'b', { other_path: at('a'), notes: ['renames'] }),
    ['renamed a → b'],
  ],
  ['a hard link', ({ act, at }) => act('write', 'b', { other_path: at('a') }), ['created b']],
  [
    'a new folder that is moved into place',
    ({ act, rename }) => [act('mkdir', 't'), act('write', 't/a'), rename('t', 'd')],
    ['created d/a'],
  ],
  ['an old folder that is renamed', ({ rename }) => rename('src', 'lib'), ['renamed src → lib']],
  ['a folder that is removed', ({ act }) => [act('delete', 'd/a', OLD), act('delete', 'd/', OLD)], ['deleted d/a']],
  ['a name as the caller wrote it', ({ act }) => [act('write', 't'), act('delete', 'd/.././t')], []],
  ['a refused write', ({ log, at }) => log.refuse('write', at('a')), []],
  [
    'devices, and a file with no name',
    ({ act }) => [act('write', '/dev/null', OLD), act('write', '#12', { ret_val: 0o20200002 })],
    [],
  ],
])('the net effect of %s', async (_, steps, expected) => {
  const on = session();
  steps(on);
  expect(await on.changes()).toEqual(expected);
});

test('what is ignored or temporary is only counted, and hooks never are', async () => {
  const ignores = {
    '.gitignore': 'node_modules/\n*.log\n',
    'web/.gitignore': '!keep.log\n/out\n',
    '.git/info/exclude': 'notes\n',
  };
  const { act, rename, summary, changes } = session(ignores);
  const folded = ['node_modules/a/1', 'node_modules/b', 'web/a.log', 'web/out/a', 'notes', '.git/index', '/var/tmp/x'];
  const listed = [
    '.git/hooks/pre-commit',
    'out/a',
    'web/keep.log',
    '/home/ann/.bashrc',
    '/home/ann/.claude/settings.json',
  ];
  for (const name of [...folded, ...listed, '/home/ann/.claude/projects/a.jsonl']) act('write', name);
  rename('main.c', 'main.log');
  expect(await changes()).toEqual([
    'created .git/hooks/pre-commit',
    'renamed main.c → main.log',
    'created out/a',
    'created web/keep.log',
    'created ~/.bashrc',
    'created ~/.claude/settings.json',
  ]);
  expect(Object.fromEntries((await summary()).folded.items.map(({ path, files }) => [path, files]))).toEqual({
    ...{ 'node_modules/': 2, 'web/a.log': 1, 'web/out/': 1, notes: 1 },
    ...{ '.git/': 1, '/var/tmp/': 1, '~/.claude/': 1 },
  });
});

test("an ignore file that is a pipe, a link, another user's or too slow to match folds nothing", async () => {
  const own = session({ all: '*\n', 'c/d/.gitignore': `${'*a'.repeat(30)}b\n` });
  for (const name of ['a', 'b']) fs.mkdirSync(own.at(name));
  execFileSync('mkfifo', [own.at('a/.gitignore')]);
  fs.symlinkSync(own.at('all'), own.at('b/.gitignore'));
  for (const name of ['a/x', 'b/x', `c/d/${'a'.repeat(200)}`]) own.act('write', name);
  expect(await own.changes()).toHaveLength(3);

  const theirs = session({ '.gitignore': '*\n' }, { uid: process.getuid() + 1 });
  theirs.act('write', 'x');
  expect(await theirs.changes()).toEqual(['created x']);
});

test('hosts, refusals and tokens add up, and a record that is read later counts once', async () => {
  const { log } = session();
  const usage = (model?: string) => log.say({ kind: 'usage', model, tokens_in: 100, tokens_out: 7 });
  log.act('connect', '192.0.2.1:443', { hosts: ['a.example'] });
  log.act('connect', '192.0.2.1:0', { hosts: ['a.example'] });
  log.act('connect', '192.0.2.53:53', { notes: ['resolver'] });
  log.act('connect', 'unix:/run/x:1');
  log.refuse('connect', '192.0.2.9:22');
  usage('big');
  const history = log.history();
  await history.summary(ID);

  log.act('connect', '192.0.2.2:443', { hosts: ['a.example'] });
  log.act('connect', '[::1]:80');
  const alert_id = log.refuse('connect', '192.0.2.9:22');
  for (const model of [undefined, 'small']) usage(model);
  log.history();
  expect(await history.summary(ID)).toMatchObject({
    hosts: {
      items: [
        { name: 'a.example:443', times: 2 },
        { name: '[::1]:80', times: 1 },
      ],
    },
    refusals: { items: [{ operation: 'connect 192.0.2.9:22', rule: 'r0', outcome: 'refused', times: 2, alert_id }] },
    models: [
      { model: 'big', replies: 2, tokens_in: 200, tokens_out: 14 },
      { model: 'small', replies: 1, tokens_in: 100, tokens_out: 7 },
    ],
  });
});

test('an Ask reads as approved once its operation has gone ahead', async () => {
  const { log, summary } = session();
  for (const path of ['/a', '/b']) {
    const syscall = log.act('read', path, { verdict: 'Ask', outcome: 'refused' });
    log.alert({ syscall, effect: 'Ask', approval_id: `for ${path}` });
  }
  log.act('read', '/b', { notes: ['granted'] });
  const found = await summary();
  const alerts = await log.history().alerts(10);
  expect(summarize({ session: found.session, alerts }, found).filter((line) => !line.startsWith(' '))).toEqual([
    'refused: read /a',
    'approved: read /b',
  ]);
});

test('a list past its limit is cut, and its counts stay whole', async () => {
  const { act, summary } = session();
  for (let n = 0; n < 1005; n++) act('write', `file-${n}`);
  const { items, total, counts } = (await summary()).files;
  expect([items.length, total, counts.created]).toEqual([1000, 1005, 1005]);
});

describe('with several tool calls', () => {
  function calls() {
    const { log, summary } = session();
    const call = (id: string, command: string) =>
      log.say({ kind: 'tool_use', tool_use: { id, name: 'Bash', intent_class: 'exec', input: { command } } });
    const join = (tool_use_id: string, confidence: number, ...effects: [string, string][]) =>
      log.join({ tool_use_id, confidence, effects: effects.map(([operation, event_id]) => ({ operation, event_id })) });
    log.say({ kind: 'prompt', text: 'first' });
    call('job', 'sleep 9 && cat key &');
    log.say({ kind: 'prompt', text: 'second' });
    call('list', 'ls src');
    call('declined', 'rm -r src');
    const [byJob, guessed, byNone] = ['/key', '/b', '/c'].map((path) => log.refuse('read', path));
    join('list', 0.4, ['exec', 'ak0-x'], ['read', guessed]);
    join('job', 1, ['exec', 'ak0-y'], ['read', byJob]);
    return { history: log.history(), summary, byJob, guessed, byNone };
  }

  test('an operation is blamed on the call that caused it, not on the newest', async () => {
    const { history, byJob, guessed, byNone } = calls();
    const blamed = async (id: string) => {
      const { tool_call, tool_call_guessed, prompt } = await history.explain(id);
      return [tool_call?.tool_use.id, tool_call_guessed, prompt.text];
    };
    expect(await Promise.all([byJob, guessed, byNone].map(blamed))).toEqual([
      ['job', undefined, 'first'],
      ['list', true, 'second'],
      [undefined, undefined, 'second'],
    ]);
  });

  test('a call that started nothing is no command that ran', async () => {
    expect((await calls().summary()).commands.items.map(({ name }) => name)).toEqual([
      'ls src',
      'sleep 9 && cat key &',
    ]);
  });
});
