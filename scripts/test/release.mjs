import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { callerEnvironment } from '../caller.mjs';
import { CACHE, exclusively, run, say } from '../shell.mjs';

/** The first release, whose pinned sessions every later daemon must take over. */
const RELEASE = '10986506c005354b39cc866c755a25a7b9caec6f';

/** The release's own packer. `npm run deb` would first build the client library, which no test of the release needs. */
const PACK = "await (await import('./scripts/package/deb.mjs')).packDeb('build', ['1'])";
const DEB = 'build/agentknox_0.1.0-1_amd64.deb';

export const drivesRelease = (path) => path === 'test/kernel/upgrade.test.ts';

/** Leaves the release in .cache/release, built from this repository's history. */
export function buildRelease() {
  const tree = join(CACHE, 'release');
  return exclusively('release', () => {
    if (existsSync(join(tree, DEB))) return;
    say(`Building commit ${RELEASE.slice(0, 7)} in ${tree}. A shallow clone needs "git fetch --unshallow" first.`);
    const work = `${tree}.partial`;
    for (const stale of [tree, work]) rmSync(stale, { recursive: true, force: true });
    mkdirSync(work);
    run('git', ['archive', '--output', join(work, 'source.tar'), RELEASE]);
    const inWork = { cwd: work, env: callerEnvironment() };
    run('tar', ['--extract', '--file', 'source.tar'], inWork);
    run('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error'], inWork);
    for (const target of ['native', 'bundles']) run(process.execPath, ['scripts/build.mjs', target], inWork);
    run(process.execPath, ['--input-type=module', '--eval', PACK], inWork);
    for (const name of ['source.tar', 'node_modules']) rmSync(join(work, name), { recursive: true });
    renameSync(work, tree);
  });
}

/** Puts the release's Debian package at `path`. */
export async function packReleaseDeb(path) {
  await buildRelease();
  copyFileSync(join(CACHE, 'release', DEB), path);
}
