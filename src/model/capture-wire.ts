/** The mirror of bpf/capture/capture.h, hold.h and table_guard.h, which say what each field means. */
import { DB_ENGINES, type QueryRefusal } from './attachment';
import type { Chunk } from './capture';
import type { SessionKey } from './kernel';
import { CONVENTIONS } from './probes';
import { WORD_KINDS } from './query-words';
import { array, bytes, enumeration, enumerators, struct, type Struct, u16, u32, u64, u8 } from './struct';
import { SET_BYTES } from './tables';

export const RECORD_TYPES = ['chunk', 'code', 'waiting', 'refusal'] as const;
export const CHANNELS = ['tls', 'stdio', 'socket'] as const;
export const DIRECTIONS = ['send', 'receive'] as const;
export const GUARD = { GUARD_SEPARATOR: 4, WORD_FACTOR: 131 };

export const PEER = struct('peer', { port: u32, name: bytes(108) });

export const RECORD = struct('record', {
  time_ns: u64,
  stream: u64,
  slot: u32,
  serial: u32,
  pid: u32,
  size: u32,
  room: u32,
  type: u8,
  channel: u8,
  direction: u8,
  lost: u8,
  peer: PEER,
});

export const REFUSAL = struct('refusal', {
  generation: u32,
  rule: u32,
  engine: u8,
  op_size: u8,
  table_size: u8,
  op: bytes(32),
  table: bytes(128),
});

export const CAPTURE_SETTINGS = struct('capture_settings', { hold_ns: u64, daemon: u32 });
export const WATCH = struct('watch', { stamp: u64, deadline_ns: u64, exec_id: u64, serial: u32 });

const set = array(u64, SET_BYTES / 8);
export const TABLE_GUARD = struct('table_guard', {
  accepts: array(set, 256),
  repeats: set,
  finals: set,
  rule: array(u16, SET_BYTES * 8),
  generation: u32,
});

export const CAPTURE_STRUCTS: Struct[] = [PEER, RECORD, REFUSAL, CAPTURE_SETTINGS, WATCH, TABLE_GUARD];
export const CAPTURE_CONSTANTS: Record<string, number> = {
  ...GUARD,
  ...enumeration(enumerators('RECORD', RECORD_TYPES)),
  ...enumeration(enumerators('CHANNEL', CHANNELS)),
  ...enumeration(enumerators('DIRECTION', DIRECTIONS)),
  ...enumeration(enumerators('CONVENTION', CONVENTIONS)),
  ...enumeration(enumerators('ENGINE', ['none', ...DB_ENGINES])),
  ...enumeration(enumerators('WORD', WORD_KINDS)),
};

export type CaptureRecord = { session: SessionKey; pid: number; timeNs: number } & (
  | { type: 'chunk'; chunk: Chunk }
  | { type: 'code' | 'waiting' }
  /** `cookie` is that of the socket which the query was written to. */
  | { type: 'refusal'; refusal: QueryRefusal; cookie: bigint }
);
