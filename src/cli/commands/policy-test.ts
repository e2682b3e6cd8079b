import { formatDiagnostic } from '../../policy';
import { checkPolicies } from '../../policy/check';
import { runTests, type TestResult } from '../../policy/scenario';
import { printResult } from '../output';

/** Returns the exit code: 1 if a policy has an error, in which case no test runs, or if a test fails. */
export function policyTest(paths: string[], options: { json?: boolean }): number {
  const loaded = checkPolicies(paths);
  const { diagnostics } = loaded;
  const valid = diagnostics.every(({ severity }) => severity !== 'error');
  const tests = valid ? runTests(loaded) : [];
  const failures = tests.filter((test) => !test.passed);
  const ok = valid && failures.length === 0;

  const tally = tests.length
    ? `${tests.length - failures.length} passed, ${failures.length} failed`
    : 'these policies have no tests';
  const lines = [...diagnostics.map(formatDiagnostic), ...failures.map(describeFailure)];
  printResult(
    options,
    { ok, diagnostics, tests },
    ...lines,
    valid ? tally : 'no tests were run, because of the errors above',
  );
  return ok ? 0 : 1;
}

function describeFailure({ file, line, column, name, expected, actual }: TestResult): string {
  const [wanted, got] = [expected, actual].map(
    ({ effect, rule, states }) =>
      `${effect}${rule ? ` by rule "${rule}"` : ''}${states ? ` in ${states.join(', ') || 'no state'}` : ''}`,
  );
  const cause = actual.rule ? '' : ', as no rule matched';
  return `${file}:${line}:${column}: ${name ? `${name}: ` : ''}expected ${wanted}, got ${got}${cause}`;
}
