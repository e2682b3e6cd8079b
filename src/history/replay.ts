/** What a candidate policy would have decided differently on recorded sessions. */
import type { SemanticEvent, SyscallEvent, Time } from '../model/events';
import type { RecordedSession, Recordings } from '../model/history';
import type { PolicySet, Rule } from '../model/rule';
import { type Effect, refuses } from '../model/verdict';
import { builtinRules, keyOf } from '../policy';
import { describeEvent } from './describe';
import type { CallReader } from './operations';
import { type Advance, firstProfiled, recordsOf } from './recording';
import { type Judgement, Rerun } from './rerun';

const EXAMPLES = 5;
const EXAMPLE_LIMIT = 1024;

export interface Ruling {
  effect: Effect;
  rule_name?: string;
  policy_name?: string;
  /** The rule is in audit mode, and would only report this. */
  audit?: true;
}

/** Decisions that went from one ruling to another. */
export interface Difference {
  recorded: Ruling;
  candidate: Ruling;
  count: number;
  /** The first few that differ from each other. */
  examples: { event_id: string; session_id: string; time: Time; operation: string }[];
}

export interface ReplayReport {
  sessions: number;
  decisions: number;
  changed: number;
  /** Decisions in which the candidate refuses, changed or not. */
  refused: number;
  newly_refused: number;
  newly_allowed: number;
  /** Decisions that rested on something that the log does not hold, such as a hard link or a grant. */
  uncertain: number;
  /** Sessions of which the log lacks something: events were lost or have rotated away, or their rules are gone. */
  partial: string[];
  /** Refusals first, and then the most frequent. */
  differences: Difference[];
}

export interface ReplayRequest {
  recordings: Recordings;
  sessions: RecordedSession[];
  /** Loaded without built-in rules: a session has those that it was recorded with. */
  candidate: PolicySet;
  callOf: CallReader;
  advance: Advance;
}

type Tally = (event: SyscallEvent | SemanticEvent, recorded: Ruling, candidate: Ruling) => void;

function rulingOf({ effect, rule }: Judgement): Ruling {
  return { effect, rule_name: rule?.name, policy_name: rule?.policy };
}

/** An audit-mode rule's finding is news unless the recorded policies had that rule in audit mode too. */
function newFinding({ effect, shadow }: Judgement, recorded: PolicySet | undefined): Ruling | undefined {
  if (!shadow || shadow.yielding || shadow.effect === 'Allow' || refuses(effect)) return undefined;
  if (recorded?.rules.some((rule) => rule.shadow && keyOf(rule) === keyOf(shadow))) return undefined;
  return { ...rulingOf({ effect: shadow.effect, rule: shadow }), audit: true };
}

function builtinsOf(recorded: PolicySet | undefined): Rule[] {
  const kept = recorded?.rules.filter(({ origin, quiet }) => origin === 'built-in' && !quiet);
  return kept ?? builtinRules({ protectedPaths: [], protectedSockets: [] });
}

async function firstVersion(recordings: Recordings, id: string): Promise<string> {
  for await (const [line] of recordings.lines(id, ['syscall'])) {
    if (line) return (JSON.parse(line) as { data: SyscallEvent }).data.policy_version;
  }
  return '';
}

async function replaySession(request: ReplayRequest, id: string, report: ReplayReport, tally: Tally): Promise<void> {
  const { recordings, candidate, callOf, advance } = request;
  const start = await firstProfiled(recordings, id);
  if (!start) return;
  let version = await firstVersion(recordings, id);
  let recorded = (await recordings.policy(version))?.set;
  // The quiet rule that host names bring is left out: it sends a lookup another way, which a recording cannot follow.
  const rules = [...builtinsOf(recorded), ...candidate.rules];
  const rerun = new Rerun({ ...candidate, rules }, start, callOf);

  function compare(event: SyscallEvent, now: Judgement): void {
    const was = { effect: event.verdict, rule_name: event.rule_name, policy_name: event.policy_name };
    // A guard of the kernel's, or a built-in rule, holds under any policy.
    if (event.policy_name === 'built-in') return tally(event, was, was);
    const unexplained =
      now.effect !== was.effect && recorded && now.effect === rerun.asRecorded(recorded, event).effect;
    if (unexplained) report.uncertain++;
    else tally(event, was, newFinding(now, recorded) ?? rulingOf(now));
  }

  for await (const { kind, data } of recordsOf(recordings, id, advance)) {
    if (kind === 'state') rerun.follow(data);
    if (kind === 'syscall') {
      const now = rerun.act(data);
      if (!now) continue;
      if (data.policy_version !== version) recorded = (await recordings.policy((version = data.policy_version)))?.set;
      compare(data, now);
      now.commit();
    }
    if (kind === 'semantic') {
      const now = rerun.hear(data);
      // The log keeps no verdict for what is said. The same evaluator gave it, so it can give it again.
      if (recorded) tally(data, rulingOf(rerun.asRecorded(recorded, data)), newFinding(now, recorded) ?? rulingOf(now));
      else {
        report.uncertain++;
        if (!report.partial.includes(id)) report.partial.push(id);
      }
      now.commit();
    }
  }
}

export async function replay(request: ReplayRequest): Promise<ReplayReport> {
  const { sessions } = request;
  const counts = { decisions: 0, changed: 0, refused: 0, newly_refused: 0, newly_allowed: 0, uncertain: 0 };
  const partial = sessions.filter((session) => session.partial ?? session.losses).map(({ id }) => id);
  const report: ReplayReport = { sessions: sessions.length, ...counts, partial, differences: [] };
  const groups = new Map<string, Difference>();

  const tally: Tally = (event, recorded, candidate) => {
    const [before, after] = [refuses(recorded.effect), refuses(candidate.effect) && !candidate.audit];
    report.decisions++;
    if (after) report.refused++;
    if (recorded.effect === candidate.effect && !candidate.audit) return;
    report.changed++;
    if (before !== after) report[after ? 'newly_refused' : 'newly_allowed']++;
    const key = JSON.stringify([recorded, candidate]);
    const group = groups.get(key) ?? { recorded, candidate, count: 0, examples: [] };
    groups.set(key, group);
    group.count++;
    const operation = describeEvent(event).slice(0, EXAMPLE_LIMIT);
    if (group.examples.length === EXAMPLES || group.examples.some((known) => known.operation === operation)) return;
    const session_id = 'verdict' in event ? event.session.session_id : event.session_id;
    group.examples.push({ event_id: event.event_id, session_id, time: event.time, operation });
  };

  for (const { id } of sessions) await replaySession(request, id, report, tally);
  const rank = ({ candidate }: Difference): number => Number(refuses(candidate.effect));
  return { ...report, differences: [...groups.values()].sort((a, b) => rank(b) - rank(a) || b.count - a.count) };
}
