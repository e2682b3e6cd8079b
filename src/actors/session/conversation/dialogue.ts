/** What one session says and hears: exported, joined to its effects, and judged. It outlives a crash of the actor. */
import type { CaptureReport, QueryRefusal } from '../../../model/attachment';
import type { Direction } from '../../../model/capture';
import type { Envelope, SemanticEvent, TaintLabel } from '../../../model/events';
import type { OperationEvent } from '../../../model/kernel';
import type { Marker } from '../../../model/operation';
import type { Call, Heard, Message, Source } from '../../../model/semantic';
import type { Observation } from '../../../model/session';
import { ruleAt } from '../payloads';
import type { SessionPorts } from '../../ports';
import { Correlator, type Group } from './correlator';
import { CoverageMeter } from './coverage';
import type { Host } from './host';
import { Judge } from './judge';
import { Mentions } from './mentions';
import { actionPayload, monotonicNs, semanticEdge, semanticPayload } from './payloads';
import { Screen } from './screen';

export class Dialogue {
  /** For the session's view. */
  readonly tally: { provider?: string; wire_intents?: number } = {};
  /** How often something said could not be read. */
  gaps = 0;
  private readonly meter = new CoverageMeter();
  private readonly mentions = new Mentions();
  private readonly markers = new Map<Marker, number>();
  /** The agent can forge these, so they count only for what a transcript says next. */
  private readonly recalledMarkers = new Map<Marker, number>();
  private readonly judge: Judge;
  private readonly screen: Screen;
  private readonly correlator = new Correlator(
    (group) => this.onGroup(group),
    (path) => this.inWorkspace(path),
  );

  constructor(
    private readonly ports: SessionPorts,
    private readonly host: Host,
  ) {
    this.judge = new Judge(ports, host);
    this.screen = new Screen(ports, host);
  }

  /** A message to the model and one from it have been read. */
  get heardBothWays(): boolean {
    return this.meter.heardBothWays;
  }

  /** The tool calls in flight. */
  calls(): Call[] {
    return this.correlator.calls();
  }

  /** Resolves once all that was said so far has been judged. */
  idle(): Promise<void> {
    return this.judge.idle();
  }

  hear(heard: Heard): void {
    const { content, source, tool, typed, pid, timeNs } = heard;
    const idle = this.calls().length === 0;
    // During a call, or from a nested agent, a prompt is the model's own.
    if (typed && idle && !this.correlator.isChild(pid)) this.mentions.onPrompt(typed);
    const query = content.db_query && { ...content.db_query, stmt_redacted: undefined };
    const said = { provider: content.provider, call: tool?.call, mcpMethod: content.mcp_method, query };
    const message = this.messageOf(said, this.host.snapshot.context.taint, timeNs, source);
    message.standing = this.screen.standingOf(heard, message);
    if (tool && message.standing) tool.call.standing = message.standing;
    if (content.tool_use ?? content.tool_result) {
      this.correlator.hear(heard);
      this.rearm();
    }
    if (source === 'wire') {
      this.tally.provider = content.provider ?? this.tally.provider;
      this.tally.wire_intents = (this.tally.wire_intents ?? 0) + 1;
    }

    const semantic = this.export(heard);
    const submitted = this.judge.submit({ message, trigger: { semantic }, stepsCharts: source === 'wire' });
    if (!submitted) this.onTrouble('too much was said to judge', 'send');
    for (const marker of query ? ['query' as const] : (tool?.call.intents ?? [])) {
      (source === 'wire' ? this.markers : this.recalledMarkers).set(marker, timeNs);
      if (source === 'wire') this.ports.kernel.mark(this.session, marker);
    }
  }

  observe(batch: Observation[]): void {
    const before = this.calls().length;
    for (const observation of batch) {
      if (observation.event.type === 'operation') this.note(observation.event);
      this.correlator.observe(observation);
    }
    if (this.calls().length !== before) this.rearm();
  }

  /** The kernel has stopped a query, and its bytes will not come. */
  onRefusal({ pid, timeNs, generation, rule, outcome, ...db_query }: QueryRefusal): void {
    const content = { kind: 'db_query', db_query } as const;
    const semantic = this.export({ content, source: 'wire', pid, timeNs, repeated: false });
    const entry = ruleAt(this.ports.ruleBook(generation), rule, 'Block');
    this.judge.alert({ semantic }, entry, outcome);
    if (outcome === 'dry-run') return;
    this.judge.refusals.note(pid, timeNs);
    this.host.attempt((actor) => actor.send({ type: 'REFUSED' }, 'a query was refused'));
    if (entry.effect === 'Kill') this.host.command((actor) => actor.kill('a Kill rule matched'));
  }

  onCapture(report: CaptureReport): void {
    this.meter.report = report;
    const { plan, tampered } = report;
    this.host.attempt((actor) => actor.send({ type: 'IDENTIFIED', plan, tampered }, 'a program was not known'));
    this.measure();
  }

  onChunk(): void {
    this.meter.onChunk();
  }

  onUnderstood(direction: Direction): void {
    this.meter.onUnderstood(direction);
    this.measure();
  }

  onTrouble(cause: string, direction: Direction): void {
    this.gaps++;
    this.meter.onTrouble(cause, direction);
    this.measure();
  }

  onUntaint(): void {
    this.mentions.reset();
  }

  /** To be called every few seconds. */
  tick(nowNs = monotonicNs()): void {
    const before = this.calls().length;
    this.correlator.flush(nowNs);
    if (this.calls().length !== before) this.rearm();
    this.measure(nowNs);
  }

  private get session(): Host['snapshot']['context']['session'] {
    return this.host.snapshot.context.session;
  }

  private rearm(): void {
    this.host.attempt((actor) => actor.followCalls());
  }

  private measure(nowNs = monotonicNs()): void {
    const { coverage, cause } = this.meter.read(nowNs);
    const { value, context } = this.host.snapshot;
    if (value.lifecycle === 'ended' || (coverage === value.coverage && cause === context.coverageCause)) return;
    this.host.attempt((actor) => actor.send({ type: 'COVERAGE', coverage, cause }, cause ?? 'its traffic is read'));
  }

  private note(event: OperationEvent): void {
    const { action, facts, resource, timeNs } = event;
    this.markers.set(action, timeNs);
    if (action === 'connect' && facts.includes('upkeep') && !resource.endsWith(':53'))
      this.meter.onModelConnect(timeNs);
    const named = this.mentions.onRead(event);
    if (named) this.ports.kernel.vouch(this.session, named);
  }

  private inWorkspace(path: string): boolean {
    const roots = this.host.snapshot.context.profile?.roots ?? [];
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

  private export(heard: Heard): SemanticEvent {
    const { redact } = this.ports;
    const shown = redact ? { ...heard, content: redact(heard.content, heard.source) } : heard;
    let data = semanticPayload(shown, this.session, this.ports.eventId(), redact !== undefined);
    const kept = data.truncated && !heard.repeated ? this.ports.keepBody?.(shown.content, this.session.uid) : undefined;
    if (kept) {
      const whole = { ...shown, content: kept.content };
      data = { ...semanticPayload(whole, this.session, data.event_id, data.redacted), body: kept.handle };
    }
    const base = { time: data.time, uid: this.session.uid };
    const edge = semanticEdge(data);
    const envelopes: Envelope[] = [{ kind: 'semantic', ...base, data }];
    if (edge) envelopes.push({ kind: 'edge', ...base, data: edge });
    if (!heard.repeated) this.ports.publish(envelopes);
    return data;
  }

  private onGroup(group: Group): void {
    const action = actionPayload(group, this.session.id, this.ports.eventId);
    this.ports.publish([{ kind: 'action', time: action.time, uid: this.session.uid, data: action }]);
    const exposed = group.effects.some(({ tainted }) => tainted.length > 0);
    if (!exposed && !action.mismatch) return;
    const taint = exposed ? (this.ports.kernel.session(this.session)?.taint ?? this.host.snapshot.context.taint) : [];
    this.judge.submit({
      message: this.messageOf({ call: group.call, standing: group.call.standing }, taint, monotonicNs()),
      trigger: { action },
    });
  }
}
