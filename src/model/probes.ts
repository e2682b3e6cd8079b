/** Where a file's plaintext can be read. */
import type { Direction } from './capture';

/** The calling conventions that bpf/hooks/capture_tls.h knows, in the order of its `enum convention`. */
export const CONVENTIONS = [
  'read',
  'write',
  'read_ex',
  'write_ex',
  'aead_open',
  'aead_seal',
  'aead_seal_scatter',
  'ring_open',
  'ring_seal',
  'go_read',
  'go_write',
  'go_read_return',
] as const;
export type Convention = (typeof CONVENTIONS)[number];

export interface Probe {
  convention: Convention;
  /** Of an instruction's first byte, in the file. */
  offset: number;
  tier: Tier;
}

export interface Resolution {
  buildId?: string;
  /** A digest of samples from the code, which leaves the build-id out. */
  code: string;
  probes: Probe[];
  /** What was seen but could not be used, and why. */
  doubts: string[];
}

/** What the administrator knows better than the resolver. */
export interface Overrides {
  /** By build-id, then by offset name. */
  offsets: Record<string, Record<string, number>>;
  /** Hex bytes with `??` for any, by offset name. */
  signatures: { name: string; pattern: string }[];
}

export function directionOf(convention: Convention): Direction {
  return /read|open/.test(convention) ? 'receive' : 'send';
}

export type Boundary = 'ssl' | 'aead' | 'go-tls' | 'none';

/** How a boundary was found. */
export type Tier = 'T1-dynsym' | 'T2-symtab' | 'T4-offsetdb' | 'T5-pattern' | 'T6-xref' | 'T7-boundary' | 'failed';

/** A session's `attach_plan`: the file that holds its TLS code, and where that is probed. */
export interface AttachPlan {
  binary_path: string;
  /** A file name, or `<self>`. */
  library: string;
  build_id?: string;
  boundary: Boundary;
  tier: Tier;
  /** What the probes can give: both directions, one, or none. */
  coverage: 'full' | 'degraded' | 'none';
  confidence: number;
  known_good: boolean;
  reference_set?: boolean;
  identity_changed?: boolean;
  /** File offsets, by name. */
  offsets: Record<string, number>;
  go_read_rets?: number[];
}
