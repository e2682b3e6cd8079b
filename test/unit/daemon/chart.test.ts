import { createActor } from 'xstate';
import { statesOf } from '../../../src/actors/session/snapshot';
import { nodesOf } from '../../../src/model/chart';
import { SESSION_CHART } from '../../../statecharts/describe';
import { sessionMachine, type SessionEvent } from '../../../statecharts/session';

const session = {
  slot: 0,
  serial: 1,
  id: 'id',
  agent: 'codex',
  rootPid: 9,
  uid: 1,
  cgroupId: 2,
  startedMs: 3,
} as const;

function after(...events: SessionEvent[]) {
  const actor = createActor(sessionMachine, { input: { session, origin: 'detected' } }).start();
  events.forEach(actor.send);
  return actor.getSnapshot();
}

test('a session starts unarmed, uncovered, clean and normal', () => {
  expect(statesOf(after())).toEqual([
    'session.lifecycle.starting',
    'session.coverage.none',
    'session.taint.clean',
    'session.posture.normal',
  ]);
});

test('each region moves without the others', () => {
  const events: SessionEvent[] = [
    { type: 'TAINT', labels: ['sensitive'] },
    { type: 'COVERAGE', coverage: 'full' },
    { type: 'ARMED' },
    { type: 'QUARANTINE' },
    { type: 'COVERAGE', coverage: 'degraded' },
  ];
  const expected = { lifecycle: 'active', coverage: 'degraded', taint: 'tainted', posture: 'quarantined' };
  expect(after(...events).value).toEqual(expected);
  expect(after(...events, { type: 'RELEASE' }).value).toEqual({ ...expected, posture: 'normal' });
});

test('taint with no labels is clean', () => {
  const snapshot = after({ type: 'TAINT', labels: ['sensitive', 'user-unseen'] }, { type: 'TAINT', labels: [] });
  expect([snapshot.value.taint, snapshot.context.taint]).toEqual(['clean', []]);
});

test('nothing undoes a kill or an end', () => {
  const ending: SessionEvent[] = [{ type: 'KILL' }, { type: 'END', timeMs: 7 }];
  const snapshot = after(...ending, { type: 'RELEASE' }, { type: 'ARMED' }, { type: 'END', timeMs: 8 });
  expect(snapshot).toMatchObject({ value: { lifecycle: 'ended', posture: 'killed' }, context: { endedMs: 7 } });
});

test('the drawn chart names the effects of each transition', () => {
  const arrows = nodesOf(SESSION_CHART.root).flatMap(({ name, transitions }) =>
    transitions.map(({ event, target = '' }) => `${name}: ${event} ${target}`.trim()),
  );
  expect(arrows).toEqual(
    expect.arrayContaining([
      'normal: QUARANTINE / arm session.posture.quarantined',
      'posture: ASKED / askForApproval',
      expect.stringMatching(/^normal: KILL \/ writeControl, kill.* session.posture.killed$/),
    ]),
  );
});
