/** Loads a backend and puts the maps' writers together as one `Kernel`. */
import { createHash } from 'node:crypto';
import { closeSync, statSync } from 'node:fs';
import { uptime } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { type BpfObject, native } from '../../native/binding';
import type { Canary } from '../model/canary';
import type {
  GrantTable,
  HeldCalls,
  HostFacts,
  Kernel,
  KernelEvent,
  KernelSession,
  RingReader,
  SessionKey,
} from '../model/kernel';
import { BIRTHPLACE, COUNTERS, DESCRIPTION, LIMIT, LOCATION } from '../model/generated/bpf';
import type { Backend } from '../model/verdict';
import { readWide } from '../model/wire';
import { describeFile, openAliases } from './aliases';
import { loadBackend, type LoadedBackend } from './backend';
import { mapOf, replaceEntries, word } from './bpf-map';
import { type CaptureKernel, openCapture } from './capture';
import { type Carried, carryOver, skipEarlierSerials } from './carry-over';
import { CHAIN_WHOLE, isInChain, setChainsWhole } from './chains';
import { openControls } from './controls';
import { openCutSockets, socketFdsOf } from './cut-sockets';
import { whileAlone } from './detach-lock';
import { type Gate, startGate, stopGate } from './gate';
import { type Generations, openGenerations } from './generations';
import { openGrantTable } from './grants';
import { openHeldCalls } from './held-calls';
import { writeHostFacts } from './host-facts';
import { openNameServices } from './name-services';
import {
  attachInFront,
  dropOtherLayouts,
  earlierMembers,
  holdsLinks,
  pinMaps,
  removePins,
  takeOverLinks,
} from './pins';
import { openPositions } from './positions';
import { attachPrograms } from './programs';
import { openQuarantine } from './quarantine';
import { openReceipts } from './receipts';
import { openRoster } from './roster';
import { openSecretMaps, type SecretMaps } from './secrets';
import { openTableGuards } from './table-guards';
import { openReasonWriter, type ReasonWriter } from './reason-writer';

const HOST_FACTS_MS = 5000;

export interface KernelOptions {
  backend: 'auto' | Backend;
  /** A cgroup's directory. */
  scope?: string;
  stateDir: string;
  /** Enforcement outlives this process. Without it, the sessions die with this process instead. */
  pin: boolean;
  /** Agents are enrolled as they exec. */
  detect: boolean;
  dryRun: boolean;
  maxProcesses: number;
  maxSessions?: number;
  fileTaintTtlMs: number;
  log: Record<'warn' | 'error', (fields: object, message: string) => void>;
  sensors: {
    readRings(urgentFd: number, bulkFd: number, deliver: (events: KernelEvent[]) => void): RingReader;
    readHostFacts(): HostFacts;
  };
  /** The events count as logged once this returns. */
  onEvents(events: KernelEvent[]): void;
  /** These sessions' seccomp listeners died with the gate. */
  onGateLost(serials: number[]): void;
}

export interface LoadedKernel extends Kernel {
  readonly canary: Canary;
  readonly grants: GrantTable;
  readonly heldCalls: HeldCalls;
  readonly capture: CaptureKernel;
  readonly reasonWriter: ReasonWriter;
  readonly secrets: SecretMaps;
  /** Whether any process is in a session, under this layout of pinned state or another. */
  hasMembers(): boolean;
  /**
   * Attaches the programs, in place of an earlier daemon's, and starts the events. Flip a generation first.
   * Resolves with the sessions that it carried over from another layout. Arm them, then call `dropCarried`.
   */
  start(): Promise<KernelSession[]>;
  dropCarried(): Promise<void>;
  /** The inode of the mount namespace that the session began in. An earlier version did not record it. */
  mountNamespace(session: SessionKey): number | undefined;
  /** Delivers what is in the rings now. */
  drain(): void;
  /** How often the kernel has skipped a program because it was already running on that CPU. */
  recursionMisses(): number;
  /** The same, for the programs of `bpf-trace` that have others to stand in for them. */
  coveredMisses(): number;
  /** Entries that these programs could not add to a map. */
  failedUpdates(): number;
  /** Whether the gate has an interrupted call made again. */
  restartsCalls(): boolean;
  /** With `keep`, pinned programs and the gate go on enforcing. */
  close(options: { keep: boolean }): Promise<void>;
}

async function loadWithPins({ backend, pin, stateDir }: KernelOptions): Promise<LoadedBackend> {
  try {
    return loadBackend(backend, (object) => pin && pinMaps(object, stateDir));
  } catch (error) {
    if (pin && !holdsLinks(stateDir)) await removePins(stateDir);
    throw error;
  }
}

function configure(object: BpfObject, generations: Generations, options: KernelOptions, backend: Backend): void {
  const root = describeFile(object, '/').subarray(DESCRIPTION.at.location);
  generations.configure({
    file_taint_ns: BigInt(Math.round(options.fileTaintTtlMs)) * 1_000_000n,
    boot_ms: Math.round(Date.now() - uptime() * 1000),
    scope: options.scope ? statSync(options.scope, { bigint: true }).ino : 0,
    root_mount: root.readBigUInt64LE(LOCATION.at.mount),
    root_dentry: root.readBigUInt64LE(LOCATION.at.dentry),
    max_processes: options.maxProcesses,
    max_sessions: options.maxSessions ?? LIMIT.SESSION_SLOTS,
    detect: options.detect,
    dry_run: options.dryRun,
    fallback: backend === 'fallback',
  });
}

/** Loads the programs and opens any pinned state. Nothing new is attached until `start`. */
export async function openKernel(options: KernelOptions): Promise<LoadedKernel> {
  const { stateDir, log } = options;
  const { backend, canary, object, programs, rejection } = await loadWithPins(options);
  const next = backend === 'fallback' ? 'the fallback, which stops less' : backend;
  if (rejection) log.error({ verifier: rejection }, `${canary.detail}. Going on with ${next}`);

  const generations = openGenerations(object);
  configure(object, generations, options, backend);
  const controls = openControls(object, generations.seed);
  const roster = openRoster(object, controls.isKilled, options.scope);
  const living = (): Set<number> => new Set(roster.sessions().map(({ serial }) => serial));
  const aliases = openAliases(object, living());
  const tableGuards = openTableGuards(object, living());
  const nameServices = openNameServices(object, generations.seed, living(), () =>
    log.warn({}, "the table of containers' hosts files is full, so rules will not know some of their names"),
  );
  const quarantine = openQuarantine(object, backend, options.dryRun);
  const counters = mapOf(object, 'counters');
  const chainWhole = object.mapFd(CHAIN_WHOLE);
  const receipts = openReceipts(object);
  const cutSockets = openCutSockets(socketFdsOf(object), (err) =>
    log.warn({ err }, 'a refused connection was only shut down; destroying one needs CONFIG_INET_DIAG_DESTROY'),
  );
  const reasonWriter = openReasonWriter(object, {
    onStarted: guardOwnProcesses,
    onLost: (cause) =>
      log.warn({ cause }, 'the reason writer was lost; refused commands get no reason until it is back'),
  });
  let links = new Map<string, number>();
  let rings: RingReader | undefined;
  let gate: Gate | undefined;
  let hostFacts: HostFacts | undefined;

  function refreshHostFacts(): void {
    try {
      const facts = options.sensors.readHostFacts();
      if (!isDeepStrictEqual(facts, hostFacts)) writeHostFacts(object, generations.seed, facts);
      hostFacts = facts;
    } catch (error) {
      log.warn({ err: error }, "cannot read the host's accounts, hosts file or name servers");
    }
  }
  const refreshing = setInterval(refreshHostFacts, HOST_FACTS_MS).unref();

  function guardOwnProcesses(): void {
    const pids = [process.pid, ...(gate?.pids ?? []), ...reasonWriter.pids()];
    replaceEntries(
      mapOf(object, 'guarded'),
      pids.map((pid) => [word(pid), Uint8Array.of(1)]),
    );
  }

  async function openGate(carried: Carried[]): Promise<Gate> {
    const started = await startGate({
      stateDir,
      programFd: object.programFd('answer'),
      membersFd: object.mapFd('members'),
      keep: options.pin ? undefined : { linkFds: [...links.values()], socketFds: socketFdsOf(object) },
      onReplaced() {
        guardOwnProcesses();
        log.warn({}, 'the gate was killed or stalled, and a new one has taken its place');
      },
      onLost: (serials) => options.onGateLost(serials),
      onError: (error) => log.error({ err: error }, 'the gate could not be restored'),
    });
    for (const { session, earlierSerial } of carried) {
      if (!started.isListening(earlierSerial)) continue;
      await started.handOver(earlierSerial, session.serial);
      controls.setGated(session);
    }
    const live = living();
    for (const serial of started.serials()) if (!live.has(serial)) await started.release(serial);
    const stranded = roster.sessions().filter((each) => controls.isGated(each) && !started.isListening(each.serial));
    if (stranded.length) options.onGateLost(stranded.map(({ serial }) => serial));
    return started;
  }

  function lostAt(key: number): number {
    const count = mapOf(object, 'lost').get(new Uint8Array(BigUint64Array.of(BigInt(key)).buffer));
    return count ? readWide(count, 0) : 0;
  }

  function deliver(events: KernelEvent[]): void {
    options.onEvents(events);
    receipts.note(events);
    cutSockets.note(events);
  }

  const reader = (): RingReader =>
    (rings ??= options.sensors.readRings(object.mapFd('urgent'), object.mapFd('bulk'), deliver));
  const missesOf = (names: string[]): number =>
    names.reduce((sum, name) => sum + native.programStats(object.programFd(name)).recursionMisses, 0);
  const isLive = (session: Parameters<Kernel['session']>[0]): boolean => roster.session(session) !== undefined;
  const capture = openCapture(object, roster);
  const secrets = openSecretMaps(object, {
    ...{ seed: generations.seed, living: roster.sessions(), isLive },
    listKeys: reasonWriter.listKeys,
    onWatching: (wanted) => capture.watchTransfers(wanted, 'secrets'),
  });

  return {
    ...roster,
    ...openPositions(object),
    backend,
    canary,
    grants: openGrantTable(object, { touch: (session) => isLive(session) && controls.touch(session) }),
    heldCalls: openHeldCalls(object),
    reasonWriter,
    capture,
    secrets,
    hasMembers: () => roster.sessions().length > 0 || (options.pin && earlierMembers(stateDir).size > 0),
    generation: generations.active,
    flip: generations.flip,
    stage(tables): number {
      refreshHostFacts();
      return generations.stage(tables);
    },
    async start(): Promise<KernelSession[]> {
      if (options.pin) skipEarlierSerials(object, stateDir);
      const attach = (): Map<string, number> => attachPrograms(object, programs);
      links = options.pin ? attachInFront(stateDir, attach) : attach();
      setChainsWhole(chainWhole, true);
      if (options.pin) await takeOverLinks(object, stateDir, new Map([...links, [CHAIN_WHOLE, chainWhole]]));
      // Before the gate turns to the new programs, which would take these processes for strangers.
      const warn = (pid: number, err: unknown): void => log.warn({ pid, err }, 'could not carry a session over');
      const carried = options.pin ? carryOver(stateDir, roster, warn) : [];
      if (backend === 'fallback' || !options.pin) gate = await openGate(carried);
      else await stopGate(stateDir);
      guardOwnProcesses();
      reasonWriter.start();
      reader();
      return carried.map(({ session }) => session);
    },
    dropCarried: async () => (options.pin ? dropOtherLayouts(stateDir) : undefined),
    mountNamespace({ slot, serial }): number | undefined {
      const entry = mapOf(object, 'birthplaces').at(slot);
      return entry.readUInt32LE(BIRTHPLACE.at.serial) === serial ? entry.readUInt32LE(BIRTHPLACE.at.mounts) : undefined;
    },
    drain: () => reader().drain(),
    arm(session, generation, rules): void {
      const current = generation === generations.active() || generation === generations.staged();
      if (!current || !isLive(session)) return;
      controls.arm(session, generation, rules);
      reasonWriter.watch(true);
    },
    guardTables(session, generation, guard): void {
      if (isLive(session)) tableGuards.write(session, generation, options.dryRun ? undefined : guard);
    },
    control(session, control): void {
      if (!isLive(session)) return;
      controls.control(session, control);
      if (control.nameService) nameServices.write(session, control.nameService);
    },
    quarantine(session, on): void {
      if (isLive(session)) quarantine(session, on);
    },
    async watchFiles(session, files, view): Promise<void> {
      if (!isLive(session)) return;
      const linked = files.filter((file) => file.linked).map(({ path }) => path);
      const omitted = aliases.replace(session, linked, view);
      if (omitted.length)
        log.warn({ count: omitted.length, first: omitted[0] }, 'rules will not follow some hard links');
      if (backend !== 'fallback') return;
      await gate?.watch(
        session.serial,
        files.map(({ path }) => view + path),
      );
    },
    async gate(session, pid, fd): Promise<void> {
      if (!gate) throw new Error('this daemon has no gate');
      await gate.listen(session.serial, pid, fd);
      if (isLive(session)) controls.setGated(session);
    },
    async release(session): Promise<void> {
      aliases.replace(session, []);
      tableGuards.release(session);
      secrets.release(session);
      cutSockets.judgeUnsent();
      nameServices.release(session);
      if (counters.at(0).readUInt32LE(COUNTERS.at.processes) === 0) reasonWriter.watch(false);
      await gate?.release(session.serial);
    },
    losses() {
      const entry = counters.at(0);
      const [urgent, bulk] = [readWide(entry, COUNTERS.at.lost_urgent), readWide(entry, COUNTERS.at.lost_bulk)];
      return { urgent, bulk, crash: receipts.unlogged() };
    },
    lossesOf: ({ serial }) => ({ urgent: lostAt(2 * serial + 1), bulk: lostAt(2 * serial) }),
    instance: createHash('sha256').update(String(generations.seed)).digest('hex').slice(0, 16),
    failedUpdates: () => Number(mapOf(object, '.data.failures').at(0).readBigUInt64LE()),
    restartsCalls: () => gate?.restartsCalls() ?? false,
    recursionMisses: () => missesOf(programs.filter((name) => !isInChain(name))),
    coveredMisses: () => missesOf(programs.filter(isInChain)),
    async close({ keep }): Promise<void> {
      clearInterval(refreshing);
      capture.watchTransfers(false, 'secrets');
      await Promise.all([rings?.close(), reasonWriter.close()]);
      await cutSockets.close();
      if (!options.pin || !keep) setChainsWhole(chainWhole, false);
      await gate?.close({ keep });
      await whileAlone(() => links.forEach((link) => closeSync(link)));
      object.close();
      if (options.pin && !keep) await removePins(stateDir);
    },
  };
}
