/** The policies in the tutorial and the recipes, as the pages print them. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkPolicies } from '../../../src/policy/check';
import { runTests } from '../../../src/policy/scenario';
import { filesIn, ROOT, RUNNABLE } from '../../harness/markdown';

const folder = mkdtempSync(join(tmpdir(), 'agentknox-recipes-'));
afterAll(() => rmSync(folder, { recursive: true }));

test.each(RUNNABLE.flatMap(filesIn))('$name loads cleanly, and passes its tests ahead of the default pack', (file) => {
  const path = join(folder, file.name);
  writeFileSync(path, file.text);
  const loaded = checkPolicies([path, join(ROOT, 'policies/default')]);
  expect(loaded.diagnostics.filter((found) => found.file === path || found.severity === 'error')).toEqual([]);

  const results = runTests(loaded).filter((result) => result.file === path);
  expect(results).not.toEqual([]);
  expect(results.filter(({ passed }) => !passed)).toEqual([]);
});
