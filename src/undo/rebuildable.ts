/** Folders that a tool makes again. Not `build` or `dist`: in some projects those are written by hand. */
import { basename } from 'node:path';
import { gitDirOf } from './paths';

const NAMES = [
  ...['node_modules', 'bower_components', '.pnpm-store', '.next', '.nuxt', '.svelte-kit', '.turbo', '.parcel-cache'],
  ...['__pycache__', '.mypy_cache', '.pytest_cache', '.ruff_cache', '.tox', '.nox'],
  ...['.cache', '.gradle', '.zig-cache', '.dart_tool', '.stack-work'],
];

/** A virtual environment has the first. Cargo's `target` and many caches have the second. */
const MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG'];

const BELOW_ONE = new RegExp(`/(${NAMES.join('|').replaceAll('.', '\\.')})/`);

export function hasRebuildableName(folder: string): boolean {
  return NAMES.includes(basename(folder)) && !gitDirOf(folder);
}

/** `python -m venv .` marks a project's own folder, so a marker does not count beside a repository. */
export function isMarkedRebuildable(names: string[]): boolean {
  return MARKERS.some((marker) => names.includes(marker)) && !names.includes('.git');
}

/** `path` begins with a slash, and is relative to a workspace. */
export function isBelowRebuildable(path: string): boolean {
  return BELOW_ONE.test(path) && !gitDirOf(path);
}
