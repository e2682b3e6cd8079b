/** The tests that need a machine of another kind: arm64, and one that boots with systemd. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { bundle } from '../bundle.mjs';
import { buildCross, CROSS_BUILD, TRIPLET } from '../cross.mjs';
import { runInGuest } from '../guest/boot.mjs';
import { prepareSystemdGuest } from '../guest/systemd.mjs';
import { packDeb } from '../package/deb.mjs';
import { CACHE, Failure, ROOT, run } from '../shell.mjs';
import { bundleTests, GLOBAL_HOOKS } from './guest.mjs';
import { DEBS, packCurrentDeb, withLibrary } from './installs.mjs';
import { jestCommand, testFiles } from './jest.mjs';
import { packReleaseDeb } from './release.mjs';

const ARM64_GUEST = { arch: 'arm64', kernel: '6.12', cpus: 1, timeout: 60 * 60 };

/** Builds the product and the tests' programs, and unpacks the Debian package into .cache/debs/arm64. */
async function prepareArm64() {
  await buildCross();
  run('make', ['--silent', '-C', 'test/harness', 'arm64', `OUT=${join(ROOT, CROSS_BUILD)}`, `CC=${TRIPLET}-gcc`]);
  await withLibrary();
  const [file, tree] = [await packDeb(DEBS, '1', 'arm64'), join(DEBS, 'arm64')];
  rmSync(tree, { recursive: true, force: true });
  run('dpkg-deb', ['--raw-extract', file, tree]);
  rmSync(file);
}

async function prepareSystemd() {
  await packCurrentDeb();
  await packReleaseDeb(join(DEBS, 'release.deb'));
  await prepareSystemdGuest(DEBS);
}

/** Jest runs in the guest, on the guest's own Node. */
export async function testOnArm64(paths, selection) {
  const cwd = mkdtempSync(join(CACHE, 'guest-tests-'));
  const file = 'test/arm64.test.js';
  try {
    for (const path of GLOBAL_HOOKS) await bundle(path, relative(ROOT, join(cwd, path.replace(/\.ts$/, '.js'))));
    await bundleTests(paths, cwd, file);
    const command = [...jestCommand('machines', [file], selection).with(0, 'node'), '--verbose'];
    if ((await runInGuest({ ...ARM64_GUEST, cwd, command })) !== 0) throw new Failure('Tests failed on arm64.');
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Jest runs here, and drives the guest. */
async function testWithSystemd(paths, selection) {
  const [program, ...args] = jestCommand('machines', paths, selection);
  const [status] = await once(spawn(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2] }), 'exit');
  if (status !== 0) throw new Failure('Tests failed under systemd.');
}

/** Runs the selected tests on the two machines, side by side. */
export async function testOnMachines({ files, name }) {
  const paths = testFiles('machines', files);
  const [arm64, systemd] = ['test/arm64/', 'test/systemd/'].map((part) =>
    paths.filter((path) => path.startsWith(part)),
  );
  // With its files named, a run is not held to the threat model.
  const selection = { files: paths, name };
  if (arm64.length > 0) await prepareArm64();
  if (systemd.length > 0) await prepareSystemd();
  const results = await Promise.allSettled([
    arm64.length > 0 && testOnArm64(arm64, selection),
    systemd.length > 0 && testWithSystemd(systemd, selection),
  ]);
  const problems = results.flatMap(({ reason }) => reason?.message ?? []);
  if (problems.length > 0) throw new Failure(problems.join('\n'));
}
