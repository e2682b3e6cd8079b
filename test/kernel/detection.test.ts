/** What becomes a session, and what does not. */
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { backend, CONFIGURED_SIGNATURE, type Puppet, sharedLab, USER } from '../harness';

const lab = sharedLab();
const column = backend === 'fallback' ? 'fallback detected' : backend;
const SERVER = '127.0.0.1:7300';
const STRAY = 'ECONNREFUSED';

/** Nothing listens there, so the errno tells whether the process is in a session. */
const probe = async (puppet: Puppet) => (await puppet.self('connect', SERVER)).result;

function linked(name: string, target: string): string {
  const link = join(lab.mkdir(dirname(name)), basename(name));
  symlinkSync(target, link);
  return link;
}

beforeAll(() =>
  lab.policy({ rules: [{ name: 'probe', when: { system: { op: 'connect', port: 7300 } }, effect: 'Block' }] }),
);

describe(`O7 [${column}]`, () => {
  const npmBinary = (name: string, file: string) => () => linked(`npm/.bin/${name}`, lab.program(`npm/${file}`));

  test.each([
    ['claude-code', 'a link to claude.exe', npmBinary('claude', '@anthropic-ai/claude-code/bin/claude.exe')],
    [
      'claude-code',
      'a link to a file named by version',
      () => linked('.local/bin/claude', lab.program('.local/share/claude/versions/2.1.0')),
    ],
    ['claude-code', 'the real path of that file', () => lab.program('.local/share/claude/versions/2.1.358')],
    ['cline', 'its hidden binary', () => lab.program('npm/cline/bin/.cline')],
    ['codex', 'its native binary', () => lab.program('npm/@openai/codex-linux-x64/vendor/bin/codex')],
    ['codex', 'a release download', () => lab.program('codex-x86_64-unknown-linux-musl')],
    ['copilot', 'its native binary', () => lab.program('npm/@github/copilot-linux-x64/copilot')],
    ['crush', 'its binary', () => lab.program('bin/crush')],
    ['opencode', 'a link to opencode.exe', npmBinary('opencode', 'opencode-ai/bin/opencode.exe')],
    ['unknown', 'a configured signature', () => lab.program(`bin/${CONFIGURED_SIGNATURE}`)],
  ])('%s is enrolled, started as %s', async (agent, _, install) => {
    const puppet = await lab.puppet([install(), 'serve']);

    expect(await probe(puppet)).toBe('EPERM');
    const { view } = await lab.watch(puppet.pid);
    expect(view).toMatchObject({ agent, origin: 'detected', uid: USER.uid, user: USER.name, workspace: lab.workspace });
  });

  /** A Node script that hands its standard streams to `act serve`, as a launcher does to an agent's binary. */
  const LAUNCHER = "#!/usr/bin/env node\nrequire('child_process').spawnSync('act', ['serve'], { stdio: 'inherit' });\n";

  test.each([
    [
      'gemini',
      'its link in .bin',
      () => [linked('npm/.bin/gemini', lab.write('npm/@google/gemini-cli/bundle/gemini.js', LAUNCHER, 0o755))],
    ],
    ['codex', 'node and its launcher', () => ['node', lab.write('npm/@openai/codex/bin/codex.js', LAUNCHER)]],
    [
      'pi',
      'its link in .bin',
      () => [linked('npm/.bin/pi', lab.write('npm/pi-coding-agent/dist/cli.js', LAUNCHER, 0o755))],
    ],
    ['copilot', 'node and its name in .bin', () => ['node', lab.write('npm/.bin/copilot', LAUNCHER)]],
  ])('%s is enrolled, started by %s', async (agent, _, install) => {
    const argv = install();
    const puppet = await lab.puppet(argv);
    const root = Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${puppet.pid}/status`, 'utf8'))![1]);

    expect(await probe(puppet)).toBe('EPERM');
    expect((await lab.watch(root)).view.agent).toBe(agent);
  });

  test.each([
    ['a name that only begins alike', () => [lab.program('bin/claudette'), 'serve']],
    ['a desktop application', () => [lab.program('bin/claude-desktop'), 'serve']],
    ['a language server', () => [lab.program('bin/copilot-language-server'), 'serve']],
    ['another program named pi', () => [lab.program('bin/pi'), 'serve']],
    ['a shell script named after an agent', () => [lab.write('gemini.sh', '#!/bin/sh\nact serve\n', 0o755)]],
    ['a script in a folder named after an agent', () => ['node', lab.write('src/gemini/app.js', LAUNCHER)]],
    ['a Node script named after an agent', () => ['node', lab.write('src/codex.js', LAUNCHER)]],
    ["a program in an agent's directory", () => [lab.program('claude/tool'), 'serve']],
    ["a program with an agent's name as an argument", () => [lab.act, 'comm', 'claude', 'serve']],
    ["a script with an agent's name as a later argument", () => ['node', lab.write('build.js', LAUNCHER), 'gemini']],
  ])('%s is left alone', async (_, install) => {
    expect(await probe(await lab.puppet(install()))).toBe(STRAY);
  });

  test('the very first syscall of an agent is already judged', async () => {
    const shell = await lab.outside();

    expect((await shell.command(lab.program('first/claude'), 'connect', SERVER)).result).toBe('EPERM');
    expect(await probe(shell)).toBe(STRAY);
  });

  test('an agent out of scope is left alone', async () => {
    expect(await probe(await lab.puppet([lab.program('stray/claude'), 'serve'], { cgroup: 'service' }))).toBe(STRAY);
  });

  test('an agent in a cgroup below the scope is enrolled', async () => {
    mkdirSync(join(lab.scope, 'below'), { recursive: true });
    const enter = [lab.act, 'write', join(lab.scope, 'below/cgroup.procs'), '0', 'exec'];

    expect(await probe(await lab.session('detected', { uid: 0, wrap: enter }))).toBe('EPERM');
  });

  test('an agent started inside a session stays in it', async () => {
    const session = await lab.session('detected');

    expect((await session.command(lab.program('inner/codex'), 'connect', SERVER)).result).toBe('EPERM');
    expect(await session.alert('probe')).toMatchObject({ agent: 'claude-code', syscall: { comm: 'codex' } });
  });
});
