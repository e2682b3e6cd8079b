import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { RUNS_KEPT, trimRuns } from '../../../src/daemon/kept-runs';

const DAY_S = 24 * 3600;

/** Four ended runs of 1,000 bytes, newest first, a day apart. Returns those that the limits leave. */
function left(limits: Partial<typeof RUNS_KEPT>): string[] {
  const folder = fs.mkdtempSync(join(tmpdir(), 'kept-runs-'));
  const runs = [0, 1, 2, 3].map((age) => join(folder, String(age)));
  runs.forEach((run, age) => {
    fs.mkdirSync(join(run, 'wal'), { recursive: true });
    fs.writeFileSync(join(run, 'wal/wal-1.jsonl'), Buffer.alloc(1000));
    fs.writeFileSync(join(run, 'ended'), '');
    fs.utimesSync(join(run, 'ended'), 0, Date.now() / 1000 - age * DAY_S);
  });
  trimRuns(runs, { ...RUNS_KEPT, ...limits });
  const kept = runs.filter((run) => fs.existsSync(run)).map((run) => basename(run));
  fs.rmSync(folder, { recursive: true });
  return kept;
}

test.each([
  [{}, ['0', '1', '2', '3']],
  [{ runs: 3 }, ['0', '1', '2']],
  [{ bytes: 2000 }, ['0', '1']],
  [{ ms: 2.5 * DAY_S * 1000 }, ['0', '1', '2']],
  [{ bytes: 1 }, ['0']],
])('the limits %j leave the runs %j', (limits, kept) => {
  expect(left(limits)).toEqual(kept);
});
