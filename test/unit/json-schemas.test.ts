import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { parse, parseAllDocuments } from 'yaml';
import { CONFIG_KEYS } from '../../src/daemon/config-schema';
import { jsonSchemas } from '../../src/daemon/json-schemas';
import { packagePath } from '../../src/model/package-path';

const schemas = jsonSchemas();
const [policy, chart, config] = [schemas.policy, schemas.chart, schemas.config].map((schema) =>
  new Ajv({ strict: true }).compile(schema),
);
const errorsOf = (validate, data) => (validate(data) ? [] : validate.errors);

const shipped = ['policies', 'statecharts'].flatMap((dir) =>
  readdirSync(packagePath(dir), { recursive: true })
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => `${dir}/${name}`),
);

test.each(shipped)('%s fits its own schema and not the other', (file) => {
  const documents = parseAllDocuments(readFileSync(packagePath(file), 'utf8'), { merge: true }).map((document) =>
    document.toJS(),
  );
  expect(documents.length).toBeGreaterThan(0);
  for (const data of documents) {
    const [own, other] = data.kind === 'AgentKnoxPolicy' ? [policy, chart] : [chart, policy];
    expect(errorsOf(own, data)).toEqual([]);
    expect(other(data)).toBe(false);
  }
});

const POLICY = `kind: AgentKnoxPolicy
metadata: { name: 7 }
spec:
  selector: claude-code
  locked: true
  users:
  rules:
    - { name: a, effect: block, when: { system: { op: [Connect, "io_uring:openat"], port: 443, args: [a, [b]] } } }
`;
const CHART = `kind: AgentKnoxStatechart
metadata: { name: c }
spec:
  selector: ["*"]
  initial: a
  states: { a: { on: { go: b, stay: }, states: { deep: { type: atomic, after: { 5m: { target: b } } } } }, b: }
`;
const CONFIG = `dryRun: yes
manageCgroup: true
grpcAddr: off
maxProcesses: 12
logLevel: Warn
enforcerBackend: bpf
forwardKinds: alert, state
agentSignatures: [claude]
`;

test.each([
  ['effect: block', 'effect: blok', policy, POLICY],
  ['effect: block, ', '', policy, POLICY],
  ['Connect', 'raed', policy, POLICY],
  ['port:', 'prot:', policy, POLICY],
  ['443', '{ from: 1 }', policy, POLICY],
  ['claude-code', 'claude code', policy, POLICY],
  ['locked: true', 'locked: maybe', policy, POLICY],
  ['  selector: claude-code\n', '', policy, POLICY],
  ['atomic', 'final', chart, CHART],
  ['target:', 'traget:', chart, CHART],
  ['go: b', 'go: [b]', chart, CHART],
  ['dryRun: yes', 'dryRun: maybe', config, CONFIG],
  ['dryRun', 'dry_run', config, CONFIG],
  ['Warn', 'loud', config, CONFIG],
  ['[claude]', '{ a: b }', config, CONFIG],
])('a document is valid with %j, and not with %j in its place', (right, wrong, validate, text) => {
  expect(errorsOf(validate, parse(text))).toEqual([]);
  expect(validate(parse(text.replace(right, wrong)))).toBe(false);
});

test('every setting is known, and a file of comments is valid', () => {
  expect(Object.keys(schemas.config.anyOf[0].properties)).toEqual(CONFIG_KEYS);
  expect(config(parse('# nothing'))).toBe(true);
});
