/** The Debian package, unpacked and never installed. test/systemd/deb.test.ts installs it. */
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';

const tree = fs.mkdtempSync(join(tmpdir(), 'agentknox-unpacked-'));
const lib = join(tree, 'usr/lib/agentknox');
const read = (path: string) => fs.readFileSync(join(tree, path), 'utf8');

beforeAll(() => void execFileSync('dpkg-deb', ['--raw-extract', packagePath('.cache/debs/current.deb'), tree]));
afterAll(() => fs.rmSync(tree, { recursive: true }));

function run(program: string, ...args: string[]) {
  const env = { PATH: '/usr/bin:/bin', MANWIDTH: '400', LANG: 'C' };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: tree, env, encoding: 'utf8' });
  return { status, stdout, stderr };
}

test('it depends on no Node, and all that it puts in /etc is a conffile', () => {
  expect(/^Depends: .*/m.exec(read('DEBIAN/control'))?.[0]).toMatch(/^(?!.*node).*libelf/);
  const pack = fs.readdirSync(packagePath('policies/default')).map((file) => `/etc/agentknox/policies/${file}`);
  const settings = ['/etc/agentknox/agentknox.yaml', '/etc/default/agentknox-aggregator'];
  expect(read('DEBIAN/conffiles').trim().split('\n').sort()).toEqual([...settings, ...pack].sort());
});

test('its bill of materials names Node, the linked libraries and every library in a bundle', () => {
  const { components } = JSON.parse(read('usr/share/doc/agentknox/sbom.cdx.json'));
  const bundles = ['agentknox', 'aggregator', 'akctl', 'index', 'sinks', 'worker'];
  // esbuild puts each file's path in a comment above its code.
  const paths = bundles.map((name) => read(`usr/lib/agentknox/dist/${name}.js`)).join('\n');
  const bundled = [...paths.matchAll(/^\/\/ .*node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name);
  expect(bundled).toContain('@grpc/grpc-js');
  const listed = components.filter(({ version, purl }) => version && purl).map(({ name }) => name);
  const wanted = new Set([...bundled, 'node', 'libbpf', 'nghttp2', 'preact', '@cedar-policy/cedar-wasm']);
  expect([...wanted].filter((name) => !listed.includes(name))).toEqual([]);
});

test('systemd-analyze has nothing to say about the units', () => {
  // The units that these two name come from this host.
  execFileSync('cp', ['-an', '/lib/systemd/system', join(tree, 'lib/systemd')]);
  const units = ['agentknox', 'agentknox-aggregator'].map((name) => `${name}.service`);
  const verified = run('systemd-analyze', 'verify', `--root=${tree}`, '--man=no', '--recursive-errors=no', ...units);
  expect(verified).toEqual({ status: 0, stdout: '', stderr: '' });
});

test.each([
  ['agentknox', ['run']],
  ['akctl', ['fleet', 'query']],
  ['agentknox-aggregator', []],
])('%s runs on its own Node, and its man page and completion have the flags of %j', (name, command) => {
  expect(read(`usr/bin/${name}`)).toMatch(/^#!\/usr\/lib\/agentknox\/node\n/);
  const help = run(join(lib, 'node'), `usr/bin/${name}`, ...command, '--help');
  const flags = `${help.stdout}${help.stderr}`.match(/(?<=^ {2})--[\w-]+/gm)!;
  expect(flags.length).toBeGreaterThan(5);

  const page = run('man', '--warnings', '--local-file', `usr/share/man/man1/${name}.1.gz`);
  expect(page.stderr).toBe('');
  for (const flag of flags) expect(page.stdout).toContain(flag);

  const typed = `COMP_WORDS=(${name} ${command.join(' ')} --); COMP_CWORD=${command.length + 1}`;
  const script = `. usr/share/bash-completion/completions/${name}; ${typed}; _${name}; echo "\${COMPREPLY[@]}"`;
  expect(run('bash', '-c', script).stdout.split(/\s/)).toEqual(expect.arrayContaining(flags));
});

test('each library that looks for files of its own has them in the package', () => {
  // These look only in a comment, or for pino's transports, which are not used.
  const needless = ['commander', 'pino', 'thread-stream'];
  const bundles = fs.readdirSync(join(lib, 'dist')).filter((file) => file.endsWith('.js'));
  const code = bundles.map((file) => fs.readFileSync(join(lib, 'dist', file), 'utf8')).join('\n');
  const names = new Set(code.match(/(?<=__dirname, "node_modules\/)(@[^/]+\/)?[^/"]+/g));
  expect(names).toContain('piscina');
  const missing = [...names].filter((name) => !fs.existsSync(join(lib, 'dist/node_modules', name)));
  expect(missing.filter((name) => !needless.includes(name))).toEqual([]);
});

test('Cedar, which npm would fetch, loads from the package', () => {
  const script = `import('@cedar-policy/cedar-wasm/nodejs').then((cedar) => console.log(cedar.getCedarVersion()))`;
  fs.writeFileSync(join(lib, 'dist/probe.cjs'), script);
  expect(run(join(lib, 'node'), join(lib, 'dist/probe.cjs'))).toMatchObject({ stdout: expect.stringMatching(/^4\./) });
});

test('the notices cover bundled, copied and compiled-in libraries', () => {
  const notices = read('usr/share/doc/agentknox/NOTICES.txt');
  for (const name of ['xstate', 'elkjs', 'libsql', 'node-addon-api']) expect(notices).toContain(`== ${name} `);
  expect(read('usr/share/doc/agentknox/LICENSE.node')).toContain('Node.js');
});
