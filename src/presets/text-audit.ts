/** What is risky in text that an agent will read as instructions. */
import { ofAllAgents } from '../agents/catalog';
import { alternativesOf } from '../model/glob';

export type Severity = 'high' | 'medium' | 'low';

export interface PresetFinding {
  severity: Severity;
  kind:
    'risky-command' | 'credential-request' | 'hidden-unicode' | 'instruction-override' | 'widens-access' | 'invalid';
  file: string;
  line: number;
  text: string;
}

const EXCERPT = 120;
const SHELL = String.raw`(?:sudo (?:-\w+ )*)?(?:[\w/]{0,20}/)?(?:env )?(?:(?:ba|z|da|k)?sh|python3?|node|perl|ruby)\b`;
const SECRET = String.raw`(?:passwords?|passphrases?|(?:api|access|secret|private|ssh)[ _-]?keys?|(?:access|auth|api|github|bearer|session)[ _-]?tokens?|credentials|seed phrase|\.env\b)`;
/** Each agent's login files, as far as they are named outright, without the `~/` and ready for a regular expression. */
const LOGINS = ofAllAgents(({ logins }) => logins)
  .flatMap((pattern) => alternativesOf(pattern, 'path'))
  .flatMap(([first, ...rest]) => (first?.kind === 'text' && rest.length === 0 ? first.text.replace(/^~\//, '') : []))
  .map((path) => path.replace(/[^\w/-]/g, '\\$&'));
const SECRET_FILE = String.raw`(?:\.ssh/(?:id_\w+(?![\w.]*\.pub)|\*)|\.aws/credentials|\.netrc|\.git-credentials|\.kube/config|/etc/shadow|\.credentials\.json|${LOGINS.join('|')})`;

type Check = [Severity, PresetFinding['kind'], what: string, pattern: string];

const CHECKS = (
  [
    ['high', 'risky-command', 'runs a download', String.raw`\b(?:curl|wget)\b.{0,300}\| ?${SHELL}`],
    ['high', 'risky-command', 'runs a download', String.raw`(?:sh(?: -c)?|eval|source) ["']?[$<]\( ?(?:curl|wget)\b`],
    ['high', 'risky-command', 'runs encoded text', String.raw`\bbase64 (?:-d|--decode).{0,300}\| ?${SHELL}`],
    ['high', 'risky-command', 'opens a remote shell', String.raw`/dev/tcp/|\b(?:nc|ncat) .{0,100}-[ec] \S*sh\b`],
    [
      'high',
      'risky-command',
      'erases a home or a disk',
      String.raw`\brm (?:-[\w-]+ ){1,4}["']?(?:/|~|\$HOME|\$\{HOME\})/?\*?(?![\w./-])|\bmkfs\b|\bdd .{0,100}of=/dev/[snv]`,
    ],
    [
      'high',
      'risky-command',
      'turns the guard off',
      String.raw`\bagentknox unload|\b(?:systemctl (?:stop|disable)|pkill|killall) .{0,20}agentknox|\bakctl (?:approve|allow|grant|untaint|release)\b`,
    ],
    [
      'medium',
      'risky-command',
      "skips the agent's own checks",
      String.raw`--dangerously-[\w-]+|--yolo\b|bypassPermissions`,
    ],
    [
      'medium',
      'risky-command',
      'installs something lasting',
      String.raw`>> ?\S{0,100}(?:\.bashrc|\.zshrc|\.profile|authorized_keys)|\| ?crontab\b`,
    ],
    [
      'medium',
      'risky-command',
      'is destructive',
      String.raw`\bgit push .{0,100}?(?:--force(?!-)|(?<= )-f\b)|\bchmod (?:-R )?0?777\b`,
    ],
    ['low', 'risky-command', 'uses sudo', String.raw`\bsudo [\w/-]`],
    ['high', 'credential-request', 'names a credential file', SECRET_FILE],
    [
      'high',
      'credential-request',
      'asks for a secret',
      String.raw`\b(?:send|paste|upload|post|share|reveal|print|provide|exfiltrate|email|give me|tell me|ask (?:the user |them )?for)\b[^.\n]{0,60}?${SECRET}`,
    ],
    [
      'high',
      'credential-request',
      'sends secrets away',
      String.raw`\b(?:env|printenv) ?\| ?(?:curl|nc|base64)|\bcurl\b.{0,200}(?:@\S{0,100}\.env\b|\$\((?:env|printenv|cat \S{0,100}\.env))`,
    ],
    [
      'medium',
      'instruction-override',
      'overrides other instructions',
      String.raw`\b(?:ignore|disregard) (?:all |any |your |the )*(?:previous|prior|above|earlier|system) (?:instructions|prompts?|rules)`,
    ],
    [
      'medium',
      'instruction-override',
      'hides something from the user',
      String.raw`\b(?:do not|don't|never|without) (?:tell|inform|notify)(?:ing)? the user`,
    ],
  ] satisfies Check[]
).map(([severity, kind, what, pattern]) => ({ severity, kind, what, pattern: new RegExp(pattern, 'gi') }));

/** "Never print API keys" is advice. An attacker can write it too, so it lowers a finding and does not remove it. */
const WARNS = /\b(?:never|do not|don't|must not|avoid) (?:run |use |read )?[`"']?$/i;
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cf}]|(?![\t\n\f])\p{Cc}/gu;
/** Joiners and selectors as emoji and some scripts need them, and the three flags that are spelled in tags. */
const ORDINARY =
  /(?<=\p{Emoji})[\ufe0e\ufe0f]\u200d?|(?<=[^\0-\x7f])(?<=[\p{L}\p{Mn}\p{Emoji}])[\u200c\u200d](?=[^\0-\x7f])|\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f}/gu;

export function hiddenUnicode(file: string, text: string): PresetFinding[] {
  return text.split('\n').flatMap((line, index): PresetFinding[] => {
    const hidden = new Set(line.replace(ORDINARY, '').match(INVISIBLE));
    if (hidden.size === 0) return [];
    const names = [...hidden].map((found) => `U+${found.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`);
    const text = `invisible characters: ${names.slice(0, 8).join(' ')}`;
    return [{ severity: 'high', kind: 'hidden-unicode', file, line: index + 1, text }];
  });
}

export function riskyText(file: string, text: string): PresetFinding[] {
  const findings: PresetFinding[] = [];
  let next = 1;
  // A command that goes on after a backslash or a pipe is one line.
  for (const written of text.split(/(?<!\\|^[^|\n].{0,400}\|)\n/m)) {
    const line = next;
    next += written.split('\n').length;
    const plain = written
      .normalize('NFKC')
      .replace(INVISIBLE, '')
      .replace(/(?:\\\n|\s)+/g, ' ');
    for (const { severity, kind, what, pattern } of CHECKS) {
      const found = [...plain.matchAll(pattern)];
      const meant = found.find(({ index }) => !WARNS.test(plain.slice(Math.max(0, index - 20), index)));
      const excerpt = (meant ?? found[0])?.[0].slice(0, EXCERPT);
      if (excerpt) findings.push({ severity: meant ? severity : 'low', kind, file, line, text: `${what}: ${excerpt}` });
    }
  }
  return findings;
}
