import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';

function node(args: string[], env = process.env) {
  return spawnSync(process.execPath, args, { cwd: packagePath(), env, encoding: 'utf8' });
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
