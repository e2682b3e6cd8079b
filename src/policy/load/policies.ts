/** Files and folders to one ordered set of rules. */
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { nodesOf } from '../../model/chart';
import type { PolicySet, Rule } from '../../model/rule';
import { CHART_SLOTS, RATED_SLOTS } from '../../model/tables';
import { EFFECTS, refuses } from '../../model/verdict';
import { actionsOf } from '../actions';
import { SESSION_STATES } from '../arming';
import { RESOLVER_SOCKETS } from '../builtins';
import { subjectOf } from '../subject';
import { diagnostic, quote, unknown, type Diagnostic } from './diagnostic';
import { readPolicyFile, refusal, type Contents, type PlacedRule, type Reading } from './file';
import { filesAt } from './listing';
import { resolveLinks } from './resolve';
import { shadowingRules } from './shadowing';

export interface PolicyFile {
  path: string;
  valid: boolean;
  /** What is in force: for an invalid file, its last good contents if it had any. */
  contents?: Contents;
}

export interface LoadedPolicies {
  set: PolicySet;
  diagnostics: Diagnostic[];
  files: PolicyFile[];
}

export interface LoadRequest {
  /** Files, and folders whose `.yaml` and `.yml` files load in byte order of their names. */
  paths: string[];
  builtins: Rule[];
  previous?: Pick<LoadedPolicies, 'files'>;
}

const LIMITS: [what: string, limit: number, count: (contents: Contents) => number][] = [
  [
    'rules and chart events',
    1024,
    ({ rules, charts }) => countOf(rules, 'policy') + charts.reduce((sum, chart) => sum + chart.events.length, 0),
  ],
  ['default effects other than Allow', 24, ({ rules }) => countOf(rules, 'default')],
  ['rules with a rateLimit', RATED_SLOTS, ({ rules }) => rules.filter(({ rule }) => rule.rateLimit).length],
  ['charts', CHART_SLOTS, ({ charts }) => charts.length],
];

/** Never throws on bad input. A file with an error is left out, or keeps the rules that it had in `previous`. */
export function loadPolicies({ paths, builtins, previous }: LoadRequest): LoadedPolicies {
  const earlier = previous?.files ?? [];
  const listed = paths.flatMap((path) =>
    filesAt(
      path,
      earlier.map((file) => file.path),
    ),
  );
  const unique = [...new Map(listed.map((path) => [resolve(path), path])).values()];
  const files: PolicyFile[] = unique.map((path) => ({
    path,
    valid: false,
    contents: earlier.find((file) => file.path === path)?.contents,
  }));

  // Each file starts with its last good contents, so that the one which grew past a limit is the one refused.
  const readings = new Map(files.map((file) => [file, readPolicyFile(file.path)]));
  const growth = (file: PolicyFile): number =>
    Math.sign((readings.get(file)?.contents?.rules.length ?? 0) - (file.contents?.rules.length ?? 0));
  for (const file of files.toSorted((a, b) => growth(a) - growth(b))) {
    const { contents } = readings.get(file) ?? {};
    const others = [...readings].filter(([other]) => other !== file);
    const excess =
      contents &&
      (limitPassed([contents, ...others.flatMap(([other]) => other.contents ?? [])]) ?? nameTaken(contents, others));
    if (excess) readings.set(file, refusal(file.path, excess));
    else if (contents) Object.assign(file, { valid: true, contents });
  }

  const diagnostics = [...readings].flatMap(([file, reading]) => diagnosticsOf(file, reading));
  const inForce = files.flatMap((file) => file.contents ?? []);
  const placed = inOrder(
    inForce.flatMap(({ rules, changedMs }) => rules.map((rule) => resolveLinks(rule, changedMs, diagnostics))),
  );
  diagnostics.push(...unknownStates(placed, inForce), ...shadowed(placed));

  const written = markYielding(placed.map(({ rule }) => rule));
  const rules = [
    ...builtins.filter((rule) => !rule.last),
    ...(written.some((rule) => rule.system?.fqdn) ? [RESOLVER_SOCKETS] : []),
    ...written.filter((rule) => rule.origin !== 'default'),
    ...builtins.filter((rule) => rule.last),
    ...written.filter((rule) => rule.origin === 'default'),
  ];
  const charts = inForce.flatMap((contents) => contents.charts.map(({ chart }) => chart));
  for (const { charts: own, changedMs } of inForce) {
    rules.push(...own.flatMap(({ events }) => events.map((event) => resolveLinks(event, changedMs, diagnostics).rule)));
  }
  const digested = JSON.stringify([rules, charts.map(({ root, selector }) => [root, selector])]);
  const version = createHash('sha256').update(digested).digest('hex').slice(0, 16);
  return { set: { version, rules, charts }, diagnostics, files };
}

function countOf(rules: PlacedRule[], origin: Rule['origin']): number {
  return rules.filter(({ rule }) => rule.origin === origin).length;
}

function limitPassed(all: Contents[]): string | undefined {
  for (const [what, limit, count] of LIMITS) {
    const total = all.reduce((sum, contents) => sum + count(contents), 0);
    if (total > limit) return `this file brings the number of ${what} to ${total}; the limit is ${limit}`;
  }
  return undefined;
}

function chartNames(contents: Contents | undefined): string[] {
  return contents?.charts.map(({ chart }) => chart.name) ?? [];
}

/** A file keeps its charts' names while it goes on using them, so a chart can move to another file in one reload. */
function nameTaken(contents: Contents, others: [PolicyFile, Reading][]): string | undefined {
  const held = others.flatMap(([file, reading]) =>
    chartNames(file.contents).filter((name) => chartNames(reading.contents ?? file.contents).includes(name)),
  );
  const taken = chartNames(contents).find((name, index, own) => held.includes(name) || own.indexOf(name) !== index);
  return taken && `there is another chart named ${quote(taken)}`;
}

function diagnosticsOf({ path, valid, contents }: PolicyFile, { diagnostics }: Reading): Diagnostic[] {
  const sorted = diagnostics.toSorted((a, b) => a.line - b.line || a.column - b.column);
  if (valid || !contents) return sorted;
  return [...sorted, diagnostic({ file: path, line: 1, column: 1 }, 'warning', 'its last good rules stay in force')];
}

/** Locked rules, then the others, then default effects from the strongest down. The sort keeps file order. */
function inOrder(placed: PlacedRule[]): PlacedRule[] {
  const rank = ({ rule }: PlacedRule): number =>
    rule.origin === 'default' ? 1 + EFFECTS.length - EFFECTS.indexOf(rule.effect) : rule.locked ? 0 : 1;
  return placed.toSorted((a, b) => rank(a) - rank(b));
}

/** A rule that tool calls arm is armed for everything that the session does meanwhile, so it may let nothing pass. */
function markYielding(rules: Rule[]): Rule[] {
  return rules.map((rule, index) => {
    if (subjectOf(rule) !== 'effect' || refuses(rule.effect) || rule.shadow) return rule;
    const actions = actionsOf(rule);
    const hides = (later: Rule): boolean =>
      refuses(later.effect) && actionsOf(later).some((action) => actions.includes(action));
    return rules.slice(index + 1).some(hides) ? { ...rule, shadow: true, yielding: true } : rule;
  });
}

function unknownStates(placed: PlacedRule[], inForce: Contents[]): Diagnostic[] {
  const nodes = inForce.flatMap(({ charts }) => charts.flatMap(({ chart }) => chart.root.states.flatMap(nodesOf)));
  const states = [...SESSION_STATES, ...nodes.map(({ path }) => path)];
  return placed.flatMap(({ rule, position }) =>
    (rule.condition?.state ?? [])
      .filter((state) => !states.includes(state))
      .map((state) => diagnostic(position, 'mistake', unknown('state', state, states))),
  );
}

function shadowed(placed: PlacedRule[]): Diagnostic[] {
  const written = placed.filter(({ rule }) => rule.origin === 'policy');
  const shadowing = shadowingRules(written.map(({ rule }) => rule));
  return written.flatMap(({ rule, position }, index) => {
    const earlier = written.find((candidate) => candidate.rule === shadowing[index]);
    if (!earlier) return [];
    const { file, line } = earlier.position;
    const message = `rule ${quote(rule.name)} is shadowed: rule ${quote(earlier.rule.name)} (${file}:${line}) matches first`;
    return [diagnostic(position, 'warning', message)];
  });
}
