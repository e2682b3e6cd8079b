/** Changes that were recorded on a full disk, where the new version could not be kept. */
import { revert } from '../../../src/undo/restore/revert';
import { Contents } from '../../../src/undo/store/contents';

const contents = new Contents(undefined, new Map());
const file = (text, stamp) => ({ kind: 'file', mode: 0o644, stamp, ...contents.keep(Buffer.from(text)) });
const before = file('old', 'first');
const change = { path: '/w/a', before, after: { kind: 'left-out', why: 'no-room', stamp: 'second' } };

test('such a change is taken back if the file is as the session left it', () => {
  expect(revert(contents, [change], file('new', 'second'))).toEqual({
    target: before,
    isShared: false,
    isMerged: false,
  });
});

test('it is a conflict if the file has changed since', () => {
  expect(revert(contents, [change], file('mine', 'third'))).toMatchObject({ isShared: true, conflicts: [before] });
});
