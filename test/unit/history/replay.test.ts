import { readFileSync } from 'node:fs';
import { packagePath } from '../../../src/model/package-path';
import { policy } from '../policy/fixture';
import { differences, recorder } from './recorder';

const ENV = '/home/ann/app/.env';
const TAINT = ['sensitive', 'user-unseen'];
const NO_ENV = ['Block', 'system: { op: read, path: "**/.env" }'];
const NO_EGRESS = ['Block', 'system: { op: connect }, semantic: { taint: sensitive }'];
const shipped = (file) => readFileSync(packagePath('statecharts', file), 'utf8');

test('a secret that the candidate refuses leaves no taint behind', async () => {
  const log = recorder();
  log.act('read', ENV, { taints: TAINT });
  log.state({ tainted: true, taint_labels: TAINT });
  log.act('connect', '192.0.2.1:443', { facts: TAINT });
  log.act('connect', '192.0.2.2:443', { notes: ['taint-spared'], process: 'agent' });
  expect(differences(await log.replayed(policy([NO_EGRESS])))).toEqual(['Block connect 192.0.2.1:443']);
  expect(differences(await log.replayed(policy([NO_ENV, NO_EGRESS])))).toEqual([`Block read ${ENV}`]);
});

test("a candidate's rate is counted, and what a person approved stays approved", async () => {
  const log = recorder();
  for (const name of ['/1', '/2', '/3']) log.act('write', name);
  log.act('read', ENV, { verdict: 'Audit', rule_name: 'r1', notes: ['granted'] });
  const rules = [
    ['Allow, rateLimit: { count: 2, per: 1h }', 'system: { op: write }'],
    ['Ask', NO_ENV[1]],
  ];
  expect(differences(await log.replayed(policy(rules)))).toEqual(['Block write /3']);
});

test('a secret that the candidate lets through brings taint', async () => {
  const log = recorder(policy([NO_ENV]));
  log.act('connect', '[2001:db8::1]:443');
  log.refuse('read', ENV);
  log.act('connect', '[2001:db8::2]:443');
  const report = await log.replayed(policy([NO_EGRESS]));
  expect(differences(report)).toEqual(['Block connect [2001:db8::2]:443', `Allow read ${ENV}`]);
  expect(report).toMatchObject({ decisions: 3, newly_refused: 1, newly_allowed: 1 });
});

test("the candidate's chart follows edits and exit codes", async () => {
  const log = recorder();
  const run = (host_pid, ...argv) => log.act('exec', `/usr/bin/${argv[0]}`, { argv, host_pid });
  log.act('write', '/home/ann/app/src/a.ts');
  for (const [pid, code] of [
    [10, 1],
    [20, 0],
  ]) {
    run(pid, 'npm', 'test');
    run(pid, 'node', 'npm-cli.js');
    log.act('exit', '', { host_pid: pid, ret_val: code << 8 });
    run(pid + 1, 'git', 'commit', `-m${code}`);
  }
  expect(differences(await log.replayed(shipped('test-before-commit.yaml')))).toEqual(['Block exec git commit -m1']);
});

test("timers and `within` run on the recording's clock", async () => {
  const log = recorder();
  log.act('chmod', '/a');
  for (const name of ['/1', '/2', '/3']) log.act('write', name);
  const within = ['Block', 'system: { op: write }, condition: { after: chmod, within: 2s }'];
  expect(differences(await log.replayed(policy([within])))).toEqual(['Block write /1', 'Block write /2']);
  const states = '{ a: { on: { GO: b } }, b: { after: { 1500ms: a } } }';
  const chart = `kind: AgentKnoxStatechart\nmetadata: { name: c }
spec: { selector: "*", events: { GO: { system: { op: chmod } } }, initial: a, states: ${states} }\n---\n`;
  const timed = chart + policy([['Block', 'system: { op: write }, condition: { state: c.b }']]);
  expect(differences(await log.replayed(timed))).toEqual(['Block write /1']);
});

test('both names of a rename and both halves of an open are judged, and a DNS answer is not', async () => {
  const log = recorder();
  log.act('rename', '/x', { other_path: '/y', notes: ['renames'] });
  log.act('write', '/z', { also_reads: true });
  log.act('resolve', 'example.com', { name: 'dns_answer' });
  const rules = ['op: write, path: /y', 'op: read, path: /z', 'op: resolve'].map((when) => [
    'Block',
    `system: { ${when} }`,
  ]);
  expect(differences(await log.replayed(policy(rules)))).toEqual(['Block rename /x to /y', 'Block write /z']);
});

test('a refused tool call takes its effects with it, until its result', async () => {
  const log = recorder();
  log.say({ kind: 'tool_use', tool_use: { id: '1', name: 'Bash' } });
  log.act('write', '/during');
  log.say({ kind: 'tool_result', tool_result: { id: '1' } });
  log.act('write', '/after');
  const report = await log.replayed(policy([['Block', 'semantic: { tool: Bash }']]));
  expect(differences(report)).toEqual(['Block tool call Bash', 'Block write /during']);
});

test("a guard's refusal stands, and one that the log cannot account for is not called a difference", async () => {
  const log = recorder(policy([NO_ENV]));
  log.refuse('ptrace', '1', { policy_name: 'built-in', rule_name: 'other-process' });
  log.refuse('read', '/home/ann/hard-link-to-env');
  expect(await log.replayed(policy([NO_ENV]))).toMatchObject({ changed: 0, refused: 1, uncertain: 1 });
});

test('a record is incomplete if its tool calls cannot be compared, because the rules of its time are gone', async () => {
  const log = recorder();
  log.act('read', '/a', { policy_version: '0123456789abcdef' });
  for (const id of ['1', '2']) log.say({ kind: 'tool_use', tool_use: { id, name: 'Bash' } });
  const report = await log.replayed(policy([['Block', 'semantic: { tool: Bash }']]));
  expect(report).toMatchObject({ newly_refused: 0, uncertain: 2, partial: [expect.any(String)] });
});

test('a candidate in audit mode shows what it would report', async () => {
  const log = recorder();
  log.act('read', ENV);
  const report = await log.replayed(policy([NO_ENV], 'mode: audit'));
  expect(report).toMatchObject({ newly_refused: 0, differences: [{ candidate: { effect: 'Block', audit: true } }] });
});
