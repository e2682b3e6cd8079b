import { UNDO_CALLS } from '../../../src/control/web/undo-calls';

function preview(asker: number | undefined): Promise<unknown> {
  const history = { story: async () => ({ session: { id: 'whole-id', uid: 1000 } }) };
  const askUndo = async (uid: number, id: string) => `${id} as ${uid}`;
  return UNDO_CALLS.undoPreview.answer({ history, asker: () => asker, askUndo } as never, { id: 'who' });
}

test.each([0, 1000])("uid %d is answered with the rights of the session's user", async (asker) => {
  expect(await preview(asker)).toBe('whole-id as 1000');
});

test.each([1001, undefined])("%s may see the session's log, and is not shown its files", async (asker) => {
  await expect(preview(asker)).rejects.toMatchObject({ reason: 'forbidden' });
});
