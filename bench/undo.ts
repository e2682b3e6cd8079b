/** What undo adds to a start, to a point and to its store, on a clean repository. Takes a number of files. */
import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_LIMITS } from '../src/undo/limits';
import { Recorder } from '../src/undo/record/recorder';
import { Touches } from '../src/undo/record/touches';
import { storeFile } from '../src/undo/store/files';
import { type Lab, USER } from '../test/harness';
import { execute } from '../test/harness/commands';
import { inLab } from './lab';
import { elapsedMs, median, medianMs, repeat, report } from './report';

const FILES = Number(process.argv[2] ?? 100_000);
const PER_FOLDER = 20;
const FILE_BYTES = 1024;
const ROUNDS = 5;

const folderOf = (index: number): string => {
  const folder = Math.floor(index / PER_FOLDER);
  return `src/${Math.floor(folder / 50)}/${folder}`;
};
const pathOf = (lab: Lab, index: number): string => join(lab.workspace, folderOf(index), `file-${index}.ts`);

async function asRoot(lab: Lab, argv: string[], env = {}): Promise<void> {
  const { status, stderr } = await execute(lab, argv, { uid: 0, cgroup: 'service', env });
  if (status !== 0) throw new Error(`${argv[0]} failed: ${stderr}`);
}

async function furnish(lab: Lab): Promise<void> {
  for (let index = 0; index < FILES; index++) {
    if (index % PER_FOLDER === 0) mkdirSync(join(lab.workspace, folderOf(index)), { recursive: true });
    writeFileSync(pathOf(lab, index), `export const value = ${index};\n`.repeat(FILE_BYTES).slice(0, FILE_BYTES));
  }
  const git = 'git -c user.name=dev -c user.email=dev@example.invalid -c gc.auto=0';
  const commit = `rm -r .git; git init -q; ${git} add -A; ${git} commit -qm first; git gc -q`;
  await asRoot(lab, ['sh', '-ec', `chown root .; ${commit}; chown -R ${USER.uid}:${USER.uid} .; sync`]);
}

/** Each run has a private daemon, so nothing of the last is still in memory. */
async function measureStarts(lab: Lab): Promise<void> {
  const command = ['agentknox', 'run', '--user', USER.name, '--state-dir', lab.stateDir, '--'];
  const stamp = join(lab.home, 'started');
  async function untilStarted(undo: boolean, script = ''): Promise<number> {
    rmSync(stamp, { force: true });
    const startedMs = Date.now();
    await asRoot(lab, [...command, 'sh', '-c', `: >${stamp}; ${script}`], { AGENTKNOX_UNDO: String(undo) });
    return statSync(stamp).mtimeMs - startedMs;
  }
  const without = median(await repeat(ROUNDS, () => untilStarted(false)));
  const folder = join(lab.stateDir, 'undo', String(USER.uid));
  const firsts = await repeat(ROUNDS, async () => {
    rmSync(folder, { recursive: true, force: true });
    return (await untilStarted(true)) - without;
  });
  const beside = `each: ${firsts.map(Math.round).join(', ')} ms; ${without.toFixed(0)} ms without undo; ${FILES} files of ${FILE_BYTES} bytes`;
  report({ measure: 'Added to the first start', value: median(firsts), unit: 'ms', beside, atMost: 2000 });

  const store = storeFile(folder, lab.workspace);
  const first = statSync(store).size;
  const later = await repeat(ROUNDS, (round) => untilStarted(true, `echo ${round} >>${pathOf(lab, 0)}`));
  report({ measure: 'Added to a later start', value: median(later) - without, unit: 'ms', atMost: 500 });
  const value = (statSync(store).size - first) / ROUNDS / 1024;
  report({
    measure: 'The store grows by, for a session that edits one file',
    value,
    unit: 'KiB',
    beside: `from ${(first / 2 ** 20).toFixed(1)} MiB`,
  });
}

/** The recorder's own time, from the report of the edits to their commit. The agent does not wait for it. */
async function measurePoints(lab: Lab): Promise<void> {
  const { workspace } = lab;
  const touches = new Touches(workspace);
  const collect = async () => [
    { session: 'bench', steps: [], notes: [], touches: touches.take(() => new Set(), Date.now()) },
  ];
  const recorder = Recorder.takeAny({
    store: storeFile(lab.home, workspace),
    workspace,
    excluded: [],
    limits: DEFAULT_LIMITS,
    collect,
  });
  await recorder.begin('bench');
  const times = await repeat(4 * ROUNDS, (round) => {
    for (let edit = 0; edit < 10; edit++) {
      const resource = pathOf(lab, Math.floor((edit * FILES) / 10));
      touches.note({ action: 'write', resource } as never, Date.now());
      writeFileSync(resource, `// ${round}\n`, { flag: 'a' });
    }
    return elapsedMs(() => recorder.update());
  });
  const beside = `a scan of everything: ${(await medianMs(ROUNDS, () => recorder.catchUp())).toFixed(0)} ms`;
  report({ measure: 'A point after a ten-file edit', value: median(times), unit: 'ms', beside, atMost: 50 });
  recorder.close();
}

void inLab(async (lab) => {
  await furnish(lab);
  await measureStarts(lab);
  await measurePoints(lab);
});
