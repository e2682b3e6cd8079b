/** A rule's fields as patterns for the automaton. */
import ipaddr from 'ipaddr.js';
import { argumentTerms } from '../match/command';
import type { Rule, SystemPredicate } from '../../model/rule';
import { PLANE, START } from '../../model/generated/bpf';
import { alternativesOf, splitRoot, type PatternRoot } from '../../model/glob';
import type { Pattern } from './graph';
import { labelOf } from './labels';
import { ANYTHING, choice, globSteps, type Step } from './steps';

type Walk = Pick<Pattern, 'start' | 'steps'>;
type PathStarts = Record<PatternRoot, number>;

const PATH_STARTS: PathStarts = {
  floating: START.PATH_FLOATING,
  absolute: START.PATH_ABSOLUTE,
  home: START.PATH_HOME,
  workspace: START.PATH_WORKSPACE,
};
const BY_STARTS: PathStarts = {
  floating: START.BY_FLOATING,
  absolute: START.BY_ABSOLUTE,
  home: START.BY_HOME,
  workspace: START.BY_WORKSPACE,
};
const SUBDOMAINS: Step = { kind: 'segments', separator: '.'.charCodeAt(0) };

export function rulePatterns({ name, policy, system = {} }: Rule, index: number): Pattern[] {
  function field<Value>(
    values: Value[] | undefined,
    walks: (value: Value) => Walk[],
    plane: number,
    belowPlane?: number,
  ): Pattern[] {
    const label = labelOf(plane, index);
    const below = belowPlane === undefined ? undefined : labelOf(belowPlane, index);
    return (values ?? []).flatMap((value) => {
      const source = `${JSON.stringify(value)} in rule ${JSON.stringify(name)} of policy ${JSON.stringify(policy)}`;
      return walks(value).map(({ start, steps }) => ({ start, steps, label, below, source }));
    });
  }

  return [
    ...field(system.path, (glob) => pathWalks(glob, PATH_STARTS), PLANE.PATH, PLANE.BELOW),
    ...field(system.except, (glob) => pathWalks(glob, PATH_STARTS), PLANE.PATH_EXCEPT, PLANE.BELOW_EXCEPT),
    ...field(system.by, (glob) => pathWalks(glob, BY_STARTS), PLANE.BY),
    ...field(system.exceptBy, (glob) => pathWalks(glob, BY_STARTS), PLANE.BY_EXCEPT),
    ...field(system.cidr, (cidr) => [{ start: START.ADDRESS, steps: cidrSteps(cidr) }], PLANE.ADDRESS),
    ...field(system.port, (port) => [{ start: START.PORT, steps: [port >> 8, port & 0xff] }], PLANE.PORT),
    ...field(system.exitCode, (code) => [{ start: START.EXIT_CODE, steps: [code] }], PLANE.PORT),
    ...field(system.fqdn, domainWalks, PLANE.HOST),
    ...field(system.host, (name) => wordWalks(name, START.HOST), PLANE.HOST),
    ...field(system.program, (glob) => wordWalks(glob, START.PROGRAM), PLANE.PROGRAM),
    ...field(system.subcommand, (glob) => wordWalks(glob, START.SUBCOMMAND), PLANE.SUBCOMMAND),
    ...field(system.exceptArgs, argumentWalks, PLANE.PATH_EXCEPT),
    ...field(system.argCount, (count) => [{ start: START.CLUSTER, steps: [128 + count] }], PLANE.SUBCOMMAND),
    ...argumentTerms(system).flatMap((term, entry) => {
      const inPrefix = entry < (system.argsPrefix?.length ?? 0);
      return field(term, (glob) => (inPrefix ? placedWalks(glob, entry + 1) : argumentWalks(glob)), PLANE.ARG + entry);
    }),
  ];
}

/** A rule that has none of its fields is in a plane from the start. */
const PLANE_FIELDS: Record<number, (keyof SystemPredicate)[]> = {
  [PLANE.PATH]: ['path'],
  [PLANE.BY]: ['by'],
  [PLANE.ADDRESS]: ['cidr'],
  [PLANE.PORT]: ['port', 'exitCode'],
  [PLANE.HOST]: ['fqdn', 'host'],
  [PLANE.PROGRAM]: ['program'],
  [PLANE.SUBCOMMAND]: ['subcommand', 'argCount'],
};

/** Whether a rule needs a walk to add it to the plane. */
export function constrains({ system = {} }: Rule, plane: number): boolean {
  if (plane >= PLANE.ARG && plane < PLANE.VALUE) return argumentTerms(system)[plane - PLANE.ARG] !== undefined;
  return PLANE_FIELDS[plane]?.some((field) => system[field] !== undefined) ?? true;
}

function pathWalks(glob: string, starts: PathStarts): Walk[] {
  const split = splitRoot(glob);
  if (!split) return [];
  return alternativesOf(split.rest, 'path').map((tokens) => ({ start: starts[split.root], steps: globSteps(tokens) }));
}

/** For a base name, a subcommand or a host. Its `*` may match a slash too, so that `*text*` costs no state after the text. */
function wordWalks(glob: string, start: number): Walk[] {
  return alternativesOf(glob, 'argument').map((tokens) => ({ start, steps: globSteps(tokens) }));
}

function argumentWalks(glob: string): Walk[] {
  return alternativesOf(glob, 'argument').flatMap((tokens) => {
    const whole = { start: START.ARG, steps: globSteps(tokens) };
    const [first] = tokens;
    const isShortOption = tokens.length === 1 && first?.kind === 'text' && /^-[A-Za-z0-9]$/.test(first.text);
    return isShortOption ? [whole, { start: START.CLUSTER, steps: whole.steps.slice(1) }] : [whole];
  });
}

/** For the argument at one place, counted from 1. */
function placedWalks(glob: string, place: number): Walk[] {
  return wordWalks(glob, START.CLUSTER).map(({ start, steps }) => ({ start, steps: [place, ...steps] }));
}

function cidrSteps(cidr: string): Step[] {
  const [network, length] = ipaddr.parseCIDR(cidr);
  const fixed = network
    .toByteArray()
    .slice(0, Math.ceil(length / 8))
    .map((byte, at) => {
      const free = 0xff >> Math.min(8, length - at * 8);
      return free === 0 ? byte : choice([[[byte & ~free, byte | free]]]);
    });
  return [network.kind() === 'ipv4' ? 4 : 6, ...fixed, ANYTHING];
}

/** A policy writes plain names. Those from agent files may be patterns. */
function domainWalks(domain: string): Walk[] {
  return alternativesOf(domain.toLowerCase().replace(/\.$/, ''), 'argument').map((tokens) => ({
    start: START.HOST,
    steps: [...(tokens[0]?.kind === 'anything' ? [] : [SUBDOMAINS]), ...globSteps(tokens)],
  }));
}
