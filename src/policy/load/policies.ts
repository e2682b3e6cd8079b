/** Files and folders to one ordered set of rules. */
import { resolve } from 'node:path';
import type { Chart } from '../../model/chart';
import type { PolicySet, Rule } from '../../model/rule';
import { sha256Hex } from '../../model/sha256';
import { EFFECTS, refuses } from '../../model/verdict';
import { actionsOf } from '../actions';
import { RESOLVER_SOCKETS } from '../builtins';
import { subjectOf } from '../subject';
import { admit, type Candidate } from './admit';
import { diagnostic, quote, type Diagnostic, type PlacedRule } from './diagnostic';
import { readPolicyFile, refusal, type Contents, type Reading } from './file';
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
  /** Files to refuse whatever they hold, each with the reason. */
  refused?: Map<string, string>;
  /** The files will be loaded beside others, whose charts their rules may name. */
  partial?: boolean;
}

/** Never throws on bad input. A file with an error is left out, or keeps the rules that it had in `previous`. */
export function loadPolicies({ paths, builtins, previous, refused, partial }: LoadRequest): LoadedPolicies {
  const earlier = previous?.files ?? [];
  const listed = paths.flatMap((path) =>
    filesAt(
      path,
      earlier.map((file) => file.path),
    ),
  );
  const unique = [...new Map(listed.map((path) => [resolve(path), path])).values()];
  const read = (path: string): Reading => {
    const reason = refused?.get(path);
    return reason === undefined ? readPolicyFile(path) : refusal(path, reason);
  };
  const candidates = unique.map((path) => ({
    path,
    reading: read(path),
    lastGood: earlier.find((file) => file.path === path)?.contents,
  }));
  const admitted = admit(candidates, partial);
  const files = admitted.map(({ path, reading, lastGood }) => ({
    path,
    valid: reading.contents !== undefined,
    contents: reading.contents ?? lastGood,
  }));

  const diagnostics = admitted.flatMap(diagnosticsOf);
  const inForce = files.flatMap((file) => file.contents ?? []);
  const placed = inOrder(
    inForce.flatMap(({ rules, changedMs }) => rules.map((rule) => resolveLinks(rule, changedMs, diagnostics))),
  );
  diagnostics.push(...shadowed(placed));

  const written = placed.map(({ rule }) => rule).map((rule, index, all) => yieldTo(rule, all.slice(index + 1)));
  const rules = [
    ...builtins.filter((rule) => !rule.last),
    ...(written.some(namesHost) ? [RESOLVER_SOCKETS] : []),
    ...written.filter((rule) => rule.origin !== 'default'),
    ...builtins.filter((rule) => rule.last),
    ...written.filter((rule) => rule.origin === 'default'),
  ];
  const charts = inForce.flatMap((contents) => contents.charts.map(({ chart }) => chart));
  for (const { charts: own, changedMs } of inForce) {
    rules.push(...own.flatMap(({ events }) => events.map((event) => resolveLinks(event, changedMs, diagnostics).rule)));
  }
  return { set: { version: versionFor(rules, charts), rules, charts }, diagnostics, files };
}

export function versionFor(rules: Rule[], charts: Chart[]): string {
  return sha256Hex(JSON.stringify([rules, charts.map(({ root, selector }) => [root, selector])])).slice(0, 16);
}

export function namesHost({ system }: Rule): boolean {
  return (system?.fqdn ?? system?.host) !== undefined;
}

function diagnosticsOf({ path, reading, lastGood }: Candidate): Diagnostic[] {
  const sorted = reading.diagnostics.toSorted((a, b) => a.line - b.line || a.column - b.column);
  if (reading.contents || !lastGood) return sorted;
  return [...sorted, diagnostic({ file: path, line: 1, column: 1 }, 'warning', 'its last good rules stay in force')];
}

/** Locked rules, then the others, then trailing ones, then default effects from the strongest down. The sort keeps file order. */
function inOrder(placed: PlacedRule[]): PlacedRule[] {
  const rank = ({ rule }: PlacedRule): number =>
    rule.origin === 'default'
      ? 2 + EFFECTS.length - EFFECTS.indexOf(rule.effect)
      : rule.locked
        ? 0
        : rule.trailing
          ? 2
          : 1;
  return placed.toSorted((a, b) => rank(a) - rank(b));
}

/** A rule that tool calls arm is armed for everything that the session does meanwhile, so it may let nothing pass. */
export function yieldTo(rule: Rule, laterRules: Rule[]): Rule {
  if (subjectOf(rule) !== 'effect' || refuses(rule.effect) || rule.shadow) return rule;
  const actions = actionsOf(rule);
  const hides = (later: Rule): boolean =>
    refuses(later.effect) && actionsOf(later).some((action) => actions.includes(action));
  return laterRules.some(hides) ? { ...rule, shadow: true, yielding: true } : rule;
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
