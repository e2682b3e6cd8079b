/** The guest that scripts/guest/systemd.mjs prepares: Debian with systemd as its first process. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { packagePath } from '../../src/model/package-path';

/** Shorter than jest's limit for a test, so that a hang is reported with the console. */
const PATIENCE_MS = 15 * 60_000;

export interface Machine {
  /** Runs a script as root, and returns its output without the last newline. Throws if a command in it fails. */
  sh(script: string): Promise<string>;
  /** Resolves when logins are open again. */
  reboot(): Promise<void>;
  stop(): Promise<void>;
}

/** Resolves when logins are open. */
export async function bootMachine(): Promise<Machine> {
  const [program, ...args] = JSON.parse(readFileSync(packagePath('.cache/systemd-guest/command.json'), 'utf8'));
  const qemu = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit', 'pipe'] });
  const closed = once(qemu, 'close');
  const shell = qemu.stdio[3] as Duplex;
  const lines = createInterface(shell)[Symbol.asyncIterator]();
  let screen = '';
  qemu.stdout!.on('data', (text) => (screen += text));
  // Writing to a machine that has stopped fails, and `answer` reports that.
  shell.on('error', () => undefined);

  const failure = (what: string) => new Error(`${what}. The end of its console:\n${screen.slice(-4000)}`);
  const send = (script: string) => shell.write(`${Buffer.from(script).toString('base64')}\n`);

  async function answer(): Promise<string> {
    const hung = setTimeout(() => qemu.kill('SIGKILL'), PATIENCE_MS);
    const { value, done } = await lines.next();
    clearTimeout(hung);
    if (done) throw failure('The guest stopped or hung');
    return value;
  }

  await answer();
  return {
    async sh(script) {
      send(script);
      const line = await answer();
      if (line === 'booted') throw failure('The guest restarted by itself');
      const [status, encoded] = line.split(' ');
      const output = Buffer.from(encoded, 'base64').toString().trimEnd();
      if (status !== '0') throw new Error(`${script}\nfailed with status ${status}:\n${output}`);
      return output;
    },
    async reboot() {
      send('systemctl reboot');
      // The shutdown may or may not leave time for that command's own answer.
      while ((await answer()) !== 'booted');
    },
    async stop() {
      qemu.kill('SIGKILL');
      await closed;
    },
  };
}
