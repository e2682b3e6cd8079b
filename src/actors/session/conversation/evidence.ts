/** How well an operation fits what a tool call said that it would touch. 0 is not at all; more is better. */
import { posix } from 'node:path';
import type { Clues } from '../../../model/semantic';

/** A whole command inside a shell's argument counts for more than a program's arguments inside a command. */
const WHOLE_COMMAND = 1 << 20;
const SHELLS = /^(ba|da|z)?sh$/;

/** The words of shell text between single spaces, whichever way an agent has quoted it. */
function wordsOf(text: string): string {
  return ` ${text
    .replace(/['"\\]/g, '')
    .replace(/[\s;|&()<>`]+/g, ' ')
    .trim()} `;
}

export interface Evidence {
  commands: string[];
  paths: string[];
  hosts: string[];
}

/** Readies a call's clues for comparing. */
export function evidenceOf({ commands, paths, hosts }: Clues): Evidence {
  return {
    commands: commands.map(wordsOf).filter((words) => words.trim()),
    paths: paths.map((path) => posix.resolve('/', path.replace(/^~\//, ''))),
    hosts,
  };
}

/** Returns the measure for one exec. Most agents hand the command to a shell; Crush runs each program itself. */
export function commandFit([program = '', ...given]: string[]): (evidence: Evidence) => number {
  const name = posix.basename(program);
  const line = wordsOf([name, ...given].join(' '));
  const fit = (command: string): number => {
    if (line.includes(command) && (SHELLS.test(name) || line === command)) return WHOLE_COMMAND + command.length;
    return command.includes(line) || command.includes(`/${line.slice(1)}`) ? line.length : 0;
  };
  return ({ commands, paths }) => {
    const searched = given.filter((argument) => paths.some((path) => path !== '/' && argument.endsWith(path)));
    return Math.max(searched.length, ...commands.map(fit));
  };
}

/** A clue may be relative to a directory that is not known, so it is compared as a path's ending. */
export function pathFit(path: string, made: boolean): (evidence: Evidence) => number {
  const name = posix.basename(path);
  const fit = (clue: string): number => {
    if (clue === '/') return 0;
    if (path.endsWith(clue)) return WHOLE_COMMAND + clue.length;
    // Something below it, a temporary file beside it, or a directory made on the way to it.
    const related = path.includes(`${clue}/`) || path.includes(`${clue}.`) || (made && clue.includes(`/${name}/`));
    // Reached through a directory's descriptor, a file may be known by its last name only.
    return related
      ? clue.length
      : Number(path.startsWith('/proc/') && `${name}.`.startsWith(`${posix.basename(clue)}.`));
  };
  return ({ commands, paths }) => {
    const named = commands.some((command) => command.includes(` ${name} `) || command.includes(`/${name} `));
    return Math.max(named ? name.length : 0, ...paths.map(fit));
  };
}

export function hostFit(names: string[]): (evidence: Evidence) => number {
  return ({ hosts }) => names.filter((name) => hosts.includes(name.toLowerCase())).length;
}
