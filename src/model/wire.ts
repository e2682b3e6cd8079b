/** The mirror of bpf/shared/wire.h, which says what each field means. */
import type { ChartPosition } from './chart';
import { GUARDS, type KernelSession, type SessionKey } from './kernel';
import type { TaintLabel } from './events';
import { AGENTS, FACTS, type Fact } from './operation';
import { array, bytes, enumeration, enumerators, flags, struct, u16, u32, u64, u8, type Struct } from './struct';

export const EVENT_TYPES = ['operation', 'start', 'fork', 'answer', 'end', 'step'] as const;
export const OUTCOMES = ['none', 'refused', 'killed', 'happened', 'dry-run'] as const;
export const FORMS = ['text', 'unix', 'address', 'number'] as const;
const LOW_FLAGS = flags([
  'FLAG_ALSO_READS',
  'FLAG_RUNS_EXECUTABLE',
  'FLAG_RUNS_SCRIPT',
  'FLAG_ADOPTED',
  'FLAG_SECRET',
  'FLAG_UNTRUSTED',
  'FLAG_UNTRUSTED_HOST',
  'FLAG_RESOLVER',
  'FLAG_TAINT_SPARED',
  'FLAG_RENAMES',
  'FLAG_SCRIPT',
]);
export const FLAG = { ...LOW_FLAGS, FLAG_GRANTED: 8192, FLAG_OVER_RATE: 16384, FLAG_INEXACT: 32768 };

export const EVENT = struct('event', {
  seq: u64,
  time_ns: u64,
  cgroup_id: u64,
  slot: u32,
  serial: u32,
  pid: u32,
  tid: u32,
  ppid: u32,
  local_pid: u32,
  local_tid: u32,
  local_ppid: u32,
  uid: u32,
  gid: u32,
  cpu: u32,
  pid_ns: u32,
  mnt_ns: u32,
  generation: u32,
  value: u32,
  number: u32,
  rule: u16,
  shadow: u16,
  resource_size: u16,
  other_size: u16,
  list_size: u16,
  flags: u16,
  type: u8,
  action: u8,
  effect: u8,
  guard: u8,
  outcome: u8,
  facts: u8,
  form: u8,
  tainted: u8,
  comm: bytes(16),
});

export const IDENTITY = struct('identity', {
  started_ms: u64,
  cgroup_id: u64,
  random: array(u32, 3),
  agent: u32,
  root_pid: u32,
  uid: u32,
});

export const STEP = struct('step', { cause: u64, to: u64, chart: u32, rule: u32 });

export const WIRE_STRUCTS: Struct[] = [EVENT, IDENTITY, STEP];

export const WIRE_CONSTANTS: Record<string, number> = {
  ...enumeration(enumerators('EVENT', EVENT_TYPES)),
  ...enumeration(enumerators('GUARD', ['none', ...GUARDS])),
  ...enumeration(enumerators('OUTCOME', OUTCOMES)),
  ...enumeration(enumerators('FORM', FORMS)),
  ...FLAG,
};

/** A 64-bit field as a number. Past 2^53 it loses its lowest bits. */
export function readWide(buffer: Buffer, at: number): number {
  return buffer.readUInt32LE(at) + buffer.readUInt32LE(at + 4) * 2 ** 32;
}

/** Reads a `union position`. */
export function readPosition(buffer: Buffer, at: number, chart: number): ChartPosition {
  return {
    chart,
    state: buffer.readUInt32LE(at),
    index: buffer.readUInt8(at + 4),
    count: buffer.readUIntLE(at + 5, 3),
  };
}

export function writePosition(buffer: Buffer, at: number, { state, index, count }: ChartPosition): void {
  buffer.writeUInt32LE(state, at);
  buffer.writeUInt8(index, at + 4);
  buffer.writeUIntLE(count, at + 5, 3);
}

export function factsOf(mask: number): Fact[] {
  return FACTS.filter((_, bit) => mask & (1 << bit));
}

export function maskOf(facts: readonly Fact[]): number {
  return facts.reduce((mask, fact) => mask | (1 << FACTS.indexOf(fact)), 0);
}

export function taintOf(mask: number): TaintLabel[] {
  return factsOf(mask).filter((fact) => fact === 'sensitive' || fact === 'user-unseen');
}

/** Reads a `struct identity`. The session's id is a UUIDv7 of its start and the kernel's random bits. */
export function readIdentity(identity: Buffer, key: SessionKey, taint: number, killed: boolean): KernelSession {
  const { at } = IDENTITY;
  const startedMs = readWide(identity, at.started_ms);
  const uuid = Buffer.alloc(16);
  uuid.writeUIntBE(startedMs, 0, 6);
  identity.copy(uuid, 6, at.random);
  uuid.writeUInt8(0x70 | (uuid.readUInt8(6) & 0x0f), 6);
  uuid.writeUInt8(0x80 | (uuid.readUInt8(8) & 0x3f), 8);
  return {
    slot: key.slot,
    serial: key.serial,
    id: uuid.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    agent: AGENTS[identity.readUInt32LE(at.agent)] ?? 'unknown',
    rootPid: identity.readUInt32LE(at.root_pid),
    uid: identity.readUInt32LE(at.uid),
    cgroupId: readWide(identity, at.cgroup_id),
    startedMs,
    taint: taintOf(taint),
    killed,
  };
}
