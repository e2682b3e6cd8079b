import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { MAX_FILE_BYTES } from '../../policy/load/documents';
import { readAgentFile } from '../../agents/files';
import { readCatalog, useCatalog } from '../../agents/catalog';
import { loadConfig } from '../../daemon/config';
import { builtinsFor } from '../../daemon/own-files';
import { orUndefined } from '../../model/or-undefined';
import { enforcement, formatDiagnostic } from '../../policy';
import { checkBesideDefaultPack, checkPolicies, type Surroundings } from '../../policy/check';
import { fenceRules } from '../../policy/fences';
import { policyDigest } from '../../policy/digest';
import { printJson, printLines } from '../output';

/** A daemon knows its ports only once it runs, and any others make rules of the same size. */
const PORTS = { dashboard: 65_535, loopback: [65_534], external: [65_533], addresses: ['192.0.2.1'] };

/** What a daemon on this host would compile beside these policies, with a dashboard open. */
function daemonSurroundings(paths: string[]): Surroundings {
  // This host's settings if they can be read, and otherwise the defaults.
  const { config, file } = orUndefined(loadConfig) ?? loadConfig({ search: [], env: {} });
  useCatalog(readCatalog(config.agentDir));
  const own = builtinsFor(config, [...paths.map((path) => resolve(path)), ...(file ? [file] : [])]);
  return { builtins: [...fenceRules(PORTS), ...own], signatures: config.agentSignatures };
}

/** A file that cannot be read is left to the policy loader, which says why. */
function isAgentFile(path: string): boolean {
  try {
    const stats = statSync(path);
    return (
      stats.isFile() && stats.size <= MAX_FILE_BYTES && /^\W*kind:\W+AgentKnoxAgent/m.test(readFileSync(path, 'utf8'))
    );
  } catch {
    return false;
  }
}

function checkAgentFiles(paths: string[], options: { json?: boolean }): number {
  const files = paths.map(readAgentFile);
  const diagnostics = files.flatMap(({ problems }) => problems);
  const agents = files.flatMap(({ definition }) => definition?.name ?? []);
  if (options.json) printJson({ ok: diagnostics.length === 0, diagnostics, agents });
  else
    printLines(
      ...diagnostics.map(formatDiagnostic),
      [...agents.map((name) => `agent ${name}`), count(diagnostics.length, 'error')].join(', '),
    );
  return diagnostics.length === 0 ? 0 : 1;
}

/** Returns the exit code: 1 if there is any error. */
export function policyCheck(paths: string[], options: { json?: boolean }): number {
  if (paths.length > 0 && paths.every(isAgentFile)) return checkAgentFiles(paths, options);
  const surroundings = daemonSurroundings(paths);
  const { set, diagnostics, files } = checkPolicies(paths, surroundings);
  const errors = diagnostics.filter(({ severity }) => severity === 'error').length;
  if (errors === 0) diagnostics.push(...checkBesideDefaultPack(paths, surroundings));
  const rules = set.rules
    .filter((rule) => rule.origin !== 'built-in' && !rule.event)
    .map((rule) => ({
      ...rule,
      enforcement: {
        'bpf-lsm': enforcement(rule, 'bpf-lsm', set),
        'bpf-trace': enforcement(rule, 'bpf-trace', set),
        fallback: enforcement(rule, 'fallback', set),
      },
    }));

  const charts = (set.charts ?? []).map(({ name, root }) => ({ name, root }));

  if (options.json) {
    printJson({
      ok: errors === 0,
      digest: policyDigest(files),
      diagnostics,
      files: files.map(({ path, valid }) => ({ path, valid })),
      rules,
      charts,
    });
  } else {
    const idle = rules.filter((rule) => !rule.shadow && !rule.enforcement['bpf-lsm'].enforced);
    printLines(
      ...diagnostics.map(formatDiagnostic),
      ...(errors ? [] : idle.map((rule) => `note: rule "${rule.name}" is ${rule.enforcement['bpf-lsm'].when}`)),
      ...(errors ? [] : [`digest: ${policyDigest(files)}`]),
      [
        `${count(rules.length, 'rule')}${charts.length ? ` and ${count(charts.length, 'chart')}` : ''} in ${count(files.length, 'file')}`,
        count(errors, 'error'),
        count(diagnostics.length - errors, 'warning'),
      ].join(', '),
    );
  }
  return errors === 0 ? 0 : 1;
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
