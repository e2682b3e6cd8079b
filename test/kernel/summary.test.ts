/** The summary rests on what each backend says of a file: whether it was there before, and what a rename replaced. */
import { sharedLab, until } from '../harness';

const lab = sharedLab();

test('the files of a summary are the difference between the start and the end', async () => {
  for (const name of ['kept', 'edited', 'saved', 'gone', 'moved', 'old/inner']) lab.write(`project/${name}`, 'text\n');
  await lab.policy();
  const session = await lab.session('run');
  await session.sh(`echo 1 >>edited; echo 2 >t; mv t saved; echo 3 >t; mv t fresh; echo 4 >t; rm t gone; mv moved there
    rm -r old; mkdir new; echo 5 >new/inner; mv new dir; read line <kept; : >last`);
  const changes = async () => {
    const { items } = (await lab.daemon.client.history.summary(session.id)).files;
    return items.map(({ change, path }) => `${change} ${path}`);
  };
  await until('the last write', async () => (await changes()).includes('created last'));
  expect(await changes()).toEqual([
    ...['created dir/inner', 'changed edited', 'created fresh', 'deleted gone'],
    ...['created last', 'deleted old/inner', 'changed saved', 'renamed there'],
  ]);
});
