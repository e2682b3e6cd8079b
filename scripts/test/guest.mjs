import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { serialize } from 'node:v8';
import { bundle } from '../bundle.mjs';
import { runInGuest } from '../guest/boot.mjs';
import { CACHE, Failure, ROOT, say } from '../shell.mjs';
import { jestCommand, testFiles } from './jest.mjs';

/**
 * Races between hooks need preemption and a second processor. One processor is quicker to emulate. A whole run gives
 * the files in `own`, which are slow and prove no cell of the threat model, to that guest alone. A guest with
 * `only` runs just those files, unless others are named, and so is not held to the threat model.
 */
const GUESTS = [
  {
    kernel: '6.1',
    cpus: 1,
    own: ['differential', 'pid-namespace', 'private-daemon', 'reasons', 'semantic-agent', 'upgrade', 'x32'],
  },
  {
    kernel: '6.12',
    cpus: 2,
    preempt: 'full',
    own: ['deb', 'grants', 'next-backend', 'statecharts', 'summary', 'undo'],
  },
  { kernel: '7', cpus: 1, own: [], only: ['verifier', 'machine', 'main-job'] },
];

const TIMEOUT_SECONDS = 60 * 60;

const GLOBAL_HOOKS = ['test/harness/global-setup.ts', 'test/harness/global-teardown.ts'];

/** A guest with `only` boots in a whole run, or when it is asked for. */
function guestsFor({ kernel, files, name }) {
  if (kernel) return GUESTS.filter((guest) => guest.kernel === kernel);
  return GUESTS.filter(({ only }) => !only || (files.length === 0 && !name));
}

/** What `guest` is asked to run. */
function selectionFor({ only }, selection) {
  if (!only || selection.files.length > 0) return selection;
  return { ...selection, files: only.map((name) => `/${name}.test.ts`) };
}

function testsFor(guest, selection) {
  const owner = (path) => GUESTS.find(({ own }) => own.includes(basename(path, '.test.ts'))) ?? guest;
  return testFiles('guest', selection.files).filter((path) => selection.files.length > 0 || owner(path) === guest);
}

/** Bundles the selected tests and runs them on each kernel, side by side. */
export async function testInGuests(selection) {
  const tests = testFiles('guest', selection.files);
  const compiled = (path) => path.replace(/\.ts$/, '.js');
  mkdirSync(CACHE, { recursive: true });
  const cwd = mkdtempSync(join(CACHE, 'guest-tests-'));
  try {
    for (const path of GLOBAL_HOOKS) await bundle(path, relative(ROOT, join(cwd, compiled(path))));
    for (const path of tests) await prepareOutside(path, cwd);
    const jobs = [];
    for (const guest of guestsFor(selection)) {
      const file = `test/linux-${guest.kernel}.test.js`;
      const asked = selectionFor(guest, selection);
      await bundleTests(testsFor(guest, asked), cwd, file);
      const command = [...jestCommand('guest', [file], asked), `--verbose=${tests.length === 1}`];
      jobs.push({ ...guest, cwd, command, timeout: TIMEOUT_SECONDS });
    }
    const results = await Promise.allSettled(jobs.map(testInGuest));
    const problems = results.flatMap(({ reason }) => reason?.message ?? []);
    if (problems.length > 0) throw new Failure(problems.join('\n'));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Jest loads and compiles every library again for each file, which is slow to emulate. So the guest gets one file. */
async function bundleTests(tests, cwd, file) {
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

async function testInGuest(job) {
  const output = new PassThrough();
  createInterface(output).on('line', (line) => say(`[${job.kernel}] ${line}`));
  const status = await runInGuest({ ...job, stdout: output, stderr: output });
  if (status !== 0) throw new Failure(`Tests failed on ${job.kernel}.`);
}
