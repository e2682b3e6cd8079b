/** A refused command reads why on its standard error, and nothing else is written to or held up. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { type Mode, type Session, sharedLab, until } from '../harness';
import { blockRead, execute } from '../harness/commands';
import { servicePids } from '../harness/enforcer';

const lab = sharedLab();
const said = (rule: string, reason = `Because ${rule}.`) => `agentknox: stopped by rule ${rule}: ${reason}\n`;
const rule = (name: string, system: object, effect = 'Block') => ({
  name,
  when: { system },
  effect,
  reason: `Because ${name}.`,
});
const RULES = [
  rule('no-key', { op: 'read', path: '~/key' }),
  rule('no-id', { op: 'exec', program: 'id' }),
  rule('no-port', { op: 'connect', port: 9 }),
  rule('no-change', { op: 'delete', path: '~/kept*' }),
  rule('ask-note', { op: 'read', path: '~/note' }, 'Ask'),
  blockRead('odd', '~/odd', { reason: '%s%n $(id)\r\nsecond \u001b[2J\u202e' }),
  blockRead('long', '~/long', { reason: 'é'.repeat(900) }),
];
const CONNECT = `bash -c 'echo > /dev/tcp/127.0.0.1/9'`;

beforeAll(async () => {
  for (const name of ['key', 'note', 'odd', 'long', 'kept-run', 'kept-detected']) lab.write(name, 'text');
  await lab.policy({ rules: RULES });
});

const reasonWriter = () => servicePids(lab, 'reason-writer')[0];
const isTelling = (session: Session) =>
  until('reasons to arrive', async () => (await session.sh('cat ~/key')).output.includes(said('no-key')));

describe.each<Mode>(['detected', 'run'])('in a %s session', (mode) => {
  let session: Session;
  beforeAll(async () => {
    session = await lab.session(mode);
    await isTelling(session);
  });
  afterAll(() => session.close());

  test.each([
    ['an open', 'cat ~/key', 'no-key'],
    ['an exec', '/usr/bin/id', 'no-id'],
    ['a connect', CONNECT, 'no-port'],
    ['a delete', `unlink ~/kept-${mode}`, 'no-change'],
  ])('%s is explained once, and the script goes on', async (_, command, name) => {
    const { result, output } = await session.sh(`${command} || echo failed`);
    expect([result, output.match(/^agentknox.*\n/gm)]).toEqual(['ok', [said(name)]]);
    expect(output).toMatch(/failed\n$/);
  });

  test('an Ask says that approval is pending', async () => {
    const { output } = await session.sh('cat ~/note');
    expect(output).toContain(`${said('ask-note')}agentknox: approval is pending`);
    expect(output).toContain('a retry of the same command passes');
  });
});

describe('whatever the command', () => {
  let session: Session;
  beforeAll(async () => {
    session = await lab.session('detected');
    await isTelling(session);
  });

  test('policy text stays one line of text, cut at the limit', async () => {
    const { output } = await session.sh('cat ~/odd ~/long');
    const [odd, long] = output.match(/^agentknox.*\n/gm)!;
    expect(odd).toBe(said('odd', '%s%n $(id) second \\u001b[2J\\u202e'));
    expect([long, Buffer.byteLength(long) < 1024]).toEqual([expect.stringMatching(/: é{400,}…\n$/), true]);
  });

  test('with nobody to ask, no approval is promised', async () => {
    const unattended = await lab.session('detected', { env: { CI: '1' } });
    expect((await unattended.sh('cat ~/note')).output.match(/^agentknox.*\n/gm)).toEqual([said('ask-note')]);
  });

  test('a file and a named pipe get nothing', async () => {
    const script = 'cat ~/key 2> file; mkfifo fifo; cat fifo > copy & cat ~/key 2> fifo; wait; cat file copy';
    expect((await session.sh(script)).output).toMatch(/^(cat: .*not permitted\n){2}$/);
  });

  test("a file gets the reason only if it is named, opened and owned as Claude Code's task output", async () => {
    const dir = lab.mkdir('project/claude-1/x/tasks');
    const [setId, foreign] = ['set-id', 'foreign'].map((name) => lab.write(`${dir}/${name}.output`, '', 0o4666));
    fs.chownSync(foreign, 0, 0);
    fs.chmodSync(foreign, 0o666);
    const targets = ['>> good.output', '> plain.output', '>> other.log', `>> ${setId}`, `>> ${foreign}`];
    const script = `cd ${dir}; ${targets.map((target) => `cat ~/key 2${target};`).join(' ')} grep -l agentknox: *`;
    expect((await session.sh(script)).output).toBe('good.output\n');
  });

  test('a full pipe gets nothing, and holds nobody up', async () => {
    const fill = 'echo $$ > pid; head -c 65536 /dev/zero; exec cat ~/key 2>&1';
    // Its own complaint waits for the reader.
    const reader = 'while [ ! -e go ]; do sleep 0.1; done; tr -d "\\0"';
    const done = (await lab.session('detected')).sh(`sh -c '${fill}' | (${reader})`);
    await until('the writer to block', () => {
      const pid = fs.existsSync(join(lab.workspace, 'pid')) && fs.readFileSync(join(lab.workspace, 'pid'), 'utf8');
      return pid && fs.readFileSync(`/proc/${pid.trim()}/syscall`, 'utf8').startsWith('1 0x2 ');
    });
    const before = reasonWriter();
    expect((await session.sh('cat ~/key')).output).toContain(said('no-key'));
    expect(reasonWriter()).toEqual(before);
    lab.write('project/go');
    expect((await done).output).toMatch(/^[^\n]*not permitted\n$/);
  });

  test('a shell with job control sees no stop, and is told itself', async () => {
    const { output } = await session.command('bash', '-c', 'set -m; cat ~/key; echo "status $?"');
    expect(output).toContain(said('no-key'));
    expect(output).toMatch(/status 1\n$/);
  });

  test('many refusals by one rule are not each explained', async () => {
    const { output } = await session.sh(`cat ${'~/key '.repeat(50)}`);
    expect(output.match(/not permitted/g)).toHaveLength(50);
    expect(output.match(/^agentknox/gm)!.length).toBeLessThan(25);
  });

  test("the agent's own streams get nothing, while its socket pair to a command does", async () => {
    const agent = `
      const { spawn } = require('child_process');
      const run = (script, stdio) => spawn('sh', ['-c', script], { stdio });
      try { fs.readFileSync(os.homedir() + '/key') } catch {}
      const server = run('read l; echo "$l"; read l; cat ~/key 2>&1; true', 'pipe');
      server.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\\n');
      server.stdout.once('data', () => server.stdin.end('\\n')).pipe(process.stdout);
      run('cat ~/key; true', ['ignore', 'ignore', 1]);
      run('cat ~/odd; true', 'pipe').stderr.pipe(process.stdout);`;
    const { stdout, stderr } = await execute(lab, ['agentknox', 'run', '--', 'node', '-e', agent]);
    expect(stdout.match(/not permitted/g)).toHaveLength(3);
    expect(`${stdout}${stderr}`.match(/stopped by rule [\w-]+/g)).toEqual(['stopped by rule odd']);
  });

  test('a stalled daemon delays no reason', async () => {
    process.kill(lab.daemon.pid, 'SIGSTOP');
    try {
      expect((await session.sh('cat ~/key')).output).toContain(said('no-key'));
    } finally {
      process.kill(lab.daemon.pid, 'SIGCONT');
    }
  });

  test.each(['SIGSTOP', 'SIGKILL'])(
    'with the daemon stalled and a %s to the reason writer, commands go on',
    async (signal) => {
      const pid = await until('a reason writer', reasonWriter);
      process.kill(lab.daemon.pid, 'SIGSTOP');
      try {
        process.kill(pid, signal);
        expect((await session.sh('cat ~/key; cat ~/key')).output).toMatch(/^(cat: .*not permitted\n){2}$/);
      } finally {
        process.kill(lab.daemon.pid, 'SIGCONT');
      }
      await isTelling(session);
    },
  );
});
