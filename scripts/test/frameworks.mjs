import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages, PACKAGES } from '../setup.mjs';
import { CACHE, exclusively, run, say } from '../shell.mjs';

const FRAMEWORKS = ['bun@1.5.0', 'next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1', 'vite@8.4.6'];

/** Installs what the projects of test/host/secret-projects.test.ts are built with, into .cache/frameworks. */
export async function installFrameworks() {
  installPackages(PACKAGES.frameworks);
  const folder = join(CACHE, 'frameworks');
  const stamp = join(folder, 'installed');
  await exclusively('frameworks', () => {
    if (existsSync(stamp) && readFileSync(stamp, 'utf8') === FRAMEWORKS.join()) return;
    say(`Installing ${FRAMEWORKS.join(' ')} into ${folder}.`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    writeFileSync(join(folder, 'package.json'), '{}');
    run('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund', '--loglevel=error', ...FRAMEWORKS]);
    writeFileSync(stamp, FRAMEWORKS.join());
  });
}
