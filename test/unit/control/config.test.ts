import { readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { loadConfig } from '../../../src/daemon/config';
import { CONFIG_KEYS } from '../../../src/daemon/config-schema';
import { createLogger } from '../../../src/daemon/logger';
import { packagePath } from '../../../src/model/package-path';
import { scratch } from './fixtures';

function saved(content) {
  const dir = scratch();
  writeFileSync(join(dir, 'agentknox.yaml'), content);
  return dir;
}
const load = (content, request = {}) => loadConfig({ search: [saved(content)], env: {}, ...request });
const fromEnv = (env) => loadConfig({ search: [], env });

test('with nothing set, the defaults apply', () => {
  expect(fromEnv({})).toEqual({
    warnings: [],
    config: {
      mode: 'workstation',
      nodeName: hostname(),
      policyDir: '/etc/agentknox/policies',
      stateDir: '/var/lib/agentknox',
      walDir: '/var/lib/agentknox/wal',
      archiveDir: '/var/lib/agentknox/scripts',
      socketPath: '/var/lib/agentknox/agentknox.sock',
      grpcAddr: '127.0.0.1:36920',
      insecure: false,
      agentDir: '/etc/agentknox/agents',
      agentSignatures: [],
      cgroupParent: 'agentknox.slice',
      manageCgroup: false,
      enforcerBackend: 'auto',
      dryRun: false,
      fileTaintTtlMs: 3_600_000,
      maxSessions: 1024,
      approvals: 'auto',
      unclassifiedTools: 'Alert',
      providerApproves: false,
      maxProcesses: 16384,
      logLevel: 'info',
      aggregatorAddr: '',
      forwardKinds: ['syscall', 'semantic', 'action', 'alert', 'edge', 'state'],
      heartbeatInterval: 15_000,
      offsetDBPath: '/etc/agentknox/offsetdb',
      semanticEnabled: true,
      undo: true,
      captureHoldMs: 5000,
      capturePrompts: true,
    },
  });
});

test.each(['', '# nothing\n', '---\n', 'dryRun:\npolicyDir: ""\nagentSignatures: []\n'])('%j sets nothing', (text) => {
  const { config, file } = load(text);
  expect(config).toEqual({ ...fromEnv({}).config, agentDir: join(file, '../agents') });
});

test('a flag beats a variable, which beats the file, and an empty variable is unset', () => {
  const env = { AGENTKNOX_LOGLEVEL: 'warn', AGENTKNOX_NODENAME: 'env', AGENTKNOX_MODE: '' };
  const overrides = { logLevel: 'debug', scope: undefined };
  const { config } = load('logLevel: error\nnodeName: file\nmode: host\n', { env, overrides });
  expect(config).toMatchObject({ logLevel: 'debug', nodeName: 'env', mode: 'host' });
});

test('only the first file found is read, and a named one must exist', () => {
  const search = [scratch(), saved('nodeName: first'), saved('nodeName: second\nmode: host')];
  const file = join(search[2], 'agentknox.yaml');
  expect(loadConfig({ search, env: {} }).config).toMatchObject({ nodeName: 'first', mode: 'workstation' });
  expect(loadConfig({ search, file, env: {} })).toMatchObject({ file, config: { nodeName: 'second' } });
  expect(() => loadConfig({ file: `${file}x` })).toThrow(`${file}x: cannot read the config file: ENOENT`);
  expect(() => loadConfig({ file: search[0] })).toThrow('not a regular file');
});

test.each([
  ['DRYRUN: True', { dryRun: true }],
  ['manageCgroup: yes', { manageCgroup: true }],
  ['nodeName: 007', { nodeName: '007' }],
  ['enforcerBackend: BPF', { enforcerBackend: 'bpf-lsm' }],
  ['enforcerBackend: userspace', { enforcerBackend: 'fallback' }],
  ['enforcerBackend: apparmor', { enforcerBackend: 'fallback' }],
  ['stateDir: /s/\nwalDir: /w', { walDir: '/w', archiveDir: '/s/scripts', socketPath: '/s/agentknox.sock' }],
  ['policyDir: rules', { policyDir: resolve('rules') }],
  ['grpcAddr: off', { grpcAddr: '' }],
  ['grpcAddr:', { grpcAddr: '' }],
  ['grpcAddr: "[::1]:1"', { grpcAddr: '[::1]:1' }],
  ['grpcAddr: :36920\ninsecure: true', { grpcAddr: ':36920' }],
  ['fileTaintTtl: 1h30m\nmaxProcesses: 131072', { fileTaintTtlMs: 5_400_000, maxProcesses: 131072 }],
  ['agentSignatures: Aider', { agentSignatures: ['aider'] }],
  ['modelEndpoints: [llm.example, "http://10.0.0.1:8"]', { modelEndpoints: ['llm.example', 'http://10.0.0.1:8'] }],
  ['# old Mac\rdryRun: true\r', { dryRun: true }],
  ['walDir: &d /x\narchiveDir: *d', { archiveDir: '/x' }],
  ['\ufeffdryRun: true  \r\nagentSignatures:\r\n  - "a "\r\n', { dryRun: true, agentSignatures: ['a'] }],
])('%j is read', (text, expected) => {
  expect(load(text)).toMatchObject({ config: expected, warnings: [] });
});

test('variables take booleans by letter or digit, and lists with commas', () => {
  const { config } = fromEnv({
    AGENTKNOX_DRYRUN: 't',
    AGENTKNOX_CAPTUREPROMPTS: '0\r',
    AGENTKNOX_SENSITIVEPATHS: '~/.{aws,kube}/**, **/.env,',
  });
  expect(config).toMatchObject({
    dryRun: true,
    capturePrompts: false,
    sensitivePaths: ['~/.{aws,kube}/**', '**/.env'],
  });
  expect(() => fromEnv({ AGENTKNOX_DRYRUN: 'maybe' })).toThrow('AGENTKNOX_DRYRUN: dryRun: expected true or false');
});

test('a scope is a cgroup directory, or a path below the cgroup root', () => {
  const root = /^\S+ (\/sys\/fs\/cgroup\S*) cgroup2 /m.exec(readFileSync('/proc/mounts', 'utf8'))[1];
  expect([load(`scope: ${root}/`), load('scope: /')].map(({ config }) => config.scope)).toEqual([root, root]);
});

test.each([
  ['mode: host\ndryRun: maybe', ':2:1: dryRun: expected true or false, got "maybe"'],
  ['mode: laptop\nmaxProcesses: 0', /:1:1: mode: expected one of .*\n.*:2:1: maxProcesses: expected a whole number/],
  ['maxProcesses: 131073', 'from 1 to 131072'],
  ['fileTaintTtl: 60', 'expected a duration'],
  ['policyDir: [a, b]', 'expected a single value'],
  ['policyDir: ~/rules', 'without ~'],
  ['policyDir: /etc/a\u200b', 'invisible'],
  ['grpcAddr: 36920', 'expected host:port'],
  ['grpcAddr: 0.0.0.0:1', ':1:1: grpcAddr: other hosts could read'],
  ['tlsKeyFile: /k', ':1:1: tlsKeyFile: mutual TLS also needs tlsCertFile and tlsClientCAFile'],
  ['scope: /tmp', 'expected a cgroup v2 directory'],
  ['scope:', 'expected a cgroup v2 directory'],
  ['cgroupParent: ../x', 'below the cgroup root'],
  ['sensitivePaths: ["/a", .env]', 'starts with /, ~, ${workspace} or **, got ".env"'],
  ['modelEndpoints: ["*.example"]', 'expected a host name'],
  ['agentSignatures: claude codex', "expected a program's name"],
  ['dryRun: true\ndryrun: false', ':2:1: dryRun is given twice'],
  ['mode: host\n\tdryRun: true', /agentknox\.yaml:\d:\d+: /],
  ['dryRun=true', ':1:1: expected lines of the form'],
  ['mode: host\n---\ndryRun: true', ':2:1: a config file holds one YAML document'],
])('%j is refused', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test('a file past 1 MiB, or not in UTF-8, is refused', () => {
  expect(() => load('#'.repeat(2 ** 20 + 1))).toThrow('1 MiB');
  expect(() => load(Buffer.from('\ufeffdryRun: true', 'utf16le'))).toThrow('utf-8');
});

test.each([
  ['dry_run', 'dryRun'],
  ['capture-prompts', 'capturePrompts'],
  ['aggregator_reader_cert_file', 'aggregatorReaderCertFile'],
  ['aprovers', 'approvers'],
  ['scopes', 'scope'],
])('the misspelled key %s is refused, since its setting would be lost', (typed, key) => {
  expect(() => load(`mode: host\n${typed}: x`)).toThrow(`:2:1: unknown key "${typed}". Did you mean "${key}"?`);
});

test('so is a misspelled variable', () => {
  const message = 'unknown variable "AGENTKNOX_POLICY_DIR". Did you mean "AGENTKNOX_POLICYDIR"?';
  expect(() => fromEnv({ AGENTKNOX_POLICY_DIR: '/p' })).toThrow(message);
});

test('a key that is like no setting draws a warning, and such a variable nothing', () => {
  expect(load('mode: host\nnote: ours', { env: { AGENTKNOX_GUEST: '1' } })).toMatchObject({
    config: { mode: 'host' },
    warnings: [expect.stringContaining(':2:1: unknown key "note"')],
  });
});

test('an unknown backend or log level means the default, with a warning', () => {
  expect(load('enforcerBackend: selinux\nlogLevel: loud')).toMatchObject({
    config: { enforcerBackend: 'auto', logLevel: 'info' },
    warnings: [expect.stringMatching(/"selinux"\. Using auto$/), expect.stringMatching(/"loud"\. Using info$/)],
  });
});

test('the manual has a row for every key', () => {
  const manual = readFileSync(packagePath('docs/reference/configuration.md'), 'utf8');
  expect(CONFIG_KEYS.filter((key) => !manual.includes(`\n| \`${key}\``))).toEqual([]);
});

test('the logger writes JSON lines at or above its level', () => {
  const file = join(scratch(), 'log');
  const log = createLogger('warn', file);
  log.info('quiet');
  log.warn({ pid: 4 }, 'loud');
  const ts = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ level: 'warn', ts, msg: 'loud', pid: 4 });
});
