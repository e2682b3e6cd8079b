/** Loading, for callers that go on to compile: one file that does not fit must not cost the others their rules. */
import type { PolicySet, Rule, Tables } from '../../model/rule';
import type { Misfit } from '../compile/error';
import { loadPolicies, type LoadedPolicies, type LoadRequest, type PolicyFile } from './policies';

export interface CompiledPolicies extends LoadedPolicies {
  tables: Tables;
}

/**
 * Yields each set to compile, and takes the result. While a set does not fit, the file that is most to blame is refused
 * like any other invalid one. Throws if no file is to blame.
 */
function* attempts(request: LoadRequest): Generator<PolicySet, CompiledPolicies, Tables | Misfit> {
  const refused = new Map<string, string>();
  let earlier = request.previous?.files ?? [];
  for (;;) {
    const loaded = loadPolicies({ ...request, previous: { files: earlier }, refused });
    const result = yield loaded.set;
    if (!('blame' in result)) return { ...loaded, tables: result };
    const culprit = culpritOf(loaded, earlier, result);
    if (!culprit) throw new Error(result.message);
    if (culprit.valid) refused.set(culprit.path, result.message);
    else earlier = earlier.filter(({ path }) => path !== culprit.path);
  }
}

export function loadCompiled(request: LoadRequest, compile: (set: PolicySet) => Tables | Misfit): CompiledPolicies {
  const run = attempts(request);
  let step = run.next();
  while (!step.done) step = run.next(compile(step.value));
  return step.value;
}

export async function loadCompiledAsync(
  request: LoadRequest,
  compile: (set: PolicySet) => Promise<Tables | Misfit>,
): Promise<CompiledPolicies> {
  const run = attempts(request);
  let step = run.next();
  while (!step.done) step = run.next(await compile(step.value));
  return step.value;
}

/** The file that bears the most blame, among those that have changed if there are any. */
function culpritOf({ set, files }: LoadedPolicies, earlier: PolicyFile[], { blame }: Misfit): PolicyFile | undefined {
  const rulesOf = (file?: PolicyFile): Rule[] =>
    [file?.contents?.rules ?? [], ...(file?.contents?.charts ?? []).map(({ events }) => events)]
      .flat()
      .map(({ rule }) => rule);
  const suspects = files
    .map((file) => {
      const own = rulesOf(file);
      const shares = set.rules.map((rule, index) =>
        own.some((mine) => isSameRule(mine, rule)) ? (blame[index] ?? 0) : 0,
      );
      const changed = JSON.stringify(own) !== JSON.stringify(rulesOf(earlier.find(({ path }) => path === file.path)));
      return { file, changed, share: shares.reduce((sum, share) => sum + share, 0) };
    })
    .filter(({ share }) => share > 0);
  return suspects.sort((a, b) => Number(b.changed) - Number(a.changed) || b.share - a.share)[0]?.file;
}

/** Loading copies a rule as it resolves its links, but never its selector, which each document has to itself. */
function isSameRule(written: Rule, loaded: Rule): boolean {
  return written.name === loaded.name && written.selector === loaded.selector;
}
