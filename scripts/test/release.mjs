import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { callerEnvironment } from '../caller.mjs';
import { CACHE, exclusively, run, say } from '../shell.mjs';

/** The first release, whose pinned sessions every later daemon must take over. */
const RELEASE = '10986506c005354b39cc866c755a25a7b9caec6f';

export const drivesRelease = (path) => path === 'test/kernel/upgrade.test.ts';

/** Leaves the release in .cache/release, built from this repository's history. */
export function buildRelease() {
  const tree = join(CACHE, 'release');
  return exclusively('release', () => {
    if (existsSync(tree)) return;
    say(`Building commit ${RELEASE.slice(0, 7)} in ${tree}. A shallow clone needs "git fetch --unshallow" first.`);
    const work = `${tree}.partial`;
    rmSync(work, { recursive: true, force: true });
    mkdirSync(work);
    run('git', ['archive', '--output', join(work, 'source.tar'), RELEASE]);
    const inWork = { cwd: work, env: callerEnvironment() };
    run('tar', ['--extract', '--file', 'source.tar'], inWork);
    run('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error'], inWork);
    for (const target of ['native', 'bundles']) run(process.execPath, ['scripts/build.mjs', target], inWork);
    for (const name of ['source.tar', 'node_modules']) rmSync(join(work, name), { recursive: true });
    renameSync(work, tree);
  });
}
