/** A policy that allows what recorded sessions did, and refuses the rest. */
import ipaddr from 'ipaddr.js';
import { ofAllAgents } from '../agents/catalog';
import type { SyscallEvent } from '../model/events';
import type { RecordedSession, Recordings } from '../model/history';
import type { Operation } from '../model/operation';
import type { Root } from '../model/root';
import type { SystemPredicate } from '../model/rule';
import { refuses } from '../model/verdict';
import { builtinRules } from '../policy';
import { matchesPath } from '../policy/match/path';
import { generalize } from './generalize';
import { operationsOf } from './operations';
import { oneOrMany, pathPattern, policyText, singleAddress, trustedNames } from './patterns';
import { type Advance, firstProfiled, recordsOf } from './recording';

/** Linux gives out ports from here on to servers that ask for any. */
const FIRST_EPHEMERAL_PORT = 32768;
const CHANGES = ['write', 'delete', 'chmod', 'chown'];

export interface Learned {
  sessions: number;
  /** Operations that the policy allows. */
  operations: number;
  /** Operations that a rule refused. The policy does not take them up. */
  left_out: number;
  /** Sessions whose reads have rotated away. */
  partial: string[];
  rules: number;
  /** YAML. */
  policy: string;
}

type Kind = 'secrets' | 'reads' | 'changes' | 'changeOps' | 'programs' | 'sockets' | 'names';
type Usage = Record<Kind, Set<string>> & { hosts: Map<number, Set<string>>; addresses: Map<number, Set<string>> };

/** The files that taint a session. */
function secretFiles(): SystemPredicate {
  const rules = builtinRules({ protectedPaths: [], protectedSockets: [] });
  return rules.find(({ signal }) => signal === 'sensitive')?.system ?? {};
}

function isSecret(path: string, roots: Root[], secrets: SystemPredicate): boolean {
  return matchesPath(secrets.path ?? [], path, roots) && !matchesPath(secrets.except ?? [], path, roots);
}

function isLoopback(address: string): boolean {
  return ipaddr.process(address).range() === 'loopback';
}

function addTo(groups: Map<number, Set<string>>, port: number, value: string): void {
  groups.set(port, (groups.get(port) ?? new Set<string>()).add(value));
}

function note(usage: Usage, operation: Operation, roots: Root[], secrets: SystemPredicate): void {
  const { action, path, address, port = 0 } = operation;
  // No default effect covers it, so it needs no rule.
  if (action === 'listen') return;
  const names = trustedNames(operation);
  if (action === 'resolve') for (const name of names) usage.names.add(name);
  if (address && names[0] && !isLoopback(address)) addTo(usage.hosts, port, names[0]);
  else if (address) addTo(usage.addresses, port, address);
  if (path === undefined || !/^[/@]/.test(path)) return;

  const pattern = pathPattern(path, roots);
  const change = CHANGES.find((op) => op === ({ mkdir: 'write', rename: 'delete' }[action as string] ?? action));
  if (action === 'connect') usage.sockets.add(pattern);
  if (action === 'exec') usage.programs.add(pattern);
  if (change) usage.changes.add(pattern);
  if (change) usage.changeOps.add(change);
  if (action === 'read') usage[isSecret(path, roots, secrets) ? 'secrets' : 'reads'].add(pattern);
}

function allow(name: string, op: string | string[] | undefined, fields: Record<string, unknown[]>): object[] {
  if (Object.values(fields).some((values) => values.length === 0)) return [];
  const system = Object.fromEntries(Object.entries(fields).map(([field, values]) => [field, oneOrMany(values)]));
  return [{ name, when: { system: { op, ...system } }, effect: 'Allow' }];
}

const sorted = (values: Iterable<string>): string[] => [...new Set(values)].sort();

function networkRules({ hosts, addresses, names, sockets }: Usage): object[] {
  const isPassing = ([port, used]: [number, Set<string>]): boolean =>
    port >= FIRST_EPHEMERAL_PORT && [...used].every(isLoopback);
  // Several such ports mean servers that take a new one each time, as tests start them.
  const passing = [...addresses].filter(isPassing);
  const local = passing.length > 1 ? passing : [];
  const fixed = [...addresses].filter(([port]) => !local.some(([other]) => other === port));
  return [
    ...allow('name-lookups', 'resolve', { fqdn: sorted(names) }),
    ...[...hosts].flatMap(([port, used]) => allow(`hosts-${port}`, 'connect', { fqdn: sorted(used), port: [port] })),
    ...fixed.flatMap(([port, used]) =>
      allow(`addresses-${port}`, 'connect', { cidr: sorted(used).map(singleAddress), port: [port] }),
    ),
    ...allow('local-servers', 'connect', { cidr: sorted(local.flatMap(([, used]) => [...used])).map(singleAddress) }),
    ...allow('sockets', 'connect', { path: sorted([...sockets].map((path) => path.replace(/\d{4,}/g, '*'))) }),
  ];
}

function rulesOf(usage: Usage, secrets: SystemPredicate): object[] {
  const ops = oneOrMany(CHANGES.filter((op) => usage.changeOps.has(op)));
  const changes = generalize(usage.changes, 'change');
  const logins = ofAllAgents((agent) => agent.logins);
  const path = [...(secrets.path ?? []).filter((pattern) => !logins.includes(pattern)), '${agents.logins}'];
  const reason = 'The sessions that this policy was learned from never read this secret.';
  return [
    ...allow('secrets-in-use', 'read', { path: sorted(usage.secrets) }),
    { name: 'other-secrets', when: { system: { ...secrets, path, op: 'read' } }, effect: 'Block', reason },
    ...allow('programs', 'exec', { path: generalize(usage.programs, 'exec') }),
    // A rename is refused if the new name may be read and the old one may not, so what may change may be read.
    ...allow('changes', ops && ['read', ops].flat(), { path: changes }),
    ...allow('reads', 'read', { path: generalize(usage.reads, 'read') }),
    ...networkRules(usage),
  ];
}

function isLearnable({ verdict, outcome }: SyscallEvent): boolean {
  return !refuses(verdict) || outcome === 'dry-run';
}

export async function learn(
  recordings: Recordings,
  sessions: RecordedSession[],
  name: string,
  advance: Advance,
): Promise<Learned> {
  const files = { secrets: new Set<string>(), reads: new Set<string>(), changes: new Set<string>() };
  const others = { changeOps: new Set<string>(), programs: new Set<string>(), sockets: new Set<string>() };
  const usage: Usage = { ...files, ...others, names: new Set(), hosts: new Map(), addresses: new Map() };
  const secrets = secretFiles();
  const counts = { sessions: sessions.length, operations: 0, left_out: 0 };

  for (const { id } of sessions) {
    const roots = (await firstProfiled(recordings, id))?.profile?.roots ?? [];
    for await (const { kind, data } of recordsOf(recordings, id, advance)) {
      if (kind !== 'syscall') continue;
      counts[isLearnable(data) ? 'operations' : 'left_out']++;
      // No default effect covers the host's name server, or an interpreter's reading of its script.
      if (!isLearnable(data) || data.notes?.some((each) => each === 'resolver' || each === 'interpreted')) continue;
      const { resource, other_path: renamedTo } = data;
      // A secret is often saved under a longer, temporary name first, and must not be out of reach under that name.
      if (renamedTo && resource.startsWith(renamedTo) && isSecret(resource, roots, secrets)) {
        usage.secrets.add(`${pathPattern(renamedTo, roots)}*`);
      }
      for (const operation of operationsOf(data)) {
        note(usage, operation, roots, secrets);
        // What is renamed may be a folder, and then the kernel judges all that could lie below its two names.
        if (operation.path && data.notes?.includes('renames'))
          usage.changes.add(`${pathPattern(operation.path, roots)}/**`);
      }
    }
  }

  const rules = rulesOf(usage, secrets);
  const spec = { selector: sorted(sessions.map(({ agent }) => agent)), defaultEffect: 'Block', rules };
  const policy = policyText(name, spec, [
    `Learned from ${sessions.length} recorded session${sessions.length === 1 ? '' : 's'}. Read it before you use it: it allows whatever they did.`,
    'Give the file a name that sorts last, so that the refusals of your other policies come first.',
  ]);
  const partial = sessions.filter((session) => session.partial ?? session.losses).map(({ id }) => id);
  return { ...counts, partial, rules: rules.length, policy };
}
