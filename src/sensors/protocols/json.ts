/** JSON from an untrusted peer: parsed within bounds, and read without assuming its shape. */
import { orUndefined } from '../../model/or-undefined';
import { Undecodable } from './limits';

export type Fields = Record<string, unknown>;

/** Well under the depth at which `JSON.stringify` overflows the stack. */
const DEPTH_LIMIT = 256;
/** A parsed value takes some twenty times the room of the shortest text for it. */
const VALUE_LIMIT = 1_000_000;

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function checkShape(text: string): void {
  const structure = /["[\]{},]/g;
  let depth = 0;
  for (let values = 0, found; (found = structure.exec(text));) {
    const [mark] = found;
    if (mark === '"') structure.lastIndex = endOfString(text, found.index) + 1;
    else if (mark === '[' || mark === '{') depth++;
    else if (mark !== ',') depth--;
    if (depth > DEPTH_LIMIT) throw new Undecodable(`a message is nested more than ${DEPTH_LIMIT} deep`);
    if (mark !== '"' && ++values > VALUE_LIMIT) throw new Undecodable(`a message has over ${VALUE_LIMIT} values`);
  }
}

/** Undefined if the text is not JSON. Throws if it is too deep or has too many values. */
export function parseJson(text: string): unknown {
  checkShape(text);
  return orUndefined((): unknown => JSON.parse(text));
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value if it is an object, and otherwise an empty one. */
export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

/** The objects in an array. */
export function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isFields) : [];
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined;
}
