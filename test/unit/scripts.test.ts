import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';

function node(args: string[], env = process.env) {
  return spawnSync(process.execPath, args, { cwd: packagePath(), env, encoding: 'utf8', timeout: 120_000 });
}

test.each([
  ['vm.mjs', 'No command given'],
  ['vm.mjs --kernel 5.4 true', 'Bad --kernel "5.4"'],
  ['vm.mjs --kernel', 'Bad --kernel ""'],
  ['vm.mjs --timeout soon true', 'Bad --timeout "soon"'],
  ['vm.mjs --no-bpf-lsm=yes true', 'Bad --no-bpf-lsm "yes"'],
  ['vm.mjs --kernal 6.1 true', 'Unknown option --kernal'],
  ['build.mjs everything', 'Usage: npm run build'],
  ['test.mjs unit no-such-file', 'No test file of unit matches "no-such-file"'],
  ['test.mjs guest --kernel 5.4', 'no guest with the kernel "5.4"'],
])('%s is refused with its cause', (line, cause) => {
  expect(node(`scripts/${line}`.split(' '))).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});

test.each([
  ['test', 0],
  ['test.skip', 1],
])('a run with a %s exits with %d', (declaration, status) => {
  const rootDir = fs.mkdtempSync(join(tmpdir(), 'agentknox-jest-'));
  fs.writeFileSync(join(rootDir, 'a.test.js'), `test('one', () => {}); ${declaration}('two', () => {});`);
  const config = { rootDir, transform: {}, reporters: [packagePath('scripts/test/no-skips-reporter.js')] };
  const result = node(['node_modules/jest/bin/jest.js', '--config', JSON.stringify(config)]);
  fs.rmSync(rootDir, { recursive: true });
  expect(result.status).toBe(status);
});

test('two jobs of one process take a lock in turn', () => {
  const script = `import { setImmediate } from 'node:timers/promises';
    import { exclusively } from './scripts/shell.mjs';
    const job = () => exclusively('test', async () => { console.log('in'); await setImmediate(); console.log('out'); });
    await Promise.all([job(), job()]);`;
  expect(node(['--input-type=module', '-e', script])).toMatchObject({ status: 0, stdout: 'in\nout\nin\nout\n' });
});

test('a command started through npm gets the environment that its user had', () => {
  const dir = fs.mkdtempSync(join(tmpdir(), 'agentknox-npm-'));
  const script = `import { callerEnvironment } from ${JSON.stringify(packagePath('scripts/caller.mjs'))};
    console.log(JSON.stringify(callerEnvironment()));`;
  fs.writeFileSync(join(dir, 'start.mjs'), script);
  fs.writeFileSync(join(dir, 'package.json'), JSON.stringify({ scripts: { start: 'node start.mjs' } }));
  const cwd = join(dir, 'elsewhere');
  fs.mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: dir };
  const { stdout } = spawnSync('npm', ['start', '--silent', '--no-update-notifier'], { cwd, env, encoding: 'utf8' });
  fs.rmSync(dir, { recursive: true });

  const restored = JSON.parse(stdout);
  expect(restored).toMatchObject({ ...env, PWD: cwd });
  expect(Object.keys(restored).filter((name) => name.startsWith('npm_'))).toEqual([]);
});

test.each([
  [['dnf'], 'dnf install clang llvm gcc-c++ make libbpf-devel elfutils-libelf-devel libnghttp2-devel zlib-devel\n'],
  [['dnf', 'dpkg-query'], 'dnf install clang '],
  [['zypper'], 'zypper install clang llvm gcc-c++ make libbpf-devel libelf-devel libnghttp2-devel zlib-devel\n'],
  [['pacman'], 'pacman -S --needed clang llvm gcc make libbpf libelf libnghttp2 zlib\n'],
  [[], "its packages for Debian's clang llvm g++ make libbpf-dev"],
])('with %j and no apt, set-up names the packages and goes on', (programs, advice) => {
  const PATH = fs.mkdtempSync(join(tmpdir(), 'agentknox-path-'));
  for (const name of programs) fs.symlinkSync('/bin/true', join(PATH, name));
  const script = "import('./scripts/setup.mjs').then((setup) => setup.installPackages(setup.PACKAGES.build))";
  const result = node(['-e', script], { PATH });
  fs.rmSync(PATH, { recursive: true });
  expect(result).toMatchObject({ status: 0, stderr: expect.stringContaining(advice) });
});

describe('the guests', () => {
  const plan = (choice: object): { kernel: string; backend: string; only?: string[]; tests: string[] }[] => {
    const script = `import { planGuests } from './scripts/test/guests.mjs';
      import { testFiles } from './scripts/test/jest.mjs';
      const selection = ${JSON.stringify({ files: [], ...choice })};
      console.log(JSON.stringify(planGuests(testFiles('guest', selection.files), selection)));`;
    return JSON.parse(node(['--input-type=module', '-e', script]).stdout);
  };
  const filesOf = (guests: { tests: string[] }[]): string[] =>
    [...new Set(guests.flatMap(({ tests }) => tests))].sort();

  test('run a slow file when it is named, and not in an ordinary run', () => {
    const all = filesOf(plan({ matrix: true }));
    expect(filesOf(plan({ files: all }))).toEqual(all);
    expect(all).toContain('test/kernel/statecharts.test.ts');
    expect(filesOf(plan({}))).not.toContain('test/kernel/statecharts.test.ts');
  });

  test('of an ordinary run each have the main job', () => {
    const withMainJob = plan({}).filter(({ tests }) => tests.includes('test/guest/main-job.test.ts'));
    expect(withMainJob.map(({ kernel, backend }) => `${kernel} ${backend}`).sort()).toEqual(
      ['6.1', '6.12', '7'].flatMap((kernel) => [`${kernel} bpf-lsm`, `${kernel} bpf-trace`]),
    );
  });

  test.each([
    ['bpf-lsm', {}],
    ['bpf-trace', { matrix: true }],
  ])('of %s, with %j, run every file that has a row of the threat model', (wanted, selection) => {
    const hasRow = (path: string) => /describeRow\(|\b[A-Z]\d+ \[\$/.test(fs.readFileSync(packagePath(path), 'utf8'));
    const rows = filesOf(plan({ matrix: true })).filter(hasRow);
    expect(rows).toContain('test/kernel/file-routes.test.ts');
    expect(filesOf(plan(selection).filter(({ backend }) => backend === wanted))).toEqual(expect.arrayContaining(rows));
  });

  test('are one, once a kernel is chosen', () => {
    expect(plan({ kernel: '7' })).toMatchObject([{ kernel: '7', backend: 'bpf-lsm' }]);
    expect(plan({ kernel: '7', 'no-bpf-lsm': true })).toMatchObject([{ kernel: '7', backend: 'bpf-trace' }]);
  });
});
