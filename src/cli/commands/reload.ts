import { change, type CommonOptions } from '../daemon-link';
import { printResult } from '../output';

/** Exits 1 if a file was refused, though the others are in force. */
export async function reload(options: CommonOptions): Promise<number> {
  const policy = await change(options, (client) => client.reload());
  const summary = `policy ${policy.version} is in force: generation ${policy.generation}, rules: ${policy.rules}`;
  printResult(options, policy, ...policy.diagnostics.map((diagnostic) => diagnostic.text), summary);
  return policy.diagnostics.some((diagnostic) => diagnostic.severity === 'error') ? 1 : 0;
}
