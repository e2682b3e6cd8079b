/** A real recorder and store on a real folder. In place of the kernel, the rig reports what a script was seen to change. */
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import type { DiffRequest, UndoRequest } from '../../../src/model/undo';
import { DEFAULT_LIMITS, type Limits } from '../../../src/undo/limits';
import { toText } from '../../../src/undo/paths';
import { Recorder } from '../../../src/undo/record/recorder';
import { Touches } from '../../../src/undo/record/touches';
import { SessionHistory } from '../../../src/undo/restore/session-history';
import { storeFile } from '../../../src/undo/store/files';
import type { StepRecord } from '../../../src/undo/store/journal';
import { treeOf } from '../../harness/trees';

const GIT = { NAME: 'dev', EMAIL: 'dev@example.invalid' };
const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) => Object.entries(GIT).map(([key, value]) => [`GIT_${role}_${key}`, value])),
  ),
};

export const REPOSITORY = 'git init -qb main; mkdir src; echo one >src/a.txt; git add -A; git commit -qm one';

const cleanups: (() => void)[] = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

async function nextMillisecond(): Promise<void> {
  for (const now = Date.now(); Date.now() === now;) await pause(1);
}

export async function rig(setup: string, limits: Partial<Limits> = {}) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'undo-')));
  const [workspace, folder] = [join(top, 'app'), join(top, 'stores')];
  for (const each of [workspace, folder]) fs.mkdirSync(each);
  const store = storeFile(folder, workspace);
  const touches = new Touches(workspace);
  const steps: StepRecord[] = [];
  let id = 'session-1';
  const collect = async () => [
    { session: id, notes: [], steps: steps.splice(0), touches: touches.take(() => new Set(), Date.now()) },
  ];
  const options = { store, workspace, excluded: [], limits: { ...DEFAULT_LIMITS, ...limits }, collect };
  let recorder: Recorder | undefined = Recorder.takeAny(options);
  cleanups.push(() => {
    recorder?.close();
    execFileSync('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', top]);
  });

  const sh = (script: string): string =>
    execFileSync('sh', ['-ec', `umask 022; ${script}`], {
      cwd: workspace,
      env: { ...ENV, HOME: top },
      encoding: 'utf8',
    });
  const attempt = (script: string) =>
    spawnSync('sh', ['-c', `umask 022; ${script}`], { cwd: workspace, env: { ...ENV, HOME: top } });
  const everything = () => treeOf(top, (path) => path === 'stores');
  const use = <T>(work: (history: SessionHistory) => T | Promise<T>) => SessionHistory.use([store], id, work);

  async function settle(): Promise<void> {
    await recorder.catchUp();
    while (recorder.isExpecting) await nextMillisecond().then(() => recorder.update());
  }

  sh(setup);
  await recorder.begin(id);
  return {
    ...{ top, workspace, folder, store, options, sh, use },
    recorder: () => recorder,
    tree: (skips?: (path: string) => boolean) => treeOf(workspace, skips),
    read: (path: string) => fs.readFileSync(join(workspace, path), 'utf8'),
    async session(script: string, call?: string): Promise<void> {
      const before = everything();
      const timeMs = Date.now();
      attempt(script);
      const after = everything();
      for (const path of Object.keys({ ...before, ...after }).filter((each) => before[each] !== after[each])) {
        const event = { action: after[path] ? 'write' : 'delete', resource: join(top, toText(path)) };
        touches.note(event as never, timeMs, call);
      }
      await settle();
    },
    async user(script: string): Promise<void> {
      attempt(script);
      await settle();
    },
    async step(kind: 'prompt' | 'call', call?: string): Promise<void> {
      await nextMillisecond();
      steps.push({ kind, call, label: '', timeMs: Date.now() });
    },
    end: () => recorder.end([id]),
    async begin(next: string): Promise<void> {
      await recorder.begin((id = next));
    },
    /** As if the recorder's process had been killed. */
    abandon(): void {
      recorder.close();
      recorder = undefined;
    },
    undo: (request: UndoRequest = {}) => nextMillisecond().then(() => use((history) => history.undo(request))),
    diff: (request: DiffRequest = {}) => use((history) => history.diff(request)),
  };
}

/** A whole session of one script. */
export async function after(setup: string, script: string, limits?: Partial<Limits>) {
  const world = await rig(setup, limits);
  const before = world.tree();
  await world.session(script);
  await world.end();
  return { ...world, before };
}
