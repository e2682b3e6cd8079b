/**
 * A file's name need not be UTF-8. So paths here are absolute strings with one character for each byte, and are turned
 * into text only to be shown, or compared with the kernel's events.
 */
export type BytePath = string;

/** Ends the name of an earlier version that is put beside one which others have changed. */
export const BESIDE = '.before-session';

const ASCII = /^[ -~]*$/;

export const bytesOf = (path: BytePath): Buffer => Buffer.from(path, 'latin1');
export const toText = (path: BytePath): string => (ASCII.test(path) ? path : bytesOf(path).toString());
export const fromText = (text: string): BytePath => (ASCII.test(text) ? text : Buffer.from(text).toString('latin1'));

/** Whether `path` is `folder`, or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/');
}

/** The folders above a path, nearest first, without `/`. */
export function* foldersAbove(path: string): Generator<string> {
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) yield path.slice(0, end);
}

/** The git directory that this path is, or lies in. */
export function gitDirOf(path: string): string | undefined {
  return /^.*?\/\.git(?=\/|$)/s.exec(path)?.[0] ?? /^.*?\.git(?=\/(objects\/|refs\/|worktrees\/))/s.exec(path)?.[0];
}

/** Git names these files by their content, so one more never does harm. */
export function isGitObject(path: string): boolean {
  return /\.git\/((modules\/.+\/)?(lfs\/)?)objects(\/(?!info\/)|$)/s.test(path);
}

/** SQLite keeps a database's newest changes in a log beside it. Returns the database, if this is such a log. */
export function databaseOf(path: string): string | undefined {
  return path.endsWith('-wal') ? path.slice(0, -'-wal'.length) : undefined;
}
