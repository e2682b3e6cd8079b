import { auditTree } from './audit';
import type { Source } from './source';
import { isWhitelisted } from './store';
import type { PresetFinding } from './text-audit';
import { readTree, type Tree } from './tree';
import { askGitHub, type Reputation, type Trust, trustOf } from './trust';

const PULL_REQUEST = /^(refs\/)?pull\//;
const COMMIT_ID = /^[0-9a-f]{40,}$/i;

/** Why the ref may be anyone's work. GitHub serves pull requests and forks' commits under the repository's own URL. */
function doubtAbout(source: Source, ref = ''): string | undefined {
  if (PULL_REQUEST.test(ref)) return "a pull request is not the repository's own work";
  if (source.github && COMMIT_ID.test(ref)) return "a commit id may be a fork's. Name a tag or branch";
  return undefined;
}

export interface Review extends Trust {
  source: string;
  commit?: string;
  files: string[];
  policies: string[];
  left_out: Tree['leftOut'];
  findings: PresetFinding[];
  reputation: Reputation;
  whitelisted: boolean;
}

export async function reviewSource(
  source: Source,
  { store, ref, path }: { store: string; ref?: string; path?: string },
): Promise<{ review: Review; tree: Tree }> {
  if (source.github?.endsWith('*')) throw new Error('"*" is for the whitelist. Name one repository');
  const tree = readTree(source, ref, path);
  const { findings, policies } = auditTree(tree);
  const doubt = doubtAbout(source, ref);
  const unknown = doubt ?? 'the source is not on GitHub';
  const reputation = source.github && !doubt ? await askGitHub(source.github) : { unknown };
  const whitelisted = !doubt && isWhitelisted(store, source);
  const contents = { commit: tree.commit, files: [...tree.files.keys()], policies, left_out: tree.leftOut };
  const judged = { findings, reputation, whitelisted, ...trustOf(findings, reputation, whitelisted) };
  return { review: { source: source.id, ...contents, ...judged }, tree };
}
