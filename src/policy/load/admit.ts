/** Refuses the files that are sound by themselves but do not go with the others. */
import { chartOf, nodesOf } from '../../model/chart';
import type { Rule } from '../../model/rule';
import { CHART_SLOTS, RATED_SLOTS } from '../../model/tables';
import { SESSION_STATES } from '../arming';
import { diagnostic, quote, unknown, type PlacedRule } from './diagnostic';
import { refusal, type Contents, type Reading } from './file';

export interface Candidate {
  path: string;
  reading: Reading;
  lastGood?: Contents;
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

/** The same files, in which the reading of each one that is refused has become the reason. */
export function admit(candidates: Candidate[], partial = false): Candidate[] {
  const files = candidates.map((file) => ({ ...file }));
  // A refusal brings a file's last good contents back, and the others must then go with those.
  while (refuseExcess(files) || (!partial && refuseForStates(files)));
  return files;
}

function inForce({ reading, lastGood }: Candidate): Contents | undefined {
  return reading.contents ?? lastGood;
}

/** Each file starts with its last good contents, so that the one which grew past a limit is the one refused. */
function refuseExcess(files: Candidate[]): boolean {
  const held = new Map(files.map((file) => [file, file.lastGood]));
  const growth = ({ reading, lastGood }: Candidate): number =>
    Math.sign((reading.contents?.rules.length ?? 0) - (lastGood?.rules.length ?? 0));
  let refused = false;
  for (const file of files.toSorted((a, b) => growth(a) - growth(b))) {
    const { contents } = file.reading;
    if (!contents) continue;
    const others = [...held].filter(([other]) => other !== file);
    const excess =
      limitPassed([contents, ...others.flatMap(([, theirs]) => theirs ?? [])]) ?? nameTaken(contents, others);
    if (excess) [file.reading, refused] = [refusal(file.path, excess), true];
    else held.set(file, contents);
  }
  return refused;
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
function nameTaken(contents: Contents, others: [Candidate, Contents | undefined][]): string | undefined {
  const held = others.flatMap(([file, theirs]) =>
    chartNames(theirs).filter((name) => chartNames(inForce(file)).includes(name)),
  );
  const taken = chartNames(contents).find((name, index, own) => held.includes(name) || own.indexOf(name) !== index);
  return taken && `there is another chart named ${quote(taken)}`;
}

function statesOf(contents: Contents | undefined): string[] {
  return contents?.charts.flatMap(({ chart }) => chart.root.states.flatMap(nodesOf)).map(({ path }) => path) ?? [];
}

/**
 * A rule on a state that no chart has can never match. If an edit of another file took the state away, that edit is
 * refused; otherwise the rule's own file is. Refuses at most one file.
 */
function refuseForStates(files: Candidate[]): boolean {
  const states = [...SESSION_STATES, ...files.flatMap((file) => statesOf(inForce(file)))];
  for (const file of files) {
    const lost = (inForce(file)?.rules ?? []).flatMap(({ rule, position }) =>
      (rule.condition?.state ?? [])
        .filter((state) => !states.includes(state))
        .map((state) => ({ state, rule, position })),
    );
    for (const { state, rule, position } of lost) {
      const edited = files.find(
        (other) => other !== file && other.reading.contents && statesOf(other.lastGood).includes(state),
      );
      if (!edited) continue;
      const user = `rule ${quote(rule.name)} (${position.file}:${position.line})`;
      edited.reading = refusal(
        edited.path,
        `chart ${quote(chartOf(state))} would lose state ${quote(state)}, which ${user} needs`,
      );
      return true;
    }
    if (lost.length === 0 || !file.reading.contents) continue;
    const errors = lost.map(({ state, position }) => diagnostic(position, 'error', unknown('state', state, states)));
    file.reading = { diagnostics: [...file.reading.diagnostics, ...errors] };
    return true;
  }
  return false;
}
