/** Four kinds of work that an agent does all day, each a shell command that can be run again and again. */
import { execFileSync } from 'node:child_process';
import { cpSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../src/model/package-path';
import { type Lab, USER } from '../test/harness';
import { outputOf } from './lab';

/** None has dependencies of its own. */
const LIBRARIES = [
  'acorn',
  'commander',
  'lru-cache',
  'preact',
  'prettier',
  'typescript',
  'ws',
  'xstate',
  'yaml',
  'zod',
];
const COMMITS = 100;
const NPM = 'node ~/npm/bin/npm-cli.js --offline --no-audit --no-fund --no-update-notifier --ignore-scripts';
const TYPES = '--strict --skipLibCheck --target es2023 --module node16 --types node';

export const WORKLOADS: Record<string, string> = {
  'C build': 'cd gate && for source in *.c; do cc -O2 -D_GNU_SOURCE -I ../bpf -c "$source" || exit; done',
  tsc: `node node_modules/typescript/bin/tsc ${TYPES} --outDir out model/*.ts`,
  'npm ci': `cd app && ${NPM} ci`,
  'git loop': `cd "$(mktemp -dp .)" && git init -q && for n in $(seq ${COMMITS}); do
    echo $n >>note-$((n % 10)) && git status -s && git add . && git commit -qm $n && git log -1 -p || exit; done >../log`,
};

/** Puts what the commands need into the lab's workspace, and fills npm's cache. */
export async function layOutProjects(lab: Lab): Promise<void> {
  const copy = (from: string, to: string): void => cpSync(from, join(lab.workspace, to), { recursive: true });
  copy(packagePath('native/gate'), 'gate');
  copy(packagePath('bpf'), 'bpf');
  copy(packagePath('src/model'), 'model');
  for (const name of ['typescript', '@types/node', 'undici-types', 'ipaddr.js', 'lru-cache']) {
    copy(packagePath('node_modules', name), `node_modules/${name}`);
  }
  copy(dirname(dirname(realpathSync(join(dirname(process.execPath), 'npm')))), '../npm');
  const packs = lab.mkdir('project/app/packs');
  for (const name of LIBRARIES) {
    execFileSync('tar', ['-czf', join(packs, `${name}.tgz`), '-C', packagePath('node_modules'), name]);
  }
  lab.write('project/app/package.json', '{}');
  lab.write('.gitconfig', '[user]\nname = bench\nemail = bench@example.com\n');
  execFileSync('chown', ['-R', `${USER.uid}:${USER.uid}`, lab.home]);
  const shell = await lab.outside();
  await outputOf(shell.sh(`cd app && ${NPM} install ./packs/*.tgz`));
  await shell.close();
}
