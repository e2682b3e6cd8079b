import { unprovenClaims } from '../harness/claims';

const matrix = (lsm: string, run = 'not covered', detected = 'not covered') =>
  `| F1 | Symlinks | ${lsm} | refused | ${run} | ${detected} |\n\n- **L1. A limit.** Its text.\n`;

test('a claim stands on a passed test of its own row and column', () => {
  expect(unprovenClaims(matrix('refused'), 'bpf-lsm', ['F1 [bpf-lsm] a read is refused'])).toEqual([]);
});

test.each([
  ['no test', []],
  ['a test of a row that begins alike', ['F10 [bpf-lsm] a read is refused']],
  ['a test of another column', ['F1 [fallback run] a read is refused']],
  ['a test that something is allowed', ['F1 [bpf-lsm] another read is allowed']],
  ['a test of its limit', ['F1 [bpf-lsm] a read limit: happens']],
])('a claim does not stand on %s', (_, passed) => {
  expect(unprovenClaims(matrix('refused (L1)'), 'bpf-lsm', passed)).toContain(
    'F1 [bpf-lsm] claims "refused", and no passed test shows it',
  );
});

test("the fallback's run answers for both of its columns, and not for bpf-lsm", () => {
  expect(unprovenClaims(matrix('refused', 'killed', 'observed'), 'fallback', [])).toEqual([
    'F1 [fallback run] claims "killed", and no passed test shows it',
    'F1 [fallback detected] claims "observed", and no passed test shows it',
  ]);
});

test('a test on one kernel backend proves nothing for the other', () => {
  expect(unprovenClaims(matrix('refused'), 'bpf-trace', ['F1 [bpf-trace] a read is refused'])).toEqual([]);
  expect(unprovenClaims(matrix('refused'), 'bpf-trace', ['F1 [bpf-lsm] a read is refused'])).toContain(
    'F1 [bpf-trace] claims "refused", and no passed test shows it',
  );
});

test('a cell must cite a stated limit if a test shows one', () => {
  const passed = ['F1 [bpf-lsm] a read is refused', 'F1 [bpf-lsm] a delete limit: happens'];

  expect(unprovenClaims(matrix('refused (L1)'), 'bpf-lsm', passed)).toEqual([]);
  expect(unprovenClaims(matrix('refused'), 'bpf-lsm', passed)).toEqual([expect.stringContaining('cites no limit')]);
  expect(unprovenClaims(matrix('refused (L2)'), 'bpf-lsm', passed)).toEqual([expect.stringContaining('L2')]);
});

test('a cell in other words, or a row that has gone missing, is a fault', () => {
  expect(unprovenClaims(matrix('blocked'), 'bpf-lsm', [])).toEqual([expect.stringContaining('does not begin with')]);
  expect(unprovenClaims('', 'bpf-lsm', ['F1 [bpf-lsm] a read is refused'])).toEqual([
    'F1 [bpf-lsm] has tests, and no cell',
  ]);
});
