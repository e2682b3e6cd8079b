/** Finds what exists along a route. */
import { posix } from 'node:path';
import { matchGlob, type Token } from '../../model/glob';
import type { Root } from '../../model/root';
import { printTokens } from '../load/tokens';
import type { Disk, Entry } from './disk';
import { isSpecific, type Route } from './routes';

export interface Walker {
  disk: Disk;
  /** Parts of a home that are mounted elsewhere. Each is treated as if a link in the home led to it. */
  mounted: Root[];
  /** How many entries to take from a tree that the pattern names whole. With 0, no `**` is entered. */
  treeLimit: number;
  /**
   * Called for a symbolic link, whose path below the route's start is `as`. Return its target to continue the walk
   * there.
   */
  onLink(link: string, as: string): string | undefined;
  /** Called for an entry that the pattern names, or for a directory whose entries it all names. */
  onEntry(entry: Entry): void;
  /** Called for a tree that had more entries than were looked at. */
  onOverflow(top: string): void;
}

/** How many entries to search for a name at any depth. */
const SEARCH_LIMIT = 20_000;

export function walk(route: Route, walker: Walker): void {
  const { disk } = walker;

  function arrive(entry: Entry | undefined, as: string): Entry | undefined {
    if (entry?.kind !== 'link') return entry;
    const target = walker.onLink(entry.path, as);
    return target === undefined ? undefined : disk.entry(target);
  }

  function descend(entry: Entry | undefined, as: string, [step, ...later]: Token[][]): void {
    if (!entry) return;
    if (!step && !route.below) return walker.onEntry(entry);
    if (entry.kind !== 'directory') return;
    if (!step) return search(entry, as, route.below ?? []);
    if (later.length === 0 && !route.below && !step.some(isSpecific)) walker.onEntry(entry);
    for (const child of children(entry.path, step)) {
      const childAs = as + child.path.slice(entry.path.length);
      descend(arrive(child, childAs), childAs, later);
    }
  }

  function children(directory: string, step: Token[]): Entry[] {
    const [only] = step;
    if (step.length === 1 && only?.kind === 'text') {
      // Resolved paths have no dots in them, so such a pattern names nothing.
      const child = /^\.\.?$/.test(only.text) ? undefined : disk.entry(`${directory}/${only.text}`);
      return child ? [child] : [];
    }
    const matches = matcher(step);
    return disk.list(directory).filter(({ path }) => matches(posix.basename(path)));
  }

  function search(top: Entry, as: string, below: Token[]): void {
    const whole = !below.some(isSpecific);
    const matches = matcher(below);
    if (whole) walker.onEntry(top);
    if (walker.treeLimit === 0) return;
    const limit = whole ? walker.treeLimit : SEARCH_LIMIT;
    const entries = disk.tree(top.path, limit);
    if (entries.length >= limit || disk.isSpent()) walker.onOverflow(top.path);
    for (const found of entries) {
      const relative = found.path.slice(top.path.length + 1);
      if (!matches(relative)) {
        if (found.kind === 'directory' && matches(`${relative}/`)) walker.onEntry(found);
        continue;
      }
      const entry = arrive(found, `${as}/${relative}`);
      if (entry) walker.onEntry(entry);
    }
  }

  function enterMount({ path, as = '' }: Root): void {
    const names = as.split('/').slice(1);
    const deeper = names.slice(route.steps.length).join('/');
    if (!route.steps.slice(0, names.length).every((step, index) => matcher(step)(names[index] ?? ''))) return;
    // Within a tree that the pattern names whole, all that the mount holds is named too.
    if (deeper && !(route.below && matcher(route.below)(deeper))) return;
    const entry = arrive({ path, kind: 'link' }, as);
    if (entry && deeper) walker.onEntry(entry);
    descend(entry, as, route.steps.slice(names.length));
  }

  descend(disk.entry(route.start), '', route.steps);
  if (route.kind === 'home') walker.mounted.forEach(enterMount);
}

/** Most names lack one of the pattern's texts, which is far quicker to see than a failed match. */
function matcher(tokens: Token[]): (text: string) => boolean {
  const pattern = printTokens(tokens);
  const texts = tokens.flatMap((token) => (token.kind === 'text' ? [token.text] : []));
  return (text) => texts.every((part) => text.includes(part)) && matchGlob(pattern, text);
}
