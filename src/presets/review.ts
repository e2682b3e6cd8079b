import { auditTree } from './audit';
import type { Source } from './source';
import { isWhitelisted } from './store';
import type { PresetFinding } from './text-audit';
import { readTree, type Tree } from './tree';
import { askGitHub, type Reputation, type Trust, trustOf } from './trust';

/** Anyone can open a pull request, and GitHub serves it under the repository's own URL. */
const PULL_REQUEST = /^(refs\/)?pull\//;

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
  const strangers = PULL_REQUEST.test(ref ?? '');
  const unknown = strangers ? "a pull request is not the repository's own work" : 'the source is not on GitHub';
  const reputation = source.github && !strangers ? await askGitHub(source.github) : { unknown };
  const whitelisted = !strangers && isWhitelisted(store, source);
  const contents = { commit: tree.commit, files: [...tree.files.keys()], policies, left_out: tree.leftOut };
  const judged = { findings, reputation, whitelisted, ...trustOf(findings, reputation, whitelisted) };
  return { review: { source: source.id, ...contents, ...judged }, tree };
}
