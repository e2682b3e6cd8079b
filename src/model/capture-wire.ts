/** What the ring of plaintext carries. See bpf/capture/capture.h. */
import type { QueryRefusal } from './attachment';
import type { Chunk } from './capture';
import type { SessionKey } from './kernel';
import type { Exposure } from './secrets';

export const RECORD_TYPES = ['chunk', 'code', 'waiting', 'refusal', 'exposure', 'unread'] as const;
export const CHANNELS = ['tls', 'stdio', 'socket'] as const;
export const DIRECTIONS = ['send', 'receive'] as const;

export type CaptureRecord = { session: SessionKey; pid: number; timeNs: number } & (
  | { type: 'chunk'; chunk: Chunk }
  | { type: 'code' | 'waiting' | 'unread' }
  | { type: 'exposure'; exposure: Exposure }
  /** `cookie` is that of the socket which the query was written to. */
  | { type: 'refusal'; refusal: QueryRefusal; cookie: bigint }
);
