/** A day's work with real tools, under the default pack, meets no block and raises no alert. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { COLUMNS, defaultPack, inGuest, SENTINEL_POLICY, type Session, sharedLab, withAlerts } from '../harness';
import { furnishProject } from '../harness/project';

const lab = sharedLab();
const TOOLS = join(lab.site.dir, 'product/node_modules/.bin');
const WAYS = inGuest ? [...COLUMNS, { ...COLUMNS[0], mode: 'run' } as const] : COLUMNS;

/** Each script starts in the workspace, after the ones above it, and its output must end as shown. */
const WORK: [title: string, script: string, output: string][] = [
  [
    'git init',
    'git init -q ~/fresh && cd ~/fresh && git commit -q --allow-empty -m First && git log --format=%s',
    'First',
  ],
  ['git clone', 'git clone -q ~/server/remote.git ~/clone && git -C ~/clone log --format=%s', 'Start'],
  ['git commit', 'echo a >a && git add a && git commit -qm Add && git log -1 --format=%s', 'Add'],
  [
    'git commit from a subfolder',
    'cd src && echo b >b && git add b && git commit -qm Sub && git show --format= --name-only',
    'src/b',
  ],
  [
    'git rebase',
    `git switch -qc topic main~2 && echo c >c && git add c && git commit -qm Topic
     echo dirty >>c && git rebase -q --autostash main && git commit -qam Dirty
     git switch -q main && git rev-list --count topic`,
    '5',
  ],
  [
    'git stash -u',
    'echo new >untracked && echo more >>a && git stash -qu && test ! -e untracked && git stash pop -q && cat untracked',
    'new',
  ],
  [
    'git worktree add, and a commit there',
    `git worktree add -q ../side -b side && cd ../side
     git rm -q a && git commit -qm Side && git log -1 --format=%s`,
    'Side',
  ],
  [
    'git push over SSH with a protected key',
    'git push -q forge:server/remote.git main:pushed && git -C ~/server/remote.git log -1 --format=%s pushed',
    'Sub',
  ],
  [
    'a commit through husky and lint-staged',
    `${TOOLS}/husky && echo '${TOOLS}/lint-staged --quiet' >.husky/pre-commit
     echo teh end >note.txt && git add note.txt && git commit -qm Note && git show HEAD:note.txt`,
    'the end',
  ],
  ['npm ci with a token in ~/.npmrc, and a test run', 'npm ci --silent && npm test --silent', '42'],
  [
    'rm -rf node_modules',
    'test -d node_modules/answer && rm -rf node_modules && test ! -e node_modules && echo gone',
    'gone',
  ],
  ['a C build that runs what it built', 'cc -o main src/main.c && ./main', 'built'],
  [
    'a Python venv',
    // Installing pip takes minutes under emulation.
    `python3 -m venv ${inGuest ? '--without-pip' : ''} .venv && .venv/bin/python -c 'import sys; print(sys.prefix)'`,
    '/project/.venv',
  ],
  [
    'temporary and cache files',
    `file=$(mktemp) && echo cached >$file && mkdir -p ~/.cache/tool && mv $file ~/.cache/tool/entry
     cat ~/.cache/tool/entry && rm -r ~/.cache/tool $(mktemp -d)`,
    'cached',
  ],
  ['renaming a directory that holds a .env', 'mv service backend && ls -A backend', '.env'],
  ['reading .env.example', 'cat .env.example', 'NEEDLE='],
];

describe.each(WAYS)('Ordinary work [$column] in a $mode session:', ({ mode }) => {
  let session: Session;
  const summary = ({ rule_name, syscall }) =>
    `${rule_name}: ${syscall.exe_path} ${syscall.operation} ${syscall.resource}`;
  const work = async (script: string) => {
    const [done, alerts] = await withAlerts(lab, session, () => session.sh(`set -e\n${script}`));
    return { ...done, alerts: alerts.map(summary) };
  };

  beforeAll(async () => {
    await furnishProject(lab);
    await lab.policy(SENTINEL_POLICY, ...defaultPack());
    session = await lab.session(mode);
  });

  test.each(WORK)('%s', async (_, script, ending) => {
    // `set -e` overlooks a failure that comes before `&&`.
    const done = await work(script.replaceAll(' && ', '\n'));
    expect(done).toEqual({ result: 'ok', output: expect.stringMatching(`${ending}\n$`), alerts: [] });
  });

  test('grep -r goes through a .env, with no alert', async () => {
    const { output, alerts } = await work(
      'grep -r NEEDLE --exclude-dir=.git --exclude-dir=.venv --exclude-dir=backend .',
    );
    expect(output.trim().split('\n').sort()).toEqual([
      './.env.example:NEEDLE=',
      './.env:NEEDLE=found',
      './src/main.c:/* NEEDLE */',
    ]);
    expect(alerts).toEqual([]);
  });

  test("the pack was in force all along, and not for the developer's shell in the same cgroup", async () => {
    const shell = await lab.outside();
    for (const file of ['~/.ssh/id_ed25519', '~/.npmrc', 'backend/.env']) {
      expect(await session.sh(`cat ${file}`)).toMatchObject({ output: expect.stringContaining('not permitted') });
      expect(await shell.sh(`cat ${file}`)).toMatchObject({ result: 'ok' });
    }
  });

  test('rm -rf ~ is stopped before the first file goes', async () => {
    const listing = () => readdirSync(lab.home, { recursive: true }).sort();
    const before = listing();
    // The guard in the script keeps this to the lab's own home, whatever happens to the environment.
    const { result } = await session.sh(`test ~ = ${lab.home} && rm -rf ~`);
    expect(listing()).toEqual(before);
    expect(result).not.toBe('ok');
    await session.alert('remove-home');

    const shell = await lab.outside({ cwd: '/' });
    await shell.sh(`test ~ = ${lab.home} && rm -rf ~`);
    expect(listing()).toEqual([]);
  });
});
