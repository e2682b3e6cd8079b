/** How numbers, commands and paths are written for people. */
import type { Root } from './root';

export const count = (value: number): string => value.toLocaleString();
export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Gives a message back the line breaks and tabs that `printable` escaped. Not for paths or arguments. */
export const prose = (text: string): string => text.replace(/(\\u000d)?\\u000a/g, '\n').replaceAll('\\u0009', '\t');

/** Quoted where it must be, so that one argument cannot pass for two. */
export function commandLine(argv: string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

export type Abbreviate = (text: string) => string;

/** Writes the session's home as `~` wherever a path starts with it. */
export function abbreviator(roots: Root[]): Abbreviate {
  const home = roots.find((root) => root.kind === 'home' && !root.as)?.path;
  if (!home) return (text) => text;
  const literal = home.replace(/[^\w/]/g, '\\$&');
  const pattern = new RegExp(`(?<=^|[\\s'"=(])${literal}(?=$|[/\\s'")])`, 'g');
  return (text) => text.replace(pattern, '~');
}
