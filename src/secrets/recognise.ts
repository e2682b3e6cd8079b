/** Which settings are secret, by their key or by their shape, and which part of each must not be seen. */
import { unescape } from 'node:querystring';
import { namesSecret } from '../export/secrets/names';
import { tokensIn } from '../export/secrets/shapes';
import type { FileReading, Secret } from '../model/secrets';
import { PRIVATE_KEY, type Setting, settingsIn } from './settings';

/** Frameworks put these into the pages that they serve. */
const PUBLISHED = /^(?:(?:NEXT_|NUXT_|EXPO_)?PUBLIC|VITE|REACT_APP|GATSBY)_(?!.*(?:SECRET|PASSW|PRIVATE))|PUBLISHABLE/;
/** Names of things that look random, and are no secret. */
const IDENTIFIER = /(?:id|sha\d*|hash|commit|version|revision|digest|checksum|fingerprint|name|bucket)$|public|cert/i;
const BARE_NAME = /^(?:KEY|PASS|AUTH)$/;
/** Too little to have a value watched, and enough to keep its file from viewers. */
const SUSPECT_NAME = /key|pass|auth|pwd|salt|dsn|cred/i;
const SUSPECT_VALUE = /(?=[a-z]{0,11}\d)(?=\d{0,11}[a-z])[a-z\d]{12}/i;
const RANDOM = /^(?:(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{24,}=*|(?=.*\d)(?=.*[a-f])[\da-f]{32,})$/;
/** A switch, a path, a command, or the name of another variable. */
const NO_VALUE = /^(?:$|(?:[01]|true|false|yes|no|on|off|null)$|\$[{(]|\$[A-Z_]+$|(?:~|\.{1,2})\/|\/[a-z]+\/)/i;
const PLACEHOLDER = /^(?:(.)\1*|<.*>|your[-_ ].*|.*change[-_ ]?(?:me|this).*)$/i;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,256}:([^\s/]{1,256})@/g;
/** AWS's key ids are in the rule set, but they only name a key. */
const KEY_ID = /^A[A-Z0-9]{19}$/;
const KEY_LINES_WATCHED = 8;
const LONGEST_VALUE = 16_384;

/** A key's first lines are the same in every key, or are its public half. */
function privateLinesOf(pem: string): string[] {
  const lines = pem.split(/\s+|\\[nr]/).filter((line) => /^[A-Za-z0-9+/]{24,}=*$/.test(line));
  return lines.length <= 3 ? lines : lines.slice(Math.floor((lines.length - 1) / 2)).slice(0, KEY_LINES_WATCHED);
}

/** npm and Docker keep `user:password` in base64, and their tools print the password alone. */
function passwordIn(key: string, value: string): string[] {
  const login = /auth$/i.test(key) ? Buffer.from(value, 'base64').toString('latin1') : '';
  return /^[!-~]+?:([!-~]+)$/.exec(login)?.slice(1) ?? [];
}

function secretPartsOf({ key, value, line, isSensitive }: Setting): string[] {
  if (PRIVATE_KEY.test(value)) return privateLinesOf(value);
  if (PUBLISHED.test(key) || NO_VALUE.test(value) || value.includes('-----BEGIN')) return [];
  const passwords = [...value.matchAll(URL_PASSWORD)].flatMap(([, password = '']) => [password, unescape(password)]);
  const parts = [...passwords.filter((each) => !NO_VALUE.test(each)), ...tokensIn(value)];
  if (parts.length > 0) return parts.filter((part) => !KEY_ID.test(part));
  // In JSON and in the environment, a run of hex digits is nearly always an id.
  const isRandom = RANDOM.test(value) && !IDENTIFIER.test(key) && (line !== undefined || /[A-Z]/.test(value));
  if (!isSensitive && !isRandom && !namesSecret(key, value) && !BARE_NAME.test(key)) return [];
  // Of a webhook's address, the host is the same for everybody.
  if (value.includes('://')) return value.match(/(?=[a-z_-]{0,64}[A-Z\d])[\w-]{20,}/g) ?? [];
  return [value.replace(/^(?:Bearer|Basic) /, ''), ...passwordIn(key, value)];
}

function isSuspect({ key, value }: Setting): boolean {
  if (PUBLISHED.test(key) || IDENTIFIER.test(key) || NO_VALUE.test(value)) return false;
  return SUSPECT_VALUE.test(value) || (SUSPECT_NAME.test(key) && !value.includes('://'));
}

/** Whether ordinary output is unlikely to hold the value by chance. */
function isWatchable(value: string): boolean {
  if (value.length < 8 || value.length > LONGEST_VALUE || PLACEHOLDER.test(value)) return false;
  if (value.length >= 20) return true;
  return /^\d+$/.test(value) ? value.length >= 12 : !/^[A-Z]?[a-z _.-]+$/.test(value);
}

/** The secrets among the settings, and the lines of those that may be secret and are not watched. */
export function secretsAmong(file: string, settings: Setting[]): Pick<FileReading, 'secrets' | 'doubtful'> {
  const judged = settings.map((setting) => ({ ...setting, parts: new Set(secretPartsOf(setting)) }));
  // A password that is also the database's name is printed all day.
  const open = new Set(judged.flatMap(({ parts, value }) => (parts.size === 0 && value.length < 20 ? value : [])));
  const [secrets, doubtful]: [Secret[], string[]] = [[], []];
  for (const setting of judged) {
    const { key, line, parts } = setting;
    if (parts.size === 0 && isSuspect(setting)) doubtful.push(line ?? setting.value);
    for (const value of parts) {
      if (isWatchable(value) && !open.has(value)) secrets.push({ file, key, value });
      else doubtful.push(line ?? value);
    }
  }
  return { secrets, doubtful };
}

export function secretsIn(file: string, content: Uint8Array): Pick<FileReading, 'secrets' | 'keys' | 'doubtful'> {
  const { settings, rest } = settingsIn(content);
  const { secrets, doubtful } = secretsAmong(file, settings);
  // What stands before an `=` may be the middle of a key that did not parse.
  const keys = settings.flatMap(({ key }) => (/^[\w .@:/-]{1,64}$/.test(key) && !RANDOM.test(key) ? key : []));
  const loose = rest.flatMap(tokensIn).map((value) => ({ key: 'token', value }));
  return {
    secrets: [...secrets, ...secretsAmong(file, loose).secrets],
    keys: [...new Set(keys)],
    doubtful: [...doubtful, ...rest],
  };
}
