/** Checks what a sender offers, and finds the labels in it. */
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import type { IngestRequest } from '../control/fleet-protocol';
import type { WireEnvelope } from '../control/protocol';
import type { Heartbeat } from '../model/fleet';
import { Refusal } from '../model/refusal';
import { BACKENDS } from '../model/verdict';
import type { EventRow } from './database';

const NAME_LENGTH = 256;
const HEARTBEAT_BYTES = 64 * 1024;

export interface Offered extends EventRow {
  /** Zero from a sender that does not number its events. */
  number: bigint;
  /** For a state change, the session after it, as JSON. */
  view?: string;
}

export interface Batch {
  source: string;
  logId: string;
  events: Offered[];
  gaps: { first: bigint; last: bigint }[];
  heartbeat: string | null;
}

const count = z.int().nonnegative();
const names = z.array(z.string());
const heartbeatSchema: z.ZodType<Heartbeat> = z.looseObject({
  version: z.string(),
  started: z.string(),
  backend: z.enum(BACKENDS),
  canary: z.looseObject({ passed: z.boolean(), detail: z.string() }),
  dry_run: z.boolean(),
  scope: z.string().optional(),
  policy_version: z.string(),
  rules: count,
  policy_errors: count,
  exceptions: count.optional(),
  never_loaded: names.optional(),
  capture: z.boolean().optional(),
  detects: names.optional(),
  misses: names.optional(),
  log_fault: z.string().optional(),
  sessions: count,
  blocks: z.record(z.string(), count).optional(),
  losses: z.record(z.string(), count),
  forward_error: z.string().optional(),
  interval_ms: count,
  stopping: z.boolean().optional(),
});

export const invalid = (message: string): Refusal => new Refusal('invalid', message);

/** Text in the form that both stores can hold and index. A filter is put in the same form. */
export function label(value: unknown): string | null {
  if (typeof value !== 'string' || value === '') return null;
  return value.slice(0, NAME_LENGTH).replace(/[\0\p{Cs}]/gu, '\ufffd');
}

function name(what: string, value: string): string {
  if (value === '') throw invalid(`${what} is empty`);
  if (label(value) !== value) throw invalid(`${what} is longer than ${NAME_LENGTH} characters, or holds a zero byte`);
  return value;
}

function parse(what: string, bytes: Buffer): { json: string; value: unknown } {
  if (!isUtf8(bytes)) throw invalid(`${what} is not UTF-8`);
  const json = bytes.toString();
  try {
    return { json, value: JSON.parse(json) };
  } catch {
    throw invalid(`${what} is not JSON`);
  }
}

const fieldsOf = (value: unknown): Record<string, unknown> => Object(value) as Record<string, unknown>;

function offered(envelope: WireEnvelope, index: number, number: bigint, nowNs: bigint): Offered {
  const kind = name(`the kind of event ${index + 1}`, envelope.kind);
  const { json, value } = parse(`the data of event ${index + 1}`, envelope.data);
  const payload = fieldsOf(value);
  const session = fieldsOf(payload.session);
  return {
    number,
    kind,
    json,
    timeNs: BigInt(envelope.time_unix_nano) || nowNs,
    session: label(payload.session_id ?? session.session_id),
    agent: label(payload.agent ?? session.agent),
    // BoanLab's daemon names the rule only in the reason.
    rule: label(payload.rule_name ?? /^rule "(.*?)" matched/.exec(label(payload.reason) ?? '')?.[1]),
    view: kind === 'state' && typeof session.id === 'string' ? JSON.stringify(session) : undefined,
  };
}

function heartbeatOf(bytes: Buffer): string | null {
  if (bytes.length === 0) return null;
  if (bytes.length > HEARTBEAT_BYTES) throw invalid(`the heartbeat is larger than ${HEARTBEAT_BYTES} bytes`);
  const { json, value } = parse('the heartbeat', bytes);
  const issue = heartbeatSchema.safeParse(value).error?.issues[0];
  if (issue) throw invalid(`the heartbeat's ${issue.path.join('.')}: ${issue.message}`);
  return json;
}

/** Throws a `Refusal` that names the first fault. */
export function batchOf(request: IngestRequest, nowNs: bigint): Batch {
  const source = name('the source', request.source);
  const numbers = request.numbers.map(BigInt);
  const gaps = request.gaps.map(({ first, last }) => ({ first: BigInt(first), last: BigInt(last) }));
  const numbered = request.log_id !== '' || numbers.length + gaps.length > 0;
  if (numbered && numbers.length !== request.events.length) throw invalid('each event needs one number');
  if (numbers.some((number, index) => number <= (numbers[index - 1] ?? 0n))) throw invalid('numbers must rise from 1');
  if (gaps.some(({ first, last }, index) => first > last || first <= (gaps[index - 1]?.last ?? 0n))) {
    throw invalid('gaps must rise from 1');
  }
  return {
    source,
    logId: numbered ? name('log_id', request.log_id) : '',
    events: request.events.map((envelope, index) => offered(envelope, index, numbers[index] ?? 0n, nowNs)),
    gaps,
    heartbeat: heartbeatOf(request.heartbeat),
  };
}
