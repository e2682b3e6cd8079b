/** Reads the names and values in a file of settings, whatever its format. */

export interface Setting {
  key: string;
  value: string;
  /** The line that it stands on, if it has one to itself. */
  line?: string;
  /** The file itself says that it is secret. */
  isSensitive?: boolean;
}

export interface Settings {
  settings: Setting[];
  /** Lines that are neither a setting nor a comment. */
  rest: string[];
}

export const PRIVATE_KEY = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;
const PEM_BLOCK = /-----BEGIN [A-Z0-9 ]{1,40}-----(?:[^-]|-(?!----))*-----END [A-Z0-9 ]{1,40}-----/g;
const ELEMENT = /<([\w.-]{1,64})>([^<]+)<\/\1>/g;
/** As in .env, INI, TOML and YAML. A setting that is commented out is still somebody's secret. */
const ASSIGNMENT = /^(?:[#;]+ ?)?(?:export |- )?["']?([^\s="']{1,256}?)["']?[ \t]{0,64}(?:[:?]?=|:(?=\s|$))(.*)$/;
const COMMENT_OR_HEADING = /^(?:[#;]|\[.*\]$|---$)/;
const QUOTED = /^"((?:[^"\\]|\\.)*)"|^'([^']*)'|^`([^`]*)`/;
/** Lines of .netrc, .pgpass and .git-credentials; and a token that stands alone, as in Rails' master.key. */
const LOGIN_LINES = [
  /(?:^|\s)password[ \t]+(\S+)/,
  /^[^\s:]+:(?:\d+|\*):[^:]*:[^:]*:(.+)$/,
  /^(\w{1,16}:\/\/\S+)$/,
  /^((?=\D*\d)[\w.+/-]{20,}=*)$/,
];
const DEEPEST = 64;

function leavesOf(node: unknown, key: string, depth = 0): Setting[] {
  if (typeof node === 'string') return [{ key, value: node }];
  if (typeof node !== 'object' || node === null || depth > DEEPEST) return [];
  const { name, sensitive, value, result } = node as Record<string, unknown>;
  // Terraform's state: an output, and a password that it made up.
  if (sensitive === true && typeof value === 'string') return [{ key, value, isSensitive: true }];
  if ('bcrypt_hash' in node && typeof result === 'string') return [{ key: 'password', value: result }];
  // In a list, and in a field that is just called `value`, the name is the one above or beside it.
  const keyOf = (field: string): string =>
    Array.isArray(node) ? key : field !== 'value' ? field : typeof name === 'string' ? name : key;
  return Object.entries(node).flatMap(([field, inner]) => leavesOf(inner, keyOf(field), depth + 1));
}

function jsonIn(text: string): unknown {
  try {
    return /^[{[]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function unquoted(written: string): string {
  const [, double, single, backticked] = QUOTED.exec(written) ?? [];
  return double ?? single ?? backticked ?? written.replace(/\s#.*/, '').trimEnd();
}

function settingOn(line: string): Setting | undefined {
  const [, key, written = ''] = ASSIGNMENT.exec(line) ?? [];
  // Base64 ends with `=`, and a URL's query holds one.
  const isAssignment = key && !key.includes('://') && !(key.length >= 40 && /^=*$/.test(written));
  if (isAssignment) return { key, value: unquoted(written.trim()), line };
  const login = COMMENT_OR_HEADING.test(line)
    ? undefined
    : LOGIN_LINES.map((shape) => shape.exec(line)?.[1]).find(Boolean);
  return login
    ? { key: login === line && !line.includes('://') ? 'secret' : 'password', value: login, line }
    : undefined;
}

export function settingsIn(content: Uint8Array): Settings {
  const text = new TextDecoder().decode(content).trim();
  const json = jsonIn(text);
  if (json) return { settings: leavesOf(json, ''), rest: [] };
  if (text.startsWith('<')) {
    const elements = [...text.matchAll(ELEMENT)];
    return { settings: elements.map(([line, key = '', value = '']) => ({ key, value: value.trim(), line })), rest: [] };
  }
  const blocks = (text.match(PEM_BLOCK) ?? []).filter((block) => PRIVATE_KEY.test(block));
  const found: Settings = { settings: blocks.map((value) => ({ key: 'private key', value })), rest: [] };
  for (const line of text
    .replace(PEM_BLOCK, '')
    .split('\n')
    .map((each) => each.trim())) {
    const setting = settingOn(line);
    if (setting) found.settings.push(setting);
    else if (line && !COMMENT_OR_HEADING.test(line)) found.rest.push(line);
  }
  return found;
}
