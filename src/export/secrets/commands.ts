/** Secrets that a program takes under a flag which means something else to other programs. */
import { HIDDEN } from './names';

interface Usage {
  /** A pattern for the program's name. */
  program: string;
  /** A word that must come first, such as `login`. */
  after?: RegExp;
  /** The secret is the next word. */
  flag?: RegExp;
  /** The secret is the last word. */
  last?: true;
  /** The secret is the rest of the word. */
  prefix?: RegExp;
  /** The start of the value, which is no secret. A value without it holds none. */
  keep?: RegExp;
  /** The words after the secret are another command's. */
  wraps?: true;
}

const USAGES: Usage[] = [
  { program: '(?:redis|valkey|keydb)-(?:cli|benchmark)', flag: /^(?:-a|auth|requirepass)$/i },
  { program: 'mongo(?:sh|dump|restore|export|import|stat)?', flag: /^-p$/, prefix: /^-p/ },
  { program: '(?:mysql|mariadb)[\\w-]{0,8}|7z[arz]?|unrar', prefix: /^-p/ },
  { program: 'sshpass', flag: /^-p$/, prefix: /^-p/, wraps: true },
  { program: 'docker|podman|nerdctl|buildah|skopeo|helm|oras|az|oc', after: /^login$/, flag: /^-p$/, prefix: /^-p=?/ },
  { program: 'az', after: /^secret$/, flag: /^--value$/, prefix: /^--value=/ },
  { program: 'gh', after: /^secret$/, flag: /^(?:-b|--body)$/, prefix: /^(?:-b|--body=)/ },
  { program: 'aws', flag: /^--secret-string$/, prefix: /^--secret-string=/ },
  { program: 'aws', after: /^put-parameter$/, flag: /^--value$/, prefix: /^--value=/ },
  { program: 'kubectl|oc', after: /^secret$/, flag: /^--from-literal$/, prefix: /^--from-literal=/, keep: /^[^=]*=/ },
  { program: 'vault', flag: /^(?:login|unseal)$/, keep: /^(?![\w-]*=)/ },
  { program: 'openssl', flag: /^-(?:k|K|hmac)$/, prefix: /^pass:/ },
  { program: 'curl', flag: /^(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)$/, prefix: /^(?:-u|--user=)/, keep: /^[^:]*:/ },
  { program: 'curl', flag: /^-[a-zA-Z]*b$/, keep: /^[^=]+=/ },
  { program: 'keytool|jarsigner', flag: /^-(?:(?:src|dest)?(?:store|key)pass|new)$/ },
  { program: 'htpasswd', after: /^-[a-zA-Z]*b[a-zA-Z]*$/, last: true },
  { program: 'smbclient|rpcclient', flag: /^-U$/, prefix: /^(?:-U|--user=)/, keep: /^[^%]*%/ },
  { program: 'sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip|unzip', flag: /^-P$/ },
  { program: 'ldap(?:search|add|modify|delete|whoami|passwd)', flag: /^-w$/ },
  { program: 'ssh-keygen', flag: /^-[NP]$/ },
  { program: 'cqlsh|twine', flag: /^-p$/ },
];

const PROGRAMS = USAGES.map(({ program }) => program).join('|');
const NAMED = USAGES.map((usage) => ({ ...usage, name: new RegExp(`(?:^|/)(?:${usage.program})$`) }));
const IS_PROGRAM = new RegExp(`(?:^|/)(?:${PROGRAMS})$`);

/** Text with none of these has no such command. */
export const COMMAND_HINT = new RegExp(String.raw`(?<![\w.-])(?:${PROGRAMS})(?=[ \t])`);

/** Sets, for each word after `start` that holds a secret, how many of its characters come before the secret. */
function findFor(usage: Usage, words: string[], start: number, found: Map<number, number>): void {
  let ready = !usage.after;
  for (let at = start + 1; at < words.length; at++) {
    const word = words[at] ?? '';
    ready ||= usage.after?.test(word) ?? true;
    const isPlaced = usage.last ? at === words.length - 1 : usage.flag?.test(words[at - 1] ?? '');
    const isValue = at > start + 1 && isPlaced && !word.startsWith('-');
    const flag = isValue ? '' : usage.prefix?.exec(word)?.[0];
    if (!ready || flag === undefined) continue;
    const kept = usage.keep ? usage.keep.exec(word.slice(flag.length))?.[0] : '';
    if (kept === undefined || flag.length + kept.length === word.length) continue;
    found.set(at, flag.length + kept.length);
    if (usage.wraps) return;
  }
}

/** The program may stand anywhere, as it does after `sudo` or `docker exec`. */
function findSecrets(words: string[]): Map<number, number> {
  const found = new Map<number, number>();
  if (!words.some((word) => IS_PROGRAM.test(word))) return found;
  for (const usage of NAMED) {
    const start = words.findIndex((word) => usage.name.test(word));
    if (start >= 0) findFor(usage, words, start, found);
  }
  return found;
}

export function redactCommandWords(words: string[]): string[] {
  const found = findSecrets(words);
  return words.map((word, at) => (found.has(at) ? word.slice(0, found.get(at)) + HIDDEN : word));
}

/** A shell's word, perhaps inside a JSON string. It ends at a quote that closes something around the command. */
const WORD = String.raw`(?:[^\s"'\\;|&()\x60]{1,4096}|\\"[^"\\\n]{0,4096}\\"|\\[^\s"n]|"[^"\n]{0,4096}"|'[^'\n]{0,4096}'){1,16}`;
const COMMAND = new RegExp(String.raw`${COMMAND_HINT.source}(?:(?:[ \t]|\\\r?\n){1,64}${WORD}){1,256}`, 'g');
const WORDS = new RegExp(WORD, 'g');
const QUOTES = /\\?["']/g;

/** `typed` with what follows its first `kept` characters hidden. Quotes do not count, and stay balanced. */
function hideFrom(typed: string, kept: number): string {
  const [head = ''] = new RegExp(String.raw`^(?:(?:\\?["'])*[^"']){${kept}}(?:\\?["'])?`).exec(typed) ?? [];
  // `$NAME` only refers to a secret.
  if (/^[$<]/.test(typed.slice(head.length)) && !head.endsWith("'")) return typed;
  const quotes = head.match(QUOTES) ?? [];
  return head + HIDDEN + (quotes.length % 2 ? quotes.at(-1) : '');
}

/** The same for commands in text: a script, a tool's input, or the argument of `sh -c`. */
export function redactCommands(text: string): string {
  return text.replace(COMMAND, (command) => {
    const found = findSecrets((command.match(WORDS) ?? []).map((word) => word.replace(QUOTES, '')));
    let at = 0;
    return command.replace(WORDS, (word) => {
      const kept = found.get(at++);
      return kept === undefined ? word : hideFrom(word, kept);
    });
  });
}
