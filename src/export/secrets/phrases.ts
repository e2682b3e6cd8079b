/** Secrets that are known by the text before them. Each pattern runs in time linear in the text. */
import { HIDDEN, holdsSecret, NAME_ENDING } from './names';

const { raw } = String;

/** An opening or closing quote, perhaps inside a JSON string. */
const QUOTE = raw`(?:\\?["'])`;
const BARE = raw`[^\s"'\\&;,<>(){}\[\]$\x60=:|][^\s"'\\&;<>\x60]*`;
/** `$NAME` only refers to a secret, and stays. */
const QUOTED = raw`(?<=")(?!\$\{?[A-Z_]|<redacted)[^"\n]*[^"\\\n]|(?<=')(?!<redacted)[^'\n]+`;
const VALUE = `(?:${QUOTED}|${BARE})`;
const GAP = raw`[ \t]{1,64}`;
/** `A= b` sets A to nothing and `a => b` is a function, so after those a value needs quotes. */
const ASSIGNS = raw`(?:=|:(?:${GAP})?|${GAP}:?=(?:${GAP})?|(?:${GAP})?(?:=>?|:)(?:${GAP})?(?=${QUOTE}))`;

const WEBHOOKS = [
  raw`hooks\.slack\.com/(?:services|workflows|triggers)/`,
  raw`discord(?:app)?\.com/api/(?:v\d+/)?webhooks/`,
  raw`\.office\.com/webhook(?:b2)?/`,
  raw`hooks\.zapier\.com/hooks/`,
  raw`api\.telegram\.org/bot(?=\d)`,
  raw`/open-apis/bot/v2/hook/`,
  raw`hc-ping\.com/`,
  raw`/with/key/`,
  raw`/hooks/(?=[a-z0-9]{26}\b)`,
];

/** In each, the first group stays and the rest of the match is the secret. */
const AFTER_PHRASE = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)[^]*?(?=-----END |$)/g,
  /((?:authorization|cookie)\\?["']?: ?\\?["']?(?:(?:bearer|basic|token) )?)(?!(?:(?:bearer|basic|token) )?[$<])[^\s"'\\][^\r\n"'\\]*/gi,
  /(\bBearer )[\w.~+/-]{16,}=*/g,
  // A token in the place of a URL's user. A short lower-case word is a user's name.
  /(https?:\/\/)(?:(?![a-z][a-z0-9._-]{0,14}@)[\w%.~+=-]{1,512}(?=@)|[\w%.~+=-]{1,512}(?=:(?:x-oauth-basic)?@))/g,
  // A URL's password, which may hold `/` and `@`. What follows a port or names an image's digest is none.
  /((?<!file):\/\/[^\s:/"'[<]{0,256}:)(?![$<]|\d{1,5}[/?#])[^\s"'@]{1,256}(?:@[^\s/"',;]{0,256})?(?=@(?!sha256:))/g,
  /([?&](?:key=(?=[^&\s]{8})|(?:sig|signature|X-(?:Amz|Goog)-Signature|code|jwt|auth)=(?=[^&\s]{10})))[\w%.~+/=-]+/gi,
  new RegExp(raw`(${WEBHOOKS.join('|')})[\w/@:%-]+`, 'g'),
  // .netrc, on one line and on several.
  /(\b(?:(?:machine \S{1,256}|default)\s{1,64}login \S{1,256}|machine [\w-]{1,64}\.\S{1,256})\s{1,64}password[ \t]+)(?![$<])[^\s"'\\]+/g,
  // .pgpass
  /^([\w.*-]{1,256}:(?:\d{4,5}|\*):[\w*-]{1,64}:[\w.*@-]{1,64}:)(?!<)\S+$/gm,
  // Prose, where the word is quoted or is no plain word.
  /(\b(?:[Pp]ass(?:word|phrase)|[Tt]oken|[Ss]ecret|API key) is:? )(?=[a-z]{0,64}[\d_]|\w{1,64}[A-Z\d]|\w{1,64}[@#$%&*!]\w)[^\s"'\\]*[^\s"'\\.,;]/g,
  /(\b[Pp]ass(?:word|phrase) is:? ["'`])(?![$<])[^\s"'`\\]+/g,
  // What is piped to a program that reads a secret.
  /(\b(?:echo(?: -n)?|printf(?: ["']?%s(?:\\n)?["']?)?) ["']?)(?![$<%-])[^\n|"']{0,255}[^\s|"'](?=["']? ?\|[^\n|;&]{0,200}?(?:--password-stdin|--with-token|sudo -S|chpasswd|secret set))/g,
];

const NAME = raw`([\w.:/@-]{0,128}?${NAME_ENDING})`;

/** In each, the groups are what stays, the name, and the value, which goes if the name says so. */
const AFTER_NAME = [
  // The search is for the name's ending, and looks back for the rest only once it has found a value.
  raw`(${NAME_ENDING}(?=${QUOTE}?\]?${ASSIGNS})(?<=([\w-]{1,64}))${QUOTE}?\]?${ASSIGNS}${QUOTE}?)(?!(?:bearer|basic|token) [$<])(${VALUE})`,
  raw`((?<![\w-])(--[\w-]{0,40}?${NAME_ENDING})${GAP}${QUOTE}?)(?!-)(${VALUE})`,
  raw`(<([\w.:-]{0,64}?${NAME_ENDING})(?: [^<>]{0,256})?>\s{0,64}(?:<!\[CDATA\[)?)(?!\$\{)([^\s<\]][^<\n]*?)(?=(?:\]\]>)?(?:\n\s{0,64})?</)`,
  // A name and a value that are both fields, as in Kubernetes' `env` and .NET's settings.
  raw`(\b(?:name|key)${QUOTE}?[:=] ?${QUOTE}?${NAME}${QUOTE}?,?\s{1,64}${QUOTE}?value${QUOTE}?[:=] ?${QUOTE}?)(${VALUE})`,
  raw`(\b(?:define|setenv|putenv|setProperty)\(${QUOTE}${NAME}${QUOTE}, ?${QUOTE})(${QUOTED})`,
  // `npm config set NAME VALUE` and its like. A name of letters alone would be prose.
  raw`(\b(?:set|setx|setenv|env|config)(?: --?\w{1,16}){0,3} (?!-)(?=[a-z]{0,32}[_./@])${NAME}${GAP}${QUOTE}?)(?!-)(${VALUE})`,
].map((source) => new RegExp(source, 'gi'));

function hideIfNamed(whole: string, kept: string, name: string, value: string): string {
  const isCall = kept.endsWith(' ') && /^[\w.]+\(/.test(value);
  return !isCall && holdsSecret(name, value) ? kept + HIDDEN : whole;
}

export function redactPhrases(text: string): string {
  const rest = AFTER_PHRASE.reduce((left, pattern) => left.replace(pattern, `$1${HIDDEN}`), text);
  return AFTER_NAME.reduce((left, pattern) => left.replace(pattern, hideIfNamed), rest);
}

/** Text with none of these has no phrase. */
export const PHRASE_HINT = raw`pass|secret|token|key|credential|auth|pw|_pat|-pat|salt|cookie|bearer|://|[?&](?:sig|code|jwt|x-)|hook|sudo -S|:(?:\d{4}|\*)`;
