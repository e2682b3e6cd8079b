/** Collects settings from a file and from variables, each with the place it came from. */
import { readFileSync, statSync } from 'node:fs';
import { distance } from 'fastest-levenshtein';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { quote, unknown } from '../policy/load/diagnostic';
import { CONFIG_KEYS, type ConfigKey } from './config-schema';

const FILE_LIMIT = 1024 * 1024;
const PREFIX = 'AGENTKNOX_';

/** Leaving these empty says something; leaving any other key empty is the same as leaving it out. */
const EMPTY_COUNTS: ConfigKey[] = ['grpcAddr', 'scope'];

export interface Setting {
  key: ConfigKey;
  value: unknown;
  place: string;
}

export interface Source {
  settings: Setting[];
  /** A misspelled setting is an error: to ignore `capture_prompts: false` would log the prompts. */
  errors: string[];
  warnings: string[];
}

function readText(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > FILE_LIMIT) throw new Error('it is larger than the limit of 1 MiB');
    // YAML counts a lone CR as a line break and the parser does not, so a first comment would swallow the file.
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    throw new Error(`${file}: cannot read the config file: ${(error as Error).message}`, { cause: error });
  }
}

/** A scalar as it was typed, so that `nodeName: 007` keeps its zeros. No setting goes deeper than a list. */
function textOf(node: unknown, document: Document, inList = false): unknown {
  const target = isAlias(node) ? node.resolve(document) : node;
  if (target === null) return '';
  if (isScalar(target)) return target.value === null ? '' : target.source;
  if (isSeq(target) && !inList) return target.items.map((item) => textOf(item, document, true));
  return {};
}

/** The key that a name is a slip for: the same but for `_` and `-`, and for one wrong letter, or two in a longer key. */
function intendedKey(name: string): ConfigKey | undefined {
  const typed = name.replace(/[-_]/g, '').toLowerCase();
  const edits = (key: ConfigKey): number => distance(typed, key.toLowerCase());
  return CONFIG_KEYS.filter((key) => edits(key) <= (key.length > 5 ? 2 : 1)).sort((a, b) => edits(a) - edits(b))[0];
}

/** Throws if the file cannot be read or is not one YAML mapping with each key once. */
export function fileSource(file: string): Source {
  const lineCounter = new LineCounter();
  const document = parseDocument(readText(file), { lineCounter, prettyErrors: false, uniqueKeys: false });
  const placeOf = (offset = 0): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const [fault] = document.errors;
  if (fault) {
    const message = fault.code === 'MULTIPLE_DOCS' ? 'a config file holds one YAML document' : fault.message;
    throw new Error(`${placeOf(fault.pos[0])}: ${message}`);
  }

  const source: Source = { settings: [], errors: [], warnings: [] };
  const { contents } = document;
  if (textOf(contents, document) === '') return source;
  if (!isMap(contents)) throw new Error(`${placeOf(contents?.range[0])}: expected lines of the form "key: value"`);

  const seen = new Set<ConfigKey>();
  for (const pair of contents.items) {
    const name = String(pair.key).trim();
    const place = placeOf(isNode(pair.key) ? pair.key.range?.[0] : 0);
    const key = CONFIG_KEYS.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
    if (!key) {
      const intended = intendedKey(name);
      if (intended) source.errors.push(`${place}: unknown key ${quote(name)}. Did you mean "${intended}"?`);
      else source.warnings.push(`${place}: ${unknown('key', name, CONFIG_KEYS)}`);
      continue;
    }
    if (seen.has(key)) throw new Error(`${place}: ${key} is given twice`);
    seen.add(key);
    const value = textOf(pair.value, document);
    if (value !== '' || EMPTY_COUNTS.includes(key)) source.settings.push({ key, value, place });
  }
  return source;
}

/** Other programs use the prefix too, so an unknown variable is an error only if it spells a key another way. */
export function environmentSource(env: NodeJS.ProcessEnv): Source {
  const source: Source = { settings: [], errors: [], warnings: [] };
  for (const [name, value] of Object.entries(env)) {
    if (!name.startsWith(PREFIX) || !value?.trim()) continue;
    const spelled = name.slice(PREFIX.length).replaceAll('_', '').toUpperCase();
    const key = CONFIG_KEYS.find((candidate) => candidate.toUpperCase() === spelled);
    if (key && name === PREFIX + spelled) source.settings.push({ key, value, place: name });
    else if (key) source.errors.push(`unknown variable "${name}". Did you mean "${PREFIX}${spelled}"?`);
  }
  return source;
}
