import { describeInvalid, type InvalidPolicy } from '../../model/invalid-policy';
import { type CommonOptions, probe, read } from '../daemon-link';
import { printJson, printLines } from '../output';

/** Anyone may ask whether the daemon serves, but not everyone may read its status. */
function invalidPolicies(options: CommonOptions): Promise<InvalidPolicy[]> {
  return read(options, async (client) => (await client.status()).policy.invalid ?? []).catch(() => []);
}

export async function health(options: CommonOptions): Promise<void> {
  const result = await probe(options);
  const invalid = result.error ? [] : await invalidPolicies(options);
  if (options.json) return printJson({ ...result, ...(invalid.length > 0 && { invalid_policies: invalid }) });
  printLines(
    `health     ${result.status}${result.error ? ` (${result.error})` : ''}`,
    ...invalid.map((file) => `policy     ${describeInvalid(file)}`),
  );
}
