import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { findAccount } from '../../../src/sensors/accounts';
import { modelEndpoints } from '../../../src/sensors/model-endpoints';
import { argumentsOf, directoryOf, statusOf, variablesOf } from '../../../src/sensors/processes';

test.each([
  ['https://user:secret@LLM.Example.test./v1 ', [{ host: 'llm.example.test' }]],
  ['10.1.2.3:3128', [{ address: '10.1.2.3', port: 3128 }]],
  ['https://[::1]/v1', [{ address: '::1', port: 443 }]],
  ['socks5://10.0.0.1', [{ address: '10.0.0.1', port: 1080 }]],
  ['http://localhost:4000', ['127.0.0.1', '::1'].map((address) => ({ address, port: 4000 }))],
  ['http://', []],
])('the endpoint of %j', (url, endpoints) => {
  expect(modelEndpoints({ ANTHROPIC_BASE_URL: url, https_proxy: url, OTHER_URL: 'http://x.test' })).toEqual(endpoints);
});

test('a process is read from /proc, with only the variables asked for, until it has gone', async () => {
  const child = spawn('/bin/cat', ['-', ''], { cwd: '/', env: { HOME: '/h=1', HOMEWORK: 'x', API_KEY: 'dummy' } });
  child.stdin.write('up\n');
  await once(child.stdout, 'data');
  expect(variablesOf(child.pid, ['HOME', 'HTTP_PROXY'])).toEqual({ HOME: '/h=1' });
  expect([argumentsOf(child.pid), directoryOf(child.pid)]).toEqual([['/bin/cat', '-', ''], '/']);
  expect(statusOf(child.pid).ppid).toBe(process.pid);
  child.kill();
  await once(child, 'exit');
  expect([statusOf(child.pid), argumentsOf(child.pid)]).toEqual([undefined, undefined]);
});

test('an account is found by uid or by name, with its groups', async () => {
  const { username, uid, gid, homedir } = userInfo();
  const account = await findAccount(uid);
  expect(account).toMatchObject({ name: username, uid, gid, home: homedir, gids: expect.arrayContaining([gid]) });
  expect(account.groups).toHaveLength(account.gids.length);
  expect(await findAccount(username)).toEqual(account);
  expect(await findAccount('--help')).toBeUndefined();
});
