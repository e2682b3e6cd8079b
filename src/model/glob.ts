/** The pattern language of policies: Go's `path.Match`, plus `**` and `{a,b}`. */
import type { LRUCache } from 'lru-cache';
import { growingCache } from './cache';

/**
 * In a `path`, `*` and `?` stop at a slash and `**` does not. In a `name`, `**` stops there too.
 * In an `argument`, nothing does.
 */
export type GlobMode = 'path' | 'name' | 'argument';

/** Code points, both ends included. */
export type CharRange = readonly [low: number, high: number];

export type Token =
  | { kind: 'text'; text: string }
  /** One character out of `ranges`, which are sorted and disjoint. */
  | { kind: 'class'; ranges: CharRange[] }
  /** Any text with no slash. */
  | { kind: 'star' }
  /** Any text at all. */
  | { kind: 'anything' }
  /** Nothing, or any text that ends with a slash. */
  | { kind: 'directories' };

/** One sequence for each way through the braces. A text matches if it matches any of them. */
export type Glob = Token[][];

export type PatternRoot = 'absolute' | 'home' | 'workspace' | 'floating';

export class GlobError extends Error {}

const MAX_LENGTH = 4096;
const MAX_ALTERNATIVES = 256;
const MAX_NESTING = 16;
const MAX_CACHED = 20_000;
const LAST_CHAR = 0x10ffff;
const SLASH = 0x2f;

/** Throws a `GlobError` that says what is wrong with a malformed pattern. */
export function parseGlob(pattern: string, mode: GlobMode = 'path'): Glob {
  if (pattern.length > MAX_LENGTH) throw new GlobError(`the pattern is longer than ${MAX_LENGTH} characters`);
  const reader = { chars: [...pattern], at: 0, mode };
  return readSequence(reader, 0).map((tokens) => simplify(tokens, mode));
}

const cacheOfGlobs = (): LRUCache<string, Glob> => growingCache(MAX_CACHED);
const cache = { path: cacheOfGlobs(), name: cacheOfGlobs(), argument: cacheOfGlobs() };

/** What a pattern can match: as `parseGlob`, but a malformed pattern has no alternatives. Do not change the result. */
export function alternativesOf(pattern: string, mode: GlobMode): Glob {
  let glob = cache[mode].get(pattern);
  if (glob) return glob;
  try {
    glob = parseGlob(pattern, mode);
  } catch (error) {
    if (!(error instanceof GlobError)) throw error;
    glob = [];
  }
  cache[mode].set(pattern, glob);
  return glob;
}

/** Whether the pattern matches the whole text. A malformed pattern matches nothing. Never backtracks. */
export function matchGlob(pattern: string, text: string, mode: GlobMode = 'path'): boolean {
  return alternativesOf(pattern, mode).some((tokens) => {
    let offsets = [0];
    for (const token of tokens) {
      offsets = advance(token, text, offsets);
      if (offsets.length === 0) return false;
    }
    return offsets.at(-1) === text.length;
  });
}

/** The pattern that matches this text and no other. */
export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{},]/g, '\\$&');
}

/**
 * Where a path pattern starts, and the pattern to match from there; undefined if it starts in no allowed way.
 * After `~` or `${workspace}`, `rest` is empty or begins with a slash. Otherwise it is the whole pattern.
 * An abstract socket, `@name`, is absolute.
 */
export function splitRoot(pattern: string): { root: PatternRoot; rest: string } | undefined {
  if (/^[/@]/.test(pattern)) return { root: 'absolute', rest: pattern };
  if (pattern.startsWith('**')) return { root: 'floating', rest: pattern };
  const prefix = /^(?:~|\$\{workspace\})(?=\/|$)/.exec(pattern)?.[0];
  if (prefix === undefined) return undefined;
  return { root: prefix === '~' ? 'home' : 'workspace', rest: pattern.slice(prefix.length) };
}

/** Every offset at which the token can end, given those at which it can start. Both lists ascend. */
function advance(token: Token, text: string, starts: number[]): number[] {
  switch (token.kind) {
    case 'text':
      return starts.filter((at) => text.startsWith(token.text, at)).map((at) => at + token.text.length);
    case 'class':
      return starts.filter((at) => inRanges(token.ranges, text.codePointAt(at))).map((at) => nextChar(text, at));
    case 'star':
    case 'anything':
      return runEnds(text, starts, token.kind === 'star');
    case 'directories': {
      const given = new Set(starts);
      return runEnds(text, starts, false).filter((at) => given.has(at) || text[at - 1] === '/');
    }
  }
}

function runEnds(text: string, starts: number[], stopAtSlash: boolean): number[] {
  const ends: number[] = [];
  for (let at of starts) {
    if (at <= (ends.at(-1) ?? -1)) continue;
    ends.push(at);
    while (at < text.length && !(stopAtSlash && text[at] === '/')) ends.push((at = nextChar(text, at)));
  }
  return ends;
}

function nextChar(text: string, at: number): number {
  return at + ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
}

function inRanges(ranges: CharRange[], char: number | undefined): boolean {
  return char !== undefined && ranges.some(([low, high]) => low <= char && char <= high);
}

interface Reader {
  chars: string[];
  at: number;
  mode: GlobMode;
}

/** Reads to the end of the pattern or, inside braces, to the end of one alternative. */
function readSequence(reader: Reader, depth: number): Token[][] {
  let sequences: Token[][] = [[]];
  for (let char = reader.chars[reader.at]; char !== undefined; char = reader.chars[reader.at]) {
    if (depth > 0 && (char === ',' || char === '}')) break;
    if (char === '{') {
      const choices = readBraces(reader, depth + 1);
      limitAlternatives(sequences.length * choices.length);
      sequences = sequences.flatMap((head) => choices.map((tail) => head.concat(tail)));
    } else {
      const token = readToken(reader);
      for (const sequence of sequences) sequence.push(token);
    }
  }
  return sequences;
}

/** Braces with no comma, as in `HEAD@{1}`, are plain text. */
function readBraces(reader: Reader, depth: number): Token[][] {
  if (depth > MAX_NESTING) throw new GlobError(`the braces are nested more than ${MAX_NESTING} deep`);
  reader.at++;
  const choices = readSequence(reader, depth);
  if (reader.chars[reader.at] !== ',') {
    const closing = take(reader, '}') ? [literal('}')] : [];
    return choices.map((tokens) => [literal('{')].concat(tokens, closing));
  }
  while (take(reader, ',')) limitAlternatives(choices.push(...readSequence(reader, depth)));
  if (!take(reader, '}')) throw new GlobError('"{" is never closed. Write "\\{" for the character itself');
  return choices;
}

function limitAlternatives(count: number): void {
  if (count > MAX_ALTERNATIVES) throw new GlobError(`the braces give more than ${MAX_ALTERNATIVES} alternatives`);
}

function readToken(reader: Reader): Token {
  if (take(reader, '*')) {
    let doubled = false;
    while (take(reader, '*')) doubled = true;
    return { kind: reader.mode === 'argument' || (doubled && reader.mode === 'path') ? 'anything' : 'star' };
  }
  if (take(reader, '?')) {
    return { kind: 'class', ranges: complement(reader.mode === 'argument' ? [] : [[SLASH, SLASH]]) };
  }
  return take(reader, '[') ? readClass(reader) : literal(readChar(reader));
}

function readClass(reader: Reader): Token {
  const negated = take(reader, '^');
  const ranges: CharRange[] = [];
  do {
    const low = readClassChar(reader);
    const high = take(reader, '-') ? readClassChar(reader) : low;
    if (high < low) throw new GlobError(`the range "${String.fromCodePoint(low, 0x2d, high)}" runs backwards`);
    ranges.push([low, high]);
  } while (!take(reader, ']'));
  const outside = complement(ranges);
  return { kind: 'class', ranges: negated ? outside : complement(outside) };
}

function readClassChar(reader: Reader): number {
  const char = reader.chars[reader.at];
  if (char === undefined) throw new GlobError('"[" is never closed. Write "\\[" for the character itself');
  if (char === '-' || char === ']') {
    throw new GlobError(`a class has "${char}" where a character belongs. Write "\\${char}" for the character itself`);
  }
  return readChar(reader).codePointAt(0) ?? 0;
}

function readChar(reader: Reader): string {
  take(reader, '\\');
  const char = reader.chars[reader.at++];
  if (char === undefined) throw new GlobError('the pattern ends with "\\". Write "\\\\" for the character itself');
  return char;
}

function take(reader: Reader, char: string): boolean {
  if (reader.chars[reader.at] !== char) return false;
  reader.at++;
  return true;
}

function literal(text: string): Token {
  return { kind: 'text', text };
}

function complement(ranges: CharRange[]): CharRange[] {
  const gaps: CharRange[] = [];
  let next = 0;
  for (const [low, high] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (low > next) gaps.push([next, low - 1]);
    next = Math.max(next, high + 1);
  }
  return next > LAST_CHAR ? gaps : [...gaps, [next, LAST_CHAR]];
}

/** Joins characters into texts, and turns a `**` that fills a component, with its slash, into `directories`. */
function simplify(tokens: Token[], mode: GlobMode): Token[] {
  const joined: Token[] = [];
  for (const token of tokens) {
    const last = joined.at(-1);
    if (token.kind !== 'text') joined.push(token);
    else if (last?.kind === 'text') joined[joined.length - 1] = literal(last.text + token.text);
    else if (mode === 'path' && token.text === '/' && last?.kind === 'anything' && endsComponent(joined.at(-2))) {
      joined[joined.length - 1] = { kind: 'directories' };
    } else joined.push(token);
  }
  return joined;
}

function endsComponent(token: Token | undefined): boolean {
  return !token || token.kind === 'directories' || (token.kind === 'text' && token.text.endsWith('/'));
}
