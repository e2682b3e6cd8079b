/** Looks at the disk for what a session's rules name: links to judge by their names, and files to watch. */
import { statSync } from 'node:fs';
import { posix } from 'node:path';
import type { NamedFile } from '../model/kernel';
import type { SessionFacts } from '../model/operation';
import type { Root } from '../model/root';
import type { PolicySet, Rule } from '../model/rule';
import { refuses } from '../model/verdict';
import { OWN_VIEW, type Place, type View } from '../model/view';
import { actionsOf } from './actions';
import { applies } from './arming';
import { matchesPath, ownRoots } from './match/path';
import { type Entry, openDisk } from './named-files/disk';
import { isSpecific, routesOf } from './named-files/routes';
import { walk } from './named-files/walk';
import { namesExposure } from './subject';

export interface NamedFiles {
  /** The session's own roots, then one for each symbolic link that a rule names or passes through. */
  roots: Root[];
  files: NamedFile[];
  /** The files that a rule on `op: expose` names. Some may be symbolic links. */
  secretFiles: string[];
  /** Trees that were too large, so that some files in them which a rule refuses to open are not covered. */
  incomplete: string[];
}

const MAX_LINK_ROOTS = 28;
const MAX_AS_BYTES = 111;
const MAX_FILES = 8192;
/** With the directories of the trees that had too many files. */
const MAX_WITH_DIRECTORIES = 32_768;

/** What rules need to have found, most important first, each with the number of entries to take from any one tree. */
const NEEDS = { 'read-files': 1024, 'written-files': 256, 'hard-links': 128, 'symbolic-links': 0 } as const;
type Need = keyof typeof NEEDS;

/** Nearly every process opens these, or a file directly in them. Only a rule that spells one out has it watched. */
const BUSY = /^\/(tmp$|etc$|etc\/(ld\.so\.|(passwd|group|nsswitch\.conf|localtime)$)|(usr|s?bin|lib(32|64)?)(\/|$))/;

/** No other user can write in a system folder such as /usr/lib/systemd, marked or not. */
function isRootsAlone(folder: string, view: View): boolean {
  const stats = statSync(view + folder, { throwIfNoEntry: false });
  return folder !== '/' && stats?.uid === 0 && (stats.mode & 0o022) === 0;
}

/**
 * Bounded, so it can miss things: in a huge tree, the deepest. A rule's `condition` is not looked at, so that its
 * files are already watched when the session's state arms it.
 */
export function findNamedFiles(set: PolicySet, facts: SessionFacts, place: Place = { view: OWN_VIEW }): NamedFiles {
  const { view, mounted = [] } = place;
  const own = ownRoots(facts.roots);
  const disk = openDisk(view);
  const links = new Map<string, Root>();
  const files = new Map<string, NamedFile>();
  const secretFiles = new Set<string>();

  const searches = set.rules
    .filter((rule) => (rule.effect !== 'Allow' || rule.signal) && applies({ ...rule, condition: undefined }, facts))
    // A quiet rule only spares a program some alerts, which is not worth a watch on other users' folders.
    .filter((rule) => !rule.quiet && !rule.unwatched)
    .flatMap((rule) => {
      const routes = (rule.system?.path ?? []).flatMap((pattern) => routesOf(pattern, own));
      return routes.map((route) => ({
        route,
        need: needOf(rule),
        except: rule.system?.except ?? [],
        holdsSecrets: namesExposure(rule),
      }));
    })
    .sort((a, b) => Number(!!a.route.below) - Number(!!b.route.below) || NEEDS[b.need] - NEEDS[a.need]);

  /** A pattern for any depth follows no link, but a `.env` is often one. Its target is then known by its content. */
  function noteSecretLink(link: string): void {
    const path = disk.target(link);
    if (!path || disk.entry(path)?.kind !== 'file') return;
    secretFiles.add(link);
    if (!files.has(path)) files.set(path, { path, linked: disk.isLinked(path) });
  }

  /** Returns the trees that it could not finish. */
  function search(
    { route, need, except, holdsSecrets }: (typeof searches)[number],
    directoriesOnly: boolean,
  ): string[] {
    const overflowed = new Set<string>();
    const tokens = route.steps.flat();
    const spelledOut = !route.below && tokens.every((token) => token.kind === 'text');

    const onLink = (link: string, as: string): string | undefined => {
      const { kind, start } = route;
      if (holdsSecrets && !kind && start && !matchesPath(except, link, own)) noteSecretLink(link);
      if (!kind || Buffer.byteLength(as) > MAX_AS_BYTES || matchesPath(except, start + as, own)) return undefined;
      const path = disk.target(link);
      const key = `${kind}\0${as}\0${path}`;
      if (path === undefined || path === '/' || (!links.has(key) && links.size >= MAX_LINK_ROOTS)) return undefined;
      links.set(key, { kind, path, as, ...(disk.entry(path)?.kind === 'file' && { isFile: true }) });
      return path;
    };

    const onEntry = ({ path, kind }: Entry): void => {
      if (holdsSecrets && kind === 'file' && !matchesPath(except, path, own)) secretFiles.add(path);
      if (need === 'symbolic-links' || kind === 'other' || files.has(path)) return;
      if (directoriesOnly && kind !== 'directory') return;
      if (BUSY.test(path) && !(spelledOut && kind === 'file')) return;
      const linked = kind === 'file' && disk.isLinked(path);
      if ((need === 'hard-links' && !linked) || matchesPath(except, path, own)) return;
      if (files.size >= (directoriesOnly ? MAX_WITH_DIRECTORIES : MAX_FILES))
        return void overflowed.add(route.start || '/');
      // A name that is not UTF-8 does not survive as a string, but its directory's mark covers it.
      const watched = path.includes('\uFFFD') && !disk.entry(path) ? posix.dirname(path) : path;
      files.set(watched, { path: watched || '/', linked });
    };

    const treeLimit = directoriesOnly ? Infinity : NEEDS[need];
    walk(route, { disk, mounted, treeLimit, onLink, onEntry, onOverflow: (top) => overflowed.add(top) });
    if (need === 'written-files') return [...overflowed].filter((top) => facts.uid === 0 || !isRootsAlone(top, view));
    return need === 'read-files' ? [...overflowed] : [];
  }

  // A directory's mark covers the files in it, so what is left of the budget goes to those of large secret trees.
  const results = searches.map((each) => ({ each, overflowed: search(each, false) }));
  const incomplete = new Set(
    results.flatMap(({ each, overflowed }) => {
      const readsWhole = each.need === 'read-files' && !each.route.below?.some(isSpecific);
      return overflowed.length > 0 && readsWhole ? search(each, true) : overflowed;
    }),
  );
  return {
    roots: [...own, ...links.values()],
    files: [...files.values()],
    secretFiles: [...secretFiles],
    incomplete: [...incomplete],
  };
}

function needOf(rule: Rule): Need {
  if (rule.signal === 'sensitive') return 'hard-links';
  if (namesExposure(rule)) return 'read-files';
  if (!refuses(rule.effect) || rule.shadow) return 'symbolic-links';
  const actions = actionsOf(rule);
  if (actions.includes('read')) return 'read-files';
  if (actions.includes('write')) return 'written-files';
  return actions.some((action) => ['exec', 'chmod', 'chown'].includes(action)) ? 'hard-links' : 'symbolic-links';
}
