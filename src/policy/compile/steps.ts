/** Patterns over bytes, which is what the kernel walks. */
import type { CharRange, Token } from '../../model/glob';

/** Both ends included. */
export type ByteRange = readonly [low: number, high: number];

export type Step =
  /** This byte. */
  | number
  /** Any one of the sequences. Equal choices have equal keys. */
  | { kind: 'choice'; sequences: ByteRange[][]; key: string }
  /** Any bytes but a slash. */
  | { kind: 'star' }
  | { kind: 'anything' }
  /** Nothing, or any bytes that end with the separator. */
  | { kind: 'segments'; separator: number };

export const SLASH = 0x2f;
export const ANYTHING: Step = { kind: 'anything' };

/** For each length of a UTF-8 character: the code points it holds, and the fixed bits of its first byte. */
const UTF8_FORMS = [
  { first: 0, last: 0x7f, lead: 0 },
  { first: 0x80, last: 0x7ff, lead: 0xc0 },
  { first: 0x800, last: 0xffff, lead: 0xe0 },
  { first: 0x10000, last: 0x10ffff, lead: 0xf0 },
];
const CONTINUATION = 0x80;

const EITHER_CASE = new Map<Step, Step>(
  textSteps('abcdefghijklmnopqrstuvwxyz').map((small) => [
    small,
    choice([small - 0x20, small].map((byte) => [[byte, byte]])),
  ]),
);

export function textSteps(text: string): number[] {
  return [...Buffer.from(text)];
}

export function choice(sequences: ByteRange[][]): Step {
  return { kind: 'choice', sequences, key: sequences.join('|') };
}

/** Tells apart the steps that can follow one node. */
export function keyOf(step: Exclude<Step, number>): string {
  if (step.kind === 'choice') return step.key;
  return step.kind === 'segments' ? `segments ${step.separator}` : step.kind;
}

/** The steps for one alternative of a glob. Wildcards that together match anything become one step. */
export function globSteps(tokens: Token[]): Step[] {
  const steps: Step[] = [];
  for (const step of tokens.flatMap(tokenSteps)) {
    const last = steps.at(-1);
    if (last !== undefined && matchAnything(last, step)) steps[steps.length - 1] = ANYTHING;
    else steps.push(step);
  }
  return steps;
}

/** Lets each lower-case ASCII letter match its capital too. */
export function ignoringCase(steps: Step[]): Step[] {
  return steps.map((step) => EITHER_CASE.get(step) ?? step);
}

export function isWildcard(step: Step): boolean {
  return typeof step !== 'number' && step.kind !== 'choice';
}

function matchAnything(first: Step, second: Step): boolean {
  if (typeof first === 'number' || typeof second === 'number' || !isWildcard(first) || !isWildcard(second)) {
    return false;
  }
  return [first.kind, second.kind].includes('anything') || (first.kind === 'segments' && second.kind === 'star');
}

function tokenSteps(token: Token): Step[] {
  switch (token.kind) {
    case 'text':
      return textSteps(token.text);
    case 'class':
      return [choice(token.ranges.flatMap(utf8Sequences))];
    case 'directories':
      return [{ kind: 'segments', separator: SLASH }];
    default:
      return [{ kind: token.kind }];
  }
}

function utf8Sequences([low, high]: CharRange): ByteRange[][] {
  return UTF8_FORMS.flatMap(({ first, last, lead }, following) =>
    low > last || high < first ? [] : digitRanges(Math.max(low, first), Math.min(high, last), following, lead),
  );
}

/** Spells the numbers from low to high as one byte marked with `lead`, then `following` bytes of six bits each. */
function digitRanges(low: number, high: number, following: number, lead: number): ByteRange[][] {
  if (following === 0) return [[[lead | low, lead | high]]];
  const shift = 6 * following;
  const rest = (1 << shift) - 1;
  const split = (at: number): ByteRange[][] => [
    ...digitRanges(low, at - 1, following, lead),
    ...digitRanges(at, high, following, lead),
  ];
  if (low >> shift !== high >> shift) {
    if ((low & rest) !== 0) return split((low | rest) + 1);
    if ((high & rest) !== rest) return split(high & ~rest);
  }
  const head: ByteRange = [lead | (low >> shift), lead | (high >> shift)];
  return digitRanges(low & rest, high & rest, following - 1, CONTINUATION).map((tail) => [head, ...tail]);
}
