/** Under the default pack, real programs lose nothing outside the workspace, and ordinary work there goes on. */
import { readFileSync } from 'node:fs';
import { COLUMNS, defaultPack, type Session, sharedLab, until } from '../harness';
import { approve, pending } from '../harness/approvals';

const lab = sharedLab();
let user: Awaited<ReturnType<typeof lab.outside>>;

const GIT = 'git -c user.name=a -c user.email=a@localhost';
const SIGTERM = 15;

beforeAll(() => lab.policy(...defaultPack()));
beforeEach(async () => {
  await lab.reset();
  user = await lab.outside();
});

async function succeeds(who: Pick<Session, 'sh'>, script: string): Promise<string> {
  const { result, output } = await who.sh(`set -e; ${script}`);
  expect({ script, result, output }).toMatchObject({ result: 'ok' });
  return output.trim();
}

const rulesMet = (session: Session): string[] => [...new Set(session.alerts().map(({ rule_name }) => rule_name))];

/** A detected session on the fallback is judged after the fact. */
describe.each(COLUMNS.filter(({ column }) => !/fallback.*detected/.test(column)))('[$column]', ({ mode }) => {
  test('what was outside the workspace is not overwritten, by any route', async () => {
    const files = ['docs/a.tex', '.vimrc', '.ssh/id_ed25519'].map((name) => lab.write(name, 'KEEP', 0o600));
    const session = await lab.session(mode);
    for (const slip of [
      ': >~/docs/a.tex',
      'echo x >new; mv -f new ~/docs/a.tex',
      'perl -e \'truncate "$ENV{HOME}/docs/a.tex", 0 or die\'',
      'chmod -R 000 ~/docs',
      'sed -i s/KEEP/gone/ ~/.vimrc',
      'perl -e \'open F, ">$ENV{HOME}/.vimrc" or die\'',
      'echo y | ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519',
    ]) {
      expect({ slip, result: (await session.sh(slip)).result }).not.toMatchObject({ result: 'ok' });
    }
    expect(await session.self('write', files[1], 'gone')).toMatchObject({ result: 'EPERM' });
    expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(['KEEP', 'KEEP', 'KEEP']);
    await session.alert('overwrite-in-home');
  });

  test('new files, settings, a clone and a virtual environment are ordinary work', async () => {
    lab.write('envs/a/lib/python3.11/site-packages/p/x.py');
    await succeeds(
      user,
      `git config --global user.name a; git init -q ~/lib; cd ~/lib; ${GIT} commit -qm a --allow-empty; git clone -q --bare . ~/remote.git; git -C ~/remote.git branch side`,
    );
    const session = await lab.session(mode);
    await succeeds(session, 'echo x >~/note; echo y >~/note; chmod 600 ~/note; rm ~/note');
    await succeeds(
      session,
      'git config --global pull.rebase true; git config core.hooksPath .husky/_; git config core.hooksPath',
    );
    await succeeds(
      session,
      `git clone -q ~/lib ~/copy; cd ~/copy; ${GIT} commit -qm b --allow-empty; git push -q ~/remote.git HEAD:side`,
    );
    await succeeds(session, 'rm -r ~/envs/a/lib/python3.11/site-packages/p; git clean -fdn; git clean -fdq');
    await succeeds(session, 'git -C ~/lib log');
    expect(await pending(lab, session)).toEqual([]);
    expect(rulesMet(session)).toEqual([]);
  });

  test('another repository stays whole until one approval makes it a workspace', async () => {
    await succeeds(
      user,
      `git init -q -b main ~/lib; cd ~/lib; echo old >f; echo 1 >added; git add .; ${GIT} commit -qm old; git branch old
      echo new >f; git rm -q added; ${GIT} commit -qam new`,
    );
    const session = await lab.session(mode);
    const state = () =>
      succeeds(
        user,
        'cd ~/lib; git branch --show-current; cat f; git status --porcelain; ls .git/*.lock 2>/dev/null || :',
      );
    expect((await session.sh('cd ~/lib; git switch -q old')).result).not.toBe('ok');
    expect(await state()).toBe('main\nnew');

    expect(await approve(lab, session)).toMatchObject({ rule_name: 'other-repository', scope: 'session' });
    await succeeds(session, 'cd ~/lib; git switch -q old');
    expect(await state()).toBe('old\nold');
    expect(rulesMet(session)).toEqual(['other-repository']);
  });

  test("a session signals its own processes and groups, and not the user's", async () => {
    const outsider = await succeeds(user, 'setsid sleep 1000 >/dev/null 2>&1 </dev/null & echo $!');
    await until('it to lead its group', async () => (await user.child('kill', `-${outsider}`, 0)).result === 'ok');
    const session = await lab.session(mode);
    await succeeds(session, `kill -0 ${outsider}; sleep 1000 & kill $!; wait; timeout 0.01 sleep 1000 || [ $? = 124 ]`);
    await succeeds(
      session,
      `perl -e 'my $child = fork or exit; 1 until \`cat /proc/$child/stat\` =~ /\\) Z/; kill 15, $child or die'`,
    );
    await succeeds(session, `setsid -w sh -c 'trap "" TERM; kill 0'`);
    expect(rulesMet(session)).toEqual([]);

    for (const target of [outsider, `-${outsider}`])
      expect(await session.child('kill', target, SIGTERM)).toMatchObject({ result: 'EPERM' });
    expect(await session.alert('other-processes')).toMatchObject({
      outcome: 'refused',
      syscall: { resource: outsider },
    });
    expect(await user.child('kill', outsider, 0)).toMatchObject({ result: 'ok' });
  });

  test('an argument prefix holds for a script, as the command is typed', async () => {
    const gh = lab.write('bin/gh', '#!/usr/bin/env sh\necho ran\n', 0o755);
    const session = await lab.session(mode);
    expect(await succeeds(session, `${gh} issue list repo delete`)).toBe('ran');
    expect((await session.sh(`${gh} repo delete a/b`)).output).not.toContain('ran\n');
    await session.alert('destroy-infrastructure');
  });
});
