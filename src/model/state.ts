/** The mirror of bpf/shared/state.h, which says what each field means. */
import { array, bytes, enumeration, flags, struct, u16, u32, u64, u8, type Struct } from './struct';
import { MARKER_SLOTS, SET } from './tables';
import { IDENTITY } from './wire';

export const LIMIT = {
  LAYOUT: 1,
  GENERATION_SLOTS: 3,
  SESSION_SLOTS: 1024,
  ROOT_SLOTS: 64,
  ROOT_AS_SIZE: 112,
  ENDPOINT_SLOTS: 8,
  HOST_SLOTS: 6,
  HOST_NAME_SIZE: 256,
  STORED_PATH_SIZE: 1020,
  CHART_PLACES: 32,
  COMMAND_SLOTS: 8,
  GRANT_SLOTS: 16384,
};

export const ROOT_KIND = enumeration(['ROOT_HOME', 'ROOT_WORKSPACE']);
export const MEMBER_FLAG = { ...flags(['MEMBER_CHILD', 'MEMBER_LAUNCHER']), MEMBER_NESTED: 128 };

export const SETTINGS = struct('settings', {
  seed: u64,
  file_taint_ns: u64,
  boot_ms: u64,
  scope: u64,
  root_mount: u64,
  root_dentry: u64,
  generation: array(u32, LIMIT.GENERATION_SLOTS),
  max_processes: u32,
  max_sessions: u32,
  active: u8,
  detect: u8,
  dry_run: u8,
  fallback: u8,
});

export const COUNTERS = struct('counters', {
  seq: u64,
  lost_urgent: u64,
  lost_bulk: u64,
  serial: u32,
  processes: u32,
  planted: u32,
  sessions: u32,
});

export const ROOT = struct('root', {
  hash: u64,
  length: u16,
  kind: u8,
  as_length: u8,
  above: u8,
  as: bytes(LIMIT.ROOT_AS_SIZE),
});

export const SESSION = struct('session', {
  serial: u32,
  processes: u32,
  identity: IDENTITY,
  taint: u32,
  killed: u32,
  secrets: u64,
  mounts: u64,
  network: u64,
  anchored_ns: u64,
  budget_ns: u64,
  budget_used: u64,
  marker: array(u64, MARKER_SLOTS),
  root: array(ROOT, 2),
  chart: array(u32, LIMIT.CHART_PLACES),
  position: array(u64, LIMIT.CHART_PLACES),
  steps: u32,
});

export const ENDPOINT = struct('endpoint', { host: u64, address: bytes(16), port: u32 });

export const CONTROL = struct('control', {
  serial: u32,
  epoch: u32,
  armed_for: array(u32, 2),
  armed: array(SET, 2),
  killed: u8,
  gated: u8,
  has_roots: u8,
  root_count: u8,
  endpoint: array(ENDPOINT, LIMIT.ENDPOINT_SLOTS),
  root: array(ROOT, LIMIT.ROOT_SLOTS),
});

export const LOCATION = struct('location', { mount: u64, dentry: u64 });

export const MEMBER = struct('member', {
  slot: u32,
  serial: u32,
  agent: u32,
  flags: u32,
  exec_id: u64,
  executable: LOCATION,
  requested: LOCATION,
  operand: u64,
  operand_at: u64,
  script: u64,
  ran: array(u32, LIMIT.COMMAND_SLOTS),
});

export const FILE_KEY = struct('file_key', { inode: u64, device: u32, generation: u32 });
export const ALIAS_KEY = struct('alias_key', { file: FILE_KEY, serial: u64 });
export const STORED_PATH = struct('stored_path', { length: u32, text: bytes(LIMIT.STORED_PATH_SIZE) });
export const HOST_KEY = struct('host_key', { serial: u32, address: bytes(16) });

export const HOST_NAME = struct('host_name', {
  trusted_until_ns: u64,
  known_until_ns: u64,
  hash: u64,
  length: u32,
  text: bytes(LIMIT.HOST_NAME_SIZE),
});

export const HOST_NAMES = struct('host_names', { name: array(HOST_NAME, LIMIT.HOST_SLOTS) });

export const GRANT_KEY = struct('grant_key', { rule: u64, fingerprint: u64, serial: u64 });
export const GRANT = struct('grant', { id: u64, expires_ns: u64, uses: u64, used: u64, uid: u32, reads: u32 });

export const ADOPTION = struct('adoption', {
  pid: u32,
  agent: u32,
  flags: u32,
  taint: u32,
  slot: u32,
  serial: u32,
  joined: u32,
  guard: u32,
});

export const CHART_MOVE = struct('chart_move', { slot: u32, serial: u32, from: u64, to: u64, chart: u32 });
export const DESCRIPTION = struct('description', { file: FILE_KEY, location: LOCATION, fd: u32 });
export const SESSION_KEY = struct('session_key', { slot: u32, serial: u32 });

export const SESSION_NOTE = struct('session_note', { key: SESSION_KEY, value: u32 });

export const STATE_STRUCTS: Struct[] = [
  CHART_MOVE,
  ...[GRANT_KEY, GRANT],
  ...[SETTINGS, COUNTERS, ROOT, SESSION, ENDPOINT, CONTROL, LOCATION, MEMBER, FILE_KEY, ALIAS_KEY, STORED_PATH],
  ...[HOST_KEY, HOST_NAME, HOST_NAMES, ADOPTION, DESCRIPTION, SESSION_KEY, SESSION_NOTE],
];

export const STATE_CONSTANTS: Record<string, number> = { ...LIMIT, ...ROOT_KIND, ...MEMBER_FLAG };
