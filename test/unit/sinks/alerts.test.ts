import * as fs from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '../../../src/daemon/config';
import { loadSinks, withoutUrlSecrets } from '../../../src/daemon/sinks';
import { ATTEMPTS, OUTBOX_ITEMS } from '../../../src/export/sinks/outbox';
import { scratch, TIME, until } from '../control/fixtures';
import { alert, operation, receiver, SESSION, sinksWith, TOKEN } from './rig';

const idsOf = (requests) => requests.map(({ body }) => body.data.alert_id);
const linesOf = (file) =>
  fs
    .readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

function saved(content) {
  const file = join(scratch(), 'headers');
  fs.writeFileSync(file, content);
  return file;
}

test('by default no sink is loaded', async () => {
  const { config } = loadConfig({ search: [], env: { AGENTKNOX_METRICSADDR: 'off' } });
  expect(await loadSinks({ settings: config })).toBeUndefined();
});

test.each(['hooks.example/x', 'ftp://hooks.example', 'https://ann:pw@hooks.example', 'http://'])(
  '%s is refused as a URL',
  (value) => {
    expect(() => loadConfig({ search: [], env: { AGENTKNOX_WEBHOOKURL: value } })).toThrow(
      'webhookUrl: expected an http or https URL',
    );
  },
);

test("the recorded settings show that a URL changed, but not the URL's path", () => {
  const [one, other] = ['a', 'b'].map((end) => withoutUrlSecrets({ webhookUrl: `https://hooks.example/T0/${end}` }));
  expect(one.webhookUrl).toMatch(/^https:\/\/hooks\.example\/#\w{8}$/);
  expect(one).not.toEqual(other);
});

test('the webhook gets the wanted alerts in order, redacted, with the headers of a file saved on Windows', async () => {
  const { url, requests } = await receiver();
  const webhookHeadersFile = saved('\uFEFFAuthorization: Bearer a:b\r\n# a note\r\n\r\nX-Team:  red \r\n');
  const { hub, sinks } = await sinksWith({ webhookUrl: `${url}/in`, webhookHeadersFile, webhookSeverity: 'warn' });
  const exec = { category: 'process', operation: 'exec', argv: ['curl', '--token', TOKEN] };
  hub.publish([operation(), alert('a', {}, exec), alert('b', { severity: 'info' }), alert('c', { severity: 'warn' })]);
  await sinks.close();
  expect(idsOf(requests)).toEqual(['a', 'c']);
  expect(requests[0]).toMatchObject({
    url: '/in',
    headers: { authorization: 'Bearer a:b', 'x-team': 'red', 'content-type': 'application/json' },
    body: { kind: 'alert', node_name: 'laptop', data: { syscall: { argv: ['curl', '--token', '<redacted:secret>'] } } },
  });
  expect(sinks.losses()).toEqual({ webhook: 0 });
});

test('a passing failure is tried again under the same key, no sooner than the receiver asks', async () => {
  const { url, requests } = await receiver((count) => [[503], [429, { 'retry-after': '1' }]][count - 1] ?? [200]);
  const { hub, log, sinks } = await sinksWith({ webhookUrl: url });
  hub.publish([alert('a'), alert('a', { rule_name: 'other' })]);
  await until(() => requests.length === 4);
  const keys = requests.map(({ headers }) => headers['idempotency-key']);
  expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, false]);
  expect(requests[2].at - requests[1].at).toBeGreaterThanOrEqual(990);
  expect(log.lines).toMatchObject([{ cause: 'HTTP 503' }, { msg: 'a sink delivers again' }]);
  expect(sinks.losses()).toEqual({ webhook: 0 });
});

test.each([
  [400, 1],
  [307, 1],
  [500, ATTEMPTS],
])('an alert that meets %d is lost after %d tries, and holds up no other', async (status, tries) => {
  const { url, requests } = await receiver((count) => (count <= tries ? [status, { location: '/moved' }] : [200]));
  const { hub, sinks } = await sinksWith({ webhookUrl: url });
  hub.publish([alert('a'), alert('b')]);
  await until(() => requests.length > tries);
  expect(idsOf(requests)).toEqual([...Array(tries).fill('a'), 'b']);
  expect(sinks.losses()).toEqual({ webhook: 1 });
});

test('an alert waits for a receiver that is down', async () => {
  const { server, port, url, requests } = await receiver();
  server.close();
  const { hub, log } = await sinksWith({ webhookUrl: url }, undefined, 100);
  hub.publish([alert('a')]);
  await until(() => log.lines.length > 0);
  expect(log.lines[0].cause).toContain('ECONNREFUSED');
  server.listen(port, '127.0.0.1');
  await until(() => requests.length > 0);
  expect(idsOf(requests)).toEqual(['a']);
});

test('a receiver that hangs fills a bounded queue, and holds up neither the log nor the shutdown', async () => {
  const { url, requests } = await receiver(() => undefined);
  const { hub, sinks } = await sinksWith({ webhookUrl: url });
  hub.publish(Array.from({ length: OUTBOX_ITEMS + 7 }, (_, index) => alert(`a${index}`)));
  await until(() => requests.length > 0);
  expect(sinks.losses()).toEqual({ webhook: 7 });
  await sinks.close();
  expect(sinks.losses()).toEqual({ webhook: OUTBOX_ITEMS + 7 });
  expect(hub.losses()).toEqual({ log: 0, stream: 0 });
}, 30_000);

test('a wrong headers file turns off only its sink, is not quoted, and shows as losses', async () => {
  const { url, requests } = await receiver();
  const [webhookHeadersFile, ocsfFile] = [saved(`Bearer ${TOKEN}\n`), join(scratch(), 'findings')];
  const { hub, log, sinks } = await sinksWith({ webhookUrl: url, webhookHeadersFile, ocsfFile });
  hub.publish([alert('a')]);
  await sinks.close();
  expect(log.lines[0].cause).toBe(`${webhookHeadersFile}:1: expected a line of the form "Name: value", in ASCII`);
  expect([requests.length, linesOf(ocsfFile).length, sinks.losses()]).toEqual([0, 1, { webhook: 1, ocsf: 0 }]);
});

test('an alert is a Detection Finding, the same in the file and at the webhook', async () => {
  const { url, requests } = await receiver();
  const ocsfFile = join(scratch(), 'findings');
  const { hub, sinks } = await sinksWith({ ocsfFile, webhookUrl: url, webhookFormat: 'ocsf' });
  const connect = { category: 'network', operation: 'connect' };
  hub.publish([
    alert('a', {}, { resource: '/home/dev/.ssh/id\n"x', exe_path: '/bin/cat' }),
    alert('b', { outcome: 'dry-run' }, { ...connect, resource: '[fd00::1]:443', hosts: ['a.example'] }),
    alert('c', { outcome: 'killed' }, { ...connect, resource: 'unix:/run/a:1' }),
    alert('d', { outcome: 'happened', severity: 'warn' }, { category: 'dns', resource: 'a.example' }),
    alert('e', { outcome: 'happened', severity: 'info', syscall: undefined, semantic: { kind: 'mcp' } }),
  ]);
  await sinks.close();
  const findings = linesOf(ocsfFile);
  expect(requests.map(({ body }) => body)).toEqual(findings);
  expect(fs.statSync(ocsfFile).mode & 0o777).toBe(0o600);
  expect(findings[0]).toMatchObject({
    ...{ category_uid: 2, class_uid: 2004, activity_id: 1, type_uid: 200401, time: Date.parse(TIME) },
    metadata: { version: '1.4.0', product: { name: 'AgentKnox', version: '1.2.3' }, correlation_uid: SESSION },
    finding_info: { title: 'no-keys', analytic: { type_id: 1 } },
    policy: { name: 'team' },
    device: { hostname: 'laptop' },
    evidences: [{ actor: { user: { uid: '1000' }, process: { pid: 4200, file: { name: 'cat' } } } }],
  });
  const rows = findings.map(({ severity_id, action_id, disposition_id, evidences: [{ actor, ...target }] }) => [
    ...[severity_id, action_id, disposition_id, target],
  ]);
  expect(rows).toEqual([
    [5, 2, 2, { file: { path: '/home/dev/.ssh/id\n"x', name: 'id\n"x', type_id: 0 } }],
    [5, 1, 17, { dst_endpoint: { ip: 'fd00::1', port: 443, hostname: 'a.example' } }],
    [5, 2, 99, { data: { resource: 'unix:/run/a:1' } }],
    [3, 1, 15, { query: { hostname: 'a.example' } }],
    [1, 1, 15, { data: { kind: 'mcp' } }],
  ]);
});

test('a full findings file moves aside, in place of the one before', async () => {
  const ocsfFile = saved('x'.repeat(2 ** 20));
  fs.writeFileSync(`${ocsfFile}.1`, 'older');
  const { hub, sinks } = await sinksWith({ ocsfFile, ocsfFileMiB: 1 });
  hub.publish([alert('a')]);
  await sinks.close();
  expect([linesOf(ocsfFile).length, fs.statSync(`${ocsfFile}.1`).size]).toEqual([1, 2 ** 20]);
});

test('the findings file follows no link, and begins anew once it is moved away', async () => {
  const [ocsfFile, other] = [join(scratch(), 'findings'), saved('')];
  fs.symlinkSync(other, ocsfFile);
  const { hub, log, sinks } = await sinksWith({ ocsfFile }, undefined, 1000);
  hub.publish([alert('a')]);
  await until(() => log.lines.length > 0);
  fs.renameSync(ocsfFile, `${ocsfFile}.1`);
  await sinks.close();
  expect([log.lines[0].cause, fs.readFileSync(other, 'utf8')]).toEqual([expect.stringContaining('ELOOP'), '']);
  expect(linesOf(ocsfFile)).toMatchObject([{ unmapped: { alert_id: 'a' } }]);
});
