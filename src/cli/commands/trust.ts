import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomicSync } from '../../model/atomic-write';
import { REPOSITORY_FOLDER, TRUST_FILE } from '../../model/local-places';
import { formatDiagnostic } from '../../policy/load/diagnostic';
import { loadLocal } from '../../policy/load/local';
import { readLocalFolders, readTrustList, type TrustList, type Whereabouts } from '../../sessions/local-folders';
import type { CommonOptions } from '../daemon-link';
import { reloadAll, unlessDown } from '../local-daemons';
import { printResult } from '../output';
import { describeWhen } from '../rule-words';
import { ownWhereabouts } from '../whereabouts';

function writeTrustList(home: string, list: TrustList): void {
  mkdirSync(dirname(join(home, TRUST_FILE)), { recursive: true });
  writeAtomicSync(join(home, TRUST_FILE), `${JSON.stringify(list, null, 2)}\n`, { flush: true });
}

async function revoke(place: Whereabouts, workspace: string): Promise<string[]> {
  for (const home of place.homes) {
    const { [workspace]: digest, ...others } = await readTrustList(home, place);
    if (digest) writeTrustList(home, others);
  }
  return [`The rules in ${join(workspace, REPOSITORY_FOLDER)} now only tighten.`];
}

async function grant(place: Whereabouts, workspace: string): Promise<string[]> {
  const folder = (await readLocalFolders(place)).find(({ owner }) => owner.root.kind === 'workspace');
  if (!folder) throw new Error(`there is no .yaml or .yml file in ${join(workspace, REPOSITORY_FOLDER)}`);
  const { rules, diagnostics } = loadLocal(folder);
  const errors = diagnostics.filter(({ severity }) => severity === 'error').map(formatDiagnostic);
  if (errors.length > 0) throw new Error([...errors, 'Nothing was trusted.'].join('\n'));
  const home = place.homes.at(-1)!;
  writeTrustList(home, { ...(await readTrustList(home, place)), [workspace]: folder.digest });
  return [
    ...rules.flatMap(({ rule, position }) => [
      `${rule.effect.padEnd(5)}  ${rule.name}  ${position.file}:${position.line}`,
      ...describeWhen(rule).map((line) => `       ${line}`),
    ]),
    `Trusted ${folder.path} as it is now. After any change there, its rules only tighten again.`,
  ];
}

/** Resolves once the daemons that are up have the change in force. */
export async function trust(options: CommonOptions & { revoke?: boolean }): Promise<void> {
  const place = await ownWhereabouts();
  if (!place.workspace) throw new Error('the home and / are no workspace. Go to the repository');
  const lines = await (options.revoke ? revoke : grant)(place, place.workspace);
  await reloadAll(options).catch(unlessDown);
  printResult(options, { workspace: place.workspace, trusted: !options.revoke }, ...lines);
}
