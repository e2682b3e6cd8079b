/** Runs the policies' `tests`, keeping between the steps of each what the kernel keeps for a session. */
import { posix } from 'node:path';
import { isActive } from '../model/chart';
import type { TaintLabel } from '../model/events';
import { isKnownTool, toolClasses } from '../agents/tools';
import { type ActionName, type Fact, type Marker, type Operation, type SessionFacts } from '../model/operation';
import type { PolicySet } from '../model/rule';
import type { Call } from '../model/semantic';
import { EFFECTS, refuses, type Effect, type Verdict } from '../model/verdict';
import { newSession } from './arming';
import { openChartRun, type ChartRun } from './chart/run';
import { chartEvents, decide, decideMessage, messageEvents, type Decision } from './decide';
import { exposureRule } from './exposure';
import type { Position } from './load/diagnostic';
import type { PolicyTest } from './load/file';
import type { LoadedPolicies } from './load/policies';
import type { TestStep } from './load/schema';
import { Windows } from './rates';
import { keyOf, subjectOf } from './subject';

const HOME = '/home/dev';
const WORKSPACE = '~/project';
const TAINT: TaintLabel[] = ['sensitive', 'user-unseen'];

interface History {
  tainted: boolean;
  /** The facts that earlier steps gave to each path. */
  files: Map<string, Fact[]>;
  nowNs: number;
  lastNs: Map<Marker, number>;
  calls: Call[];
  tripped: string[];
}

export interface TestResult extends Position {
  name?: string;
  passed: boolean;
  /** `states` are there only if the test names some. */
  expected: { effect: Effect; rule?: string; states?: string[] };
  actual: { effect: Effect; rule?: string; states?: string[] };
}

/** Each test runs against all the loaded rules, in a session of its own. */
export function runTests({ set, files }: LoadedPolicies): TestResult[] {
  return files
    .flatMap((file) => file.contents?.tests ?? [])
    .map((test) => {
      const { effect, rule: index, states } = runScenario(set, test);
      const rule = index === undefined ? undefined : set.rules[index]?.name;
      const passed =
        effect === test.expect &&
        (test.rule === undefined || test.rule === rule) &&
        (test.states ?? []).every((state) => isActive(state, states));
      const expected = { effect: test.expect, rule: test.rule, states: test.states };
      return {
        ...test.position,
        name: test.name,
        passed,
        expected,
        actual: { effect, rule, states: test.states && states },
      };
    });
}

/** The decision on the last step. A refused step leaves nothing behind but its `after` marker. */
function runScenario(set: PolicySet, test: PolicyTest): Decision & { states: string[] } {
  const workspace = (test.workspace ?? WORKSPACE).replace(/^~(?=\/|$)/, HOME);
  const expand = (path: string): string =>
    path.replace(/^~(?=\/|$)/, HOME).replace(/^\$\{workspace\}/, () => workspace);
  const history: History = { tainted: false, files: new Map(), nowNs: 0, lastNs: new Map(), calls: [], tripped: [] };

  const charts = openChartRun(set, sessionOf(test, workspace, false));
  const windows = new Windows();
  let decision: Decision = { effect: 'Allow', signals: [] };
  for (const step of test.given) {
    for (const index of refuses(decision.effect) ? [] : (decision.rated ?? [])) {
      windows.count(set.rules[index]!, history.nowNs);
    }
    history.nowNs += step.wait ?? 0;
    charts.wait((step.wait ?? 0) / 1e6);
    history.calls = history.calls.filter(({ tools }) => tools[0] !== step.result);
    const session = { ...sessionOf(test, workspace, history.tainted), calls: history.calls, tripped: history.tripped };
    session.due = windows.due(set.rules, history.nowNs);
    session.states.push(...charts.states());
    if (step.op === 'expose') {
      const rule = exposureRule(set, session, expand(step.path ?? ''));
      const { effect = 'Allow', shadow } = set.rules[rule ?? -1] ?? {};
      decision = { ...(shadow ? { effect: 'Allow' } : { effect, rule }), signals: [] };
      continue;
    }
    if (!step.op || step.op === 'query') {
      decision = { ...say(set, session, step, history, charts), signals: [] };
      continue;
    }
    const operation = operationOf(step.op, step, expand, history);
    const to = step.op === 'rename' && step.to ? expand(step.to) : undefined;
    const aspects: Operation[] = to ? [operation, { ...operation, action: 'write', path: to }] : [operation];
    decision = aspects.map((aspect) => decide(set, session, aspect)).reduce(stronger);
    if (step.verdict) decision = stronger(decision, { effect: step.verdict, signals: [] });
    charts.fire(
      aspects.flatMap((aspect) => chartEvents(set, session, aspect)),
      decision.effect,
    );
    history.lastNs.set(step.op, history.nowNs);
    if (!refuses(decision.effect)) remember(history, operation, decision, to);
  }
  return { ...decision, states: charts.states() };
}

/** Whatever the test leaves open is filled in so that its own policy applies. */
function sessionOf({ selector, ...test }: PolicyTest, workspace: string, tainted: boolean): SessionFacts {
  const fresh = newSession(test.agent ?? selector.agents.slice(0, 1).find((agent) => agent !== '*') ?? 'claude-code');
  const coverage = test.coverage ?? 'full';
  return {
    ...fresh,
    user: test.user ?? selector.users?.[0] ?? 'dev',
    groups: test.groups ?? selector.groups ?? [],
    roots: [
      { kind: 'home', path: HOME },
      { kind: 'workspace', path: workspace },
    ],
    coverage,
    tampered: test.tampered ?? false,
    clouds: test.cloud ? [test.cloud] : [],
    launched: test.launched,
    undo: test.undo,
    taint: tainted ? TAINT : [],
    states: [
      ...fresh.states.filter((state) => !/^session\.(coverage|taint)\./.test(state)),
      `session.coverage.${coverage}`,
      `session.taint.${tainted ? 'tainted' : 'clean'}`,
    ],
  };
}

/** Decides a step that is said rather than done, and keeps what the session's actor would. */
function say(set: PolicySet, session: SessionFacts, step: TestStep, history: History, charts: ChartRun): Verdict {
  const { tool, provider, mcpMethod, address, port = 0, dbTable: tables } = step;
  const intent = toolClasses().get(tool ?? '');
  const standing = { due: session.due ?? [] };
  const call: Call | undefined = tool
    ? { tools: [tool], intents: intent ? [intent] : [], provider, standing }
    : undefined;
  if (call && !isKnownTool(tool ?? '')) call.unclassified = true;
  const endpoint = address ? `[${address}]:${port}` : `unix:${step.path ?? ''}`;
  const query = step.op ? { engine: step.dbEngine ?? 'postgres', endpoint, op: step.dbOp, tables } : undefined;
  const message = { provider, call, mcpMethod, query, standing, taint: session.taint, since: elapsed(history) };
  const verdict = decideMessage(set, session, message);
  const rule = set.rules[verdict.rule ?? -1];
  const marker = query ? 'query' : intent;
  charts.fire(messageEvents(set, session, message), verdict.effect);
  if (marker) history.lastNs.set(marker, history.nowNs);
  if (call) history.calls.push(call);
  if (rule && refuses(rule.effect) && subjectOf(rule) === 'message') history.tripped.push(keyOf(rule));
  return verdict;
}

function elapsed({ lastNs, nowNs }: History): Operation['since'] {
  return Object.fromEntries([...lastNs].map(([marker, at]) => [marker, nowNs - at]));
}

function operationOf(
  action: ActionName,
  step: TestStep,
  expand: (path: string) => string,
  history: History,
): Operation {
  const invoked = step.program && posix.resolve('/usr/bin', step.program);
  const path = step.path ? expand(step.path) : invoked;
  return {
    action,
    path,
    invoked,
    argv: [invoked ?? path ?? '', ...(step.subcommand ? [step.subcommand] : []), ...(step.args ?? [])],
    address: step.address,
    port: step.port,
    exitCode: step.op === 'exit' ? (step.exitCode ?? 0) : undefined,
    hosts: step.fqdn ? [{ name: step.fqdn, trusted: true }] : [],
    by: step.by?.map(expand),
    untrusted: step.untrusted,
    content: step.content,
    facts: [
      ...(step.process === 'agent' ? [] : ['child' as const]),
      ...(history.tainted ? TAINT : []),
      ...(path ? fileFacts(step, history.files.get(path)) : []),
      ...(action === 'kill' ? fileFacts(step) : []),
    ],
    since: elapsed(history),
  };
}

function fileFacts({ preexisting, provenance }: TestStep, known: Fact[] = ['preexisting']): Fact[] {
  const facts = new Set(known);
  if (preexisting) facts.add('preexisting');
  if (preexisting === false) facts.delete('preexisting');
  if (provenance) facts.add('agent-written').add(provenance);
  return [...facts];
}

function remember(history: History, { action, path, facts }: Operation, { signals }: Decision, to?: string): void {
  if (action === 'read' && signals.includes('sensitive') && !signals.includes('spared')) history.tainted = true;
  if (path === undefined) return;
  const ofFile = facts.filter((fact) => fact === 'preexisting' || fact.startsWith('agent-'));
  if (action === 'delete' || to) history.files.set(path, []);
  if (to) history.files.set(to, ofFile);
  if (action === 'write') history.files.set(path, [...ofFile, 'agent-written']);
}

function stronger(first: Decision, second: Decision): Decision {
  const rated = [...new Set([...(first.rated ?? []), ...(second.rated ?? [])])];
  return { ...(EFFECTS.indexOf(second.effect) > EFFECTS.indexOf(first.effect) ? second : first), rated };
}
