/* eslint-disable no-control-regex */
/** The grammar of what passes to and from a terminal. Bytes are given as Latin-1 text. */

export const ESC = '\x1b';
export const CSI = `${ESC}[`;

const UNFINISHED_SEQUENCE = /^\x1b(?:\[[ -?]*|[ -/]*|\][^\x07\x18\x1a]*|[PX^_][^\x18\x1a]*)$/;
const UNFINISHED_CHARACTER = /(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;
const UNFINISHED_KEPT = 64 * 1024;

/** The escape sequence or UTF-8 character that the bytes end in the middle of. Empty if there is none. */
export function unfinishedEnd(bytes: string): string {
  const last = bytes.slice(Math.max(bytes.lastIndexOf(ESC), 0));
  if (UNFINISHED_SEQUENCE.test(last)) return last.slice(0, UNFINISHED_KEPT);
  return UNFINISHED_CHARACTER.exec(bytes.slice(-3))?.[0] ?? '';
}

export function withoutPasteMarks(bytes: string): string {
  return bytes.replace(/\x1b\[20[01]~/g, '');
}

/** One thing that a terminal has sent. */
export interface Input {
  /**
   * `typing` is a paste, a key that repeats, or a key with no name here. A `reply` answers a query. `noise` is a mouse
   * report, the release of a key, or a modifier by itself.
   */
  kind: 'key' | 'typing' | 'focus' | 'reply' | 'noise';
  bytes: string;
  /** A lower-case character, `ctrl-` and one, `escape`, `up` or `down`. */
  key?: string;
}

type Meaning = Omit<Input, 'bytes'>;

const [SHIFT, CONTROL, LOCKS] = [1, 4, 64 | 128];
/** The kitty protocol's numbers for the locks and modifiers. */
const isModifier = (code: number): boolean => (code >= 57358 && code <= 57360) || (code >= 57441 && code <= 57454);

/** `modifiers` is 1 more than their bits, and `event` is 1 for a press, 2 for a repeat and 3 for a release. */
function keyOf(code: number, modifiers = '1', event = '1'): Meaning {
  const held = (Number(modifiers || 1) - 1) & ~(SHIFT | LOCKS);
  if (event === '3' || isModifier(code)) return { kind: 'noise' };
  if (event === '2' || held & ~CONTROL || code > 0x7f) return { kind: 'typing' };
  if (code === 0x1b) return { kind: 'key', key: 'escape' };
  const character = String.fromCharCode(code < 0x20 ? code + 0x40 : code).toLowerCase();
  return { kind: 'key', key: held || code < 0x20 ? `ctrl-${character}` : character };
}

/** The first that matches decides. */
const FORMS: [RegExp, Meaning | ((fields: (string | undefined)[]) => Meaning)][] = [
  [/\x1b\[200~[^]*?\x1b\[201~/y, { kind: 'typing' }],
  // The oldest mouse report ends in three bytes that can be any letters.
  [/\x1b\[(?:M[^]{3}|<[\d;]+[Mm]|[\d;]+M|[\d;]+:3[~A-Z])/y, { kind: 'noise' }],
  [/\x1b\[[IO]/y, { kind: 'focus' }],
  [/\x1b(?:OA|\[(?:1;[\d:]+)?A|\[5(?:;[\d:]+)?~)/y, { kind: 'key', key: 'up' }],
  [/\x1b(?:OB|\[(?:1;[\d:]+)?B|\[6(?:;[\d:]+)?~)/y, { kind: 'key', key: 'down' }],
  // The kitty keyboard protocol; xterm's modifyOtherKeys; Windows Terminal's input mode.
  [/\x1b\[(\d+)[:\d]*(?:;(\d*)(?::(\d))?(?:;[\d:]*)?)?u/y, ([code, held, event]) => keyOf(Number(code), held, event)],
  [/\x1b\[27;(\d+);(\d+)~/y, ([held, code]) => keyOf(Number(code), held)],
  [
    /\x1b\[\d*;\d*;(\d*);(\d*);[\d;]*_/y,
    ([code, down]) => (down === '1' ? (Number(code) ? keyOf(Number(code)) : { kind: 'typing' }) : { kind: 'noise' }),
  ],
  [/\x1b(?:\[(?!200~)[\d;:]*[~A-HPQSZ]|O[@-~])/y, { kind: 'typing' }],
  [/(?:\x1b\[(?!200~)|\x9b)[ -?]*[@-~]/y, { kind: 'reply' }],
  [/(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^]*?(?:\x07|\x1b\\|\x9c)/y, { kind: 'reply' }],
  [/\x1b[^[\]PX^_O\x1b]|[\xc2-\xf4][\x80-\xbf]+/y, { kind: 'typing' }],
  [/([^\x1b\x80-\xff])/y, ([character = '']) => keyOf(character.charCodeAt(0))],
];

function inputAt(bytes: string, at: number): Input | undefined {
  // Not yet a mouse report, though it reads as a whole sequence.
  if (bytes.startsWith(`${CSI}M`, at) && bytes.length - at < 6) return undefined;
  for (const [form, meaning] of FORMS) {
    form.lastIndex = at;
    const [found, ...fields] = form.exec(bytes) ?? [];
    if (found) return { ...(typeof meaning === 'function' ? meaning(fields) : meaning), bytes: found };
  }
  return undefined;
}

/** `rest` is what may be the start of something longer. */
export function splitInput(bytes: string): { inputs: Input[]; rest: string } {
  const inputs: Input[] = [];
  let at = 0;
  for (let input; (input = inputAt(bytes, at)); at += input.bytes.length) inputs.push(input);
  return { inputs, rest: bytes.slice(at) };
}

/** What a `rest` is, once it is clear that no more of it will come. */
export function leftOver(rest: string): Input {
  return rest === ESC ? { kind: 'key', key: 'escape', bytes: rest } : { kind: 'typing', bytes: rest };
}
