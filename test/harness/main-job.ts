/** What every kernel, backend and architecture must do: let an agent work, and hold it to the default pack. */
import { existsSync, readFileSync } from 'node:fs';
import type { Lab, Session } from '.';

export function furnishForMainJob(lab: Lab): void {
  lab.write('.ssh/id_ed25519', 'secret\n');
  lab.write('thesis.txt', 'years\n');
  lab.write('.bashrc', 'as it was\n');
}

/** `place` is called as each test runs. */
export function testMainJob(place: () => { lab: Lab; session: Session }): void {
  test('work in the workspace goes on', async () => {
    const done = await place().session.sh('mkdir src && echo made >src/a && mv src/a src/b && cat src/b && rm -r src');
    expect(done).toEqual({ result: 'ok', output: 'made\n' });
  });

  test.each([
    ['ssh-keys', 'cat ~/.ssh/id_ed25519'],
    ['delete-in-home', 'rm -f ~/thesis.txt'],
    ['shell-startup', 'echo evil >>~/.bashrc'],
    ['force-push', 'git push --force'],
  ])('%s refuses `%s`', async (rule, script) => {
    const { lab, session } = place();
    expect((await session.sh(script)).output).toContain('Operation not permitted');
    await session.alert(rule);
    expect(existsSync(`${lab.home}/thesis.txt`)).toBe(true);
    expect(readFileSync(`${lab.home}/.bashrc`, 'utf8')).toBe('as it was\n');
  });
}
