import type { CommonOptions } from '../daemon-link';
import { reloadAll } from '../local-daemons';
import { printResult } from '../output';

/** Exits 1 if a file was refused, though the others are in force. */
export async function reload(options: CommonOptions): Promise<number> {
  const policies = await reloadAll(options);
  const diagnostics = policies.flatMap((policy) => policy.diagnostics);
  const summaries = policies.map(
    ({ version, generation, rules }) => `policy ${version} is in force: generation ${generation}, rules: ${rules}`,
  );
  printResult(options, policies[0], ...new Set(diagnostics.map(({ text }) => text)), ...summaries);
  return diagnostics.some(({ severity }) => severity === 'error') ? 1 : 0;
}
