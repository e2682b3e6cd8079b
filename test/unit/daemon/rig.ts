/** A supervisor on in-memory ports, with the real evaluator behind its pool. */
import { SYSTEM_CLOCK } from '../../../src/actors/clock';
import type { Generation } from '../../../src/actors/ports';
import type { SessionMessage } from '../../../src/actors/session/messages';
import { Supervisor, type SupervisorPorts } from '../../../src/actors/supervisor';
import { eventIds } from '../../../src/sessions/event-ids';
import type { Envelope, EventKind, Payloads } from '../../../src/model/events';
import type { Control, KernelEvent, KernelSession, OperationEvent } from '../../../src/model/kernel';
import type { Rule } from '../../../src/model/rule';
import { armedRules, judgeMessage } from '../../../src/policy';

export function rule(name: string, fields: Partial<Rule> = {}): Rule {
  const selector = { agents: ['*'] };
  return { name, policy: 'team', origin: 'policy', effect: 'Block', selector, system: { op: ['read'] }, ...fields };
}

let seq = 0;

export function stamp({ slot, serial, rootPid }: KernelSession, pid = rootPid) {
  const ids = { pid, tid: pid, ppid: 1 };
  const host = { uid: 1000, gid: 1000, cpu: 0, cgroupId: 7, pidNs: 8, mntNs: 9, comm: 'cat' };
  return { slot, serial, seq: ++seq, timeNs: 5, timeMs: Date.UTC(2030, 0, 1), ...ids, local: ids, ...host };
}

export function operation(session: KernelSession, fields: Partial<OperationEvent> = {}): OperationEvent {
  const plain = { value: 0, alsoReads: false, tainted: [], facts: [], generation: 1 };
  const read = { action: 'read', resource: '/etc/hostname', verdict: { effect: 'Allow' } } as const;
  return { ...stamp(session), type: 'operation', ...plain, ...read, ...fields };
}

export const REFUSED = { verdict: { effect: 'Block', rule: 0 }, outcome: 'refused' } as const;

export function rig(rules: Rule[], overrides: Partial<SupervisorPorts> = {}) {
  const records = new Map<number, KernelSession>();
  const maps = new Map<number, { armed: Record<number, number[]>; control?: Control; files?: string[] }>();
  const calls: string[] = [];
  const published: Envelope[] = [];
  const logged: { message: string; session?: string; restart_in_ms?: number }[] = [];
  const generations: Generation[] = [{ number: 1, set: { version: 'v1', rules } }];
  let lost = 0;
  const note = (fields: object, message: string) => void logged.push({ ...fields, message });

  const kernel = {
    backend: 'fallback',
    arm: ({ serial }, generation, armed) => void (maps.get(serial).armed[generation] = armed),
    control({ serial }, control) {
      maps.get(serial).control = control;
      if (control.killed) calls.push(`mark ${serial}`);
    },
    quarantine: ({ serial }, on) => void (maps.get(serial).quarantined = on),
    watchFiles: async ({ serial }, files) => void (maps.get(serial).files = files.map(({ path }) => path)),
    sessions: () => [...records.values()],
    session: ({ serial }) => records.get(serial),
    members: ({ serial }) => (records.has(serial) ? [records.get(serial).rootPid] : []),
    sweep: ({ serial }) => void calls.push(`sweep ${serial}`),
    generation: () => generations[0].number,
    positions: () => [],
    untaint: ({ serial }) => void (records.get(serial).taint = []),
    guardTables: () => {},
    mark: ({ serial }, marker) => void calls.push(`marker ${serial} ${marker}`),
    vouch: ({ serial }, reads) => void calls.push(`vouch ${serial} ${reads}`),
    release: async ({ serial }) => void calls.push(`release ${serial}`),
  } as SupervisorPorts['kernel'];

  const ports: SupervisorPorts = {
    kernel,
    pool: {
      armedRules: async (set, facts) => armedRules(set, facts),
      tableGuard: async () => undefined,
      decideMessages: async (set, facts, messages) => messages.map((message) => judgeMessage(set, facts, message)),
      findNamedFiles: async (set, facts) => ({
        roots: facts.roots,
        files: [{ path: `/named/${set.version}`, linked: false }],
      }),
    },
    log: { info: note, warn: note, error: note },
    clock: SYSTEM_CLOCK,
    nodeName: 'box',
    dryRun: false,
    generations: () => generations,
    ruleBook(generation) {
      const set = generations.find(({ number }) => number === generation)?.set;
      return set && { generation, ...set };
    },
    eventId: eventIds(),
    viewOf: () => '',
    checkCopy: async () => {},
    readProfile: async ({ session, cwd }) => ({
      user: `user-${session.serial}`,
      groups: [],
      gids: [],
      roots: [{ kind: 'workspace', path: cwd ?? '/unknown' }],
      endpoints: [{ host: 'model.test' }],
      warnings: [],
    }),
    publish: (envelopes) => void published.push(...envelopes),
    archive: (_, event) => void calls.push(`archive ${event.resource}`),
    countLost: (events) => void (lost += events),
    isUnattended: () => false,
    markUnattended: () => {},
    save: () => {},
    discard: () => {},
    onStarted: () => {},
    onEnded: () => {},
    ...overrides,
  };
  const supervisor = new Supervisor(ports);

  /** Enrols a session in the kernel, and returns it with its first event. */
  function enrol(): [KernelSession, KernelEvent] {
    const serial = maps.size + 1;
    const identity = { slot: 0, serial, id: `id-${serial}`, agent: 'claude-code', rootPid: 100 * serial } as const;
    const session = { ...identity, uid: 1000, cgroupId: 7, startedMs: 1, taint: [], killed: false };
    records.set(serial, session);
    maps.set(serial, { armed: {} });
    return [session, { ...stamp(session), type: 'start', session, cwd: '/src/app', adopted: false }];
  }

  return {
    ...{ supervisor, ports, records, maps, calls, logged, generations, enrol },
    async start(): Promise<KernelSession> {
      const [session, event] = enrol();
      supervisor.route([event]);
      await supervisor.armAll();
      return session;
    },
    end(session: KernelSession): void {
      records.delete(session.serial);
      supervisor.route([{ ...stamp(session), type: 'end' }]);
    },
    lost: () => lost,
    send: ({ serial }: KernelSession, message: SessionMessage) => supervisor.find(serial).send(message),
    view: (session: KernelSession) => supervisor.view(supervisor.named(session.id)),
    exported: <K extends EventKind>(kind: K) =>
      published.filter((envelope) => envelope.kind === kind).map(({ data }) => data as Payloads[K]),
  };
}
