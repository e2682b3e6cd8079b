import type { Root } from '../src/model/root';

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

export const count = (value: number): string => value.toLocaleString();
export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const clock = (time: string): string => CLOCK.format(new Date(time));

/** With the day, unless that is today. */
export function when(time: string): string {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(time) : `${DAY.format(date)}, ${clock(time)}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A prefix of a session's id, which every command takes: the start time, and enough of the random part to be unique. */
export const shortId = (id: string): string => id.slice(0, 18);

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

/** Whether any of the values holds the text, in any letter case. */
export function mentions(text: string, ...values: (string | undefined)[]): boolean {
  const wanted = text.trim().toLowerCase();
  return values.some((value) => value?.toLowerCase().includes(wanted));
}
