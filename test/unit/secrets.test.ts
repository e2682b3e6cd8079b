/** Which values count as secrets, how they are recognised in text, and what the kernel is told of them. */
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { redactSecrets } from '../../src/export/secrets';
import { setKnownSecrets } from '../../src/export/secrets/known';
import { encodeFilter, randomBits, traceOf } from '../../src/kernel-maps/value-filter';
import { VALUE_FILTER } from '../../src/model/generated/bpf';
import { Needles } from '../../src/model/needles';
import { windowOf } from '../../src/model/secret-window';
import { loadPolicies } from '../../src/policy';
import { auditTree } from '../../src/presets/audit';
import { searchFor } from '../../src/secrets/disguises';
import { secretsIn } from '../../src/secrets/recognise';
import { folder, policy } from './policy/fixture';

const SEED = 18;
const S = 'kX81mQz4Lp09aBv7Rt55WcNd2HyE6uJf';
const found = (text: string) => secretsIn('/f', Buffer.from(text));
const valuesIn = (text: string) => found(text).secrets.map(({ value }) => value);

test.each([
  ['.env', `PORT=3000\nAPI_KEY=${S}\n`],
  ['.env saved on Windows', `\ufeffAPI_KEY=${S}\r\nPORT=3000\r\n`],
  ['.env with quotes, spaces and a comment', `export API_KEY = "${S}" # live\n`],
  ['.env with a bare comment after the value', `API_KEY=${S} # live`],
  ['a setting that is commented out', `# OLD_TOKEN=${S}`],
  ['a random value under any name', `STRIPE=${S}`],
  ['a URL', `DATABASE_URL=postgres://shop:${S}@db:5432/shop?ssl=true`],
  ['a webhook', `SLACK_WEBHOOK_URL=https://hooks.example.com/services/T1/${S}`],
  ['.npmrc', `//registry.example.com/:_authToken=${S}`],
  ['TOML', `[registry]\ntoken = "${S}"`],
  ['YAML', `github.com:\n    user: ann\n    oauth_token: ${S}`],
  ["gem's YAML", `---\n:rubygems_api_key: ${S}`],
  ['XML', `<settings><server><username>ann</username><password>${S}</password></server></settings>`],
  ['JSON', `{"env":{"SERVICE_TOKEN":"${S}"}}`],
  ["Terraform's state", `{"lineage":"${'ab12'.repeat(8)}","outputs":{"db_password":{"value":"${S}"}}}`],
  ['a sensitive output', `{"outputs":{"door":{"value":"${S}","sensitive":true}}}`],
  ['.netrc', `machine h\n  login u\n  password ${S}`],
  ['.pgpass', `db:5432:*:ann:${S}`],
  ['.git-credentials', `https://u:${S}@h.example`],
  ['a token alone', `${S}\n`],
])('the secret is found in %s', (_, text) => expect(valuesIn(text)).toEqual([S]));

test.each([
  'PORT=3000\nTITLE=Shop\nDEBUG=true\nNODE_ENV=development',
  'API_KEY=\nTOKEN=${OTHER_TOKEN}\nSECRET=$(vault read x)',
  'TLS_KEY=./certs/server.key\nTOKEN_URL=https://example.com/oauth/token\nMAX_TOKENS=100000000',
  `NEXT_PUBLIC_ANON_KEY=${S}\nCLIENT_ID=${S}\nGIT_COMMIT=${'ab12'.repeat(10)}`,
  `-----BEGIN CERTIFICATE-----\n${S}${S}\n-----END CERTIFICATE-----`,
])('there is no secret in %j', (text) => expect(found(text)).toMatchObject({ secrets: [], doubtful: [] }));

test.each([
  'PASSWORD=hunter2',
  'DB_PASSWORD=postgres',
  'KEY=secret',
  'STRIPE=abc123def456',
  'API_KEY=your-key-goes-here-please',
  'DB_NAME=shop_dev1\nDB_PASSWORD=shop_dev1',
  'a line that is no setting',
])('%j is not watched, and keeps its file from being public', (text) => {
  expect(found(text)).toMatchObject({ secrets: [], doubtful: [text.split('\n').at(-1)] });
});

test("Docker's login is watched as it is kept and as it is printed", () => {
  const auth = Buffer.from(`ann:${S}`).toString('base64');
  expect(valuesIn(JSON.stringify({ auths: { h: { auth } } }))).toEqual([auth, S]);
});

test('a private key is watched, also inside JSON, and its public half is not', () => {
  const pair = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pem = pair.privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
  expect(valuesIn(JSON.stringify({ private_key: pem }))).toEqual(valuesIn(pem));
  const search = searchFor(valuesIn(pem));
  expect(search(pem)).toHaveLength(8);
  expect(search(pair.publicKey.export({ type: 'spki', format: 'pem' }) as string)).toEqual([]);
  expect(found(pem).keys).toEqual(['private key']);
});

test.each([
  [`sk-ant-api03-${S}${S}`, S.slice(0, 24)],
  [`eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhbm4ifQ.${S}`, S.slice(0, 24)],
  [`a"b\\${S}`, S.slice(0, 24)],
  ['password9X!', 'sword9X!'],
])('the window of %s leaves out what others share', (value, window) => expect(`${windowOf(value)}`).toBe(window));

test('a value is found in base64, hex and a URL, wherever it starts and however the lines are wrapped', () => {
  const search = searchFor([S, 'p@ss/w0rd+and+more']);
  const wrapped = (text: string) => text.replace(/.{19}/g, '$&\n');
  const property = fc.property(fc.string(), fc.constantFrom('base64', 'base64url', 'hex'), (before, encoding) => {
    const text = wrapped(Buffer.from(`${before}${S}.`).toString(encoding));
    expect(search(text)).toEqual([{ value: S, form: encoding.replace('url', '') }]);
  });
  fc.assert(property, { seed: SEED });
  expect(search(encodeURIComponent('p@ss/w0rd+and+more'))).toMatchObject([{ form: 'a URL' }]);
  expect(search(`${S.slice(0, 8)}... and other words`)).toEqual([]);
});

test('needles are found exactly where a plain search finds them', () => {
  const text = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom('a', 'é'), minLength, maxLength, size: 'max' });
  const property = fc.property(fc.uniqueArray(text(8, 10)), text(0, 400), (needles, hay) => {
    const plain = needles.flatMap((each) =>
      [...hay].flatMap((_, at) => (hay.startsWith(each, at) ? `${at} ${each}` : [])),
    );
    const quick = new Needles(needles.map((each) => [each, each])).findIn(hay);
    expect(quick.map(({ at, label }) => `${at} ${label}`).sort()).toEqual(plain.sort());
  });
  fc.assert(property, { seed: SEED });
});

test('a known value is redacted from any text for as long as a session has it', () => {
  const record = { argv: ['tool', `x${S}y`], text: `${S}${S} and ${S}` };
  setKnownSecrets(1, [S]);
  const hidden = '<redacted:secret>';
  expect(redactSecrets(record)).toEqual({ argv: ['tool', `x${hidden}y`], text: `${hidden}${hidden} and ${hidden}` });
  setKnownSecrets(1, []);
  expect(redactSecrets(record)).toEqual(record);
});

test('a filter is as full with one value as with hundreds, and a fingerprint is of one session alone', () => {
  const [key, padding] = [randomBytes(16), randomBits()];
  const bitsSet = (count: number) => {
    const traces = Array.from({ length: count }, (_, n) => traceOf(`${(n * 7919 + 1e6).toString(36).repeat(8)}`, key));
    const bits = encodeFilter(key, traces, padding).subarray(VALUE_FILTER.at.bits);
    return [...bits].reduce((sum, byte) => sum + byte.toString(2).replaceAll('0', '').length, 0);
  };
  expect(bitsSet(1)).toBeGreaterThan(8000);
  expect(bitsSet(500)).toBeLessThanOrEqual(8192);
  expect(traceOf(S, key).fingerprint).not.toBe(traceOf(S, randomBytes(16)).fingerprint);
});

test('a large file of any shape is read to its end', () => {
  for (const unit of ['a', '-----BEGIN A-----', 'a:', ' ', '<a>', '://a:', 'k=a1']) {
    expect(valuesIn(`${unit.repeat(200_000).replace(/^</, 'x')}\nAPI_KEY=${S}`)).toContain(S);
  }
});

test.each([
  'system: { op: expose }',
  'system: { op: read, content: secret }',
  'system: { op: read, path: "**/.envrc" }',
])('a preset that allows %s is a high risk', (when) => {
  const text = policy([['Allow', when]]);
  const { findings } = auditTree({ files: new Map([['p.yaml', { text, bytes: Buffer.from(text) }]]) });
  expect(findings).toMatchObject([{ severity: 'high', kind: 'widens-access' }]);
});

test.each([
  ['Block', 'system: { op: [expose, read], path: /a }', 'takes no other op'],
  ['Block', 'system: { op: expose, by: /a }', 'no field but'],
  ['Block', 'system: { op: write, content: secret }', '"content" needs "op: read"'],
  ['Block', 'system: { op: read, content: secrets }', 'Did you mean "secret"'],
  ['Block, remember: true', 'system: { op: read }', '"remember" needs the effect Ask'],
])('%s on %s is an error', (effect, when, message) => {
  const { diagnostics } = loadPolicies({ paths: [folder({ 'p.yaml': policy([[effect, when]]) })], builtins: [] });
  expect(diagnostics).toMatchObject([{ severity: 'error', message: expect.stringContaining(message) }]);
});
