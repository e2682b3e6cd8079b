/** Decides which of a session's processes to probe, and reports how that went. */
import { readlinkSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { CaptureKernel } from '../kernel-maps/capture';
import type { CaptureReport } from '../model/attachment';
import type { SessionKey } from '../model/kernel';
import { isAgentHost } from '../agents/recognise';
import { orUndefined } from '../model/or-undefined';
import { isTampered } from './tls/plan';
import { type ProbeResult, type ProbedProcess, probeProcess } from './probed-process';
import type { Resolutions } from './resolutions';

const MAX_PROCESSES = 64;
const ATTACHED = { full: 'both', degraded: 'one', none: 'none' } as const;

interface Tracked {
  probes: ProbedProcess;
  executable: string;
  isOwn: boolean;
  /** It has begun a TLS handshake. */
  talks: boolean;
  result?: ProbeResult;
}

export interface SessionProbes {
  /** The process has new code. */
  onNewCode(pid: number): void;
  /** Its handshake is being held. */
  onHeldHandshake(pid: number): void;
  /** Its probes have yielded plaintext. */
  onPlaintext(pid: number): void;
  exited(pid: number): void;
  close(): Promise<void>;
}

export interface SessionProbesPorts {
  kernel: CaptureKernel;
  resolutions: Resolutions;
  report(report: CaptureReport): void;
  mayTalk(): Promise<void>;
  onError(error: unknown): void;
}

const hasProbes = ({ result }: Tracked): boolean => (result?.plan?.coverage ?? 'none') !== 'none';

/**
 * The session's report describes one process. The order of preference: it has begun TLS; it is the agent's own; it has
 * probes.
 */
const weightOf = (each: Tracked): number => 4 * Number(each.talks) + 2 * Number(each.isOwn) + Number(hasProbes(each));

function causeOf({ executable, result }: Tracked): string | undefined {
  const coverage = result?.plan?.coverage;
  if (coverage === 'full') return undefined;
  const found = coverage === 'degraded' ? 'only one direction of TLS was found' : 'no known TLS library was found';
  return result?.doubts[0] ?? `${found} in ${executable} or its libraries`;
}

export function probeSession(session: SessionKey, ports: SessionProbesPorts): SessionProbes {
  const { kernel, resolutions, onError } = ports;
  const processes = new Map<number, Tracked>();
  let removals: Promise<unknown> = Promise.resolve();
  let shown: { from: Tracked; report: CaptureReport } | undefined;
  let tampered = false;

  function publish(changed: Tracked): void {
    const identity = hasProbes(changed) ? changed.result?.plan : undefined;
    // An interpreter that only launches the agent holds none of its TLS code.
    if (identity && (changed.talks || !isAgentHost(changed.executable))) tampered ||= isTampered(identity);
    const from = shown && weightOf(shown.from) > weightOf(changed) ? shown.from : changed;
    const plan = from.result?.plan;
    const others = [...processes.values(), changed].filter((each) => each !== from && each.talks && each.result);
    const unread = others.map(causeOf).find(Boolean);
    const report = { attached: ATTACHED[plan?.coverage ?? 'none'], cause: causeOf(from), unread, plan, tampered };
    const isNew = !isDeepStrictEqual(report, shown?.report);
    shown = { from, report };
    if (isNew) ports.report(report);
  }

  async function scan(pid: number, tracked: Tracked): Promise<void> {
    const stamp = kernel.stampOf(pid);
    const result = await tracked.probes.scan();
    if (!result) return;
    tracked.result = result;
    // A process with no probes stays unmarked, so its first handshake is reported. That reveals an unknown TLS library.
    const isProbed = tracked.talks || hasProbes(tracked);
    if (isProbed)
      ports
        .mayTalk()
        .then(() => processes.has(pid) && kernel.markProbed(pid, stamp))
        .catch(onError);
    publish(tracked);
  }

  function exited(pid: number): void {
    const tracked = processes.get(pid);
    if (!tracked) return;
    processes.delete(pid);
    const removal = tracked.probes.close().catch(onError);
    removals = removals.then(() => removal);
    if (shown?.report.unread) publish(shown.from);
  }

  function look(pid: number, talks: boolean): void {
    const role = kernel.roleOf(session, pid) ?? 'child';
    if (role === 'child') return;
    const executable = orUndefined(() => readlinkSync(`/proc/${pid}/exe`)) ?? '';
    // Agents often run their own executable as a helper, so a second copy is probed only once it begins TLS.
    const isCopy = [...processes.values()].some((other) => other.executable === executable);
    if (!processes.has(pid) && isCopy && !talks) return;
    for (const known of processes.keys()) if (!kernel.roleOf(session, known)) exited(known);
    if (!processes.has(pid) && processes.size >= MAX_PROCESSES) {
      const result = { doubts: [`more than ${MAX_PROCESSES} of the session's processes need probes`] };
      kernel.markProbed(pid, kernel.stampOf(pid));
      if (talks && shown) publish({ ...shown.from, talks, result });
      return;
    }
    const tracked = processes.get(pid) ?? {
      probes: probeProcess(kernel, resolutions, session, pid),
      ...{ executable, talks, isOwn: false },
    };
    Object.assign(tracked, { executable, isOwn: role === 'agent', talks: tracked.talks || talks });
    processes.set(pid, tracked);
    scan(pid, tracked).catch(onError);
  }

  return {
    onNewCode: (pid) => look(pid, false),
    onHeldHandshake: (pid) => look(pid, true),
    onPlaintext(pid): void {
      const tracked = processes.get(pid);
      if (!tracked || tracked.talks) return;
      tracked.talks = true;
      if (tracked.result) publish(tracked);
    },
    exited,
    async close(): Promise<void> {
      for (const pid of processes.keys()) exited(pid);
      await removals;
    },
  };
}
