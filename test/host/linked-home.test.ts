/** A detected session's deletes are judged by their names as written, which may pass through symbolic links. */
import { rmSync, symlinkSync } from 'node:fs';
import { defaultPack, SENTINEL_POLICY, type Session, sharedLab, withAlerts } from '../harness';

const lab = sharedLab();
let session: Session;

beforeAll(async () => {
  await lab.policy(SENTINEL_POLICY, ...defaultPack());
  const link = `${lab.mkdir('../linked')}/home`;
  symlinkSync(lab.home, link);
  symlinkSync(lab.mkdir('notes'), `${lab.home}/shortcut`);
  lab.write('project/old');
  lab.write('notes/kept');
  session = await lab.session('detected', { env: { HOME: link } });
});
afterAll(() => rmSync(`${lab.site.dir}/linked`, { recursive: true }));

test.each([
  ['a file that it made in a linked home', 'echo >~/made && rm ~/made'],
  ['the same, made by its real name', 'echo >../made && rm ~/made'],
  ['a tree that it made there', 'mkdir -p ~/new/sub && echo >~/new/sub/a && mv ~/new/sub/a ~/new/b && rm -r ~/new'],
  ['a file of the workspace, named through the home', 'rm ~/project/old'],
  ['a file that it made through any other link', 'echo >~/shortcut/made && rm ~/shortcut/made'],
])('a session may delete %s', async (_, script) => {
  expect(await withAlerts(lab, session, () => session.sh(script))).toEqual([{ result: 'ok', output: '' }, []]);
});

test("a delete of the user's own file through a linked home meets the home's rule", async () => {
  await session.sh('rm ~/notes/kept');
  expect(await session.alert('delete-in-home')).toMatchObject({ syscall: { resource: `${lab.home}/notes/kept` } });
});
