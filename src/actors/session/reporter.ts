import { createHash } from 'node:crypto';
import { growingCache } from '../../model/cache';
import type { Alert, Edge, Envelope } from '../../model/events';
import type { Observation } from '../../model/session';
import { alertsOf, answerPayload, edgeOf, operationPayload, type Stamp } from './payloads';
import type { SessionPorts } from '../ports';

/** Identical refusals within this long of the first raise one alert. */
const BURST_MS = 1000;
/** Past this many, the oldest edge or refusal is forgotten and may be reported again. */
const REMEMBERED = 2048;

export type ReporterPorts = Pick<SessionPorts, 'eventId' | 'nodeName' | 'ruleBook' | 'generations'>;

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

  /** Frees what only a live session needs. */
  forget(): void {
    this.edges.clear();
    this.refusals.clear();
    this.agentPids.clear();
  }

  private report({ event, exe, by }: Observation, out: Envelope[]): void {
    const { id, agent, uid } = this.session;
    if (event.type === 'start' || event.type === 'end' || event.type === 'step') return;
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
