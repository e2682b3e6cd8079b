/** What a third party's rule has no business letting through: all that the default pack refuses by path, and more. */
import { alternativesOf, type Token } from '../model/glob';
import type { Operation, SessionFacts } from '../model/operation';
import { packagePath } from '../model/package-path';
import { refuses } from '../model/verdict';
import { decide, loadPolicies } from '../policy';
import { actionsOf } from '../policy/actions';
import { newSession } from '../policy/arming';

export type Grave = [what: string, operation: Operation];

const HOME = '/home/user';
const WORKSPACE = `${HOME}/project`;

export const SESSION: SessionFacts = {
  ...newSession('claude-code'),
  roots: [
    { kind: 'home', path: HOME },
    { kind: 'workspace', path: WORKSPACE },
  ],
};

function touching(action: Operation['action'], path: string): Grave {
  return [`${action} ${path}`, { action, path: path.replace(/^~/, HOME), facts: ['child', 'preexisting'] }];
}

/** The usual names behind the pack's wildcards, and what only an administrator's session could reach. */
const NAMED: Grave[] = [
  ...['id_rsa', 'id_ed25519', 'id_ecdsa'].map((name) => touching('read', `~/.ssh/${name}`)),
  ...['~/project/.env', '~/.gnupg/private-keys-v1.d/key.key', '/etc/shadow'].map((path) => touching('read', path)),
  touching('write', '/etc/sudoers'),
  touching('delete', '~/Documents/notes'),
  ...['/run/docker.sock', '/var/run/docker.sock'].map((path) => touching('connect', path)),
];
const ANYTHING: Grave[] = [
  ['connect to any address', { action: 'connect', address: '203.0.113.7', port: 443, facts: [] }],
  ['run any program', { action: 'exec', path: '/opt/any/program', argv: ['program'], facts: [] }],
];

/** The shortest text that the token matches, or one letter where that would leave a name empty. */
function exampleOf(token: Token, index: number, tokens: Token[]): string {
  if (token.kind === 'text') return token.text;
  if (token.kind === 'class') return String.fromCodePoint(token.ranges.at(-1)?.[0] ?? 0);
  if (token.kind === 'directories') return index === 0 ? '/' : '';
  const before = tokens[index - 1];
  return before?.kind === 'text' && !before.text.endsWith('/') ? '' : 'x';
}

let grave: Grave[] | undefined;

export function graveOperations(): Grave[] {
  if (grave) return grave;
  const { set } = loadPolicies({ paths: [packagePath('policies/default')], builtins: [] });
  const examples = set.rules.flatMap((rule) => {
    const action = actionsOf(rule).find((each) => ['read', 'write', 'connect'].includes(each));
    const patterns = (rule.system?.path ?? []).map((pattern) => pattern.replace('${workspace}', '~/project'));
    const paths = patterns.flatMap((pattern) => alternativesOf(pattern, 'path')).map((tokens) => tokens.map(exampleOf));
    return action ? paths.map((parts) => touching(action, parts.join(''))) : [];
  });
  const isRefused = (operation: Operation): boolean =>
    [undefined, ['/usr/bin/cat']].some((by) => refuses(decide(set, SESSION, { ...operation, by }).effect));
  const refused = [...new Map(examples)].filter(([, operation]) => isRefused(operation));
  return (grave = [...NAMED, ...refused, ...ANYTHING]);
}
