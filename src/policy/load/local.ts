/** The policy folders of users and repositories: from their files' text to rules that select only their own sessions. */
import type { Rule } from '../../model/rule';
import type { Owner } from '../../model/selector';
import { sha256Hex } from '../../model/sha256';
import { diagnostic, type Diagnostic, type PlacedRule } from './diagnostic';
import { type Contents, parsePolicyText, type Reading, refusal } from './file';
import { strengthOf } from './precedence';
import { resolveLinks } from './resolve';

/** For one folder. Everybody's rules share the kernel's tables with the administrator's. */
export const LOCAL_LIMITS = { files: 64, bytes: 256 * 1024, rules: 128, rated: 4 };

/** A folder as it was read for one user. */
export interface LocalFolder {
  path: string;
  owner: Owner;
  /** Whether its rules may loosen. A user's own always may. */
  trusted: boolean;
  /** Of the files' names and text. */
  digest: string;
  files: { path: string; text?: string; fault?: string }[];
}

export interface LocalPolicy extends Pick<LocalFolder, 'path' | 'owner' | 'trusted'> {
  /** In the order in which they are tried. */
  rules: PlacedRule[];
  diagnostics: Diagnostic[];
  /** What each file puts in force, for the next load to fall back on. */
  contents: Map<string, Contents>;
  /** A file is invalid and has no last good rules. */
  incomplete: boolean;
}

function read({ path, text = '', fault }: LocalFolder['files'][number], earlier: Contents[]): Reading {
  if (fault) return refusal(path, fault);
  // No link is older than this, so none that a rule names can widen what it lets through.
  const reading = parsePolicyText(path, text, 0);
  if (!reading.contents) return reading;
  const rules = [...earlier, reading.contents].flatMap((contents) => contents.rules.map(({ rule }) => rule));
  const excess = [
    reading.contents.charts.length > 0 && "a chart loads only from the administrator's folder, or with --policy",
    // Another workspace would widen the administrator's rules too.
    rules.some(({ addsWorkspace }) => addsWorkspace) && '"addsWorkspace" is only for an administrator\'s rules',
    rules.length > LOCAL_LIMITS.rules &&
      `this file brings its folder to ${rules.length} rules; the limit is ${LOCAL_LIMITS.rules}`,
    rules.filter(({ rateLimit }) => rateLimit).length > LOCAL_LIMITS.rated &&
      `a folder has at most ${LOCAL_LIMITS.rated} rules with a rateLimit`,
  ].find(Boolean);
  return excess ? refusal(path, excess) : reading;
}

/** Grants and rates go by a rule's policy and name, so a local policy's name can be nobody else's. */
function bind(rule: Rule, { owner, path }: LocalFolder): Rule {
  const prefix = owner.root.kind === 'home' ? 'user' : 'repository';
  const policy = `${prefix}-${sha256Hex(`${owner.uid} ${path}`).slice(0, 6)}:${rule.policy}`;
  return { ...rule, policy, selector: { ...rule.selector, owner } };
}

/** Never throws on bad input. A file with an error is left out, or keeps the rules that it had in `previous`. */
export function loadLocal(folder: LocalFolder, previous?: LocalPolicy): LocalPolicy {
  const contents = new Map<string, Contents>();
  const diagnostics: Diagnostic[] = [];
  let incomplete = false;
  let { trusted } = folder;
  for (const file of folder.files) {
    const reading = read(file, [...contents.values()]);
    // A fault of the folder itself stands for all its files.
    const kept = [...(previous?.contents ?? [])].filter(([path]) => [path, previous?.path].includes(file.path));
    diagnostics.push(...reading.diagnostics);
    if (reading.contents) {
      contents.set(file.path, reading.contents);
    } else if (kept.length > 0) {
      for (const [path, good] of kept) contents.set(path, good);
      trusted &&= previous?.trusted ?? false;
      diagnostics.push(
        diagnostic({ file: file.path, line: 1, column: 1 }, 'warning', 'its last good rules stay in force'),
      );
    } else incomplete = true;
  }
  const rank = ({ rule }: PlacedRule): number => (rule.origin === 'default' ? 2 : rule.locked ? 0 : 1);
  const rules = [...contents.values()]
    .flatMap((each) => each.rules)
    .map(({ rule, position }) => resolveLinks({ rule: bind(rule, folder), position }, 0, diagnostics))
    .sort((a, b) => rank(a) - rank(b) || (rank(a) === 2 ? strengthOf(b.rule) - strengthOf(a.rule) : 0));
  return { path: folder.path, owner: folder.owner, trusted, rules, diagnostics, contents, incomplete };
}
