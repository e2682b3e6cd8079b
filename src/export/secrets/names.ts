/** Which names of variables, flags, fields and columns announce a secret. */

export const HIDDEN = '<redacted:secret>';

/** `max_tokens`, `token_count` and `--password-file` end in none of these. */
const SURE_ENDING =
  '(?:pass(?:word|wd|phrase|code)|secret|token|credentials?|authorization|cookie|(?:store|key|ssh)pass' +
  '|(?:api|access|secret|private|account|signing|master|encryption)[_-]?key|secret_key_base|key-data' +
  '|[_-](?:auth|pass|pwd|pw|pat|salt))';
/** How a name that may hold a secret ends. `holdsSecret` has the last word. */
export const NAME_ENDING = `(?:${SURE_ENDING}|key|auth|pass|pwd)`;

const SURE_NAME = new RegExp(`${SURE_ENDING}$|^Pwd$(?<!PWD)`, 'i');
const POSSIBLE_NAME = new RegExp(`${NAME_ENDING}$`, 'i');
/** A flag that takes no value. */
const SWITCH = /^--(?:no|ask|with|use|skip|show)-/;
const KEY_VARIABLE = /[A-Z0-9]_KEY$/;
const HARMLESS_KEY =
  /(?:public|pub|primary|foreign|sort|partition|cache|group|storage|idempotency|object|s3)[_-]?key$/i;
const PATH = /^(?:~|\.{1,2})\/|^\/[a-z]+\//;

function looksRandom(value: string): boolean {
  return /^[\w+/=-]{16,}$/.test(value) && /\d/.test(value) && /[a-z]/i.test(value);
}

export function isSecretName(name: string): boolean {
  return holdsSecret(name, '');
}

/** Many things are called a key, so outside of an upper-case variable the value must look like one too. */
export function holdsSecret(name: string, value: string): boolean {
  if (!POSSIBLE_NAME.test(name) || SWITCH.test(name)) return false;
  if (SURE_NAME.test(name) || name === 'Pwd') return true;
  if (HARMLESS_KEY.test(name) || PATH.test(value)) return false;
  return KEY_VARIABLE.test(name) || (!/^-*key$/i.test(name) && looksRandom(value));
}

/** As in `GITHUB_TOKEN_WORK` and `OPENAI_API_KEY_2`. */
const SECRET_WORD = /(?:^|_)(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|private)_?key)_/i;
/** What such a name ends with if it only says where or how the secret is kept. */
const ABOUT_A_SECRET = /_(?:file|path|dir|ur[il]|endpoint|host|name|type|mode|backend|store|helper|ttl|limit|length)$/i;
/** Secrets that no word in the name gives away: vaults' session keys, logins for private registries, and webhooks. */
const KNOWN_SECRETS = /^(?:BW_SESSION|OP_SESSION_.*|DOCKER_AUTH_CONFIG|AWS_ACCESS_KEY_ID|.*WEBHOOK(?:_URL)?)$/;
const BUNDLER_LOGIN = /^BUNDLE_\w+__(?:COM|ORG|NET|IO|DEV)$/;

/** Like `holdsSecret`, for a name that is known to be a setting's. There, a telling word may stand anywhere. */
export function namesSecret(name: string, value: string): boolean {
  if (KNOWN_SECRETS.test(name) || BUNDLER_LOGIN.test(name)) return true;
  return holdsSecret(name, value) || (SECRET_WORD.test(name) && !ABOUT_A_SECRET.test(name));
}
