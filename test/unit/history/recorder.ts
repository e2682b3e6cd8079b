import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openHistory } from '../../../src/history';
import { replay } from '../../../src/history/replay';
import { keepVersion, versionOf } from '../../../src/history/versions';
import { builtinRules } from '../../../src/policy';
import { callOf } from '../../../src/sensors/tools/intent';
import { session as viewOf } from '../control/fake-daemon';
import { folder, load, policy, session as facts } from '../policy/fixture';

export const ID = '01900000-aaaa-7000-8000-000000000001';
const START = Date.parse('2026-03-04T05:06:07Z');

/** Writes the log of one session that ran under these rules. Each event takes a second. */
export function recorder(text = policy([['Alert', 'system: { op: setuid }']]), id = ID, uid = 1000) {
  const stateDir = folder();
  const walDir = join(stateDir, 'wal');
  mkdirSync(walDir);
  const loaded = load(text, builtinRules({ protectedPaths: [], protectedSockets: [] }));
  keepVersion(stateDir, versionOf(loaded, []));
  const lines: string[] = [];

  function add(kind, fields) {
    const time = new Date(START + lines.length * 1000).toISOString();
    const data = { event_id: `ak0-${lines.length}`, time, ...fields };
    lines.push(`${JSON.stringify({ kind, time, data, n: lines.length + 1 })}\n`);
    return data;
  }

  function state(view = {}, more = {}) {
    const session = viewOf(id, uid, { start_time: new Date(START).toISOString(), workspace: '/home/ann/app', ...view });
    const profile = { groups: [], roots: facts.roots };
    return add('state', { session_id: id, states: facts.states, cause: 'armed', session, profile, ...more });
  }

  function act(operation, resource, more = {}) {
    const category = { exec: 'process', exit: 'process', connect: 'network', resolve: 'dns' }[operation] ?? 'file';
    const who = { host_pid: 7, exe_path: '/usr/bin/cat', process: 'child', session: { session_id: id } };
    const verdict = { verdict: 'Allow', policy_version: loaded.set.version };
    return add('syscall', { operation, category, resource, ret_val: 0, ...who, ...verdict, ...more });
  }

  function alert(fields) {
    const { event_id: alert_id } = fields.syscall ?? fields.semantic;
    const rule = { rule_name: 'r0', policy_name: 'p', reason: 'rule "r0" matched' };
    add('alert', { alert_id, session_id: id, effect: 'Block', outcome: 'refused', ...rule, ...fields });
    return alert_id;
  }

  /** An operation that rule r0 refused. Returns its alert's id. */
  function refuse(operation, resource, more = {}) {
    const verdict = { verdict: 'Block', outcome: 'refused', rule_name: 'r0', policy_name: 'p' };
    return alert({ syscall: act(operation, resource, { ...verdict, ...more }) });
  }

  const open = (sees = (_uid: number) => true) => openHistory({ stateDir, walDir })(sees);

  function history() {
    writeFileSync(join(walDir, 'wal-1.jsonl'), lines.join(''));
    return open();
  }

  async function replayed(candidate: string) {
    const { set, diagnostics } = load(candidate);
    expect(diagnostics.filter(({ severity, mistake }) => mistake || severity === 'error')).toEqual([]);
    const recordings = history();
    const rules = set.rules.filter(({ origin }) => origin !== 'built-in');
    const sessions = await recordings.sessions();
    return replay({ recordings, sessions, candidate: { ...set, rules }, callOf, advance: () => undefined });
  }

  const say = (fields) => add('semantic', { session_id: id, ...fields });
  const joinCall = (fields) => add('action', { session_id: id, action_id: `ak0-${lines.length}`, ...fields });
  state();
  return {
    stateDir,
    walDir,
    set: loaded.set,
    lines,
    state,
    act,
    say,
    join: joinCall,
    alert,
    refuse,
    open,
    history,
    replayed,
  };
}

/** Each example of a difference, as `effect operation`. */
export function differences(report): string[] {
  return report.differences.flatMap(({ candidate, examples }) =>
    examples.map(({ operation }) => `${candidate.effect} ${operation}`),
  );
}
