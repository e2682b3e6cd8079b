/** Reads the fields of events. bpf/shared/wire.h says what each means. */
import type { ChartPosition } from './chart';
import type { KernelSession, SessionKey } from './kernel';
import type { TaintLabel } from './events';
import { type Agent, FACTS, type Fact } from './operation';
import { IDENTITY } from './generated/bpf';

export const EVENT_TYPES = ['operation', 'start', 'fork', 'answer', 'end', 'step', 'copy'] as const;
export const OUTCOMES = ['none', 'refused', 'killed', 'happened', 'dry-run'] as const;
export const FORMS = ['text', 'unix', 'address', 'number'] as const;

/** A 64-bit field as a number. Past 2^53 it loses its lowest bits. */
export function readWide(buffer: Buffer, at: number): number {
  return buffer.readUInt32LE(at) + buffer.readUInt32LE(at + 4) * 2 ** 32;
}

/** The member of one of the kernel's enums. Throws if there is no such member. */
export function memberAt<Name>(names: readonly Name[], index: number): Name {
  const name = names[index];
  if (name === undefined) throw new RangeError(`the kernel sent ${index} for one of ${names.join(', ')}`);
  return name;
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
export function readIdentity(
  identity: Buffer,
  key: SessionKey,
  taint: number,
  killed: boolean,
  agents: Agent[],
): KernelSession {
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
    agent: agents[identity.readUInt32LE(at.agent)] ?? 'unknown',
    rootPid: identity.readUInt32LE(at.root_pid),
    uid: identity.readUInt32LE(at.uid),
    cgroupId: readWide(identity, at.cgroup_id),
    startedMs,
    taint: taintOf(taint),
    killed,
  };
}
