/** Control characters, invisible formatting (bidi marks, zero-width, tags), line separators and lone surrogates. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

/** Text that someone else chose, as one line that a terminal shows and does not act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

/** Compact JSON that is safe on a terminal. The escapes are JSON's own, so it parses to the same value. */
export function printableJson(value: unknown): string {
  return printable(JSON.stringify(value));
}
