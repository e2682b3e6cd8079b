/** What was said, and what came of it, in the exported shapes. */
import type { Action, Alert, Edge, SemanticContent, SemanticEvent } from '../../../model/events';
import type { KernelEvent } from '../../../model/kernel';
import type { Heard } from '../../../model/semantic';
import { categoryOf } from '../payloads';
import type { Group } from './correlator';
import { NETWORK } from './mismatch';

/** The most that an event carries of one text, input or statement, in characters. */
export const EXPORT_LIMIT = 128 * 1024;
const VALUE_LIMIT = 1024;
const NAME_LIMIT = 256;

export interface Speaker {
  id: string;
  agent: string;
  cgroupId: number;
}

/** A slice would keep the whole string alive, so this copies. */
function cut(text: string, limit: number): string {
  return text.length > limit ? Buffer.from(text.slice(0, limit)).toString() : text;
}

/** Past the limit, long strings are cut; and if that is not enough, the input or parameters are left out. */
function bounded(content: SemanticContent): SemanticContent & { truncated?: true } {
  if (JSON.stringify(content).length <= EXPORT_LIMIT) return content;
  const shorten = (value: SemanticContent, limit: number): string =>
    JSON.stringify(value, (key, inner: unknown) =>
      typeof inner === 'string' ? cut(inner, key === 'stmt_redacted' ? EXPORT_LIMIT / 2 : limit) : inner,
    );
  const { text, ...rest } = content;
  let json = shorten(rest, VALUE_LIMIT);
  if (json.length > EXPORT_LIMIT) {
    const tool_use = rest.tool_use && { ...rest.tool_use, input: undefined };
    json = shorten({ ...rest, tool_use, mcp_params: undefined }, NAME_LIMIT);
  }
  return { ...(JSON.parse(json) as SemanticContent), text: text && cut(text, EXPORT_LIMIT), truncated: true };
}

export function semanticPayload(
  heard: Heard,
  speaker: Speaker,
  { eventId, timeMs, redacted }: { eventId: string; timeMs: number; redacted: boolean },
): SemanticEvent {
  return {
    event_id: eventId,
    time: new Date(timeMs).toISOString(),
    timestamp_ns: heard.source === 'wire' ? heard.timeNs : Math.round(timeMs) * 1e6,
    session_id: speaker.id,
    agent: speaker.agent,
    host_pid: heard.pid,
    cgroup_id: speaker.cgroupId,
    ...bounded(heard.content),
    redacted,
  };
}

export function semanticEdge(event: SemanticEvent): Edge | undefined {
  const { kind, session_id, time, host_pid, event_id, tool_use, db_query } = event;
  if (kind !== 'tool_use' && kind !== 'db_query') return undefined;
  const resource = tool_use?.name ?? db_query?.table ?? db_query?.endpoint;
  return { session_id, kind, time, src_pid: host_pid, resource, ref_event: event_id };
}

/** The labels that the effects brought on the session, or carried onto the network. */
function labelsOf({ effects }: Group): string[] {
  const labels = effects.flatMap(({ action, facts, tainted, secret }) => {
    if (!NETWORK.includes(action)) return secret ? ['sensitive', 'user-unseen'] : tainted;
    const held = facts.filter((fact) => fact === 'sensitive' || fact === 'user-unseen');
    return held.length > 0 ? [...held, 'data-flow'] : [];
  });
  return [...new Set(labels)];
}

export function actionPayload(group: Group, sessionId: string, eventId: (event?: KernelEvent) => string): Action {
  const { use, effects, mismatch, confidence } = group;
  const taint = labelsOf(group);
  return {
    action_id: eventId(),
    session_id: sessionId,
    host_pid: group.pid,
    time: new Date(effects[0]!.timeMs).toISOString(),
    tool_use_id: cut(use.id, VALUE_LIMIT),
    tool_name: cut(use.name, VALUE_LIMIT),
    intent_class: use.intent_class,
    effects: effects.map((event) => ({
      category: categoryOf(event.action),
      operation: event.action,
      resource: event.resource,
      event_id: eventId(event),
    })),
    ...(taint.length > 0 && { taint }),
    ...(mismatch && { mismatch: true, mismatch_reason: mismatch }),
    confidence,
  };
}

export type Trigger = { semantic: SemanticEvent } | { action: Action };

/** The keys of an alert that come from what set it off. */
export function triggerKeys(trigger: Trigger): Pick<Alert, 'alert_id' | 'time' | 'semantic' | 'action'> {
  return 'semantic' in trigger
    ? { alert_id: trigger.semantic.event_id, time: trigger.semantic.time, ...trigger }
    : { alert_id: trigger.action.action_id, time: trigger.action.time, ...trigger };
}
