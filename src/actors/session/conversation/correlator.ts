/** Joins a session's operations to the tool calls that caused them. */
import type { IntentClass, ToolUse } from '../../../model/events';
import type { OperationEvent } from '../../../model/kernel';
import type { Call, Heard, Source } from '../../../model/semantic';
import type { Observation } from '../../../model/session';
import { commandFit, type Evidence, evidenceOf, hostFit, pathFit } from './evidence';
import { CHANGES, mismatchOf, NETWORK } from './mismatch';

/** By the call's own words; by being the only call that could have; as one of several that could have. */
const CONFIDENCE = { named: 1, sole: 0.7, guessed: 0.4 };
const EFFECTS_PER_GROUP = 256;
const OPEN_LIMIT = 256;
/** A call whose result was never seen is given up after an hour. */
const LONGEST_CALL_NS = 3600e9;
const PROCESS_LIMIT = 32_768;

interface Span {
  use: Omit<ToolUse, 'input'>;
  call: Call;
  evidence: Evidence;
  source: Source;
  pid: number;
  timeNs: number;
  /** Processes that were started with its command. */
  claims: number;
  pending?: Group;
}

/** Effects of one call. A call has several groups if it has many effects, or some after its result. */
export interface Group extends Pick<Span, 'use' | 'call' | 'pid'> {
  effects: OperationEvent[];
  /** That of the best joined effect. */
  confidence: number;
  mismatch?: string;
}

interface Link {
  span: Span;
  confidence: number;
}

interface Process {
  /** It is not the agent's own. After an exec that is assumed, until its next operation tells. */
  child: boolean;
  link?: Link;
}

export class Correlator {
  private readonly open = new Map<string, Span>();
  private readonly processes = new Map<number, Process>();
  private readonly unflushed = new Set<Span>();

  constructor(
    private readonly emit: (group: Group) => void,
    private readonly inWorkspace: (path: string) => boolean,
  ) {}

  /** The calls in flight. */
  calls(): Call[] {
    return [...this.open.values()].map(({ call }) => call);
  }

  isChild(pid: number): boolean {
    return this.processes.get(pid)?.child ?? false;
  }

  /** Begins or ends a call's span. A transcript cannot end one that the wire began. */
  hear({ content: { tool_use, tool_result }, tool, source, pid, timeNs }: Heard): void {
    const known = this.open.get((tool_use ?? tool_result)?.id ?? '');
    if (known && (source === 'wire' || known.source === 'transcript')) this.close(known);
    if (!tool_use || tool_use.hosted || !tool || this.open.has(tool_use.id)) return;
    const use = { id: tool_use.id, name: tool_use.name, intent_class: tool_use.intent_class };
    this.open.set(use.id, { use, call: tool.call, evidence: evidenceOf(tool.clues), source, pid, timeNs, claims: 0 });
    if (this.open.size <= OPEN_LIMIT) return;
    const spans = [...this.open.values()];
    this.close(spans.find((span) => span.source === 'transcript') ?? spans[0]!);
  }

  /** Returns the id of the call that caused it, if one did. */
  observe({ event, exe }: Observation): string | undefined {
    if (event.type === 'end') this.flush(Infinity);
    if (event.type === 'fork') this.fork(event.pid, event.ppid);
    if (event.type !== 'operation') return undefined;
    if (event.action === 'exit') {
      this.processes.delete(event.pid);
      return void this.closeWhere(({ pid }) => pid === event.pid);
    }
    const process = this.processes.get(event.pid);
    if (event.action === 'exec') this.exec(event);
    else if (process) process.child = event.facts.includes('child');
    const link = this.linkOf(event);
    if (link) this.add(link, event, exe);
    return link?.span.use.id;
  }

  /** Emits what has gathered since the calls' results, and gives up calls that are too old. */
  flush(nowNs: number): void {
    this.closeWhere(({ timeNs }) => nowNs - timeNs > LONGEST_CALL_NS);
    for (const span of this.unflushed) if (!this.isOpen(span)) this.release(span);
  }

  private closeWhere(isOver: (span: Span) => boolean): void {
    for (const span of this.open.values()) if (isOver(span)) this.close(span);
  }

  private isOpen(span: Span): boolean {
    return this.open.get(span.use.id) === span;
  }

  private close(span: Span): void {
    this.open.delete(span.use.id);
    this.release(span);
  }

  private release(span: Span): void {
    const group = span.pending;
    span.pending = undefined;
    this.unflushed.delete(span);
    if (group) this.emit(group);
  }

  /** What a child starts belongs where the child does. What the agent starts during a call may be that call's. */
  private fork(pid: number, ppid: number): void {
    const parent = this.processes.get(ppid);
    const link = parent?.child || parent?.link ? parent.link : this.likeliest('exec');
    if (this.processes.size < PROCESS_LIMIT) this.processes.set(pid, { child: parent?.child ?? false, link });
  }

  private exec({ pid, argv = [], outcome }: OperationEvent): void {
    const process = this.processes.get(pid) ?? { child: false };
    this.processes.set(pid, process);
    if (outcome !== 'refused') process.child = true;
    if (process.link?.confidence === CONFIDENCE.named) return;
    const link = this.best(commandFit(argv));
    if (link) link.span.claims++;
    process.link = link ?? process.link;
  }

  private linkOf(event: OperationEvent): Link | undefined {
    const { action, resource, facts } = event;
    const inherited = this.processes.get(event.pid)?.link;
    // Without its command as proof, a process that outlives a call is taken for a server that the agent keeps.
    if (inherited && (inherited.confidence === CONFIDENCE.named || this.isOpen(inherited.span))) return inherited;
    if (this.open.size === 0 || facts.includes('upkeep')) return undefined;
    const byAgent = !facts.includes('child');
    if (NETWORK.includes(action)) {
      const named = this.best(hostFit([resource.replace(/:\d+$/, ''), ...(event.hosts ?? [])]));
      return named ?? (byAgent ? this.likeliest('network', true) : undefined);
    }
    if (action !== 'read' && !CHANGES.includes(action)) return undefined;
    const named = [resource, event.otherPath].map((path) => path && this.best(pathFit(path, action === 'mkdir')));
    const link = named[0] || named[1];
    if (link || !byAgent || !this.inWorkspace(resource)) return link || undefined;
    if (action !== 'read') return this.likeliest('write');
    // Agents index and watch their workspace, so only a search that names no place is given a stray read.
    const search = this.likeliest('read', true);
    return search?.span.evidence.paths.length ? undefined : search;
  }

  /** Among equals, the call that has had fewest processes, and then the earliest. */
  private best(fit: (evidence: Evidence) => number): Link | undefined {
    const [first] = [...this.open.values()]
      .map((span) => ({ span, score: fit(span.evidence) }))
      .sort((a, b) => b.score - a.score || a.span.claims - b.span.claims);
    return first?.score ? { span: first.span, confidence: CONFIDENCE.named } : undefined;
  }

  /** A call of this class; or, unless `only`, one that may do anything, or else any. */
  private likeliest(intent: IntentClass, only = false): Link | undefined {
    const spans = [...this.open.values()];
    const suited = spans.filter(({ call }) => call.intents.includes(intent));
    const free = spans.filter(({ call }) => (call.intents[0] ?? 'exec') === 'exec');
    const candidates = (only ? [suited] : [suited, free, spans]).find((list) => list.length > 0) ?? [];
    const span = candidates.find(({ claims }) => claims === 0) ?? candidates[0];
    return span && { span, confidence: candidates.length === 1 ? CONFIDENCE.sole : CONFIDENCE.guessed };
  }

  private add({ span, confidence }: Link, event: OperationEvent, exe: string): void {
    if (event.facts.includes('upkeep')) return;
    const group = (span.pending ??= { use: span.use, call: span.call, pid: span.pid, effects: [], confidence });
    this.unflushed.add(span);
    group.effects.push({ ...event, argv: undefined });
    group.confidence = Math.max(group.confidence, confidence);
    group.mismatch ??= mismatchOf(span.use.intent_class, event, exe);
    if (group.effects.length === EFFECTS_PER_GROUP) this.release(span);
  }
}
