/** A command on a real terminal, which is a tmux server of its own. */
import { setTimeout as pause } from 'node:timers/promises';
import { type Lab, until } from '../harness';
import { execute } from '../harness/commands';
import type { Placement } from '../harness/site';

/** Each look at the screen starts a process. */
const LOOK_EVERY_MS = 100;
/** A UI that is busy may drop a key. */
const PRESS_AGAIN_MS = 2000;

export interface Terminal {
  /** Runs a tmux command on this terminal's server, and returns what it prints. */
  tmux(...args: string[]): Promise<string>;
  /** Waits until a question of `agentknox run` shows `about` and takes keys, and presses one. Returns the screen. */
  answer(about: string, key: string): Promise<string>;
  /** Waits for `probe`, which is given the screen. A timeout shows the screen too. */
  until<T>(what: string, probe: (screen: string) => T): Promise<T>;
  /** Types a line, and presses Enter until `isTaken`. */
  enter(text: string, isTaken: () => boolean): Promise<void>;
  /** Presses Ctrl-C until the command has exited. What it left running stays. Returns the last screen. */
  quit(): Promise<string>;
}

let opened = 0;

export async function openTerminal(
  lab: Lab,
  argv: string[],
  placement: Placement,
  [columns, rows] = [140, 40],
): Promise<Terminal> {
  const name = `terminal-${process.pid}-${++opened}`;
  const command = ['tmux', '-u', '-L', name, '-f', '/dev/null'];
  const tmux = async (...args: string[]): Promise<string> => {
    const { status, stdout, stderr } = await execute(lab, [...command, ...args], {
      env: placement.env,
      cwd: placement.cwd ?? lab.workspace,
      cgroup: 'service',
    });
    if (status !== 0) throw new Error(`tmux ${args[0]}: ${stderr}`);
    return stdout;
  };
  // In the foreground, so that the server and all it starts are where `placement` says.
  lab.spawn([...command, '-D'], placement);
  // Its socket exists a moment before it listens.
  await until('tmux to listen', () => tmux('-N', 'show', '-g', 'status').catch(() => undefined));
  await tmux(
    '-N',
    'set',
    '-g',
    'remain-on-exit',
    'on',
    ';',
    'new',
    '-d',
    '-x',
    `${columns}`,
    '-y',
    `${rows}`,
    'env',
    ...argv,
  );

  async function watch<T>(what: string, probe: (screen: string) => T): Promise<T> {
    let screen = '';
    return until(
      () => `${what}. The screen:\n${screen.replace(/\n\s*\n/g, '\n')}`,
      async () => {
        await pause(LOOK_EVERY_MS);
        return probe((screen = await tmux('capture-pane', '-p', '-S', '-')));
      },
    );
  }

  async function pressUntil(keys: string[], what: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
    let pressed = -Infinity;
    await watch(what, async () => {
      if (await isDone()) return true;
      if (performance.now() - pressed < PRESS_AGAIN_MS) return false;
      for (const key of keys) await tmux('send-keys', key).then(() => pause(LOOK_EVERY_MS));
      pressed = performance.now();
      return false;
    });
  }

  return {
    tmux,
    until: watch,
    async answer(about, key) {
      const screen = await watch(`a question about ${about}`, (now) => {
        const question = now.slice(now.lastIndexOf('AgentKnox: allow'));
        return question.includes(about) && question.includes('Press one key') && now;
      });
      await tmux('send-keys', key);
      await watch('the question to go', (now) => now !== screen);
      return screen as string;
    },
    async enter(text, isTaken) {
      await tmux('send-keys', '-l', text);
      await watch('what was typed to show', (screen) => screen.includes(text));
      // An Enter that follows the text at once is taken for part of a paste.
      await pause(LOOK_EVERY_MS);
      await pressUntil(['Enter'], 'the line to be taken', isTaken);
    },
    async quit() {
      const hasExited = async () => (await tmux('display', '-p', '#{pane_dead}')) === '1\n';
      await pressUntil(['C-c', 'C-c'], 'the command to exit', hasExited);
      const screen = await tmux('capture-pane', '-pJ', '-S', '-');
      await tmux('kill-server');
      return screen;
    },
  };
}
