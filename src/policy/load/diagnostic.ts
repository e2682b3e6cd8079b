import { distance } from 'fastest-levenshtein';
import type { Rule } from '../../model/rule';

export interface Position {
  file: string;
  /** From 1. A fault of the whole file is at 1:1. */
  line: number;
  column: number;
}

export interface Diagnostic extends Position {
  /** An error refuses the whole file. */
  severity: 'error' | 'warning';
  message: string;
  /** A slip that changes no verdict. The file loads, but `policy check` counts this warning as an error. */
  mistake?: true;
}

export type Level = 'error' | 'mistake' | 'warning';

/** A place in a document, and the means to complain about it. */
export interface Place {
  at(...keys: PropertyKey[]): Place;
  /** The key under which this place stands, rather than its value. */
  key(): Place;
  position(): Position;
  report(level: Level, message: string): void;
}

export function diagnostic({ file, line, column }: Position, level: Level, message: string): Diagnostic {
  const severity = level === 'error' ? 'error' : 'warning';
  return { file, line, column, severity, message, ...(level === 'mistake' && { mistake: true }) };
}

export function formatDiagnostic({ file, line, column, severity, message }: Diagnostic): string {
  return `${file}:${line}:${column}: ${severity === 'warning' ? 'warning: ' : ''}${message}`;
}

const MAX_QUOTED = 120;

/** A value from the file, on one line and of bounded length. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text);
}

/** Says that a word is unknown, and offers the nearest valid spelling or, if none is near, all of them. */
export function unknown(what: string, word: string, valid: readonly string[]): string {
  const typed = word.slice(0, MAX_QUOTED).toLowerCase();
  const [nearest] = valid
    .map((candidate) => ({ candidate, edits: distance(typed, candidate.toLowerCase()) }))
    .filter(({ candidate, edits }) => edits <= 2 || (typed.length > 2 && sharesStem(typed, candidate.toLowerCase())))
    .sort((a, b) => a.edits - b.edits);
  const advice = nearest ? `Did you mean ${quote(nearest.candidate)}?` : `Expected one of: ${valid.join(', ')}`;
  return `unknown ${what} ${quote(word)}. ${advice}`;
}

function sharesStem(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

export interface PlacedRule {
  rule: Rule;
  position: Position;
}
