import { setTimeout as delay } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import type { Client, ControlError } from '../../control/client';
import type { SessionDetail } from '../../control/ports';
import { describeAlert } from '../../history/describe';
import type { SessionView } from '../../model/events';
import type { Recordings, Story } from '../../model/history';
import { describeLosses } from '../../model/losses';
import { mermaidOf } from '../history/mermaid';
import { type Process, processRows } from '../history/process-rows';
import { type SourceOptions, withSession } from '../history/source';
import { clock, describeCall, shorten } from '../history/words';
import { printJson, printLines, printTable } from '../output';

const WATCH_MS = 500;
const RECENT = 8;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export interface InspectOptions extends SourceOptions {
  watch?: boolean;
  format?: string;
}

/** What the log tells, and what a daemon that runs the session adds. */
type View = Partial<Omit<Story, 'session' | 'processes'> & Pick<SessionDetail, 'roots' | 'armed'>> & {
  session: SessionView;
  states: string[];
  processes: Process[];
};

function unlessUnknown(error: ControlError): undefined {
  if (error.code !== status.NOT_FOUND) throw error;
  return undefined;
}

/** The daemon forgets a session at a restart, and a full disk keeps one out of the log, so either may be missing. */
async function viewOf(id: string, recordings: Recordings, client?: Client): Promise<View> {
  const detail = await client?.inspect(id).catch(unlessUnknown);
  if (!detail) return recordings.story(id);
  const story = await recordings.story(id).catch(unlessUnknown);
  const recorded = story?.processes ?? [];
  const unseen = detail.processes.filter(({ pid }) => !recorded.some((known) => known.pid === pid && !known.ended));
  return { ...detail, ...story, states: detail.states, processes: [...recorded, ...unseen] };
}

function printSection(head: string[], rows: (string | number)[][]): void {
  if (rows.length === 0) return;
  printLines('');
  printTable([head, ...rows]);
}

function printFacts({ session, states, armed, tainted_by: taint }: View): void {
  const list = (items: string[] = []): string => items.join(', ') || 'none';
  printTable([
    ['id', session.id],
    ['agent', `${session.agent} (${session.origin})`],
    ['user', `${session.user} (${session.uid})`],
    ['state', session.state],
    ['started', session.start_time],
    ...(session.state === 'ended' ? [['ended', session.end_time]] : []),
    ...(session.launched_by ? [['launched by', shorten(session.launched_by)]] : []),
    ['workspace', session.workspace ?? 'none'],
    ['coverage', session.coverage + (session.coverage_cause ? ` (${session.coverage_cause})` : '')],
    ...(session.tampered ? [['tampered', 'yes']] : []),
    ['posture', session.posture],
    ['taint', list(session.taint_labels) + (taint ? ` (${clock(taint.time)}: ${taint.cause})` : '')],
    ['blocks', session.blocks],
    ...(session.losses ? [['losses', describeLosses(session.losses)]] : []),
    ['states', list(states)],
    ...('partial' in session ? [['log', 'some of its events are not in the log, or have rotated away']] : []),
    ...(armed && session.state === 'active' ? [['armed rules', list(armed)]] : []),
  ]);
}

function printText(view: View): void {
  const { session, processes, changes = [], tool_calls: calls = [], alerts = [] } = view;
  printFacts(view);
  printSection(['PID', 'PARENT', 'COMMAND'], processRows(processes, session.state === 'active'));
  const moves = changes.flatMap(({ time, states, cause }, at) => {
    const entered = states.filter((state) => !changes[at - 1]?.states.includes(state));
    return at > 0 && entered.length > 0 ? [[clock(time), entered.join(', '), shorten(cause)]] : [];
  });
  printSection(['TIME', 'ENTERED', 'CAUSE'], moves.slice(-RECENT));
  printSection(
    ['TIME', 'TOOL CALL'],
    calls.slice(-RECENT).map((call) => [clock(call.time), describeCall(call)]),
  );
  const decisions = alerts
    .slice(-RECENT)
    .map((alert) => [clock(alert.time), alert.alert_id, alert.outcome, alert.rule_name, shorten(describeAlert(alert))]);
  printSection(['TIME', 'ALERT', 'OUTCOME', 'RULE', 'OPERATION'], decisions);
}

function print(view: View, { json, format }: InspectOptions): void {
  const diagram = format === 'mermaid' ? mermaidOf(view.charts ?? [], view.states) : undefined;
  if (json) printJson(diagram ? { mermaid: diagram.join('\n') } : view);
  else if (diagram) printLines(...diagram);
  else printText(view);
}

/** With `watch`, prints again at each change until the session ends. */
export function inspect(named: string | undefined, options: InspectOptions): Promise<void> {
  if (options.watch) for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(0));
  return withSession(named, options, async (id, recordings, client) => {
    let view = await viewOf(id, recordings, client);
    for (let shown = ''; ; view = await viewOf(view.session.id, recordings, client)) {
      const state = JSON.stringify(view, (key, value: unknown) => (key === 'records' ? undefined : value));
      if (state !== shown) {
        if (options.watch && !options.json) process.stdout.write(process.stdout.isTTY ? CLEAR_SCREEN : shown && '\n');
        print(view, options);
      }
      if (!options.watch || view.session.state === 'ended') return;
      shown = state;
      await delay(WATCH_MS);
    }
  });
}
