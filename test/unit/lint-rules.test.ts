import { Linter } from 'eslint';
import config from '../../eslint.config';
import { packagePath } from '../../src/model/package-path';

function brokenRules(file: string, code: string) {
  return new Linter({ cwd: packagePath() }).verify(code, config, packagePath(file)).map(({ ruleId }) => ruleId);
}

test.each([
  ['src/model/a.ts', "import '../policy/glob';"],
  ['src/policy/compile/a.ts', "export { x } from '../../kernel-maps';"],
  ['src/actors/a.ts', "export * from '../../native/binding';"],
  ['src/export/a.ts', "import type { X } from '../control/ports'; export type Y = X;"],
  ['src/export/a.ts', "export type Y = import('../control/ports').X;"],
  ['src/daemon/a.ts', "void import('../cli/akctl');"],
  ['src/cli/a.ts', "import '../../test/harness';"],
  ['src/unlisted/a.ts', "import '../model/events';"],
])('%s may not say %s', (file, code) => {
  expect(brokenRules(file, code)).toEqual(['agentknox/layers']);
});

test.each([
  ['src/policy/compile/a.ts', "import '../glob'; import '../../model/tables'; import 'zod';"],
  ['src/kernel-maps/a.ts', "import '../../native/binding';"],
  ['src/cli/commands/a.ts', "import '../../daemon/config';"],
])('%s may say %s', (file, code) => {
  expect(brokenRules(file, code)).toEqual([]);
});

test.each(['src/model/a.ts', 'test/unit/a.test.ts'])('%s may not use the type any', (file) => {
  expect(brokenRules(file, 'export type X = any;')).toEqual(['@typescript-eslint/no-explicit-any']);
});

test('an import that closes a cycle is refused, even of a type', () => {
  const code = "import type { Rule } from './rule'; export type Effect = Rule;";
  expect(brokenRules('src/model/verdict.ts', code)).toEqual(['agentknox/cycles']);
  expect(brokenRules('src/model/a.ts', code)).toEqual([]);
});
