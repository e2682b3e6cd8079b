/** Rules see resolved paths, so a pattern that names a symbolic link must also name what the link leads to. */
import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { alternativesOf, escapeGlob, type Token } from '../../model/glob';
import { orUndefined } from '../../model/or-undefined';
import { printTokens } from './tokens';

export interface LinkTarget {
  /** The pattern with one more link replaced by its target. */
  pattern: string;
  link: string;
  /** When the newest link on the way was made or moved; Infinity if a user other than root could have put one there. */
  plantedMs: number;
}

/** The kernel gives up on a path after as many. */
const MAX_LINKS = 40;

/** What an absolute pattern becomes at each link in the part before its first wildcard. */
export function linkTargets(pattern: string): LinkTarget[] {
  return pattern.startsWith('/') ? alternativesOf(pattern, 'path').flatMap(follow) : [];
}

function follow([first, ...wild]: Token[]): LinkTarget[] {
  if (first?.kind !== 'text') return [];
  const cut = wild.length === 0 ? first.text.length : first.text.lastIndexOf('/');
  const tail = printTokens([{ kind: 'text', text: first.text.slice(cut) }, ...wild]);

  const targets: LinkTarget[] = [];
  let pending = first.text.slice(0, cut).split('/');
  let directory = '/';
  let plantedMs = 0;
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    const path = posix.join(directory, name);
    // Links in /proc lead somewhere else for every process.
    if (path === '/proc' || targets.length > MAX_LINKS) return [];
    // A path that does not exist yet, or that this user cannot see, is taken as written.
    const link = orUndefined(() => readLink(path));
    if (!link) {
      directory = path;
      continue;
    }
    plantedMs = Math.max(plantedMs, link.stats.uid === 0 && onlyRootWrites(directory) ? link.stats.ctimeMs : Infinity);
    pending = [...link.target.split('/'), ...pending];
    if (link.target.startsWith('/')) directory = '/';
    const resolved = escapeGlob(posix.resolve(directory, pending.join('/').replace(/^\/+/, '')));
    targets.push({ pattern: resolved === '/' ? tail || '/' : resolved + tail, link: path, plantedMs });
  }
  return targets;
}

function readLink(path: string): { stats: Stats; target: string } | undefined {
  const stats = lstatSync(path);
  return stats.isSymbolicLink() ? { stats, target: readlinkSync(path) } : undefined;
}

function onlyRootWrites(directory: string): boolean {
  const stats = lstatSync(directory, { throwIfNoEntry: false });
  if (stats?.uid !== 0 || (stats.mode & 0o022) !== 0) return false;
  return directory === '/' || onlyRootWrites(posix.dirname(directory));
}
