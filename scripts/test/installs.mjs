import { mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { callerEnvironment } from '../caller.mjs';
import { buildLibrary } from '../library.mjs';
import { packDeb } from '../package/deb.mjs';
import { installPackages, PACKAGES } from '../setup.mjs';
import { CACHE, ROOT, run, say } from '../shell.mjs';

export const DEBS = join(CACHE, 'debs');

let library;
let packed;

/** The part of a package that the other tests do without. */
export const withLibrary = () => (library ??= buildLibrary());

/** Leaves the Debian package in .cache/debs/current.deb. Its revision is 2, which upgrades the first release. */
export async function packCurrentDeb() {
  if (packed) return;
  installPackages(PACKAGES.installs);
  await withLibrary();
  packed = await packDeb(DEBS, '2');
  renameSync(packed, join(DEBS, 'current.deb'));
}

/** Commits the working tree to a repository of its own, installs from its URL, and leaves the prefix in .cache/from-git. */
export function installFromGit() {
  say('Installing from a git URL, which builds everything again.');
  const work = mkdtempSync(join(tmpdir(), 'agentknox-git-'));
  const [repository, prefix, kept] = [join(work, 'agentknox.git'), join(work, 'prefix'), join(CACHE, 'from-git')];
  const git = (...args) => run('git', [`--git-dir=${repository}`, `--work-tree=${ROOT}`, ...args]);
  try {
    run('git', ['init', '--quiet', '--bare', repository]);
    git('add', '--all');
    git(
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@localhost',
      'commit',
      '--quiet',
      '--no-gpg-sign',
      '--message=test',
    );
    const flags = ['--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error'];
    run('npm', ['install', '--global', '--install-links', `--prefix=${prefix}`, ...flags, `git+file://${repository}`], {
      cwd: work,
      env: callerEnvironment(),
    });
    rmSync(kept, { recursive: true, force: true });
    run('mv', [prefix, kept]);
  } finally {
    rmSync(work, { recursive: true });
  }
}
