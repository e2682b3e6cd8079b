/** Whole folders as plain data, and random changes to them. */
import * as fs from 'node:fs';
import fc from 'fast-check';

export type Tree = Record<string, string>;

/** Each entry's mode and content, by its relative path. Both have one character for each byte. */
export function treeOf(top: string, skips: (path: string) => boolean = () => false): Tree {
  const tree: Tree = {};
  const walk = (folder: string): void => {
    for (const name of fs.readdirSync(Buffer.from(`${top}/${folder}`, 'latin1'), 'latin1').sort()) {
      const path = folder + name;
      if (skips(path)) continue;
      const whole = Buffer.from(`${top}/${path}`, 'latin1');
      const stats = fs.lstatSync(whole);
      const mode = (stats.mode & 0o7777).toString(8);
      if (stats.isSymbolicLink()) tree[path] = `-> ${fs.readlinkSync(whole, 'latin1')}`;
      else tree[path] = stats.isFile() ? `${mode} ${fs.readFileSync(whole, 'latin1')}` : `${mode}/`;
      if (stats.isDirectory()) walk(`${path}/`);
    }
  };
  walk('');
  return tree;
}

/** Both work in these folders. What is named `s…` there is the session's, and what is named `u…` the user's. */
export const COMMON_FOLDERS = 'mkdir -p a/b';

const isSessions = (path: string): boolean => /(^|\/)s/.test(path);

/** What an undo must leave: the session's entries as they were at the point, and the user's as they are at the end. */
export function expectedTree(atPoint: Tree, atEnd: Tree): Tree {
  return Object.fromEntries([
    ...Object.entries(atPoint).filter(([path]) => isSessions(path)),
    ...Object.entries(atEnd).filter(([path]) => !isSessions(path)),
  ]);
}

/** A shell command that changes only entries whose names begin with `letter`. It may fail, and so change nothing. */
export function randomChange(letter: 's' | 'u'): fc.Arbitrary<string> {
  const name = fc.constantFrom(`${letter}1`, `${letter}2`, `${letter}1/${letter}3`, `${letter}2/${letter} 4`);
  const path = fc.tuple(fc.constantFrom('', 'a/', 'a/b/'), name).map((parts) => `'${parts.join('')}'`);
  const commands = (one: string, other: string, n: number): string[] => [
    `echo ${n} >${one}`,
    `echo ${n} >>${one}`,
    `seq ${n} ${n + 9000} >${one}`,
    `: >${one}`,
    `rm -rf ${one}`,
    `mkdir -p ${one}`,
    `mkdir -p ${one} && echo ${n} >${one}/${letter}3`,
    `mv -T ${one} ${other}`,
    `cp -aT ${one} ${other}`,
    `chmod 7${n % 8}${n % 5} ${one}`,
    `rm -rf ${one} && ln -s /nowhere/${n} ${one}`,
  ];
  return fc.tuple(path, path, fc.nat(9999), fc.nat(10)).map(([one, other, n, pick]) => commands(one, other, n)[pick]);
}
