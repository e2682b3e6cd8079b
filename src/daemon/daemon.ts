/** Puts the daemon together, and takes it apart in the reverse order. */
import { setFlagsFromString } from 'node:v8';
import { ofAllAgents } from '../agents/catalog';
import { openCatalog } from '../agents/kept-catalog';
import type { Snapshot } from '../actors/session/snapshot';
import type { Supervisor } from '../actors/supervisor';
import { startControlServer } from '../control/server';
import { openEventLog } from '../export/event-log';
import { createHub } from '../export/hub';
import type { Readings } from '../export/sinks/sink';
import { keepVersion, versionOf } from '../history/versions';
import { openKernel, type LoadedKernel } from '../kernel-maps';
import { orWarn } from '../model/log';
import type { UserStore } from '../model/user-store';
import { readHostFacts } from '../sensors/host-facts';
import { installedPrograms } from '../capture/tls/installed';
import { readRings } from '../sensors/ring-reader';
import { admitCarried, adoptRunningAgents, learnMembers } from '../sessions/adoption';
import { auditStart, logLimits, takeLeftAudits } from './audits';
import { type Approvals, openApprovals } from './approvals';
import { openCapture } from '../capture/capture';
import type { Config } from './config';
import { controlPorts } from './control-ports';
import { openExceptions } from '../reload/exceptions';
import { openFences } from './fences';
import { startForwarding } from './forwarding';
import { Generations } from '../reload/generations';
import { NO_LAST_GOOD, openLastGood } from '../reload/last-good';
import { NO_JOURNAL, openJournal } from '../sessions/journal';
import { LocalPolicies } from '../reload/local-policies';
import { watchLocalPolicies, whereaboutsOf } from './local-watch';
import type { Logger } from './logger';
import { closeSinks, watchLosses } from './losses';
import { builtinsFor } from './own-files';
import { watchPolicies } from '../reload/policy-watcher';
import { openPool } from '../workers/pool';
import { reportReady } from './service-manager';
import { openSessions, type Sessions } from './sessions';
import { loadSinks } from './sinks';
import { lockStateDir } from './state-lock';

const UPKEEP_MS = 5000;
const GRANTS_MS = 500;

export interface DaemonOptions {
  config: Config;
  configFile?: string;
  /** Absolute files and folders. */
  policyPaths: string[];
  /** A host daemon detects agents and pins its programs. A private one serves one `run`, and does neither. */
  role: 'host' | 'private';
  /** For a private daemon: the folder of its user's lasting exceptions. */
  exceptionsDir?: string;
  /** For a private daemon: the store whose workspace grants it shares with its user's other runs. */
  grantsOf?: UserStore;
  /** Users' and repositories' own policies are not read. */
  ignoresLocal?: boolean;
  log: Logger;
}

export interface Daemon {
  sessions: Sessions;
  /** A host daemon leaves the kernel enforcing if any session lives. */
  close(): Promise<void>;
}

type Defer = (step: () => unknown) => void;

/** Takes up the journal's sessions, then whatever the kernel recorded while no daemon was there. */
function resume(kernel: LoadedKernel, supervisor: Supervisor, earlier: Snapshot[]): void {
  for (const snapshot of earlier) supervisor.restore(snapshot);
  if (!supervisor.reconcile(() => kernel.drain())) throw new Error("the kernel's sessions could not be read");
  learnMembers(kernel, supervisor.living());
}

async function assemble(options: DaemonOptions, defer: Defer): Promise<Omit<Daemon, 'close'>> {
  const { config, configFile, policyPaths, log } = options;
  const host = options.role === 'host';
  defer(lockStateDir(config.stateDir));
  openCatalog(config.agentDir, config.stateDir, (err) => log.warn({ err }, 'could not keep the list of agents'));
  const exceptionsDir = host ? openExceptions(config.stateDir) : options.exceptionsDir;
  const paths = exceptionsDir ? [exceptionsDir, ...policyPaths] : policyPaths;
  const builtins = builtinsFor(config, [...policyPaths, ...(configFile ? [configFile] : [])]);
  const pool = openPool({ log });
  defer(() => pool.close());
  const hub = createHub(
    openEventLog({ dir: config.walDir, stateDir: config.stateDir, limits: logLimits(config), log }),
  );
  defer(() => hub.close());
  defer(auditStart({ config, hub, log }));
  let read: (() => Readings) | undefined;
  // A private daemon takes its settings from its caller, who must not choose files for root to read or write.
  const sinks = host ? await loadSinks({ settings: config, hub, log, read: () => read?.() }) : undefined;
  defer(() => sinks && closeSinks(sinks, hub));
  const journal = host ? openJournal(config.stateDir, log) : NO_JOURNAL;

  const { enforcerBackend: backend, scope, stateDir, dryRun, maxProcesses, fileTaintTtlMs } = config;
  const kernel = await openKernel({
    ...{ backend, scope, stateDir, dryRun, maxProcesses, fileTaintTtlMs, log },
    sensors: { readRings, readHostFacts },
    maxSessions: config.maxSessions,
    pin: host,
    detect: host,
    onEvents(events) {
      capture.onEvents(events);
      hub.flush();
    },
    onGateLost(serials) {
      const cause = "the guard's gate died, and no daemon could hand the session to a new one";
      for (const serial of serials) supervisor.find(serial)?.send({ type: 'kill', cause });
    },
  });
  defer(async () => {
    const keep = host && kernel.hasMembers();
    await kernel.close({ keep });
    if (keep) log.info({}, 'the kernel goes on enforcing for the live sessions; `agentknox unload` ends that');
  });

  const earlier = journal.read('session');
  // The first generation is made before the journal's sessions have actors, and must hold their rules too.
  let snapshots = (): Snapshot[] => earlier;
  const local = new LocalPolicies(() => (options.ignoresLocal ? [] : snapshots().flatMap(whereaboutsOf)));
  const generations: Generations = new Generations({
    ...{ kernel, journal, log, paths, exceptionsDir, builtins, local },
    packIsLiftable: !host,
    lastGood: host ? openLastGood(config.stateDir, log) : NO_LAST_GOOD,
    audit: hub.audit,
    compile: (set) => approvals.reload().then(() => pool.compile(set, config.agentSignatures)),
    armAll: () => supervisor.armAll(),
    keep: (loaded, localRules) =>
      orWarn(log, {}, 'could not keep this policy version for `akctl explain`', () =>
        keepVersion(config.stateDir, versionOf(loaded, paths, localRules)),
      ),
    onFlipped() {
      for (const session of supervisor.living()) session.send({ type: 'flipped' });
    },
  });
  const fences = openFences(config, options.role, generations);
  const parts = { config, kernel, generations, hub, log };
  const approvals: Approvals = await openApprovals(parts, () => supervisor, options.grantsOf);
  const sessions = openSessions(parts, pool, journal, approvals.approvalService);
  const supervisor: Supervisor = sessions.supervisor;
  defer(async () => {
    await generations.idle();
    await sessions.close();
  });
  const capture = openCapture({
    ...{ config, kernel, pool, log },
    listener: sessions.captureListener,
    route: (events) => supervisor.route(events),
  });
  defer(() => capture.close());
  await generations.reload(() => resume(kernel, supervisor, earlier));
  snapshots = () => supervisor.living().map(({ snapshot }) => snapshot);

  const carried = await kernel.start();
  capture.start();
  defer(() => kernel.drain());
  admitCarried({ kernel, supervisor, log }, carried, earlier);
  if (host) adoptRunningAgents({ kernel, supervisor, log }, config.agentSignatures, scope);
  await supervisor.armAll();
  await kernel.dropCarried();
  sessions.resumeTranscripts();
  // With a scope, nothing outside it is read.
  if (host && !scope)
    void capture.prepare(
      installedPrograms([...ofAllAgents(({ command }) => [command]), ...config.agentSignatures], process.env.PATH),
    );

  kernel.drain();
  const losses = watchLosses({ kernel, supervisor, hub, log, ownCounts: () => sinks?.losses() ?? {} });
  const upkeep = setInterval(() => {
    supervisor.reconcile(() => kernel.drain());
    losses.report();
    takeLeftAudits(parts);
  }, UPKEEP_MS);
  defer(() => {
    clearInterval(upkeep);
    kernel.drain();
    losses.report({ stopping: true });
  });
  const reload = (): void => {
    generations.reload().catch((error: Error) => log.error({}, `${error.message}. The previous rules stay in force`));
  };
  defer(watchPolicies(paths, () => generations.fingerprint, reload));
  const localWatch = watchLocalPolicies(generations, log);
  sessions.onIdentified(localWatch.soon);
  defer(localWatch.stop);
  if (options.grantsOf) {
    const followGrants = (): void =>
      orWarn(log, {}, "could not follow the user's other runs", () => approvals.approvalService.catchUp());
    followGrants();
    const following = setInterval(followGrants, GRANTS_MS);
    defer(() => clearInterval(following));
  }

  const own = controlPorts({ ...parts, local, approvals, fences, sessions, losses, isPrivate: !host });
  const forwarding = host ? startForwarding({ config, configFile, fences, ports: own, hub, log }) : undefined;
  defer(() => forwarding?.close());
  const ports = { ...own, ...forwarding?.ports };
  read = () => ({
    status: ports.status(),
    sessions: ports.sessions(),
    queues: { pool: pool.waiting(), actors: supervisor.living().reduce((sum, { held }) => sum + held, 0) },
  });
  defer(() => (read = undefined));
  const server = await startControlServer({ ports, hub, log, settings: config });
  defer(() => server.close());
  await fences.add(server.tcpAddress ?? '');
  // A whole batch of events is alive at once, so V8 would learn to allocate events among the long-lived objects. That
  // adds a third to their cost. This comes last because a changed flag voids Node's cache of compiled modules.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const serving = { socket: config.socketPath, grpc: server.tcpAddress };
  log.info(
    { backend: kernel.backend, canary: kernel.canary, mode: config.mode, scope, dry_run: dryRun, ...serving },
    'ready',
  );
  if (host) await reportReady(kernel.backend, log);
  return { sessions };
}

/** Resolves once the daemon is enforcing and serving. If it cannot get that far, it undoes what it did and rejects. */
export async function startDaemon(options: DaemonOptions): Promise<Daemon> {
  const steps: (() => unknown)[] = [];
  async function close(): Promise<void> {
    for (let step = steps.pop(); step; step = steps.pop()) {
      try {
        await step();
      } catch (error) {
        options.log.error({ err: error }, 'a step of the shutdown failed');
      }
    }
  }
  try {
    return { ...(await assemble(options, (step) => steps.push(step))), close };
  } catch (error) {
    await close();
    throw error;
  }
}
