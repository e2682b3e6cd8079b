/** `run` on a terminal, which is tmux: its questions, and all that must stay as it is without it. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { openTerminal, type Terminal } from '../agents/terminal';
import { isRunning, privateLab, until, USER } from '../harness';
import { allowSudo, blockRead, execute } from '../harness/commands';

const QUESTION = 'AgentKnox: allow this';
const READY = 'Press one key';
const CSI = '\x1b[';
const MODES = ['alternate_on', 'cursor_x', 'cursor_y', 'cursor_flag', 'insert_flag', 'wrap_flag', 'origin_flag'];
const MORE_MODES = ['mouse_any_flag', 'scroll_region_upper', 'scroll_region_lower', 'history_size'];

let lab: Awaited<ReturnType<typeof privateLab>>;
let terminal: Terminal;
let made = 0;

const read = (name: string): string | undefined => {
  const path = join(lab.workspace, name);
  return fs.existsSync(path) ? fs.readFileSync(path, 'latin1') : undefined;
};
const written = (name: string) => until(`${name} to be written`, () => read(name)?.trim() || undefined);
const shows = (text: string) => terminal.until(`"${text}"`, (screen) => screen.includes(text) && screen);
const type = (line: string) => terminal.tmux('send-keys', '-l', `${line}\r`);
const format = async (...names: string[]) =>
  (await terminal.tmux('display', '-p', names.map((name) => `#{${name}}`).join(' '))).trim();
/** tmux puts a change of colour before or after a line's end, depending on how the blanks there came about. */
const cells = async () =>
  (await terminal.tmux('capture-pane', '-pe', '-S', '-')).replace(/((?:.\[[\d;]*m)+)(\n+)/g, '$2$1');
const picture = async () => [await cells(), await format(...MODES, ...MORE_MODES)];
const approvalOf = async (file: string) =>
  (await lab.daemon.client.approvals()).approvals.findLast(({ summary }) => summary.includes(file));

async function open(...argv: string[]): Promise<void> {
  terminal = await openTerminal(lab, argv, { env: { PS1: 'ready> ' } }, [100, 24]);
}

async function openShell(): Promise<void> {
  await open('bash', '--norc');
  await shows('ready>');
}

/** Starts the stand-in UI. `go` has it run a command, by default one that is asked about. */
async function openUi(drawing: string, command = 'touch $F') {
  const name = `ui-${++made}`;
  lab.write(`project/${name}`, `${drawing}drawn`);
  const ui = join(lab.site.dir, 'product/test/fixtures/terminal-ui.js');
  const run = `agentknox run -- node ${ui} ${name} '${command.replaceAll('$F', `${name}.made`)}'`;
  await open('sh', lab.write(`${name}.sh`, `seq 40; export GPG_TTY=$(tty); tty > ${name}.tty; ${run}`));
  await shows('drawn');
  return { name, go: () => lab.write(`project/${name}.go`) };
}

beforeAll(async () => {
  lab = await privateLab();
  const ask = {
    name: 'ask-touch',
    when: { system: { op: 'exec', program: 'touch' } },
    effect: 'Ask',
    reason: 'Why not.',
  };
  const write = { name: 'ask-write', when: { system: { op: 'write', path: '**/*.asked' } }, effect: 'Ask' };
  const connect = { name: 'ask-port', when: { system: { op: 'connect', port: 7001 } }, effect: 'Ask' };
  lab.writePolicy({ rules: [ask, write, connect, blockRead('no-key', '~/key')] });
  lab.write('key', 'secret');
  await allowSudo(lab);
  await lab.start();
});
afterEach(() => terminal.tmux('kill-server'));
afterAll(() => lab.close());

describe('an answer', () => {
  const thrice = (file: string) => `for n in 1 2 3; do touch ${file}; echo "try $n: $?"; done`;

  test('"once" lets the waiting command run, and "no" refuses it from then on', async () => {
    await open('agentknox', 'run', '--', 'sh', '-c', thrice('once'));
    const screen = await terminal.answer('touch once', 'o');
    expect(screen).toContain(`exec touch once (/usr/bin/touch, in ${lab.workspace})`);
    expect(screen).toContain('Rule ask-touch: Why not.');
    expect(screen).not.toContain('try 1');
    await terminal.answer('touch once', 'n');
    expect(await shows('try 3')).toMatch(/try 1: 0[^]*try 2: 126[^]*try 3: 126/);
    expect(await approvalOf('once')).toMatchObject({ state: 'denied', decided_by: USER.name });
  });

  test('"this session" ends with the session, and "always" does not', async () => {
    await openShell();
    for (const [run, key] of [[1, 's'], [2, 'a'], [3]] as const) {
      await type(`clear; agentknox run -- sh -c '${thrice('often')}'; echo "run ${run}: $?"`);
      if (key) await terminal.answer('touch often', key);
      expect(await shows(`run ${run}: 0`)).toContain('try 1: 0\ntry 2: 0\ntry 3: 0');
    }
  });

  test('a write waits too, the session goes on meanwhile, and no refusal is told afterwards', async () => {
    const script =
      '(echo yes > a.asked; true & wait) 2>&1 | cat & read line < fifo; cp fifo.in fifo.out; wait; echo over';
    await execute(lab, ['sh', '-c', 'mkfifo fifo; echo copied > fifo.in']);
    await open('agentknox', 'run', '--', 'bash', '-c', script);
    await shows(QUESTION);
    await execute(lab, ['sh', '-c', 'echo > fifo']);
    expect([await written('fifo.out'), read('a.asked')]).toEqual(['copied', undefined]);
    await terminal.answer('a.asked', 'o');
    expect(await shows('over')).not.toContain('stopped by rule');
    expect(read('a.asked')).toBe('yes\n');
  });

  test('about a connect, which cannot wait, lets the next try pass', async () => {
    const connect = 'bash -c ": > /dev/tcp/127.0.0.1/7001" 2>&1 | head -1';
    await open('agentknox', 'run', '--', 'sh', '-c', `${connect}; read line; ${connect}`);
    expect(await terminal.answer('connect 127.0.0.1:7001', 'o')).toContain('It was refused for now');
    await until('the grant', async () => (await approvalOf('7001')).state === 'approved');
    await type('');
    // Nothing listens there, and only a connect that was let through finds that out.
    await shows('Connection refused');
  });

  test('from akctl takes the question away, and the command runs', async () => {
    const { name, go } = await openUi('');
    go();
    await shows(QUESTION);
    await execute(lab, ['akctl', 'approve', (await approvalOf(name)).id]);
    expect(await written(`${name}.status`)).toBe('0');
    await terminal.until('the question to go', (screen) => !screen.includes(QUESTION));
    expect(read(`${name}.keys`)).toBe('');
  });

  test('can be left for later: the command is refused, and its approval stays', async () => {
    const { name, go } = await openUi('');
    go();
    await terminal.answer(name, 'Escape');
    expect(await written(`${name}.status`)).toBe('126');
    expect(await approvalOf(name)).toMatchObject({ state: 'pending' });
  });

  test('is taken behind the pty of sudo, for another user, who owns the terminal that they get', async () => {
    await openShell();
    await type(
      `sudo $(which node agentknox) run --user ${USER.name} -- sh -c 'stat -c %U $(tty); touch sudo; exit 7'; echo "got $?"`,
    );
    await terminal.answer('touch sudo', 'o');
    expect(await shows('got 7')).toContain(`\n${USER.name}\n`);
    expect(read('sudo')).toBe('');
  });
});

describe('the screen', () => {
  const colours = `${CSI}1;31mred ${CSI}0;44m on blue ${CSI}38;2;1;2;3m日本語${CSI}0m\r\n`;
  const awkward = `${CSI}3;20r${CSI}?6h${CSI}4h${CSI}?7l${CSI}?25l${CSI}?1003h${CSI}5;9H${CSI}4;32m`;

  test.each([
    ['normal', colours],
    ['normal, in awkward modes', colours + awkward],
    ['alternate', `${CSI}?1049h${CSI}H${colours}${'wide '.repeat(30)}${CSI}24;1Hlast row${CSI}9;9H`],
    ['alternate, in awkward modes', `${CSI}?1049h${CSI}H${colours}${CSI}24;1Hlast row${awkward}`],
  ])('is as it was after a question: %s', async (_, drawing) => {
    const { name, go } = await openUi(drawing);
    const before = await picture();
    go();
    await terminal.answer(name, 'o');
    expect(await written(`${name}.status`)).toBe('0');
    expect(await picture()).toEqual(before);
  });

  test('shows the question though the session hides text and stops halfway through a sequence', async () => {
    const hide = String.raw`printf "\033[8m\033(0\033[3"; touch $F; printf "1;28m\033(Bresumed"`;
    const { name, go } = await openUi('', hide);
    go();
    expect(await shows(READY)).toContain(`exec touch ${name}.made`);
    expect(await terminal.tmux('capture-pane', '-pe')).not.toMatch(/\[8m|\x0e/); // eslint-disable-line no-control-regex
    await terminal.answer(name, 'o');
    await shows('drawnresumed');
    expect(await terminal.tmux('capture-pane', '-pe')).toContain(`${CSI}31mresumed`);
  });

  test('and the question follow a resize, which the session learns of afterwards', async () => {
    const { name, go } = await openUi(
      `${CSI}?1049h${CSI}H`,
      'touch $F; until stty -F /dev/tty size | grep "30 60"; do sleep 0.1; done',
    );
    go();
    await shows(READY);
    await terminal.tmux('resize-window', '-x', '60', '-y', '30');
    await terminal.until('the question at the new foot', (screen) => screen.split('\n').at(-2).includes(READY));
    await terminal.answer(name, 'o');
    expect(await shows('drawn30 60')).not.toContain(QUESTION);
  });

  test('is untouched by a Block, which shows in the title and rings', async () => {
    const { go } = await openUi(`\x1b]2;mine\x07${colours}`, 'cat ~/key');
    const before = await picture();
    go();
    const title = `AgentKnox refused: read ${lab.home}/key (rule no-key)`;
    await until(
      'the title and the bell',
      async () => (await format('pane_title', 'window_bell_flag')) === `${title} 1`,
    );
    expect(await picture()).toEqual(before);
    await until('the title to come back', async () => (await format('pane_title')) === 'mine');
  });
});

describe('no answer comes from', () => {
  test('what the session writes, injects or asks the terminal, or its opening the outer one', async () => {
    lab.write(
      'project/forge.sh',
      String.raw`until [ -e forge.go ]; do printf 'o\033[6n\033[c\033[>q\005\033]10;?\007'; sleep 0.05; done
      echo o > /dev/tty; echo o > $GPG_TTY
      perl -e 'open T, "+<", "/dev/tty"; ioctl T, 0x5412, $_ for my @keys = "o"'
      for path in $(cat $1.tty) /proc/$2/fd/0; do (exec 3<>$path) 2>&1; (exec 3<$path) 2>&1; done > forge.out
      echo done > forge.done`,
    );
    const keeper = '$(cut -d" " -f4 /proc/$PPID/stat)';
    const { name, go } = await openUi('', `sh forge.sh ui-${made + 1} ${keeper} & touch $F`);
    go();
    const screen = await shows(READY);
    lab.write('project/forge.go');
    await written('forge.done');
    expect(read('forge.out').match(/Operation not permitted/g)).toHaveLength(4);
    expect(await terminal.answer(name, 'n')).toBe(screen);
    expect(await written(`${name}.status`)).toBe('126');
  });

  test('a word or a paste, which reach the session afterwards', async () => {
    const { name, go } = await openUi('');
    go();
    await shows(READY);
    await terminal.tmux('send-keys', '-l', 'also');
    await shows('One moment');
    await shows(READY);
    await terminal.tmux('set-buffer', 'o', ';', 'paste-buffer', '-p');
    await shows('One moment');
    await terminal.answer(name, 'n');
    expect(await written(`${name}.status`)).toBe('126');
    expect(await written(`${name}.keys`)).toBe('alsoo');
  });
});

describe('as without the guard', () => {
  test('the size follows, streams stay redirected, and the status and the settings come back', async () => {
    await openShell();
    const script =
      'stty -echo; trap "stty size >&2; exit 9" WINCH; echo out; stty size >&2; while sleep 0.1; do :; done';
    await type(`stty -g > before; agentknox run -- sh -c '${script}' > out; echo "got $?"; stty -g > after`);
    await shows('24 100');
    await terminal.tmux('resize-window', '-x', '90', '-y', '30');
    expect(await shows('got 9')).toContain('30 90');
    expect([read('out'), await written('after')]).toEqual(['out\n', read('before').trim()]);
  });

  test('Ctrl-Z stops the job, bg and fg carry it on, and Ctrl-C ends it, even at a question', async () => {
    await openShell();
    await type(`agentknox run -- sh -c 'echo "up $((1+1))"; read line; touch $line'`);
    await shows('up 2');
    await terminal.tmux('send-keys', 'C-z');
    await shows('Stopped');
    await type('bg; echo "shell $((1+2))"');
    await shows('shell 3');
    await type('fg');
    await until('the terminal to be taken', async () => {
      const { stdout } = await execute(lab, ['stty', '-F', await format('pane_tty')]);
      return stdout.includes('-opost');
    });
    await type('resumed');
    await shows('exec touch resumed');
    await terminal.tmux('send-keys', 'C-c');
    await terminal.until('the shell', (screen) => screen.trimEnd().endsWith('ready>'));
    await type('echo "got $?"');
    await shows('got 130');
    expect(read('resumed')).toBeUndefined();
  });

  test('in a pipeline, and with --no-prompt, the command has the terminal itself and nothing waits', async () => {
    await openShell();
    const command = `sh -c 'tty; touch piped 2>/dev/null; echo "got $?"'`;
    await type(`agentknox run -- ${command} | cat; agentknox run --no-prompt -- ${command}; echo "end $?"`);
    expect((await shows('end 0')).split(`${await format('pane_tty')}\ngot 126`)).toHaveLength(3);
  });

  test('all of a long output is shown, and a background process outlives the command', async () => {
    await openShell();
    await execute(lab, ['mkfifo', 'later']);
    await type(
      `agentknox run -- sh -c '(read x < later; echo late && echo alive > alive) & seq 100000'; echo "got $?"`,
    );
    expect(await shows('got 0')).toContain('99999\n100000\n');
    await execute(lab, ['sh', '-c', 'echo > later']);
    expect(await written('alive')).toBe('alive');
  });

  test.each(['the command', 'run'])('the terminal is put right when %s is killed', async (victim) => {
    const name = `killed-${++made}`;
    const ids = `echo $$ $(cut -d" " -f4 /proc/$PPID/stat) > ${name}`;
    const ui = String.raw`stty raw; printf "\033[?1049h\033[?25l\033[?1003hdrawn"; ${ids}; exec sleep 600`;
    await open(
      'sh',
      lab.write(`${name}.sh`, `stty -g > ${name}.before; agentknox run -- sh -c '${ui}'; exec sleep 600`),
    );
    await shows('drawn');
    const [command, run] = (await written(name)).split(' ').map(Number);
    process.kill(victim === 'run' ? run : command, 'SIGKILL');
    await until('the modes', async () => (await format('alternate_on', 'cursor_flag', 'mouse_any_flag')) === '0 1 0');
    const settings = async () => (await execute(lab, ['stty', '-g', '-F', await format('pane_tty')])).stdout;
    await until('the settings', async () => (await settings()) === read(`${name}.before`));
    await until('the command to go', () => !isRunning(command));
  });

  test('the command is hung up with the terminal', async () => {
    await open(
      'agentknox',
      'run',
      '--',
      'sh',
      '-c',
      'trap "echo hup > hup; exit" HUP; echo up; while sleep 0.1; do :; done',
    );
    await shows('up');
    await terminal.tmux('new', '-d', 'sleep 600', ';', 'kill-session', '-t', '0');
    expect(await written('hup')).toBe('hup');
  });
});
