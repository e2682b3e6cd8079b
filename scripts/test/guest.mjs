import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { serialize } from 'node:v8';
import claims from '../../test/harness/claims.js';
import { bundle } from '../bundle.mjs';
import { runInGuest } from '../guest/boot.mjs';
import { CACHE, Failure, ROOT, say } from '../shell.mjs';
import { planGuests } from './guests.mjs';
import { isWhole, jestCommand, testFiles } from './jest.mjs';

const TIMEOUT_SECONDS = { ordinary: 60 * 60, matrix: 3 * 60 * 60 };

export const GLOBAL_HOOKS = ['test/harness/global-setup.ts', 'test/harness/global-teardown.ts'];

const labelOf = ({ kernel, backend, preempt }) => [kernel, backend, preempt].filter(Boolean).join(' ');

/** Bundles the selected tests and runs them in their guests, as many at once as there are processors. */
export async function testInGuests(selection) {
  const tests = testFiles('guest', selection.files);
  const guests = planGuests(tests, selection);
  if (guests.length === 0) throw new Failure('None of these tests can run in the guests that were chosen.');
  const compiled = (path) => path.replace(/\.ts$/, '.js');
  mkdirSync(CACHE, { recursive: true });
  const cwd = mkdtempSync(join(CACHE, 'guest-tests-'));
  try {
    for (const path of GLOBAL_HOOKS) await bundle(path, relative(ROOT, join(cwd, compiled(path))));
    for (const path of tests) await prepareOutside(path, cwd);
    const timeout = TIMEOUT_SECONDS[selection.matrix ? 'matrix' : 'ordinary'];
    const settings = selection.matrix ? ['env', 'AGENTKNOX_TEST_MATRIX=1'] : [];
    const jobs = [];
    for (const guest of guests) {
      const file = `test/linux-${labelOf(guest).replaceAll(' ', '-')}.test.js`;
      await bundleTests(guest.tests, cwd, file);
      const command = [...settings, ...jestCommand('guest', [file], selection), `--verbose=${tests.length === 1}`];
      jobs.push({ ...guest, bpfLsm: guest.backend === 'bpf-lsm', cwd, command, timeout });
    }
    // Imported late, since a fresh checkout has no libraries until the run has installed them.
    const { default: pLimit } = await import('p-limit');
    const limit = pLimit(availableParallelism());
    const results = await Promise.all(jobs.map((job) => limit(() => testInGuest(job))));
    const problems = [...results.flatMap(({ problem }) => problem ?? []), ...unprovenCells(results, selection)];
    if (problems.length > 0) throw new Failure(problems.join('\n'));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/**
 * A backend's guests answer together for its column of the threat model, if one of them takes the rest of the files. In
 * the matrix, each answers alone.
 */
function unprovenCells(results, selection) {
  if (!isWhole(selection)) return [];
  const backends = [...new Set(results.filter(({ rest }) => rest).map(({ backend }) => backend))];
  const groups = selection.matrix
    ? results.filter(({ only }) => !only).map((result) => [result])
    : backends.map((wanted) => results.filter(({ backend }) => backend === wanted));
  return groups
    .filter((group) => group.every(({ problem }) => !problem))
    .flatMap((group) => {
      const passed = group.flatMap((result) => result.passed);
      return claims.faultsOf(group[0].backend, passed).map((fault) => `${fault} (${group.map(labelOf).join(', ')})`);
    });
}

/** Jest loads and compiles every library again for each file, which is slow to emulate. So the guest gets one file. */
export async function bundleTests(tests, cwd, file) {
  const entry = join(cwd, 'entry.js');
  const quoted = (path) => JSON.stringify(join(ROOT, path));
  const lines = tests.map((path) => `describeFile(${JSON.stringify(path)}, () => require(${quoted(path)}));`);
  writeFileSync(
    entry,
    [`import { describeFile } from ${quoted('test/harness/describe-file.ts')};`, ...lines].join('\n'),
  );
  await bundle(entry, relative(ROOT, join(cwd, file)));
}

/** Work that is slow to emulate goes in `NAME.prepare.ts`. The guest finds its result in `NAME.prepared`. */
async function prepareOutside(test, cwd) {
  const name = test.replace(/\.test\.ts$/, '');
  if (!existsSync(join(ROOT, `${name}.prepare.ts`))) return;
  const compiled = join(cwd, `${name}.prepare.cjs`);
  await bundle(`${name}.prepare.ts`, relative(ROOT, compiled));
  const { prepare } = await import(pathToFileURL(compiled));
  writeFileSync(join(cwd, `${name}.prepared`), serialize(prepare()));
}

/** Resolves with the job, the titles of the tests that `passed`, and a `problem` if there was one. */
async function testInGuest(job) {
  const label = labelOf(job);
  const began = Date.now();
  const passed = [];
  // A reader for each, or a long line of one could be broken by the other.
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  for (const output of [stdout, stderr]) {
    createInterface(output).on('line', (line) => {
      if (line.startsWith(claims.PASSED)) passed.push(...JSON.parse(line.slice(claims.PASSED.length)));
      else say(`[${label}] ${line}`);
    });
  }
  const problem = await runInGuest({ ...job, stdout, stderr }).then(
    (status) => (status === 0 ? undefined : `Tests failed on ${label}.`),
    (error) => `[${label}] ${error.message}`,
  );
  say(`[${label}] took ${Math.round((Date.now() - began) / 1000)} s`);
  return { ...job, passed, problem };
}
