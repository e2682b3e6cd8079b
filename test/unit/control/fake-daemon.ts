import { join } from 'node:path';
import { connect } from '../../../src/control/client';
import { startControlServer } from '../../../src/control/server';
import { readAudit } from '../../../src/export/audit-trail';
import { openBodies } from '../../../src/export/bodies';
import { openEventLog } from '../../../src/export/event-log';
import { createHub } from '../../../src/export/hub';
import { openHistory } from '../../../src/history';
import { NOT_ENDED } from '../../../src/model/events';
import { recordingLog, scratch, TIME } from './fixtures';

export const [ALICE, BOB] = [61001, 61002];
export const IDS = {
  alice: '01900000-aaaa-7000-8000-000000000001',
  bob: '01900000-bbbb-7000-8000-000000000002',
  ended: '01911111-cccc-7000-8000-000000000003',
};

export function session(id, uid, fields = {}) {
  const times = { start_time: TIME, end_time: NOT_ENDED };
  const state = { state: 'active', coverage: 'none', posture: 'normal', origin: 'detected', blocks: 0 };
  return {
    id,
    agent: 'claude-code',
    root_pid: 4100,
    cgroup_id: 7,
    uid,
    user: `u${uid}`,
    ...times,
    ...state,
    ...fields,
  };
}

const closers = [];
afterEach(async () => {
  for (const close of closers.splice(0).reverse()) await close();
});

/** The real server, hub and log, in front of ports that a test can read and change. */
export async function fakeDaemon({ settings = {}, group = undefined, dir = scratch() } = {}) {
  const state = {
    caller: { pid: process.pid, uid: 0, gid: 0 },
    members: new Set(),
    calls: [],
    rules: [],
    policy: { version: 'abc123', generation: 1, rules: 0, files: ['/p/team.yaml'], invalid: [], diagnostics: [] },
    sessions: [
      session(IDS.bob, BOB, { agent: 'codex', root_pid: 52 }),
      session(IDS.alice, ALICE),
      session(IDS.ended, ALICE, { state: 'ended', end_time: TIME }),
    ],
  };
  const find = (id) => state.sessions.find((candidate) => candidate.id === id);
  const ports = {
    sessions: () => state.sessions,
    inspect: (id) => ({
      session: find(id),
      states: ['session.taint.clean'],
      roots: [],
      armed: ['no-keys'],
      processes: [{ pid: 4100, ppid: 1, command: find(id).launched_by ?? 'claude' }],
    }),
    history: openHistory({ stateDir: dir, walDir: join(dir, 'wal') }),
    rules: () => state.rules,
    status: () => ({
      version: '0.1.0',
      pid: 99,
      started: TIME,
      backend: 'fallback',
      canary: { passed: false, detail: 'the open went through' },
      dry_run: false,
      policy: state.policy,
      losses: { bulk: 3 },
    }),
    order: async (id, order, by) => void state.calls.push([order, id, by.uid]),
    reload: async () => ({ ...state.policy, generation: ++state.policy.generation }),
    launch: async (request) => {
      state.calls.push(['launch', request]);
      return session('new', request.uid);
    },
    auditTrail: (query, visible) => readAudit(join(dir, 'wal'), query, visible),
    expand: (handle, sees) => openBodies(dir, log).expand(handle, sees),
    ended: async (id) => find(id),
    sessionOf: (pid) => (state.members.has(pid) ? { slot: 0, serial: 1 } : undefined),
    peerCredentials: () => state.caller,
  };
  const log = recordingLog();
  const hub = createHub(openEventLog({ dir: join(dir, 'wal'), log }));
  closers.push(hub.close);
  const socketPath = join(dir, 'agentknox.sock');
  const all = { socketPath, grpcAddr: '127.0.0.1:0', insecure: false, ...settings };
  const server = await startControlServer({ ports, hub, log, group, settings: all });
  closers.push(server.close);

  function client(address, security = undefined) {
    const opened = connect(address, security);
    closers.push(opened.close);
    return opened;
  }

  /** A client on the unix socket, which the server takes for this user and process. */
  async function as(uid, pid = process.pid) {
    state.caller = { pid, uid, gid: uid };
    const opened = client(`unix:${socketPath}`);
    await opened.health();
    return opened;
  }

  return { state, ports, hub, log, server, dir, socketPath, client, as };
}

/** Resolves once the stream is live, to an iterator over it. */
export async function subscribe(client, kinds = [], signal = undefined) {
  let first, events;
  await new Promise((resolve, reject) => {
    events = client.stream(kinds, signal, resolve)[Symbol.asyncIterator]();
    first = events.next();
    first.catch(reject);
  });
  return async function next() {
    const result = await (first ?? events.next());
    first = undefined;
    return result.done ? undefined : JSON.parse(result.value.json);
  };
}
