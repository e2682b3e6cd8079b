import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { installPackages, PACKAGES } from '../setup.mjs';
import { Failure, ROOT, run, say } from '../shell.mjs';

const C_FOLDERS = ['bpf', 'native', 'test'];

/** Runs every static check, so that one failure does not hide the next. */
export async function lint() {
  installPackages(PACKAGES.lint);
  const sources = C_FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)),
  ).filter((path) => /\.(c|cc|cpp|h)$/.test(path));
  const checks = {
    tsc: () => run('node_modules/.bin/tsc', []),
    'tsc (ui)': () => run('node_modules/.bin/tsc', ['--project', 'ui']),
    // The BPF mirrors need a build, so a unit test checks those.
    'RPC types': async () => (await import('../generate/sources.mjs')).checkCurrent('src/control/generated/rpc.ts'),
    eslint: () => run('node_modules/.bin/eslint', ['--max-warnings=0']),
    prettier: () => run('node_modules/.bin/prettier', ['--check', '--log-level=warn', '.']),
    'clang-format': () => run('clang-format', ['--dry-run', '--Werror', ...sources]),
  };
  const failed = [];
  for (const [name, check] of Object.entries(checks)) if (!(await passes(check))) failed.push(name);
  if (failed.length > 0) throw new Failure(`Failed checks: ${failed.join(', ')}`);
}

async function passes(check) {
  try {
    await check();
    return true;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    say(error.message);
    return false;
  }
}
