/** Turns the rings' bytes into typed events. */
import { catalog } from '../agents/catalog';
import { addressText } from '../model/address';
import type { Note } from '../model/events';
import { GUARDS, type KernelEvent, type OperationEvent } from '../model/kernel';
import { ACTIONS } from '../model/operation';
import { NO_RULE } from '../model/tables';
import { EFFECTS, type Verdict } from '../model/verdict';
import { CONTENT_BIT, EVENT, FLAG, STEP } from '../model/generated/bpf';
import { CONTENTS } from '../model/secrets';
import {
  EVENT_TYPES,
  factsOf,
  FORMS,
  memberAt,
  OUTCOMES,
  readIdentity,
  readPosition,
  readWide,
  taintOf,
} from '../model/wire';
import { parseDnsAnswer } from './name-service';

const { at } = EVENT;

const NOTES: [flag: number, Note][] = [
  [FLAG.UNTRUSTED, 'untrusted'],
  [FLAG.UNTRUSTED_HOST, 'untrusted-host'],
  [FLAG.RESOLVER, 'resolver'],
  [FLAG.TAINT_SPARED, 'taint-spared'],
  [FLAG.RENAMES, 'renames'],
  [FLAG.REPLACES, 'replaces'],
  [FLAG.SCRIPT, 'script'],
  [FLAG.RUNS_SCRIPT, 'interpreted'],
  [FLAG.GRANTED, 'granted'],
  [FLAG.OVER_RATE, 'over-rate'],
  [FLAG.INEXACT, 'inexact'],
];

type EventBase = Omit<Extract<KernelEvent, { type: 'fork' }>, 'type'>;

/** One record, and where its three runs of bytes begin and end. */
interface Record {
  bytes: Buffer;
  start: number;
  resource: number;
  other: number;
  list: number;
  end: number;
}

/** Decodes whole records laid end to end. `bootMs` is the Unix time at which the monotonic clock read zero. */
export function decodeEvents(bytes: Buffer, bootMs: number): KernelEvent[] {
  const events: KernelEvent[] = [];
  for (let start = 0; start < bytes.length;) {
    const resource = start + EVENT.size;
    const other = resource + bytes.readUInt16LE(start + at.resource_size);
    const list = other + bytes.readUInt16LE(start + at.other_size);
    const end = list + bytes.readUInt16LE(start + at.list_size);
    events.push(decodeEvent({ bytes, start, resource, other, list, end }, bootMs));
    start = end;
  }
  return events;
}

function decodeEvent(record: Record, bootMs: number): KernelEvent {
  const { bytes, start } = record;
  const base = decodeBase(record, bootMs);
  const type = memberAt(EVENT_TYPES, bytes.readUInt8(start + at.type));
  switch (type) {
    case 'operation':
      return decodeOperation(record, base);
    case 'start':
      return {
        ...base,
        type,
        session: readIdentity(
          bytes.subarray(record.list),
          base,
          bytes.readUInt8(start + at.tainted),
          false,
          catalog().numbers,
        ),
        cwd: bytes.toString('utf8', record.resource, record.other),
        adopted: (bytes.readUInt16LE(start + at.flags) & FLAG.ADOPTED) !== 0,
      };
    case 'answer': {
      const answer = parseDnsAnswer(bytes.subarray(record.list, record.end));
      return {
        ...base,
        type,
        ...(answer ?? { qname: bytes.toString('utf8', record.resource, record.other), answers: [] }),
      };
    }
    case 'step':
      return {
        ...base,
        type,
        rule: bytes.readUInt32LE(record.list + STEP.at.rule),
        generation: bytes.readUInt32LE(start + at.generation),
        to: readPosition(bytes, record.list + STEP.at.to, bytes.readUInt32LE(record.list + STEP.at.chart)),
        cause: {
          seq: readWide(bytes, record.list + STEP.at.cause),
          action: memberAt(ACTIONS, bytes.readUInt8(start + at.action)),
          resource: decodeResource(record),
        },
      };
    default:
      return { ...base, type };
  }
}

function decodeBase({ bytes, start }: Record, bootMs: number): EventBase {
  const word = (offset: number): number => bytes.readUInt32LE(start + offset);
  const timeNs = readWide(bytes, start + at.time_ns);
  const comm = start + at.comm;
  return {
    slot: word(at.slot),
    serial: word(at.serial),
    seq: readWide(bytes, start + at.seq),
    timeNs,
    timeMs: bootMs + timeNs / 1e6,
    pid: word(at.pid),
    tid: word(at.tid),
    ppid: word(at.ppid),
    local: { pid: word(at.local_pid), tid: word(at.local_tid), ppid: word(at.local_ppid) },
    uid: word(at.uid),
    gid: word(at.gid),
    cpu: word(at.cpu),
    cgroupId: readWide(bytes, start + at.cgroup_id),
    pidNs: word(at.pid_ns),
    mntNs: word(at.mnt_ns),
    comm: bytes.toString('utf8', comm, bytes.indexOf(0, comm)),
  };
}

function decodeOperation(record: Record, base: EventBase): OperationEvent {
  const { bytes, start } = record;
  const byte = (offset: number): number => bytes.readUInt8(start + offset);
  const action = memberAt(ACTIONS, byte(at.action));
  const flags = bytes.readUInt16LE(start + at.flags);
  // Object.assign, since spreading an object this wide is several times slower.
  const event: OperationEvent = Object.assign(base, {
    type: 'operation' as const,
    action,
    generation: bytes.readUInt32LE(start + at.generation),
    verdict: decodeVerdict(record),
    facts: factsOf(byte(at.facts)),
    resource: decodeResource(record),
    value: bytes.readUInt32LE(start + at.value),
    alsoReads: action === 'write' && (flags & FLAG.ALSO_READS) !== 0,
    tainted: taintOf(byte(at.tainted)),
  });
  const outcome = memberAt(OUTCOMES, byte(at.outcome));
  if (outcome !== 'none') event.outcome = outcome;
  if (byte(at.guard)) event.guard = memberAt(GUARDS, byte(at.guard) - 1);
  if (record.list > record.other)
    event[action === 'exec' ? 'cwd' : 'otherPath'] = bytes.toString('utf8', record.other, record.list);
  if (record.end > record.list) {
    const list = bytes.toString('utf8', record.list, record.end).replace(/\0$/, '').split('\0');
    if (action === 'connect') event.hosts = [...new Set(list)];
    else event.argv = list;
  }
  const content = action === 'read' || event.alsoReads ? bytes.readUInt32LE(start + at.number) : 0;
  if (content & CONTENT_BIT.MASK) event.content = memberAt(CONTENTS, content & CONTENT_BIT.MASK);
  if (content & CONTENT_BIT.UNREAD) event.unread = true;
  if (flags & FLAG.SHARES) event.sharesWith = event.value;
  if (flags & FLAG.SECRET) event.secret = true;
  if (flags & FLAG.RUNS_EXECUTABLE) event.runsWritten = 'executable';
  if (flags & FLAG.RUNS_SCRIPT) event.runsWritten = 'script';
  for (const [flag, note] of NOTES) if (flags & flag) (event.notes ??= []).push(note);
  return event;
}

function decodeVerdict({ bytes, start }: Record): Verdict {
  const verdict: Verdict = { effect: memberAt(EFFECTS, bytes.readUInt8(start + at.effect)) };
  const rule = bytes.readUInt16LE(start + at.rule);
  const shadow = bytes.readUInt16LE(start + at.shadow);
  if (rule !== NO_RULE) verdict.rule = rule;
  if (shadow !== NO_RULE) verdict.shadow = shadow;
  return verdict;
}

function decodeResource({ bytes, start, resource, other }: Record): string {
  switch (memberAt(FORMS, bytes.readUInt8(start + at.form))) {
    case 'text':
      return bytes.toString('utf8', resource, other);
    case 'unix':
      return `unix:${bytes.toString('utf8', resource, other)}`;
    case 'number':
      return String(bytes.readInt32LE(start + at.number));
    case 'address': {
      const address = addressText(bytes.subarray(resource, other));
      return `${address.includes(':') ? `[${address}]` : address}:${bytes.readUInt32LE(start + at.value)}`;
    }
  }
}
