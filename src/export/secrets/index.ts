/** Takes keys, tokens, passwords and auth headers out of text, in time linear in the text. */
import { COMMAND_HINT, redactCommands, redactCommandWords } from './commands';
import { HIDDEN, holdsSecret } from './names';
import { PHRASE_HINT, redactPhrases } from './phrases';
import { redactShapes } from './shapes';
import { redactSql, SQL_HINT } from './sql';

/** Nearly all text has none of these, and is then done with in one pass. */
const HINT = new RegExp(`${PHRASE_HINT}|${SQL_HINT}`, 'i');
const SETTER = /^(?:set|setenv|config|--global|--local)$/;

function redactString(text: string): string {
  const shaped = redactShapes(text);
  const rest = COMMAND_HINT.test(shaped) ? redactCommands(shaped) : shaped;
  return HINT.test(rest) ? redactPhrases(redactSql(rest)) : rest;
}

/** The secret and what announces it may be separate arguments. */
function redactArgument(word: string, at: number, words: string[]): string {
  const before = words[at - 1] ?? '';
  // As in `--token X`, and `aws configure set aws_secret_access_key X`.
  const isName = /^-[\w-]+$/.test(before) || SETTER.test(words[at - 2] ?? '');
  if (isName && !word.startsWith('-') && holdsSecret(before, word))
    return word.startsWith('pass:') ? `pass:${HIDDEN}` : HIDDEN;
  // The whole rest of an argument is its value, spaces and all.
  const name = /^[\w.-]+(?==.)/.exec(word)?.[0];
  return name && holdsSecret(name, word.slice(name.length + 1)) ? `${name}=${HIDDEN}` : redactString(word);
}

/** A list of strings may be a command line. */
function redactList(list: unknown[]): unknown[] {
  if (!list.every((entry) => typeof entry === 'string')) return list.map(redactSecrets);
  const line = list.join(' ');
  const words = COMMAND_HINT.test(line) ? redactCommandWords(list) : list;
  if (words !== list || HINT.test(line)) return words.map(redactArgument);
  return redactShapes(line) === line ? [...list] : list.map(redactShapes);
}

function redactFields(fields: Record<string, unknown>): Record<string, unknown> {
  // `{ name: 'DB_PASSWORD', value: X }` names its value in another field.
  const nameOf = (key: string): string => (key === 'value' && typeof fields.name === 'string' ? fields.name : key);
  const entries = Object.entries(fields).map(([key, inner]): [string, unknown] => [
    redactShapes(key),
    typeof inner === 'string' && inner !== '' && holdsSecret(nameOf(key), inner) ? HIDDEN : redactSecrets(inner),
  ]);
  return Object.fromEntries(entries);
}

/** A copy of a JSON value with its secrets replaced. */
export function redactSecrets<T>(value: T): T {
  if (typeof value === 'string') return redactString(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  return (Array.isArray(value) ? redactList(value) : redactFields(value as Record<string, unknown>)) as T;
}

/** For a path or an address, in which `token=x` is a name and not a secret, and a changed one would mislead. */
export const redactResource = redactShapes;

/** For a line of JSON that is serialised already. */
export function redactLine(line: string): string {
  return `${JSON.stringify(redactSecrets(JSON.parse(line)))}\n`;
}
