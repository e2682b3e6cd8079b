import { createHash } from 'node:crypto';
import { growingCache } from '../../model/cache';
import type { Alert, Edge, Envelope } from '../../model/events';
import type { KernelEvent } from '../../model/kernel';
import type { Root } from '../../model/root';
import type { Observation } from '../../model/session';
import { alertsOf, answerPayload, edgeOf, operationPayload, type Stamp } from './payloads';
import type { SessionPorts } from '../ports';
import type { Self } from './self';
import { statesOf, viewOf, type Snapshot } from './snapshot';

/** Identical refusals within this long of the first raise one alert. */
const BURST_MS = 1000;
/** Past this many, the oldest edge or refusal is forgotten and may be reported again. */
const REMEMBERED = 2048;

export type ReporterPorts = Pick<SessionPorts, 'eventId' | 'nodeName' | 'ruleBook' | 'generations'>;

interface Change {
  snapshot: Snapshot;
  roots: Root[];
  timeMs: number;
  cause?: string;
  trigger?: KernelEvent;
}

/** The record of a change of state. Only full coverage comes without a cause. */
export function stateRecord(ports: ReporterPorts, change: Change): Envelope {
  const { snapshot, roots, trigger, cause = 'its traffic is read' } = change;
  const { session, profile } = snapshot.context;
  const time = new Date(change.timeMs).toISOString();
  const data = {
    event_id: ports.eventId(),
    time,
    session_id: session.id,
    states: statesOf(snapshot),
    cause,
    ...(trigger && { ref_event: ports.eventId(trigger.type === 'step' ? trigger.cause : trigger) }),
    session: viewOf(snapshot),
    ...(profile && { profile: { groups: profile.groups, roots, clouds: profile.clouds } }),
  };
  return { kind: 'state', time, uid: session.uid, data };
}

/** Asks for approval of each operation that an Ask rule refused, and puts the approval's id in its records. */
export function askAbout(self: Self, envelopes: Envelope[]): Envelope[] {
  for (const { kind, data } of envelopes) {
    if (kind === 'alert') settleAsk(self, data);
    if (kind === 'syscall' && data.verdict === 'Ask' && data.outcome !== 'dry-run') {
      self.raise({ type: 'ASKED', request: data });
    }
  }
  return envelopes;
}

/** Where nobody is there to be asked, an Ask is reported as the Block that it amounts to. */
export function settleAsk({ ports, snapshot }: Self, alert: Alert): void {
  if (alert.effect !== 'Ask' || alert.outcome === 'dry-run') return;
  alert.approval_id ??= alert.syscall?.approval_id;
  if (!alert.approval_id && ports.isUnattended(snapshot)) alert.effect = 'Block';
}

/** Turns one session's events into envelopes, leaving out edges already drawn and repeats of a refusal. */
export class Reporter {
  private readonly edges = growingCache<string, number>(REMEMBERED);
  private readonly refusals = growingCache<string, number>(REMEMBERED);
  /** Processes last seen acting as the agent itself. An answer carries no facts of its own. */
  private readonly agentPids = new Set<number>();

  constructor(
    private readonly ports: ReporterPorts,
    private readonly session: { id: string; agent: string; uid: number },
  ) {}

  envelopes(batch: Observation[]): Envelope[] {
    const out: Envelope[] = [];
    for (const observation of batch) this.report(observation, out);
    return out;
  }

  /** Forgets what has been reported, so that nothing is left out as a repeat of an export that failed. */
  forget(): void {
    this.edges.clear();
    this.refusals.clear();
    this.agentPids.clear();
  }

  private report({ event, exe, by }: Observation, out: Envelope[]): void {
    const { id, agent, uid } = this.session;
    if (event.type === 'start' || event.type === 'end' || event.type === 'step' || event.type === 'copy') return;
    if (event.type === 'fork') {
      const time = new Date(event.timeMs).toISOString();
      const data: Edge = { session_id: id, kind: 'fork', time, src_pid: event.ppid, resource: String(event.pid) };
      out.push({ kind: 'edge', time, uid, data });
      return;
    }

    const stamp: Stamp = {
      eventId: this.ports.eventId(event),
      sessionId: id,
      agent,
      nodeName: this.ports.nodeName,
      exe,
      by,
    };
    const book = event.type === 'operation' ? this.ports.ruleBook(event.generation) : undefined;
    const syscall =
      event.type === 'operation'
        ? operationPayload(event, stamp, book)
        : answerPayload(event, stamp, this.ports.generations()[0]?.set.version ?? '', this.agentPids.has(event.pid));
    const { time } = syscall;
    out.push({ kind: 'syscall', time, uid, data: syscall });

    const edge = edgeOf(syscall, id);
    if (edge && this.isNewEdge(edge, event.timeMs)) out.push({ kind: 'edge', time, uid, data: edge });
    if (event.type !== 'operation') return;

    if (syscall.process === 'agent' && event.action !== 'exit') this.agentPids.add(event.pid);
    else this.agentPids.delete(event.pid);
    for (const alert of alertsOf(event, syscall, stamp, book)) {
      if (!this.repeatsRefusal(alert, event.timeMs)) out.push({ kind: 'alert', time, uid, data: alert });
    }
  }

  private isNewEdge(edge: Edge, timeMs: number): boolean {
    const key = `${edge.kind} ${edge.src_pid} ${edge.resource}`;
    if (this.edges.has(key)) return false;
    this.edges.set(key, timeMs);
    return true;
  }

  private repeatsRefusal({ outcome, policy_name, rule_name, syscall }: Alert, timeMs: number): boolean {
    if (outcome === 'happened' || !syscall) return false;
    const { exe_path, operation, resource, other_path, argv } = syscall;
    const what = JSON.stringify([policy_name, rule_name, outcome, exe_path, operation, resource, other_path, argv]);
    // Hashed, because the arguments alone can take 128 KiB.
    const key = createHash('sha256').update(what).digest('base64');
    const first = this.refusals.get(key);
    if (first !== undefined && Math.abs(timeMs - first) < BURST_MS) return true;
    this.refusals.set(key, timeMs);
    return false;
  }
}
