/** The rules that plain `agentknox run` would load here, for when no daemon is there to ask. */
import { existsSync } from 'node:fs';
import type { RuleSummary } from '../control/ports';
import { loadConfig } from '../daemon/config';
import { builtinsFor } from '../daemon/own-files';
import { summarizeRules } from '../daemon/rule-summaries';
import { userStore } from '../model/user-store';
import { formatDiagnostic, loadPolicies } from '../policy';
import { withDefaultPack } from '../policy/default-pack';
import { loadLocal } from '../policy/load/local';
import { withLayers } from '../policy/load/precedence';
import { sourcesOf, standingOf } from '../reload/sources';
import { readLocalFolders } from '../sessions/local-folders';
import { ownWhereabouts } from './whereabouts';

export async function nextRunRules(): Promise<{ rules: RuleSummary[]; problems: string[] }> {
  const place = await ownWhereabouts();
  const { exceptions } = userStore(place.uid);
  const paths = [...(existsSync(exceptions) ? [exceptions] : []), ...withDefaultPack([])];
  const loaded = loadPolicies({ paths, builtins: builtinsFor(loadConfig({ search: [], env: {} }).config, []) });
  const locals = (await readLocalFolders(place)).map((folder) => loadLocal(folder));
  const sources = sourcesOf(loaded.files, locals, { exceptionsDir: exceptions, packIsLiftable: true });
  const set = withLayers(loaded.set, locals, standingOf(sources));
  return {
    rules: summarizeRules(set, sources, () => ({ enforced: false, when: 'from the next `agentknox run` here' })),
    problems: [loaded, ...locals].flatMap(({ diagnostics }) => diagnostics.map(formatDiagnostic)),
  };
}
