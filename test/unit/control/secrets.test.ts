import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createLogger } from '../../../src/daemon/logger';
import { BODY_LIMIT, openBodies } from '../../../src/export/bodies';
import { redactSecrets } from '../../../src/export/secrets';
import SECRETLINT_SHAPES from '../../../src/export/secrets/secretlint-shapes.json';
import { packagePath } from '../../../src/model/package-path';
import { ALICE, BOB, fakeDaemon, IDS } from './fake-daemon';
import { envelope, recordingLog, scratch } from './fixtures';

const HIDDEN = '<redacted:secret>';
const RANDOM = 'Zq81LmX0pT4vB7nC2dF5gH9jK3sW6yA1eR8u';
const TOKEN = `ghp_${RANDOM}`;

// § stands for the secret.
test.each([
  ...[TOKEN, `sk-ant-api03-${RANDOM}`, `AKIA${'Q7'.repeat(8)}`, `xoxb-${RANDOM}`, `eyJ${RANDOM}.eyJ${RANDOM}.c2ln`].map(
    (secret) => ['use § here', secret],
  ),
  ...['sk_live_', 'github_pat_', 'glpat-', 'AIza', 'ya29.', 'npm_', 'hf_', `pypi-${RANDOM}`].map((start) => [
    'a § b',
    start + RANDOM.slice(1),
  ]),
  ['curl -H "Authorization: Bearer §" https://x', 'abc'],
  ["curl -H 'authorization: Basic §' x", 'dTpw'],
  ['x-api-key: §\r\nHost: x', 'abc123'],
  ['Cookie: §\nAccept: */*', 'a=1; b=2'],
  ['export AWS_SECRET_ACCESS_KEY=§; ls', 'wJal/rXU+tn'],
  ['PGPASSWORD="§" psql', 'two words'],
  ["DB_PASS='§' make", 'a"b'],
  ['{"client_secret": "§", "id": 1}', 'abc'],
  ['{\\"apiKey\\":\\"§\\"}', 'abc'],
  ['password: §\nuser: ann', 'hunter2'],
  ['//registry.example/:_authToken=§', 'abc'],
  ['git clone https://ann:§@example.com/x', 'p%40ss'],
  ['https://example.com/?a=1&access_token=§&b=2', 'abc'],
  ['https://example.com/?key=§', RANDOM],
  ['tool --api-key § --verbose', 'abc'],
  ['curl -s -u ann:§ https://x', 'pw'],
  ['mysql -u root -p§ shop', 'pw'],
  ["CREATE USER a IDENTIFIED BY '§'", 'pw'],
  ['-----BEGIN OPENSSH PRIVATE KEY-----§-----END OPENSSH PRIVATE KEY-----', '\nb3Blbn\nNzaC1r\n'],
  ['cut short: -----BEGIN PRIVATE KEY-----§', '\nb3Blbn'],
  ['git push https://§@dev.azure.com/x', 'Zq81LmX0pT4v'],
  ['git clone https://§:@github.com/x', 'abcdef'],
  ['postgres://u:§@h/db', 'a/b+c'],
  ['postgres://ann@corp:§@h/db?x=1', 'p@ss'],
  ['https://h/cb?code=§&state=1', '4/0AbCdEfGhIj'],
  ['curl -d @x https://hooks.slack.com/services/§', 'T0/B0/abc'],
  ['https://discord.com/api/webhooks/§?wait=1', '123/a-b_c'],
  ['https://corp.webhook.office.com/webhookb2/§', 'a@b/IncomingWebhook/c/d'],
  ...['OPENAI_KEY', 'GH_PAT', 'SECRET_KEY_BASE', 'SSHPASS', 'DB_PW'].map((name) => [`${name}=§ make`, 'abc']),
  ['STRIPE_KEY = "§"', 'abc'],
  ['os.environ["DB_PASSWORD"] = "§"', 'abc'],
  ['stripeKey: "§",', RANDOM],
  ['{"auths": {"x": {"auth": "§"}}}', 'YW5uOmh1bnRlcjI0Mg=='],
  ['Server=x;Uid=a;Pwd=§;', 'abc'],
  ['password:   §\nuser: ann', 'abc'],
  ['DB_PASSWORD  = §', 'abc'],
  ["'password' => '§',", 'abc'],
  ["define('DB_PASSWORD', '§');", 'abc'],
  ['- name: DB_PASSWORD\n  value: §', 'abc'],
  ['ENV API_TOKEN §', 'abc'],
  ['<password>§</password>', 'two words'],
  ['<wsse:Password Type="text">§</wsse:Password>', 'abc'],
  ['<add key="ApiKey" value="§"/>', 'abc'],
  ['machine h login u password §', 'abc'],
  ['machine h\n  login u\n  password §\n', 'abc'],
  ['db.example:5432:shop:ann:§', 'abc'],
  ['the prod password is §.', 'hunter2'],
  ["ALTER ROLE a PASSWORD '§'", "it''s"],
  ["UPDATE users SET password = crypt('§', gen_salt(x))", 'abc'],
  ["ALTER USER a IDENTIFIED WITH sha2 BY '§'", 'abc'],
  ["INSERT INTO t(email, password) VALUES (lower('a,b'), '§') RETURNING 'x'", "it''s"],
  ["insert into users values (1, '§')", 'abc'],
  ['cd x && redis-cli -h db -a § ping; ls -a b', 'abc'],
  ['bash -lc "mongosh -u a -p §"', 'abc'],
  ["docker exec db mysql -uroot -p'§' shop", 'a b'],
  ['{"command":"az login -u a -p \\"§\\""}', 'a b'],
  ['gh secret set X \\\n  --body "§"', 'a b'],
  ['curl -b sid=§ https://h', 'abc'],
  ['keytool -list -storepass § -keystore a.jks', 'abc'],
  ['htpasswd -cb users ann § && ls users', 'abc'],
  ['sshpass -p § ssh -p 22 h', 'abc'],
  ['openssl enc -pass pass:§', 'abc'],
  ['kubectl create secret generic s --from-literal=db=§', 'abc'],
  ['true aws configure set aws_secret_access_key §', 'abc'],
  ['npm config set //r/:_authToken §', 'abc'],
  ['echo "§" | docker login -u a --password-stdin', 'abc'],
])('%j loses its secret and nothing else, once', (text, secret) => {
  const redacted = redactSecrets(text.replace('§', secret));
  expect(redacted).toBe(text.replace('§', HIDDEN));
  expect(redactSecrets(redacted)).toBe(redacted);
});

test.each([
  [['tool', '--password', '§', 'x']],
  [['tool', '--token=§']],
  [['env', 'API_KEY=§', 'make']],
  [['/usr/bin/curl', '-su', 'ann:§']],
  [['mysql', '-p§']],
  [['docker', 'login', '-p', '§']],
  [['aws', 'configure', 'set', 'aws_secret_access_key', '§']],
  [{ headers: { Authorization: '§' }, list: [{ password: '§' }] }],
  [['./redis-cli', '-a', '§', 'ping']],
  [['sudo', 'mongosh', '-u', 'a', '-p', '§']],
  [['az', 'login', '-u', 'a', '-p', '§']],
  [['openssl', 'enc', '-pass', 'pass:§']],
  [['gh', 'secret', 'set', 'GH_TOKEN', '--body', '§']],
  [['npm', 'config', 'set', '//r/:_authToken', '§']],
  [['env', 'X_KEY=§', 'GH_PAT=§', 'make']],
  [['sh', '-c', 'redis-cli -a "§" ping']],
  [{ env: [{ name: 'DB_PASSWORD', value: '§' }] }],
])('%j loses its secret', (value) => {
  const withSecret = (secret) => JSON.parse(JSON.stringify(value).replaceAll('§', secret));
  expect(redactSecrets(withSecret('two words'))).toEqual(withSecret(HIDDEN));
});

test.each([
  'max_tokens=100 token_count=4 PWD=/home/ann',
  'git commit -m "fix the task-runner-for-a-long-long-name"',
  'curl -H "Authorization: Bearer $TOKEN" https://example.com:8080/a@b',
  'TOKEN="${GH_TOKEN}" make; if (token === other) return',
  'docker login --password-stdin; mkdir -p src; ssh -p 22 host',
  'ssh://git@example.com/x 5f8d2c1e9b7a4d3c6e0f1a2b3c4d5e6f7a8b9c0d',
  [['grep', 'token', 'src/index.ts']],
  [['tool', '--password-file', '/run/x', '--no-auth', '--verbose']],
  'git clone https://ann@bitbucket.org/x; npm i https://registry.example:443/@scope/x; skopeo copy docker://a:1@sha256:0',
  'SORT_KEY=name SSH_KEY=~/.ssh/id_ed25519 TOKEN= make; cache_key=5f8d2c1e9b7a4d3c6e0f; sort --key=2',
  'curl -b cookies.txt https://h; htpasswd -c users ann',
  'docker run -p 8080:80 x; mysql -p shop; mongosh --port 1; gh pr create --body text; curl -u ann https://x',
  'redis-cli -a "$REDIS_PASSWORD" ping; mysql -p$PW; echo "$PW" | docker login --password-stdin',
  'The password is wrong, the token is expired, and the login form password field is empty. Set password to it.',
  'tokens.map((token) => token.text); secret::load(); <li key={id}>; { key: "name" }; monkey = banana',
  "INSERT INTO orders (id, note) VALUES (1, 'a'); SELECT 'x' FROM users; https://x/?code=US",
  '/src/locale/en-SG.min.js /usr/lib/task-scheduler-with-a-long-name src/a.ts:1234:5: error',
  [['grep', '-r', 'API_TOKEN', 'src']],
  [['ansible-playbook', '--ask-become-pass', 'site.yml', '--key', 'client.pem']],
  [['docker', 'run', '-p', '80:80', 'mysql']],
])('%j stays as it is', (value) => expect(redactSecrets(value)).toEqual(value));

test("the shapes are those of the installed secretlint's rules, and a token of each is hidden", () => {
  const printed = execFileSync(process.execPath, [packagePath('scripts/token-shapes.mjs'), '--print']);
  expect(JSON.parse(printed.toString())).toEqual(SECRETLINT_SHAPES);
  expect(SECRETLINT_SHAPES.length).toBeGreaterThan(15);
  for (const shape of SECRETLINT_SHAPES) {
    const tokens = fc.sample(fc.stringMatching(new RegExp(`^(?:${shape.replaceAll('\\b', '')})$`)), {
      seed: 1,
      numRuns: 5,
    });
    for (const token of tokens)
      expect(redactSecrets(`use ${token} here`).replace(/[+/=]\S*/, '')).toBe(`use ${HIDDEN} here`);
  }
});

test('text made to be slow is not', () => {
  // In quadratic time, one of these would take minutes.
  for (const part of [
    'eyJ-',
    '_eyJ',
    'a_eyJ',
    '://a:',
    'token="',
    '--',
    'curl ',
    'mysql ',
    'sk-',
    'cookie:',
    'token="\\',
    ...[
      'xoxb-',
      'key',
      'key=',
      'key="',
      "key='",
      'key= ',
      'a_key ',
      '<key>',
      '<key>a',
      '<key a',
      'name=',
      'set ',
      'set a.',
    ],
    ...['https://', '://a:@', '?code=', 'login ', 'login\t', 'echo ', 'token is ', 'a:1234:', ' ', '\n', 'a', '-', "'"],
    ...['into ', 'into users values (', "into a(pw) values ('", "password '", "crypt('a'", 'mysql "', "gh '", 'az \\"'],
  ]) {
    const text = `${part.repeat(60_000)} password=x`;
    expect(redactSecrets(text)).toContain(HIDDEN);
  }
});

test("no secret reaches the log, a reader, an audit record or the daemon's own log", async () => {
  const { hub, dir, as } = await fakeDaemon();
  const syscall = { operation: 'exec', resource: `/tmp/${TOKEN}`, argv: ['gh', '--token', RANDOM] };
  hub.publish([
    envelope('syscall', syscall),
    envelope('syscall', { operation: 'resolve', dns: { qname: `${TOKEN}.example` } }),
    envelope('alert', { syscall }),
    envelope('edge', { resource: `/tmp/${TOKEN}` }),
    envelope('semantic', { tool_use: { input: { command: `API_KEY=${RANDOM} make` } } }),
  ]);
  hub.audit({ action: 'grant.issue', detail: { argv: syscall.argv } });
  createLogger('info', join(dir, 'own.log')).info({ argv: syscall.argv }, `saw ${TOKEN}`);
  const read = JSON.stringify(await (await as(0)).recent('alert', 1));
  const files = ['wal/wal-1.jsonl', 'wal/audit-1.jsonl', 'own.log'].map((name) =>
    readFileSync(join(dir, name), 'utf8'),
  );
  for (const text of [read, ...files]) {
    expect(text).toContain(HIDDEN);
    expect(text).not.toContain(RANDOM);
  }
});

test('a user reads the audit records that are by or about them', async () => {
  const { hub, as } = await fakeDaemon();
  hub.audit({ action: 'daemon.start' });
  hub.audit({ action: 'session.kill', by: { uid: 0 }, uid: ALICE, session_id: IDS.alice });
  hub.audit({ action: 'policy.load', by: { uid: BOB } });
  const seen = async (uid, query = {}) =>
    (await (await as(uid)).audit({ limit: 10, ...query })).map(({ action }) => action);
  expect(await seen(0)).toEqual(['daemon.start', 'session.kill', 'policy.load']);
  expect([await seen(ALICE), await seen(BOB)]).toEqual([['session.kill'], ['policy.load']]);
  expect(await seen(0, { limit: 1 })).toEqual(['policy.load']);
  expect(await seen(0, { action: 'daemon' })).toEqual(['daemon.start']);
  expect(await seen(0, { session: '01900000-a' })).toEqual(['session.kill']);
  await expect(seen(0, { limit: 10_001 })).rejects.toThrow('at most 10000');
});

describe('a long body', () => {
  test('expands, without its secrets, for its user and root alone, from outside any session', async () => {
    const { dir, log, as, state, client, server } = await fakeDaemon();
    const { handle } = openBodies(dir, log).keep({ kind: 'prompt', text: `a ${TOKEN}` }, ALICE);
    const expand = async (uid, id = handle) => (await as(uid)).expand(id);
    for (const uid of [ALICE, 0]) expect(await expand(uid)).toEqual({ kind: 'prompt', text: `a ${HIDDEN}` });
    for (const id of [handle, handle.replace(`${ALICE}`, `${BOB}`), '../log.key']) {
      await expect(expand(BOB, id)).rejects.toThrow('no body');
    }
    await expect(client(server.tcpAddress).expand(handle)).rejects.toThrow('needs the unix socket');
    writeFileSync(join(dir, 'bodies', handle), '{}');
    await expect(expand(ALICE)).rejects.toThrow('was altered');
    state.members.add(process.pid);
    await expect(expand(ALICE)).rejects.toThrow('in no agent session');
  });

  test('gives way to newer ones, and is not kept past the limit', () => {
    const bodies = openBodies(scratch(), recordingLog(), 1500);
    const kept = ['a', 'b'].map((letter) => bodies.keep({ kind: 'prompt', text: letter.repeat(1000) }, 0));
    expect(kept.map(({ handle }) => bodies.expand(handle, () => true) !== undefined)).toEqual([false, true]);
    expect(bodies.keep({ kind: 'prompt', text: 'x'.repeat(BODY_LIMIT) }, 0)).toBeUndefined();
  });
});
