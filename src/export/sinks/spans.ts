/** One session's records as spans, named by OpenTelemetry's GenAI conventions. */
import { type Attributes, SpanKind } from '@opentelemetry/api';
import { growingCache } from '../../model/cache';
import type { Action, Alert, SemanticEvent, SessionView, Time } from '../../model/events';
import { sha256Hex } from '../../model/sha256';

const CALLS_KEPT = 128;
const MESSAGES_KEPT = 8;
const EFFECTS_SHOWN = 64;
const TEXT_LIMIT = 8192;
const NAME_LIMIT = 256;

/** By the API that was spoken. A transcript does not tell it. */
const PROVIDERS = new Map([
  ['anthropic', 'anthropic'],
  ['openai', 'openai'],
  ['gemini', 'gcp.gemini'],
  ['bedrock', 'aws.bedrock'],
]);

export interface SpanData {
  traceId: string;
  spanId: string;
  parentId?: string;
  name: string;
  kind?: SpanKind;
  start: Time;
  end: Time;
  attributes: Attributes;
  /** What went wrong, if anything did. */
  error?: string;
}

interface Message {
  role: string;
  parts: { type: 'text'; content: string }[];
}

type Draft = Omit<SpanData, 'traceId'>;

/** Ids follow from the session's and the event's own, so a trace goes on across a restart of the daemon. */
const spanIdOf = (key: string): string => sha256Hex(key).slice(0, 16);

/** A slice would keep the whole string alive, so this copies. */
const cut = (text: string, limit = TEXT_LIMIT): string =>
  text.length > limit ? `${Buffer.from(text.slice(0, limit)).toString()}…` : text;

export class SessionTrace {
  ended = false;
  private readonly rootId: string;
  /** By the call's id. An answered call stays a while, as the parent of its effects and alerts. */
  private readonly calls = growingCache<string, { spanId: string; open?: Draft }>(CALLS_KEPT, ({ open }) => {
    if (open) this.finish({ ...open, attributes: { ...open.attributes, 'agentknox.unanswered': true } });
  });
  private asked?: { time: Time; model?: string };
  private input: Message[] = [];
  private output: Message[] = [];

  constructor(
    private readonly id: string,
    private readonly withContent: boolean,
    private readonly emit: (span: SpanData) => void,
  ) {
    this.rootId = spanIdOf(id);
  }

  hear(event: SemanticEvent): void {
    const shown = this.withContent && !event.redacted;
    if (event.kind === 'prompt' || event.kind === 'tool_result') this.asked = { time: event.time, model: event.model };
    if (event.kind === 'tool_use') this.call(event, shown);
    else if (event.kind === 'tool_result') this.answer(event, shown);
    else if (event.kind === 'usage') this.chat(event);
    else if (shown && event.text && (event.kind === 'prompt' || event.kind === 'assistant')) {
      const messages = event.kind === 'prompt' ? this.input : this.output;
      messages.push({ role: event.role ?? 'assistant', parts: [{ type: 'text', content: cut(event.text) }] });
      if (messages.length > MESSAGES_KEPT) messages.shift();
    }
  }

  act({ action_id, time, tool_use_id, effects, mismatch = false }: Action): void {
    const shown = effects.slice(0, EFFECTS_SHOWN).map((one) => cut(`${one.operation} ${one.resource}`, 1024));
    this.finish({
      ...{ spanId: spanIdOf(action_id), parentId: this.parentOf(tool_use_id), name: 'effects', start: time, end: time },
      attributes: {
        'agentknox.effects': shown,
        'agentknox.effect_count': effects.length,
        'agentknox.mismatch': mismatch,
      },
    });
  }

  alert(alert: Alert): void {
    const { alert_id, time, rule_name, policy_name, outcome, syscall } = alert;
    this.finish({
      spanId: spanIdOf(JSON.stringify([alert_id, policy_name, rule_name])),
      parentId: this.parentOf(alert.semantic?.tool_use?.id ?? alert.action?.tool_use_id),
      ...{ name: `alert ${rule_name}`, start: time, end: time },
      error: outcome === 'refused' || outcome === 'killed' ? outcome : undefined,
      attributes: {
        'agentknox.alert_id': alert_id,
        'agentknox.policy': policy_name,
        'agentknox.rule': rule_name,
        'agentknox.effect': alert.effect,
        'agentknox.outcome': outcome,
        'agentknox.operation': syscall?.operation,
        'agentknox.resource': syscall?.resource,
        'process.pid': syscall?.host_pid,
      },
    });
  }

  end(session: SessionView): void {
    this.ended = true;
    this.finish({
      ...{ spanId: this.rootId, name: `invoke_agent ${session.agent}`, start: session.start_time },
      end: session.end_time,
      error: session.posture === 'killed' ? 'killed' : undefined,
      attributes: {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.agent.name': session.agent,
        'gen_ai.provider.name': PROVIDERS.get(session.provider ?? ''),
        'user.name': session.user,
        'process.pid': session.root_pid,
        'agentknox.workspace': session.workspace,
        'agentknox.coverage': session.coverage,
        'agentknox.blocks': session.blocks,
        'agentknox.tainted': session.tainted ?? false,
      },
    });
  }

  /** Sends the calls whose result never came. */
  flush(): void {
    this.calls.clear();
  }

  private parentOf(callId: string | undefined): string {
    return (callId !== undefined && this.calls.get(cut(callId, NAME_LIMIT))?.spanId) || this.rootId;
  }

  private call({ event_id, time, tool_use: use }: SemanticEvent, shown: boolean): void {
    if (!use) return;
    const [id, name, spanId] = [cut(use.id, NAME_LIMIT), cut(use.name, NAME_LIMIT), spanIdOf(event_id)];
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.call.id': id,
      'gen_ai.tool.call.arguments': shown && use.input ? cut(JSON.stringify(use.input)) : undefined,
      'agentknox.intent_class': use.intent_class,
    };
    const open = { spanId, parentId: this.rootId, name: `execute_tool ${name}`, start: time, end: time, attributes };
    this.calls.set(id, { spanId, open });
  }

  private answer({ time, text, tool_result: result }: SemanticEvent, shown: boolean): void {
    const call = result && this.calls.get(cut(result.id, NAME_LIMIT));
    if (!call?.open) return;
    const attributes = { ...call.open.attributes, 'gen_ai.tool.call.result': shown && text ? cut(text) : undefined };
    this.finish({ ...call.open, end: time, attributes });
    call.open = undefined;
  }

  /** The token count closes a reply, which began with the last prompt or result that was sent. */
  private chat({ event_id, time, provider = '', model: given, tokens_in, tokens_out }: SemanticEvent): void {
    const [requested, replied] = [this.asked?.model, given].map((name) => name && cut(name, NAME_LIMIT));
    const model = requested ?? replied;
    // The conventions require a reason, which the decoders do not keep.
    const output = this.output.map((message) => ({ ...message, finish_reason: 'unknown' }));
    this.finish({
      ...{ spanId: spanIdOf(event_id), parentId: this.rootId, start: this.asked?.time ?? time, end: time },
      name: model ? `chat ${model}` : 'chat',
      kind: SpanKind.CLIENT,
      attributes: {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': PROVIDERS.get(provider),
        'gen_ai.request.model': requested,
        'gen_ai.response.model': replied,
        'gen_ai.usage.input_tokens': tokens_in,
        'gen_ai.usage.output_tokens': tokens_out,
        'gen_ai.input.messages': this.input.length > 0 ? JSON.stringify(this.input) : undefined,
        'gen_ai.output.messages': output.length > 0 ? JSON.stringify(output) : undefined,
      },
    });
    this.asked = undefined;
    this.input = [];
    this.output = [];
  }

  private finish(span: Draft): void {
    const attributes = { 'gen_ai.conversation.id': this.id, 'error.type': span.error, ...span.attributes };
    this.emit({ ...span, traceId: this.id.replaceAll('-', ''), attributes });
  }
}
