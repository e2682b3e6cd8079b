/** The daemon's settings. Every value arrives as text or a list of texts, whether from a file, a variable or a flag. */
import { existsSync, statfsSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { DEFAULT_AGENT_DIR } from '../agents/catalog';
import { DEFAULT_GRPC_ADDRESS, DEFAULT_STATE_DIR, parseHostPort, socketIn } from '../control/address';
import { FORWARD_KINDS } from '../export/forward/selection';
import { EVENT_KINDS } from '../export/record';
import { orUndefined } from '../model/or-undefined';
import { VARIABLE_EXPECTED, VARIABLE_PATTERN } from '../model/variable-pattern';
import { LIMIT } from '../model/generated/bpf';
import { BACKENDS, EFFECTS } from '../model/verdict';
import { builtinRules } from '../policy/builtins';
import { GlobError, parseGlob, splitRoot } from '../model/glob';
import { parseDuration } from '../policy/load/duration';
import { hinted } from '../policy/load/hints';

const CGROUP2_MAGIC = 0x63677270;
const CGROUP_MOUNTS = ['/sys/fs/cgroup', '/sys/fs/cgroup/unified'];
const HOLD_LIMIT_MS = 60_000;
const PROCESS_LIMIT = 131_072;

const text = z
  .string({ error: 'expected a single value' })
  .trim()
  .refine((value) => !/[\p{Cc}\p{Cf}]/u.test(value), { error: 'it holds an invisible character', abort: true });

/** A value that `read` understands; where it returns undefined, the error says what was expected. */
function reading<T>(expected: string, read: (value: string) => T | undefined): z.ZodType<T> {
  return text.transform((value, context) => {
    const result = read(value);
    if (result !== undefined) return result;
    context.addIssue(`expected ${expected}`);
    return z.NEVER;
  });
}

function oneOf<const T extends string>(values: T[], aliases: Record<string, T> = {}): z.ZodType<T> {
  const known = new Map([...values.map((value) => [value, value] as const), ...Object.entries(aliases)]);
  const schema = reading(`one of ${values.join(', ')}`, (value) => known.get(value.toLowerCase()));
  return hinted(schema, { words: [...known.keys()] });
}

/** Commas separate the entries of a single text, except inside a pattern's braces. */
function listOf(entry: z.ZodType<string>): z.ZodType<string[]> {
  const split = (value: string): string[] => value.split(/,(?![^{]*\})/).filter((part) => part.trim() !== '');
  return z.preprocess(
    (value) => (typeof value === 'string' ? split(value) : value),
    hinted(z.array(entry, { error: 'expected a list' }), { several: true, commas: true }),
  );
}

function isCgroup(path: string): boolean {
  return orUndefined(() => statfsSync(path).type) === CGROUP2_MAGIC;
}

function findCgroup(value: string): string | undefined {
  if (value === '') return undefined;
  const below = CGROUP_MOUNTS.map((mount) => join(mount, value));
  return (value.startsWith('/') ? [value, ...below] : below).map((path) => resolve(path)).find(isCgroup);
}

const truthy = ['true', 't', '1', 'yes', 'on'];
const falsy = ['false', 'f', '0', 'no', 'off'];
const flag = hinted(text.pipe(z.stringbool({ truthy, falsy, error: 'expected true or false' })), {
  words: [...truthy, ...falsy],
});

const path = reading('a path, written without ~', (value) => (value.startsWith('~') ? undefined : resolve(value)));

const count = reading('a whole number above zero', (value) =>
  /^[1-9]\d{0,8}$/.test(value) ? Number(value) : undefined,
);

const address = reading('host:port, or off', (value) =>
  /^(off|false)?$/i.test(value) ? '' : parseHostPort(value) && value,
);

const pathPattern = text.superRefine((value, context) => {
  try {
    parseGlob(value, 'path');
    if (!splitRoot(value)) context.addIssue('expected a pattern that starts with /, ~, ${workspace} or **');
  } catch (error) {
    if (!(error instanceof GlobError)) throw error;
    context.addIssue(error.message);
  }
});

const endpoint = reading('a host name, an address or a URL', (value) => {
  const rules = orUndefined(() => builtinRules({ protectedPaths: [], protectedSockets: [], modelEndpoints: [value] }));
  return rules && !/[\s*;]/.test(value) ? value : undefined;
});

const signature = reading("a program's name, such as claude", (value) =>
  /^[^\s/,;]+$/.test(value) ? value.toLowerCase() : undefined,
);

const url = reading('an http or https URL with no user name or password', (value) => {
  const parsed = /^https?:\/\//i.test(value) && URL.canParse(value) ? new URL(value) : undefined;
  return parsed && !parsed.username && !parsed.password ? parsed.href : undefined;
});

export const settingsSchema = z.object({
  mode: oneOf(['workstation', 'docker', 'host']).default('workstation'),
  nodeName: text.default(() => hostname() || 'localhost'),
  policyDir: path.default('/etc/agentknox/policies'),
  stateDir: path.default(DEFAULT_STATE_DIR),
  walDir: path.optional(),
  logRetentionDays: count.optional(),
  logRetentionMiB: count.optional(),
  archiveDir: path.optional(),
  archiveMiB: count.optional(),
  undo: flag.default(true),
  undoDays: count.optional(),
  undoMiB: count.optional(),
  undoFileMiB: count.optional(),
  /** Empty when there is to be no TCP listener. */
  grpcAddr: address.default(DEFAULT_GRPC_ADDRESS),
  tlsCertFile: path.optional(),
  tlsKeyFile: path.optional(),
  tlsClientCAFile: path.optional(),
  insecure: flag.default(false),
  /** The absolute path of a cgroup's directory. */
  scope: reading('a cgroup v2 directory that exists', findCgroup).optional(),
  agentDir: reading('a folder that exists', (value) => (existsSync(value) ? resolve(value) : undefined)).optional(),
  /** Empty for every known agent. */
  agentSignatures: listOf(signature).default([]),
  cgroupParent: reading('a path below the cgroup root', (value) =>
    value.split('/').includes('..') ? undefined : value,
  ).default('agentknox.slice'),
  manageCgroup: flag.default(false),
  enforcerBackend: oneOf(['auto', ...BACKENDS], {
    bpf: 'bpf-lsm',
    userspace: 'fallback',
    apparmor: 'fallback',
  }).default('auto'),
  dryRun: flag.default(false),
  keepEnv: listOf(reading(VARIABLE_EXPECTED, (value) => VARIABLE_PATTERN.exec(value)?.[0])).optional(),
  sensitivePaths: listOf(pathPattern).optional(),
  modelEndpoints: listOf(endpoint).optional(),
  fileTaintTtl: reading('a duration above zero, such as 90m', (value) => {
    const ms = (parseDuration(value) ?? 0) / 1e6;
    return ms > 0 ? Math.ceil(ms) : undefined;
  }).default(3_600_000),
  maxProcesses: reading(`a whole number from 1 to ${PROCESS_LIMIT}`, (value) =>
    /^[1-9]\d*$/.test(value) && Number(value) <= PROCESS_LIMIT ? Number(value) : undefined,
  ).default(16_384),
  maxSessions: reading(`a whole number from 1 to ${LIMIT.SESSION_SLOTS}`, (value) =>
    /^[1-9]\d*$/.test(value) && Number(value) <= LIMIT.SESSION_SLOTS ? Number(value) : undefined,
  ).default(LIMIT.SESSION_SLOTS),
  approvals: oneOf(['auto', 'on', 'off'], { true: 'on', false: 'off' }).default('auto'),
  approvers: listOf(
    reading("a user's name or uid, or @group", (value) => (/^@?[^\s@:][^\s:]*$/.test(value) ? value : undefined)),
  ).optional(),
  unclassifiedTools: reading(`one of ${EFFECTS.join(', ')}`, (value) =>
    EFFECTS.find((effect) => effect.toLowerCase() === value.toLowerCase()),
  ).default('Alert'),
  cedarPolicies: path.optional(),
  providerApproves: flag.default(false),
  logLevel: oneOf(['debug', 'info', 'warn', 'error']).default('info'),
  aggregatorAddr: address.default(''),
  aggregatorCAFile: path.optional(),
  aggregatorCertFile: path.optional(),
  aggregatorKeyFile: path.optional(),
  aggregatorReaderCertFile: path.optional(),
  aggregatorReaderKeyFile: path.optional(),
  forwardKinds: listOf(oneOf([...FORWARD_KINDS])).default([...EVENT_KINDS]),
  /** In milliseconds. */
  heartbeatInterval: reading('a duration from 1s to 1h', (value) => {
    const ms = Math.ceil((parseDuration(value) ?? 0) / 1e6);
    return ms >= 1000 && ms <= 3_600_000 ? ms : undefined;
  }).default(15_000),
  metricsAddr: address.optional(),
  otlpEndpoint: url.optional(),
  otlpHeadersFile: path.optional(),
  otlpContent: flag.optional(),
  ocsfFile: path.optional(),
  ocsfFileMiB: count.optional(),
  webhookUrl: url.optional(),
  webhookHeadersFile: path.optional(),
  webhookFormat: oneOf(['alert', 'ocsf']).optional(),
  webhookSeverity: oneOf(['info', 'warn', 'critical']).optional(),
  offsetDBPath: path.default('/etc/agentknox/offsetdb'),
  semanticEnabled: flag.default(true),
  captureHoldMs: reading(`a whole number from 0 to ${HOLD_LIMIT_MS}`, (value) =>
    /^\d+$/.test(value) && Number(value) <= HOLD_LIMIT_MS ? Number(value) : undefined,
  ).default(5000),
  capturePrompts: flag.default(true),
});

type Settings = z.output<typeof settingsSchema>;
export type ConfigKey = keyof Settings;
export const CONFIG_KEYS = settingsSchema.keyof().options;

/** Paths are absolute. */
export interface Config extends Omit<Settings, 'fileTaintTtl'> {
  agentDir: string;
  walDir: string;
  archiveDir: string;
  socketPath: string;
  fileTaintTtlMs: number;
}

/** Fills in what follows from other settings. */
export function completeConfig({ fileTaintTtl, ...settings }: Settings, file?: string): Config {
  return {
    ...settings,
    agentDir: settings.agentDir ?? (file ? join(dirname(file), 'agents') : DEFAULT_AGENT_DIR),
    walDir: settings.walDir ?? join(settings.stateDir, 'wal'),
    archiveDir: settings.archiveDir ?? join(settings.stateDir, 'scripts'),
    socketPath: socketIn(settings.stateDir),
    fileTaintTtlMs: fileTaintTtl,
  };
}
