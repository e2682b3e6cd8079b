/** The run of a secret's bytes by which it is recognised. A program that prints only that much has shown it too. */

export const WINDOW_SIZES = [8, 12, 16, 24];

/** What all tokens of one vendor begin with, such as `sk-ant-api03-`. */
const PREFIX = /^.{0,14}[-_]/;
const JSON_WEB_TOKEN = /^eyJ[\w-]+\.[\w-]+\.(?=[\w-]{24})/;
/** A value this long is an encoded key or document, whose start it shares with others. */
const DOCUMENT_LENGTH = 160;
/** These are spelled differently in JSON or in a shell. */
const ESCAPED = /["'\\]|[^ -~]/;
const PLACES_TRIED = 64;

function startOf(value: string): number {
  const signature = JSON_WEB_TOKEN.exec(value)?.[0].length;
  if (signature) return signature;
  return value.length > DOCUMENT_LENGTH ? Math.floor(value.length * 0.6) : (PREFIX.exec(value)?.[0].length ?? 0);
}

/** It comes early in the value, so that little is out before a value that is printed in pieces is noticed. */
export function windowOf(value: string): Buffer {
  const bytes = Buffer.from(value).toString('latin1');
  const size = WINDOW_SIZES.findLast((each) => each <= bytes.length) ?? bytes.length;
  const first = Math.min(startOf(bytes), bytes.length - size);
  const count = Math.min(bytes.length - size - first + 1, PLACES_TRIED);
  const windows = Array.from({ length: count }, (_, at) => bytes.slice(first + at, first + at + size));
  const plain = windows.filter((window) => !ESCAPED.test(window));
  const candidates = plain.length > 0 ? plain : windows;
  // Of a short password, the part that looks least like a word.
  const oddities = (window: string): number => (size < 24 ? window.replace(/[a-z]/g, '').length : 0);
  return Buffer.from(
    candidates.reduce((best, window) => (oddities(window) > oddities(best) ? window : best)),
    'latin1',
  );
}
