/** What one session says and hears: decoded, exported, joined to its effects, and judged. */
import type { CaptureReport, QueryRefusal } from '../../../model/attachment';
import type { Chunk, Direction } from '../../../model/capture';
import type { Envelope, SemanticEvent, TaintLabel } from '../../../model/events';
import type { OperationEvent } from '../../../model/kernel';
import type { Marker, Message } from '../../../model/operation';
import type { Call, Heard, Source } from '../../../model/semantic';
import type { Observation } from '../../../model/session';
import { SESSION_BYTES } from '../../../sensors/conversation';
import { Budget } from '../../../sensors/protocols/limits';
import type { Arming } from '../arming';
import type { Charts } from '../charts';
import { ruleAt } from '../payloads';
import type { Exposures } from '../secrets/exposures';
import type { Self } from '../self';
import type { Undo } from '../undo';
import { Correlator, type Group } from './correlator';
import { CoverageMeter } from './coverage';
import { Decoder } from './decoder';
import { Judge } from './judge';
import { Mentions } from './mentions';
import { actionPayload, semanticEdge, semanticPayload } from './payloads';
import { Screen } from './screen';
import { Transcripts, type SharedTranscripts } from './transcripts';

/** The little that all sessions' conversations have in common. */
export interface Shared {
  /** What the unfinished messages of all sessions may hold. */
  budget: Budget;
  transcripts: SharedTranscripts;
}

export function createShared(nowMs: number): Shared {
  return { budget: new Budget(4 * SESSION_BYTES), transcripts: { sinceMs: nowMs, followed: new Set() } };
}

/** Returns a function that builds the value until that succeeds, and then lets go of what it was built from. */
function lazily<T>(build: (() => T) | undefined): () => T {
  let value: T;
  return () => {
    if (build) [value, build] = [build(), undefined];
    return value;
  };
}

export class Conversation {
  /** For the session's view. */
  readonly tally: { provider?: string; wire_intents?: number } = {};
  readonly decoder: Decoder;
  readonly judge: Judge;
  readonly transcripts: Transcripts;
  private readonly meter = new CoverageMeter();
  private readonly mentions = new Mentions();
  private readonly markers = new Map<Marker, number>();
  /** The agent can forge these, so they count only for what a transcript says next. */
  private readonly recalledMarkers = new Map<Marker, number>();
  private readonly screen: Screen;
  private readonly correlator = new Correlator(
    (group) => this.onGroup(group),
    (path) => this.inWorkspace(path),
  );

  constructor(
    private readonly self: Self,
    private readonly arming: Arming,
    charts: Charts,
    private readonly undo: Undo,
    private readonly exposures: Exposures,
    shared: Shared,
  ) {
    this.screen = new Screen(self);
    this.judge = new Judge(self, charts, (cause) => this.onLost(cause));
    this.transcripts = new Transcripts(self, shared.transcripts, this.meter);
    this.decoder = new Decoder(self, {
      budget: shared.budget,
      onContent: (heard) => self.send({ type: 'heard', heard }),
      onTrouble: (cause, direction) => this.onTrouble(cause, direction),
      onUnderstood: (direction) => {
        this.meter.onUnderstood(direction);
        this.measure();
      },
    });
  }

  /** The tool calls in flight. */
  calls(): Call[] {
    return this.correlator.calls();
  }

  onChunk(chunk: Chunk): void {
    if (this.self.ended) return;
    if (chunk.channel !== 'stdio') this.meter.onChunk();
    this.decoder.feed(chunk);
  }

  /** A call's rules are armed before anything else is done about it, since its tool is about to start. */
  onHeard(heard: Heard): void {
    const { effects, ports, key, snapshot } = this.self;
    const { content, source, tool, typed, pid, timeNs } = heard;
    // During a call, or from a nested agent, a prompt is the model's own.
    const isUsers = this.calls().length === 0 && !this.correlator.isChild(pid);
    if (typed && isUsers) this.mentions.onPrompt(typed);
    const query = content.db_query && { ...content.db_query, stmt_redacted: undefined };
    const said = { provider: content.provider, call: tool?.call, mcpMethod: content.mcp_method, query };
    const message = this.messageOf(said, snapshot.context.taint, timeNs, source);
    const { standing, ruling, request } = this.screen.check(heard, message);
    message.standing = standing;
    if (tool && standing) tool.call.standing = standing;
    if (content.tool_use ?? content.tool_result) {
      this.correlator.hear(heard);
      this.armCalls();
    }
    for (const marker of query ? ['query' as const] : (tool?.call.intents ?? [])) {
      (source === 'wire' ? this.markers : this.recalledMarkers).set(marker, timeNs);
      if (source === 'wire') effects.retry(() => ports.kernel.mark(key, marker));
    }
    if (source === 'wire') {
      this.tally.provider = content.provider ?? this.tally.provider;
      this.tally.wire_intents = (this.tally.wire_intents ?? 0) + 1;
    }

    effects.attempt(() => this.undo.hear(heard, isUsers));
    effects.attempt(() => this.exposures.hear(heard, isUsers));
    if (request) this.self.raise({ type: 'ASKED', request });
    if (standing && request) standing.approval = request.approval_id;
    const semantic = this.export(heard);
    this.judge.submit({ message, ruling, origin: source, pid, timeNs, trigger: () => ({ semantic: semantic() }) });
  }

  observe(batch: Observation[]): void {
    const before = this.calls().length;
    for (const observation of batch) {
      if (observation.event.type === 'operation') this.note(observation.event);
      this.undo.observe(observation.event, this.correlator.observe(observation));
    }
    if (this.calls().length !== before) this.armCalls();
  }

  /** The kernel has stopped a query, and its bytes will not come. */
  onQueryRefused({ pid, timeNs, generation, rule, outcome, ...db_query }: QueryRefusal): void {
    const entry = ruleAt(this.self.ports.ruleBook(generation), rule, 'Block');
    const content = { kind: 'db_query', db_query } as const;
    const semantic = this.export({ content, source: 'wire', pid, timeNs, repeated: false });
    this.judge.alert(() => ({ semantic: semantic() }), entry, outcome);
    if (outcome === 'dry-run') return;
    this.judge.onQueryRefused(pid, timeNs);
    this.self.raise({ type: 'REFUSED', count: 1 });
    if (entry.effect === 'Kill') this.self.raise({ type: 'KILL', cause: 'a Kill rule matched' });
  }

  onProbes(report: CaptureReport): void {
    this.meter.report = report;
    const { plan, tampered } = report;
    this.self.raise({ type: 'IDENTIFIED', plan, tampered, cause: 'a program was not known' });
    this.measure();
  }

  /** Something that was said will never be judged. */
  onLost(cause: string): void {
    this.self.effects.lose(1);
    this.onTrouble(cause, 'send');
  }

  onUntaint(): void {
    this.mentions.reset();
  }

  tick(): void {
    const before = this.calls().length;
    this.correlator.flush(this.self.ports.clock.monotonicNs());
    if (this.calls().length !== before) this.armCalls();
    this.measure();
  }

  /** Reads and judges what is left, once the session has ended. Never rejects. */
  async finish(): Promise<void> {
    this.self.effects.attempt(() => this.correlator.flush(Infinity));
    const transcripts = this.transcripts.textFiles();
    await this.transcripts.finish();
    await this.exposures.erase(transcripts);
    await this.judge.idle();
    this.self.effects.attempt(() => this.decoder.close());
  }

  stop(): void {
    this.judge.stop();
    this.transcripts.release();
    this.decoder.close();
  }

  private onTrouble(cause: string, direction: Direction): void {
    this.transcripts.onGap();
    this.meter.onTrouble(cause, direction);
    this.measure();
  }

  private armCalls(): void {
    this.self.effects.retry(() => this.arming.followCalls());
  }

  private measure(): void {
    const { self } = this;
    self.effects.retry(() => {
      const { coverage, cause } = this.meter.read(self.ports.clock.monotonicNs());
      const { value, context } = self.snapshot;
      const changed = coverage !== value.coverage || cause !== context.coverageCause;
      if (changed && !self.ended) self.raise({ type: 'COVERAGE', coverage, cause });
    });
  }

  private note(event: OperationEvent): void {
    const { effects, ports, key } = this.self;
    const { action, facts, resource, pid, timeNs } = event;
    this.markers.set(action, timeNs);
    if (action === 'connect' && facts.includes('upkeep') && !resource.endsWith(':53'))
      this.meter.onModelConnect(timeNs);
    if (action === 'write') this.transcripts.notice(event);
    if (action === 'exit') this.decoder.closeProcess(pid);
    const named = this.mentions.onRead(event);
    if (named) effects.retry(() => ports.kernel.vouch(key, named));
  }

  private inWorkspace(path: string): boolean {
    const roots = this.self.snapshot.context.profile?.roots ?? [];
    return (
      !path.includes('/.git/') &&
      roots.some((root) => root.kind === 'workspace' && `${path}/`.startsWith(`${root.path}/`))
    );
  }

  private messageOf(said: Omit<Message, 'taint'>, taint: TaintLabel[], timeNs: number, source?: Source): Message {
    const markers = [...this.markers, ...(source === 'transcript' ? this.recalledMarkers : [])];
    const oldestFirst = markers.sort(([, a], [, b]) => a - b);
    const since = Object.fromEntries(oldestFirst.map(([marker, at]) => [marker, Math.max(0, timeNs - at)]));
    return { ...said, taint, since };
  }

  /** Exports what was heard. The record is built on demand, so that a verdict never depends on building it. */
  private export(heard: Heard): () => SemanticEvent {
    const record = lazily(this.recordOf.bind(this, heard));
    if (heard.repeated) return record;
    this.self.effects.report(1, () => {
      const data = record();
      const base = { time: data.time, uid: this.self.key.uid };
      const edge = semanticEdge(data);
      const envelopes: Envelope[] = [{ kind: 'semantic', ...base, data }];
      return edge ? [...envelopes, { kind: 'edge', ...base, data: edge }] : envelopes;
    });
    return record;
  }

  private recordOf(heard: Heard): SemanticEvent {
    const { key, ports } = this.self;
    const { redact, clock } = ports;
    const timeMs = clock.now() - (clock.monotonicNs() - heard.timeNs) / 1e6;
    const shown = redact ? { ...heard, content: redact(heard.content, heard.source) } : heard;
    const stamp = { eventId: ports.eventId(), timeMs, redacted: redact !== undefined };
    const data = semanticPayload(shown, key, stamp);
    const kept = data.truncated && !heard.repeated ? ports.keepBody?.(shown.content, key.uid) : undefined;
    return kept ? { ...semanticPayload({ ...shown, content: kept.content }, key, stamp), body: kept.handle } : data;
  }

  /** Exports what a call did, and has it judged again if that exposed a secret or did not fit the call. */
  private onGroup(group: Group): void {
    const { effects, ports, key } = this.self;
    const { call, pid, mismatch } = group;
    const action = lazily(() => actionPayload(group, key.id, ports.eventId));
    effects.report(1, () => [{ kind: 'action', time: action().time, uid: key.uid, data: action() }]);
    const exposed = group.effects.some(({ tainted }) => tainted.length > 0);
    if (!exposed && !mismatch) return;
    effects.retry(() => {
      const taint = exposed ? (ports.kernel.session(key)?.taint ?? this.self.snapshot.context.taint) : [];
      const timeNs = ports.clock.monotonicNs();
      const message = this.messageOf({ call, standing: call.standing }, taint, timeNs);
      this.judge.submit({ message, origin: 'effects', pid, timeNs, mismatch, trigger: () => ({ action: action() }) });
    }, 1);
  }
}
