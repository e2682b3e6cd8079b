import { catalog } from '../agents/catalog';
import type { Rule } from '../model/rule';
import { builtinRules } from './builtins';
import { tryCompile } from './compile';
import { withDefaultPack } from './default-pack';
import { loadCompiled } from './load/compilable';
import { diagnostic, type Diagnostic } from './load/diagnostic';
import type { LoadedPolicies } from './load/policies';

/** What a daemon compiles beside the policies. */
export interface Surroundings {
  builtins: Rule[];
  signatures: string[];
}

function bare(): Surroundings {
  return { builtins: builtinRules({ protectedPaths: [], protectedSockets: [] }), signatures: [] };
}

function load(paths: string[], { builtins, signatures }: Surroundings): LoadedPolicies {
  return loadCompiled({ paths, builtins }, (set) => tryCompile(set, signatures));
}

/** Loads and compiles as a daemon would, except that every mistake is an error. */
export function checkPolicies(paths: string[], surroundings = bare()): LoadedPolicies {
  const { set, files, diagnostics: found } = load(paths, surroundings);
  const diagnostics = [...catalog().problems, ...found].map((each: Diagnostic): Diagnostic =>
    each.mistake ? { ...each, severity: 'error' } : each,
  );
  if (files.length === 0) {
    const message = 'no .yaml or .yml file is here. Folders below are not searched';
    diagnostics.push(diagnostic({ file: paths.join(', '), line: 1, column: 1 }, 'error', message));
  }
  return { set, files, diagnostics };
}

/** For policies that are sound by themselves: a warning if `run --policy` could not load the default pack with them. */
export function checkBesideDefaultPack(paths: string[], surroundings = bare()): Diagnostic[] {
  const all = withDefaultPack(paths);
  if (all.length === paths.length) return [];
  const fault = load(all, surroundings).diagnostics.find(({ severity }) => severity === 'error');
  if (!fault) return [];
  const message = `\`run --policy\` needs --no-default-policy, since the default pack does not fit beside this: ${fault.message}`;
  return [diagnostic({ file: paths.join(', '), line: 1, column: 1 }, 'warning', message)];
}
