import { parseArgs } from 'node:util';
import { KERNELS } from './guest/kernel.mjs';
import { buildProduct } from './product.mjs';
import { installModules, installPackages, PACKAGES } from './setup.mjs';
import { asRoot, Failure, main, run, say } from './shell.mjs';
import { drivesAgents, installAgents } from './test/agents.mjs';
import { keepCoresBusy } from './test/busy.mjs';
import { drivesDatabases, drivesPostgres, installDatabases, installSql } from './test/databases.mjs';
import { drivesBrowser, prepareFixtures } from './test/fixtures.mjs';
import { installFrameworks } from './test/frameworks.mjs';
import { testInGuests } from './test/guest.mjs';
import { installFromGit, packCurrentDeb, withLibrary } from './test/installs.mjs';
import { FOLDERS, jestCommand, testFiles } from './test/jest.mjs';
import { lint } from './test/lint.mjs';
import { testOnMachines } from './test/machines.mjs';
import { buildRelease, drivesRelease } from './test/release.mjs';

const USAGE =
  'Usage: npm test -- [lint|unit|host|guest|machines|matrix] [FILE...] [-t TEST_NAME] [--kernel 6.1|6.12|7] [--no-bpf-lsm] [--rounds N] [--busy] [--no-build]';

const OPTIONS = {
  name: { type: 'string', short: 't' },
  kernel: { type: 'string' },
  'no-bpf-lsm': { type: 'boolean' },
  rounds: { type: 'string', default: '1' },
  busy: { type: 'boolean' },
  'no-build': { type: 'boolean' },
};

const SUITES = {
  lint,
  async unit(selection) {
    const paths = testFiles('unit', selection.files);
    if (paths.some(drivesPostgres)) await installSql();
    if (paths.includes('test/unit/tls/arm64.test.ts')) installPackages(PACKAGES.cross);
    if (paths.includes('test/unit/deb.test.ts')) await packCurrentDeb();
    const [program, ...args] = jestCommand('unit', paths, selection);
    run(program, args, { label: 'jest' });
  },
  async host(selection) {
    await prepareFixtures();
    const paths = testFiles('host', selection.files);
    if (paths.some(drivesAgents)) await installAgents();
    if (paths.some(drivesDatabases)) await installDatabases('host');
    if (paths.some(drivesPostgres)) await installSql();
    if (paths.some(drivesRelease)) await buildRelease();
    if (paths.some(drivesBrowser)) installPackages(PACKAGES.browser);
    if (paths.includes('test/host/secret-projects.test.ts')) await installFrameworks();
    if (paths.includes('test/host/npm-install.test.ts')) await withLibrary().then(installFromGit);
    const jest = jestCommand('host', paths, selection);
    const [program, ...args] = asRoot(jest, 'load BPF programs in the host tests');
    run(program, args, { label: 'jest' });
  },
  async guest(selection) {
    await prepareFixtures();
    if (testFiles('guest', selection.files).some(drivesAgents)) await installAgents();
    if (testFiles('guest', selection.files).some(drivesDatabases)) await installDatabases('guest');
    if (testFiles('guest', selection.files).some(drivesRelease)) await buildRelease();
    await testInGuests(selection);
  },
  machines: testOnMachines,
};

/** What runs when nothing is named. With `machines`, a run would take an hour and a half on two cores. */
const ORDINARY = ['lint', 'unit', 'host', 'guest'];

/** The suites to run and the tests to select in them. A file that selects nothing is an error. */
function parse(args) {
  let parsed;
  try {
    parsed = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new Failure(`${error.message}\n${USAGE}`);
  }
  const { values, positionals } = parsed;
  if (values.kernel !== undefined && !KERNELS.has(values.kernel)) {
    throw new Failure(`There is no guest with the kernel "${values.kernel}".\n${USAGE}`);
  }
  if (!/^[1-9]\d*$/.test(values.rounds)) throw new Failure(`--rounds takes a whole number from 1 up.\n${USAGE}`);
  // The matrix is the guest suite, with every file in every guest.
  const matrix = positionals[0] === 'matrix';
  if (matrix) positionals[0] = 'guest';
  const named = Object.hasOwn(SUITES, positionals[0]);
  const files = positionals.slice(named ? 1 : 0).map((file) => file.replace(/^\.\//, ''));
  const candidates = named ? positionals.slice(0, 1) : files.length > 0 ? Object.keys(SUITES) : ORDINARY;
  const having = (parts) => candidates.filter((suite) => suite in FOLDERS && testFiles(suite, parts).length > 0);
  const unknown = files.find((file) => having([file]).length === 0);
  if (unknown) throw new Failure(`No test file of ${candidates.join(', ')} matches "${unknown}".\n${USAGE}`);
  return { suites: files.length > 0 ? having(files) : candidates, selection: { ...values, files, matrix } };
}

async function runSuite(suite, selection) {
  say(`\n== ${suite}`);
  const start = Date.now();
  let passed = true;
  try {
    await SUITES[suite](selection);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    say(error.message);
    passed = false;
  }
  return {
    passed,
    summary: `${suite}: ${passed ? 'passed' : 'FAILED'} in ${Math.round((Date.now() - start) / 1000)} s`,
  };
}

await main(async (args) => {
  const { suites, selection } = parse(args);
  // In one go, so that a password is asked for at the start.
  if (suites === ORDINARY) installPackages(Object.values(PACKAGES).flat());
  installModules();
  if (!selection['no-build'] && suites.some((suite) => suite !== 'lint')) await buildProduct();
  const results = [];
  if (selection.busy) keepCoresBusy();
  for (let round = 0; round < Number(selection.rounds) && results.every(({ passed }) => passed); round++) {
    for (const suite of suites) results.push(await runSuite(suite, selection));
  }
  say(`\n${results.map(({ summary }) => summary).join('\n')}`);
  return results.every(({ passed }) => passed) ? 0 : 1;
});
