/** Seeded policies, sessions and operations, drawn from small vocabularies so that they often meet. */
import { FACTS, type Operation, type SessionFacts } from '../../src/model/operation';
import type { Root } from '../../src/model/root';
import { SIGNALS, type PolicySet, type Rule, type SystemPredicate } from '../../src/model/rule';
import { EFFECTS } from '../../src/model/verdict';
import { newSession } from '../../src/policy/arming';

const AGENTS = ['unknown', 'claude-code', 'codex'];
const SECOND_NS = 1e9;
const MAX_ARGUMENT_BYTES = 128 * 1024;

const PATTERN_ROOTS = ['', '/h', '/h/w', '/l', '~', '~', '${workspace}', '${workspace}', '**', '**'];
const PATTERN_PARTS = ['a', 'a', 'b', '.k', '*', '*', '**', '**', '**', '?', '*.é', '{a,b}', '[^a]', 'a*', 'git'];
const DIRECTORIES = ['', '/h', '/h', '/h/w', '/h/w', '/l', '/hw'];
const NAMES = ['a', 'a', 'a', 'b', 'b', '.k', '€', 'a.é', 'a\nb', 'git'];
const ROOTS: Root[] = [
  { kind: 'home', path: '/h' },
  { kind: 'home', path: '/hw' },
  { kind: 'workspace', path: '/h/w' },
  { kind: 'home', path: '/l', as: '/a' },
  { kind: 'workspace', path: '/l/a', as: '/b/a' },
];

const PROGRAMS = ['git', 'git', 'npm', 'a'];
const PROGRAM_PATTERNS = ['git', 'git', 'npm', 'g*', '?', '{npm,a}', '*p*'];
const ARGUMENTS = ['push', 'push', 'x', '-C', '-w', '-f', '-fu', '-u9', '--force', '-f=u', '+a/b', '-', ''];
const LONG_ARGUMENTS = [`-${'u'.repeat(31)}f`, `-${'u'.repeat(32)}f`, `+${'a'.repeat(5000)}/b`];
const SUBCOMMAND_PATTERNS = ['push', 'push', 'x', 'p*', '*/b', '*', ''];
const ARGUMENT_PATTERNS = ['-f', '-f', '-u', '-{9,C}', '--force', '+*', '*/b', '-?', 'push', '*', ''];

const ADDRESSES = ['10.1.2.3', '10.200.0.1', '::ffff:10.1.2.3', '127.0.0.1', '0.0.0.0', '::', '::1', 'fd00::5'];
const RANGES = ['10.0.0.0/8', '10.0.0.0/9', '10.1.2.3/32', '127.0.0.0/8', '0.0.0.0/0', '::1/128', 'fc00::/7', '::/0'];
const EXACT_HOSTS = ['a.test', 'x.a.test', 'test'];
const PORTS = [80, 443, 443, 0xbb01, 65535];
const HOSTS = ['a.test', 'x.a.test', 'X.A.Test', 'xa.test', 'b.test'];
const DOMAINS = ['a.test', 'a.test', 'x.a.test', 'b.test', 'test'];

const FILE_OPS = ['read', 'write', 'open', 'mkdir', 'delete', 'rename', 'chmod', 'chown'];
const FILE_ACTIONS = ['read', 'read', 'write', 'write', 'mkdir', 'delete', 'rename', 'chmod', 'chown'] as const;
const OBSERVED = ['exit', 'ptrace', 'kill', 'setuid', 'io_uring', 'persist-exec'] as const;

const UUID = '0a1b2c3d-0000-4é00-8000-00000000beef';
const ANY_UUID = UUID.replace(/[^-]/g, '?');
/** A name that any of a hundred rules may be about. */
const numbered = (number: number) => `n${number}x`;

export class RandomCases {
  private state: number;

  constructor(seed: number) {
    this.state = seed;
  }

  /** About twenty rules that can match, spread among rules that cannot. */
  policy(size: number): PolicySet {
    const rules = Array.from({ length: size }, (_, index) =>
      index >= size - 12 || this.chance(12 / size) ? this.rule() : filler(index),
    );
    return { version: 'random', rules: rules.map((rule, index) => ({ ...rule, name: `rule-${index}` })) };
  }

  /** A hundred rules on paths and forty on commands, which no single automaton can hold. */
  multiplyingRules(): Rule[] {
    const predicates = Array.from({ length: 140 }, (_, number): SystemPredicate => {
      const [name, root] = [numbered(number), this.pick(['**', '**', '**', '~/**', '${workspace}/**', '/h/**'])];
      if (number >= 100) return { op: ['exec'], ...this.pick<SystemPredicate>(commandsAbout(name)) };
      const pattern = `${root}/${this.pick([`${name}/**/*.${name}`, `*-${ANY_UUID}.${name}`, `*${name}*`])}`;
      return this.pick([
        { path: [pattern] },
        { path: [pattern] },
        { by: [pattern] },
        { path: [`**/*.${name}`], except: [pattern] },
      ]);
    });
    return predicates.map((system, number) => ({
      ...filler(number),
      name: numbered(number),
      policy: 'multiplying',
      effect: this.pick(EFFECTS),
      system,
    }));
  }

  /** An operation that one of those rules matches, or nearly does. */
  multiplyingOperation(): Operation {
    const name = (from: number, count: number) => numbered(from + Math.floor(this.fraction() * count));
    const uuid = () => this.pick([UUID, UUID, UUID, UUID.slice(1), UUID.replace('-', '/'), '-'.repeat(36)]);
    const path = (about = name(0, 100)) => {
      const base = this.pick([`a-b-${uuid()}.${about}`, `f.${about}`, `é${about}-`]);
      return `${this.path().replace(/\/$/, '')}/${this.pick([about, about, name(0, 100)])}/${base}`;
    };
    if (this.chance(0.6)) return { action: 'read', path: path(), by: [this.chance(0.3) ? path() : '/a'], facts: [] };
    const about = name(100, 40);
    // The longer padding puts the name across the edge of the piece in which the kernel reads an argument.
    const word = () =>
      `${'p'.repeat(this.pick([1, 1021]))}${this.pick([about, about, name(100, 40)])}-${this.pick('zy'.split(''))}`;
    const program = `/bin/${this.pick([`${about}-z`, `a-${uuid().replace('/', '')}.${about}`, 'git'])}`;
    return {
      action: 'exec',
      path: program,
      invoked: program,
      argv: ['a', ...this.list(3, word)],
      by: ['/a'],
      facts: [],
    };
  }

  session(): SessionFacts {
    return { ...newSession(this.pick(AGENTS)), roots: ROOTS.filter(() => this.chance(0.75)) };
  }

  operation(): Operation {
    const elapsed = () => this.maybe(0.6, () => this.pick([1, 100]) * SECOND_NS);
    const since = { read: elapsed(), mkdir: elapsed(), connect: elapsed(), listen: elapsed() };
    return {
      ...this.target(),
      by: this.list(2, () => this.path()),
      untrusted: this.chance(0.25),
      facts: FACTS.filter(() => this.chance(0.4)),
      since: Object.fromEntries(Object.entries(since).filter(([, nanoseconds]) => nanoseconds)),
    };
  }

  private rule(): Omit<Rule, 'name'> {
    const signal = this.maybe(0.15, () => this.pick(SIGNALS));
    return {
      policy: 'random',
      origin: signal ? 'built-in' : 'policy',
      effect: signal || this.chance(0.2) ? 'Allow' : this.pick(EFFECTS),
      signal,
      shadow: signal ? undefined : this.maybe(0.2, () => true as const),
      selector: { agents: [this.chance(0.9) ? '*' : this.pick(AGENTS)] },
      system: {
        ...this.resource(),
        // Fields of another kind of operation, which this one usually lacks.
        ...this.maybe(0.1, () => this.resource()),
        by: this.maybe(0.2, () => this.list(3, () => this.pathPattern())),
        exceptBy: this.maybe(0.2, () => this.list(3, () => this.pathPattern())),
        process: this.maybe(0.12, () => this.pick(['agent', 'child'] as const)),
        preexisting: this.maybe(0.12, () => this.chance(0.5)),
      },
      semantic: {
        taint: this.maybe(0.12, () => [this.pick(['sensitive', 'user-unseen', 'data-flow'])]),
        provenance: this.maybe(0.12, () => [this.pick(['agent-written', 'agent-code'])]),
      },
      condition: this.maybe(0.15, () => ({
        after: this.list(2, () => this.pick(['read', 'write', 'connect', 'exec', 'listen'])),
        withinNs: this.maybe(0.5, () => 50 * SECOND_NS),
      })),
    };
  }

  private resource(): SystemPredicate {
    const paths = (odds: number) => this.maybe(odds, () => this.list(3, () => this.pathPattern()));
    switch (this.pick(['file', 'file', 'file', 'exec', 'exec', 'exec', 'network', 'network', 'socket', 'observed'])) {
      case 'file':
        return { op: this.maybe(0.7, () => this.some(3, FILE_OPS)), path: paths(0.9), except: paths(0.4) };
      case 'exec':
        return {
          op: this.maybe(0.8, () => ['exec']),
          path: paths(0.1),
          program: this.maybe(0.6, () => this.some(2, PROGRAM_PATTERNS)),
          ...(this.chance(0.2)
            ? { subcommand: undefined, argCount: this.some(3, [0, 1, 2, 3, 127]) }
            : { subcommand: this.maybe(0.5, () => this.some(2, SUBCOMMAND_PATTERNS)), argCount: undefined }),
          ...this.argumentTerms(),
          exceptArgs: this.maybe(0.3, () => this.some(2, ARGUMENT_PATTERNS)),
        };
      case 'network':
        return {
          op: this.maybe(0.7, () => this.some(2, ['connect', 'connect', 'resolve', 'listen'])),
          cidr: this.maybe(0.6, () => this.some(3, RANGES)),
          port: this.maybe(0.4, () => this.some(2, PORTS)),
          ...this.pick([
            { fqdn: this.maybe(0.5, () => this.some(2, DOMAINS)), host: undefined },
            { fqdn: undefined, host: this.maybe(0.5, () => this.some(2, EXACT_HOSTS)) },
          ]),
        };
      case 'socket':
        return { op: ['connect'], path: [this.pick(['@a', '@*', '@a/**', '**']), this.pathPattern()] };
      default:
        return { op: this.some(3, OBSERVED), except: paths(0.3) };
    }
  }

  private argumentTerms(): SystemPredicate {
    const terms = this.maybe(0.7, () => this.list(this.pick([1, 2, 8]), () => this.some(4, ARGUMENT_PATTERNS))) ?? [];
    const inPrefix = this.pick([0, 0, 1, 2, 8]);
    const [argsPrefix, args] = [terms.slice(0, inPrefix), terms.slice(inPrefix)];
    return { argsPrefix: argsPrefix.length ? argsPrefix : undefined, args: args.length ? args : undefined };
  }

  private target(): Omit<Operation, 'facts'> {
    const host = () => ({ name: this.pick(HOSTS), trusted: this.chance(0.6) });
    switch (this.pick(['file', 'file', 'file', 'file', 'exec', 'exec', 'exec', 'address', 'address', 'other'])) {
      case 'file':
        return { action: this.pick(FILE_ACTIONS), path: this.path() };
      case 'exec': {
        const path = `${this.pick(DIRECTORIES)}/${this.pick(PROGRAMS)}`;
        const invoked = this.chance(0.5) ? path : this.pick(['', './', '/b/']) + this.pick(PROGRAMS);
        return { action: 'exec', path, invoked, argv: this.argv() };
      }
      case 'address': {
        if (this.chance(0.25)) return { action: 'listen', address: this.pick(ADDRESSES), port: this.pick(PORTS) };
        const hosts = this.maybe(0.8, () => this.list(2, host));
        return { action: 'connect', address: this.pick(ADDRESSES), port: this.pick(PORTS), hosts };
      }
      default:
        return this.pick<Omit<Operation, 'facts'>>([
          { action: 'resolve', hosts: [host()] },
          { action: 'connect', path: this.pick(['@a', '@b', '@a/b', this.path()]) },
          { action: this.pick(OBSERVED) },
        ]);
    }
  }

  /** Now and then the arguments fill the limit exactly, or pass it by one byte. */
  private argv(): string[] {
    const argv = this.list(6, () => this.pick(this.chance(0.05) ? LONG_ARGUMENTS : ARGUMENTS));
    if (this.chance(0.97)) return argv;
    const room = MAX_ARGUMENT_BYTES - argv.join('\0').length - 2;
    return ['z'.repeat(room + this.pick([0, 1])), ...argv];
  }

  private path(): string {
    if (this.chance(0.05)) return this.pick(['/', ...ROOTS.map((root) => root.path)]);
    const deep = this.chance(0.01) ? `/${'d'.repeat(199)}`.repeat(20) : '';
    return [this.pick(DIRECTORIES) + deep, ...this.some(3, NAMES)].join('/');
  }

  private pathPattern(): string {
    if (this.chance(0.05)) return this.pick(['~', '${workspace}', '/']);
    return [this.pick(PATTERN_ROOTS), ...this.some(this.pick([1, 2, 3]), PATTERN_PARTS)].join('/');
  }

  /** A xorshift generator. fast-check's arbitraries are too slow for an emulated machine. */
  private fraction(): number {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) / 2 ** 32;
  }

  private chance(odds: number): boolean {
    return this.fraction() < odds;
  }

  private maybe<Value>(odds: number, make: () => Value): Value | undefined {
    return this.chance(odds) ? make() : undefined;
  }

  private pick<Value>(values: readonly Value[]): Value {
    return values[Math.floor(this.fraction() * values.length)]!;
  }

  private list<Value>(most: number, make: () => Value): Value[] {
    return Array.from({ length: 1 + Math.floor(this.fraction() * most) }, make);
  }

  private some<Value>(most: number, values: readonly Value[]): Value[] {
    return this.list(most, () => this.pick(values));
  }
}

function filler(index: number): Omit<Rule, 'name'> {
  const system = { op: ['read'], path: [`/unused/${index}`] };
  return { policy: 'filler', origin: 'policy', effect: 'Block', selector: { agents: ['*'] }, system };
}

function commandsAbout(name: string): SystemPredicate[] {
  const between = `*${name}*z`;
  return [
    { args: [[between]] },
    { subcommand: [between] },
    { program: [between] },
    { program: [`*-${ANY_UUID}.${name}`] },
  ];
}
