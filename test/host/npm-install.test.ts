/** What npm installs, from a tarball and from a git URL, run where neither the checkout nor a compiler can be reached. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { privateLab, until } from '../harness';
import { allowSudo, begin, execute } from '../harness/commands';

let lab: Awaited<ReturnType<typeof privateLab>>;

/** A folder with only these programs, to stand for PATH. */
function only(folder: string, programs: string[]): string {
  const path = join(lab.site.dir, folder);
  fs.mkdirSync(path);
  for (const program of programs) fs.symlinkSync(program, join(path, program.split('/').at(-1)!));
  return path;
}

function installTarball(prefix: string): void {
  const { dir } = lab.site;
  const env = {
    PATH: only('npm-path', [process.execPath, join(dirname(process.execPath), 'npm')]),
    HOME: join(dir, 'root'),
  };
  const npm = (...args: string[]) =>
    execFileSync('npm', [...args, '--offline', '--no-update-notifier', '--ignore-scripts', '--loglevel=error'], {
      env,
      cwd: dir,
      encoding: 'utf8',
    });
  npm('install', '--global', `--prefix=${prefix}`, `./${npm('pack', packagePath()).trim()}`);
}

let tools: string;
beforeAll(async () => {
  lab = await privateLab();
  await allowSudo(lab);
  lab.write('.ssh/id_ed25519', 'secret\n');
  lab.write('project/notes.txt', 'notes\n');
  tools = only('tools', [join(lab.site.dir, 'bin/node'), '/usr/bin/sudo', '/bin/cat']);
  expect(await execute(lab, ['umount', '-n', join(lab.site.dir, 'product')], { uid: 0 })).toMatchObject({ status: 0 });
});
afterAll(() => lab.close());

describe.each([
  ['a tarball', installTarball],
  ['a git URL', (prefix: string) => void execFileSync('cp', ['-a', packagePath('.cache/from-git'), prefix])],
])('installed from %s', (route, install) => {
  let prefix: string;
  let env: Record<string, string>;
  beforeAll(() => {
    prefix = join(lab.site.dir, route);
    install(prefix);
    env = { PATH: `${prefix}/bin:${tools}` };
  });

  test('run refuses what the default pack forbids, and nothing else', async () => {
    const command = ['agentknox', 'run', '--', 'cat', 'notes.txt', '../.ssh/id_ed25519'];
    expect(await execute(lab, command, { env })).toEqual({
      status: 1,
      stdout: 'notes\n',
      stderr: expect.stringContaining(`agentknox: refused: read ${lab.home}/.ssh/id_ed25519`),
    });
  });

  test('the aggregator opens its SQLite store, and akctl reaches it', async () => {
    const aggregator = begin(lab, ['agentknox-aggregator', '--bolt-path', `${route}.db`], { env });
    let log = '';
    aggregator.child.stderr.on('data', (text) => (log += text));
    await until(
      () => log,
      () => log.includes('"ready"'),
    );
    const asked = await execute(lab, ['akctl', 'fleet', 'query', '--json'], { env });
    aggregator.child.kill();
    await aggregator.finished;
    expect(JSON.parse(asked.stdout)).toEqual({ records: [], next: null });
  });

  test('a program can import the client and the JSON Schemas', async () => {
    const script = `console.log(typeof require('agentknox').connect, require('agentknox/schemas/policy.json').$schema)`;
    const { stdout, stderr } = await execute(lab, ['node', '-e', script], { env, cwd: join(prefix, 'lib') });
    expect([stdout, stderr]).toEqual([expect.stringMatching(/^function http.*json-schema/), '']);
  });

  test('it holds the types, the page, the WebAssembly that loads on demand, and the licences', () => {
    const installed = join(prefix, 'lib/node_modules/agentknox');
    const { types } = JSON.parse(fs.readFileSync(join(installed, 'package.json'), 'utf8'));
    const wasm = ['iced-x86/iced_x86_bg.wasm', 'sql.js/dist/sql-wasm.wasm'].map((file) => `dist/node_modules/${file}`);
    const page = fs.readdirSync(packagePath('dist/ui')).map((file) => `dist/ui/${file}`);
    const terms = ['LICENSE', 'NOTICE', 'bpf/LICENSE', 'bpf/agentknox.bpf.c', 'dist/NOTICES.txt', 'dist/sbom.cdx.json'];
    expect([types, ...wasm, ...page, ...terms].filter((file) => !fs.existsSync(join(installed, file)))).toEqual([]);
  });
});
