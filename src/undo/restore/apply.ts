/** Carries out a plan. Each path changes in one step, and none is reached through a link. */
import * as fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { native } from '../../../native/binding';
import { contentStamp, DRAFT, entryIn, failedWith, inFolder, isGone, parseListing } from '../disk';
import { bytesOf, toText } from '../paths';
import type { Contents } from '../store/contents';
import type { FileVersion, Version } from '../version';
import type { Operation } from './plan';

const O_PATH = 0o10000000;
const OWNER_ALL = 0o700;

export interface Failure {
  path: string;
  cause: string;
}

function removeIfThere(path: Buffer): void {
  try {
    fs.unlinkSync(path);
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

export function removeDraft(folder: string): void {
  inFolder(folder, (fd) => removeIfThere(entryIn(fd, DRAFT)));
}

/** Sets the mode of what is there, unless that is a link. */
function setMode(path: Buffer, mode: number): void {
  const fd = fs.openSync(path, O_PATH | fs.constants.O_NOFOLLOW);
  try {
    const stats = fs.fstatSync(fd);
    if (!stats.isSymbolicLink() && (stats.mode & 0o7777) !== mode) fs.chmodSync(`/proc/self/fd/${fd}`, mode);
  } finally {
    fs.closeSync(fd);
  }
}

/** What root restores belongs to the owner of its folder. */
function giveAway(path: Buffer, folderFd: number): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = fs.fstatSync(folderFd);
  fs.lchownSync(path, uid, gid);
}

function writeFile(contents: Contents, path: Buffer, version: FileVersion, folderFd: number): void {
  const fd = fs.openSync(path, 'wx', 0o600);
  try {
    for (const piece of contents.pieces(version)) fs.writeFileSync(fd, piece);
    giveAway(path, folderFd);
    fs.fchmodSync(fd, version.mode);
  } finally {
    fs.closeSync(fd);
  }
}

function expectUnchanged(folderFd: number, name: string, expected: Version | undefined): void {
  const [entry] = parseListing(native.listEntry(folderFd, bytesOf(name)));
  if (contentStamp(entry?.stamp) !== contentStamp(expected?.stamp)) throw new Error('it changed during the undo');
}

/** Whether what is there must go first, because the new cannot be renamed over it. */
const isInTheWay = ({ before, after }: Operation): boolean =>
  before !== undefined && (!after || (before.kind === 'folder') !== (after.kind === 'folder'));

function remove(fd: number, name: string, { before }: Operation): void {
  if (before?.kind === 'folder') return fs.rmdirSync(entryIn(fd, name));
  expectUnchanged(fd, name, before);
  fs.unlinkSync(entryIn(fd, name));
}

function put(contents: Contents, fd: number, name: string, operation: Operation): void {
  const { after } = operation;
  const before = isInTheWay(operation) ? undefined : operation.before;
  const [path, draft] = [entryIn(fd, name), entryIn(fd, DRAFT)];
  if (after?.kind === 'folder') {
    if (before) return;
    fs.mkdirSync(path, after.mode | OWNER_ALL);
    return giveAway(path, fd);
  }
  if (before?.kind === 'file' && after?.kind === 'file' && contents.sameBytes(before, after)) {
    return setMode(path, after.mode);
  }
  removeIfThere(draft);
  try {
    if (after?.kind === 'file') writeFile(contents, draft, after, fd);
    if (after?.kind === 'link') fs.symlinkSync(bytesOf(after.target), draft);
    expectUnchanged(fd, name, before);
    fs.renameSync(draft, path);
  } catch (error) {
    removeIfThere(draft);
    throw error;
  }
}

function causeOf(error: unknown): string {
  if (failedWith(error, 'ELOOP', 'ENOTDIR')) return 'a link or a file stands in place of a folder above it';
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(-Math.abs(errno ?? 0))?.[1] ?? message;
}

/** `operations` are in order of path. One that fails does not stop the others. */
export function apply(contents: Contents, operations: Operation[]): Failure[] {
  const failures = new Map<string, Failure>();
  const each = (chosen: Operation[], act: (fd: number, name: string, operation: Operation) => void): void => {
    for (const operation of chosen) {
      const { path } = operation;
      try {
        if (!failures.has(path)) inFolder(dirname(path), (fd) => act(fd, basename(path), operation));
      } catch (error) {
        failures.set(path, { path: toText(path), cause: causeOf(error) });
      }
    }
  };
  each(operations, (fd, name, { before }) => {
    if (before?.kind === 'folder') setMode(entryIn(fd, name), before.mode | OWNER_ALL);
  });
  failures.clear();
  // Removals come first, since they make room.
  each(operations.filter(isInTheWay).reverse(), remove);
  each(
    operations.filter(({ after }) => after),
    (fd, name, operation) => put(contents, fd, name, operation),
  );
  each(operations.filter(({ after }) => after?.kind === 'folder').reverse(), (fd, name, { after }) => {
    if (after?.kind === 'folder') setMode(entryIn(fd, name), after.mode);
  });
  return [...failures.values()];
}
