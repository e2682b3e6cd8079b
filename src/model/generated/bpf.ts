// Written by `npm run generate` from the types that bpf/mirrors.h lists. Do not edit.

export const ROW = { size: 528, at: { state: 0, mark: 0, flat: 0 }, sizes: { state: 528, mark: 144, flat: 400 } };

export const EVENT = {
  size: 128,
  at: {
    seq: 0,
    time_ns: 8,
    cgroup_id: 16,
    slot: 24,
    serial: 28,
    pid: 32,
    tid: 36,
    ppid: 40,
    local_pid: 44,
    local_tid: 48,
    local_ppid: 52,
    uid: 56,
    gid: 60,
    cpu: 64,
    pid_ns: 68,
    mnt_ns: 72,
    generation: 76,
    value: 80,
    number: 84,
    rule: 88,
    shadow: 90,
    resource_size: 92,
    other_size: 94,
    list_size: 96,
    flags: 98,
    type: 100,
    action: 101,
    effect: 102,
    guard: 103,
    outcome: 104,
    facts: 105,
    form: 106,
    tainted: 107,
    comm: 108,
  },
  sizes: {
    seq: 8,
    time_ns: 8,
    cgroup_id: 8,
    slot: 4,
    serial: 4,
    pid: 4,
    tid: 4,
    ppid: 4,
    local_pid: 4,
    local_tid: 4,
    local_ppid: 4,
    uid: 4,
    gid: 4,
    cpu: 4,
    pid_ns: 4,
    mnt_ns: 4,
    generation: 4,
    value: 4,
    number: 4,
    rule: 2,
    shadow: 2,
    resource_size: 2,
    other_size: 2,
    list_size: 2,
    flags: 2,
    type: 1,
    action: 1,
    effect: 1,
    guard: 1,
    outcome: 1,
    facts: 1,
    form: 1,
    tainted: 1,
    comm: 16,
  },
};

export const IDENTITY = {
  size: 40,
  at: { started_ms: 0, cgroup_id: 8, random: 16, agent: 28, root_pid: 32, uid: 36 },
  sizes: { started_ms: 8, cgroup_id: 8, random: 12, agent: 4, root_pid: 4, uid: 4 },
};

export const STEP = {
  size: 24,
  at: { cause: 0, to: 8, chart: 16, rule: 20 },
  sizes: { cause: 8, to: 8, chart: 4, rule: 4 },
};

export const RECORD = {
  size: 152,
  at: {
    time_ns: 0,
    stream: 8,
    slot: 16,
    serial: 20,
    pid: 24,
    size: 28,
    room: 32,
    type: 36,
    channel: 37,
    direction: 38,
    lost: 39,
    peer: 40,
  },
  sizes: {
    time_ns: 8,
    stream: 8,
    slot: 4,
    serial: 4,
    pid: 4,
    size: 4,
    room: 4,
    type: 1,
    channel: 1,
    direction: 1,
    lost: 1,
    peer: 112,
  },
};

export const REFUSAL = {
  size: 172,
  at: { generation: 0, rule: 4, engine: 8, op_size: 9, table_size: 10, op: 11, table: 43 },
  sizes: { generation: 4, rule: 4, engine: 1, op_size: 1, table_size: 1, op: 32, table: 128 },
};

export const TABLE_LIMIT = {
  RULE_SLOTS: 1088,
  SET_WORDS: 17,
  ARG_TERMS: 8,
  AGENT_SLOTS: 16,
  FACT_COMBINATIONS: 128,
  ACTION_ROWS: 16,
  MARKER_COUNT: 19,
  LISTEN_MARKER: 18,
  MARKER_SLOTS: 32,
  NO_RULE: 65535,
  RATED_SLOTS: 64,
  CHART_SLOTS: 16,
  FLAT_STATES: 256,
  CHART_EVENTS: 128,
};

export const LIMIT = {
  LAYOUT: 1,
  GENERATION_SLOTS: 3,
  SESSION_SLOTS: 1024,
  SPARE_SLOT: 1024,
  PROCESSES_IN_ALL: 131072,
  ROOT_SLOTS: 64,
  ROOT_AS_SIZE: 112,
  ENDPOINT_SLOTS: 8,
  HOST_SLOTS: 6,
  HOST_NAME_SIZE: 256,
  STORED_PATH_SIZE: 1020,
  CHART_PLACES: 32,
  COMMAND_SLOTS: 8,
  GRANT_SLOTS: 16384,
  NO_PROJECT: 127,
};

export const EFFECT = { ALLOW: 0, AUDIT: 1, ALERT: 2, ASK: 3, BLOCK: 4, KILL: 5 };

export const ACTION = {
  READ: 0,
  WRITE: 1,
  MKDIR: 2,
  DELETE: 3,
  RENAME: 4,
  CHMOD: 5,
  CHOWN: 6,
  EXEC: 7,
  CONNECT: 8,
  RESOLVE: 9,
  EXIT: 10,
  PTRACE: 11,
  KILL: 12,
  SETUID: 13,
  IO_URING: 14,
  PERSIST_EXEC: 15,
  LISTEN: 16,
  COUNT: 17,
};

export const FACT = {
  CHILD: 1,
  PREEXISTING: 2,
  AGENT_WRITTEN: 4,
  AGENT_CODE: 8,
  SENSITIVE: 16,
  USER_UNSEEN: 32,
  UPKEEP: 64,
};

export const SIGNAL = { SENSITIVE: 1, SPARED: 2, CODE: 4, PERSISTENCE: 8, MODEL_LINK: 16, UPKEEP: 32 };

export const KIND = { INTERPRETER: 1, AGENT_HOST: 2, LOADER: 4, ENV: 8 };

export const PLANE = {
  PATH: 0,
  PATH_EXCEPT: 1,
  BELOW: 2,
  BELOW_EXCEPT: 3,
  BY: 4,
  BY_EXCEPT: 5,
  ADDRESS: 6,
  PORT: 7,
  HOST: 8,
  PROGRAM: 9,
  SUBCOMMAND: 10,
  ARG: 11,
  VALUE: 19,
  COUNT: 20,
};

export const START = {
  PATH_FLOATING: 0,
  PATH_ABSOLUTE: 1,
  PATH_HOME: 2,
  PATH_WORKSPACE: 3,
  BY_FLOATING: 4,
  BY_ABSOLUTE: 5,
  BY_HOME: 6,
  BY_WORKSPACE: 7,
  ADDRESS: 8,
  PORT: 9,
  HOST: 10,
  PROGRAM: 11,
  SUBCOMMAND: 12,
  ARG: 13,
  CLUSTER: 14,
  OPTION: 15,
  SIGNATURE: 16,
  SCRIPT_SIGNATURE: 17,
  KIND: 18,
  EXIT_CODE: 19,
  COUNT: 20,
};

export const RULE_FLAG = { SHADOW: 1, QUIET: 2, FENCE: 4 };

export const EVENT_TYPE = { OPERATION: 0, START: 1, FORK: 2, ANSWER: 3, END: 4, STEP: 5, COPY: 6 };

export const GUARD = {
  NONE: 0,
  PATH_LIMIT: 1,
  PROCESS_LIMIT: 2,
  SESSION_LIMIT: 3,
  OVERLOAD: 4,
  SESSION_KILLED: 5,
  SELF_PROTECTION: 6,
  OTHER_PROCESS: 7,
  MOUNT: 8,
  PACKET_SOCKET: 9,
};

export const OUTCOME = { NONE: 0, REFUSED: 1, KILLED: 2, HAPPENED: 3, DRY_RUN: 4 };

export const FORM = { TEXT: 0, UNIX: 1, ADDRESS: 2, NUMBER: 3 };

export const FLAG = {
  ALSO_READS: 1,
  RUNS_EXECUTABLE: 2,
  RUNS_SCRIPT: 4,
  ADOPTED: 8,
  SECRET: 16,
  UNTRUSTED: 32,
  UNTRUSTED_HOST: 64,
  RESOLVER: 128,
  TAINT_SPARED: 256,
  RENAMES: 512,
  SCRIPT: 1024,
  SHARES: 2048,
  REPLACES: 4096,
  GRANTED: 8192,
  OVER_RATE: 16384,
  INEXACT: 32768,
};

export const ROOT_KIND = { HOME: 0, WORKSPACE: 1, PROJECT: 2 };

export const ABOVE = { NOTHING: 0, DIRECTORY: 1, FILE: 2 };

export const MEMBER_FLAG = {
  CHILD: 1,
  LAUNCHER: 2,
  DIRTY: 4,
  INTERPRETER: 8,
  SEEKING: 16,
  LOADER: 32,
  PLAIN: 64,
  NESTED: 128,
  LAUNCHED: 256,
  COPY: 512,
  DOOMED: 1024,
  AWAITS_DAEMON: 2048,
  SEARCHES: 4096,
  PROJECT: 65536,
};

export const RECORD_TYPE = { CHUNK: 0, CODE: 1, WAITING: 2, REFUSAL: 3, EXPOSURE: 4, UNREAD: 5 };

export const CHANNEL = { TLS: 0, STDIO: 1, SOCKET: 2 };

export const DIRECTION = { SEND: 0, RECEIVE: 1 };

export const ENGINE = { NONE: 0, POSTGRES: 1, MYSQL: 2, MONGODB: 3 };

export const SET = { size: 136, at: { word: 0 }, sizes: { word: 136 } };

export const STATE = {
  size: 528,
  at: { next: 0, passing: 512, final: 516, below: 520, next_part: 524, mirrors: 526 },
  sizes: { next: 512, passing: 4, final: 4, below: 4, next_part: 2, mirrors: 2 },
};

export const MARK = { size: 144, at: { rules: 0, plane: 136, more: 140 }, sizes: { rules: 136, plane: 4, more: 4 } };

export const FLAT_STATE = {
  size: 400,
  at: { barred: 0, id: 136, next: 140 },
  sizes: { barred: 136, id: 4, next: 256 },
};

export const CHART = { size: 12, at: { id: 0, first: 4, rows: 8 }, sizes: { id: 4, first: 4, rows: 4 } };

export const RULE = {
  size: 40,
  at: {
    effect: 0,
    signal: 1,
    flags: 2,
    verdicts: 3,
    after: 4,
    within_ns: 8,
    command: 16,
    chart: 20,
    event: 22,
    id: 24,
    rate_count: 32,
    rate_ms: 36,
  },
  sizes: {
    effect: 1,
    signal: 1,
    flags: 1,
    verdicts: 1,
    after: 4,
    within_ns: 8,
    command: 4,
    chart: 2,
    event: 2,
    id: 8,
    rate_count: 4,
    rate_ms: 4,
  },
};

export const POLICY = {
  size: 69360,
  at: {
    start: 0,
    action: 80,
    facts: 2256,
    unconstrained: 19664,
    path_only: 22384,
    template: 22520,
    allowing: 24696,
    refusing: 24832,
    signals: 24968,
    events: 25104,
    names_command: 25240,
    names_actor: 25376,
    names_provenance: 25512,
    rule: 25648,
    chart: 69168,
  },
  sizes: {
    start: 80,
    action: 2176,
    facts: 17408,
    unconstrained: 2720,
    path_only: 136,
    template: 2176,
    allowing: 136,
    refusing: 136,
    signals: 136,
    events: 136,
    names_command: 136,
    names_actor: 136,
    names_provenance: 136,
    rule: 43520,
    chart: 192,
  },
};

export const SETTINGS = {
  size: 72,
  at: {
    seed: 0,
    file_taint_ns: 8,
    boot_ms: 16,
    scope: 24,
    root_mount: 32,
    root_dentry: 40,
    generation: 48,
    max_processes: 60,
    max_sessions: 64,
    active: 68,
    detect: 69,
    dry_run: 70,
    fallback: 71,
  },
  sizes: {
    seed: 8,
    file_taint_ns: 8,
    boot_ms: 8,
    scope: 8,
    root_mount: 8,
    root_dentry: 8,
    generation: 12,
    max_processes: 4,
    max_sessions: 4,
    active: 1,
    detect: 1,
    dry_run: 1,
    fallback: 1,
  },
};

export const COUNTERS = {
  size: 40,
  at: { seq: 0, lost_urgent: 8, lost_bulk: 16, serial: 24, processes: 28, planted: 32, sessions: 36 },
  sizes: { seq: 8, lost_urgent: 8, lost_bulk: 8, serial: 4, processes: 4, planted: 4, sessions: 4 },
};

export const ROOT = {
  size: 128,
  at: { hash: 0, length: 8, kind: 10, as_length: 11, above: 12, as: 13 },
  sizes: { hash: 8, length: 2, kind: 1, as_length: 1, above: 1, as: 112 },
};

export const SESSION = {
  size: 1008,
  at: {
    serial: 0,
    processes: 4,
    identity: 8,
    taint: 48,
    killed: 52,
    secrets: 56,
    mounts: 64,
    network: 72,
    anchored_ns: 80,
    budget_ns: 88,
    budget_used: 96,
    marker: 104,
    root: 360,
    chart: 616,
    position: 744,
    steps: 1000,
  },
  sizes: {
    serial: 4,
    processes: 4,
    identity: 40,
    taint: 4,
    killed: 4,
    secrets: 8,
    mounts: 8,
    network: 8,
    anchored_ns: 8,
    budget_ns: 8,
    budget_used: 8,
    marker: 256,
    root: 256,
    chart: 128,
    position: 256,
    steps: 4,
  },
};

export const ENDPOINT = { size: 32, at: { host: 0, address: 8, port: 24 }, sizes: { host: 8, address: 16, port: 4 } };

export const CONTROL = {
  size: 8744,
  at: {
    serial: 0,
    epoch: 4,
    armed_for: 8,
    armed: 16,
    killed: 288,
    gated: 289,
    has_roots: 290,
    root_count: 291,
    endpoint: 296,
    root: 552,
  },
  sizes: {
    serial: 4,
    epoch: 4,
    armed_for: 8,
    armed: 272,
    killed: 1,
    gated: 1,
    has_roots: 1,
    root_count: 1,
    endpoint: 256,
    root: 8192,
  },
};

export const LOCATION = { size: 16, at: { mount: 0, dentry: 8 }, sizes: { mount: 8, dentry: 8 } };

export const MEMBER = {
  size: 112,
  at: {
    slot: 0,
    serial: 4,
    agent: 8,
    flags: 12,
    exec_id: 16,
    executable: 24,
    requested: 40,
    operand: 56,
    operand_at: 64,
    script: 72,
    ran: 80,
  },
  sizes: {
    slot: 4,
    serial: 4,
    agent: 4,
    flags: 4,
    exec_id: 8,
    executable: 16,
    requested: 16,
    operand: 8,
    operand_at: 8,
    script: 8,
    ran: 32,
  },
};

export const FILE_KEY = {
  size: 16,
  at: { inode: 0, device: 8, generation: 12 },
  sizes: { inode: 8, device: 4, generation: 4 },
};

export const ALIAS_KEY = { size: 24, at: { file: 0, serial: 16 }, sizes: { file: 16, serial: 8 } };

export const STORED_PATH = { size: 1024, at: { length: 0, text: 4 }, sizes: { length: 4, text: 1020 } };

export const HOME_LINK = {
  size: 520,
  at: { written_size: 0, real_size: 4, written: 8, real: 264 },
  sizes: { written_size: 4, real_size: 4, written: 256, real: 256 },
};

export const HOST_KEY = { size: 20, at: { serial: 0, address: 4 }, sizes: { serial: 4, address: 16 } };

export const HOST_NAME = {
  size: 288,
  at: { trusted_until_ns: 0, known_until_ns: 8, hash: 16, length: 24, text: 28 },
  sizes: { trusted_until_ns: 8, known_until_ns: 8, hash: 8, length: 4, text: 256 },
};

export const HOST_NAMES = { size: 1728, at: { name: 0 }, sizes: { name: 1728 } };

export const GRANT_KEY = {
  size: 24,
  at: { rule: 0, fingerprint: 8, serial: 16 },
  sizes: { rule: 8, fingerprint: 8, serial: 8 },
};

export const GRANT = {
  size: 40,
  at: { id: 0, expires_ns: 8, uses: 16, used: 24, uid: 32, reads: 36 },
  sizes: { id: 8, expires_ns: 8, uses: 8, used: 8, uid: 4, reads: 4 },
};

export const ADOPTION = {
  size: 32,
  at: { pid: 0, agent: 4, flags: 8, taint: 12, slot: 16, serial: 20, joined: 24, guard: 28 },
  sizes: { pid: 4, agent: 4, flags: 4, taint: 4, slot: 4, serial: 4, joined: 4, guard: 4 },
};

export const CHART_MOVE = {
  size: 32,
  at: { slot: 0, serial: 4, from: 8, to: 16, chart: 24 },
  sizes: { slot: 4, serial: 4, from: 8, to: 8, chart: 4 },
};

export const DESCRIPTION = {
  size: 40,
  at: { file: 0, location: 16, fd: 32 },
  sizes: { file: 16, location: 16, fd: 4 },
};

export const BIRTHPLACE = { size: 8, at: { serial: 0, mounts: 4 }, sizes: { serial: 4, mounts: 4 } };

export const SESSION_KEY = { size: 8, at: { slot: 0, serial: 4 }, sizes: { slot: 4, serial: 4 } };

export const SESSION_NOTE = { size: 12, at: { key: 0, value: 8 }, sizes: { key: 8, value: 4 } };

export const PEER = { size: 112, at: { port: 0, name: 4 }, sizes: { port: 4, name: 108 } };

export const CAPTURE_SETTINGS = { size: 16, at: { hold_ns: 0, daemon: 8 }, sizes: { hold_ns: 8, daemon: 4 } };

export const WATCH = {
  size: 32,
  at: { stamp: 0, deadline_ns: 8, exec_id: 16, serial: 24 },
  sizes: { stamp: 8, deadline_ns: 8, exec_id: 8, serial: 4 },
};

export const TABLE_GUARD = {
  size: 37272,
  at: { accepts: 0, repeats: 34816, finals: 34952, rule: 35088, generation: 37264 },
  sizes: { accepts: 34816, repeats: 136, finals: 136, rule: 2176, generation: 4 },
};

export const REASON_KEY = {
  size: 8,
  at: { generation: 0, rule: 4, asks: 6 },
  sizes: { generation: 4, rule: 2, asks: 2 },
};

export const REASON_TEXT = { size: 1024, at: { text: 0 }, sizes: { text: 1024 } };

export const HOLD_ORDER = { size: 16, at: { given_ns: 0, state: 8 }, sizes: { given_ns: 8, state: 4 } };

export const VALUE_FILTER = {
  size: 65560,
  at: { key: 0, stride: 16, sizes: 20, bits: 24 },
  sizes: { key: 16, stride: 4, sizes: 4, bits: 65536 },
};

export const VALUE_KEY = { size: 16, at: { fingerprint: 0, serial: 8 }, sizes: { fingerprint: 8, serial: 8 } };

export const WATCHED_VALUE = {
  size: 8,
  at: { generation: 0, rule: 4, effect: 6 },
  sizes: { generation: 4, rule: 2, effect: 2 },
};

export const FILE_MARK = {
  size: 16,
  at: { stamp: 0, keys: 8, content: 10, is_copy: 11 },
  sizes: { stamp: 8, keys: 2, content: 1, is_copy: 1 },
};

export const STAMPING = { size: 32, at: { file: 0, stamp: 16, fd: 24 }, sizes: { file: 16, stamp: 8, fd: 4 } };

export const EXPOSURE = {
  size: 32,
  at: { fingerprint: 0, fate: 8, comm: 12 },
  sizes: { fingerprint: 8, fate: 4, comm: 16 },
};

export const SECRET_LIMIT = {
  FILTER_ORDER: 19,
  FILTER_BYTES: 65536,
  LONGEST_WINDOW: 24,
  GRAM_SIZE: 5,
  MULTIPLIER_HIGH: 506952121,
  MULTIPLIER_LOW: 2135587861,
};

export const CONTENT = { UNKNOWN: 0, SECRET: 1, PUBLIC: 2, COUNT: 3 };

export const CONTENT_BIT = { MASK: 3, UNREAD: 4, MARKED: 8, KEYS: 65536 };

export const FATE = { REFUSED: 0, HELD: 1, PASSED: 2 };

export const HOLD_STATE = { WAIT: 0, RETRY: 1, REFUSE: 2 };

export const CHAIN = { PART_LIMIT: 64, LAST_LONE_START: 32 };

export const CONVENTION = {
  READ: 0,
  WRITE: 1,
  READ_EX: 2,
  WRITE_EX: 3,
  AEAD_OPEN: 4,
  AEAD_SEAL: 5,
  AEAD_SEAL_SCATTER: 6,
  RING_OPEN: 7,
  RING_SEAL: 8,
  GO_READ: 9,
  GO_WRITE: 10,
  GO_READ_RETURN: 11,
};

export const WORD = {
  NAME: 0,
  FILLER: 1,
  SELECT: 2,
  INTO: 3,
  TABLE: 4,
  ROWS: 5,
  FROM: 6,
  JOIN: 7,
  USING: 8,
  UPDATE: 9,
  COMMAND: 10,
  CLAUSE: 11,
  EVENT: 12,
  IS: 13,
  DISTINCT: 14,
  AS: 15,
  STAGE: 16,
  COLLECTION: 17,
  NAMESPACE: 18,
};

export const GUARD_LIMIT = { GUARD_SEPARATOR: 4, OP_SIZE: 32, TABLE_SIZE: 128, WINDOW_SIZE: 256, WORD_FACTOR: 131 };
