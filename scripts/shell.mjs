import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
export const CACHE = join(ROOT, '.cache');

/** The caller's PATH plus the system directories that Debian leaves out for ordinary users. */
export const SYSTEM_PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

/** A problem that the user can act on. It is printed without a stack. */
export class Failure extends Error {}

/** Tells the user what is happening, on stderr so that a command's own output stays clean. */
export function say(message) {
  process.stderr.write(`${message}\n`);
}

/** The status that a shell would report for a process that ended this way. */
export function exitStatus(code, signal) {
  return code ?? 128 + constants.signals[signal];
}

/** Runs a program in the package's root with its output on stderr, and returns what it piped. Throws if it fails. */
export function run(program, args, { label = [program, ...args].join(' '), ...options } = {}) {
  const result = spawnSync(program, args, { cwd: ROOT, stdio: ['inherit', 2, 2], maxBuffer: Infinity, ...options });
  if (result.error) throw new Failure(`Cannot run ${program}: ${result.error.message}`);
  if (result.status !== 0) {
    throw new Failure(`${label} failed with status ${exitStatus(result.status, result.signal)}`);
  }
  return result.stdout;
}

/** Like `run`, and returns the program's output as text. */
export function capture(program, args, options = {}) {
  return run(program, args, { stdio: ['ignore', 'pipe', 2], encoding: 'utf8', ...options });
}

/** The command line that runs `command` as root. Throws, naming `purpose`, if that is not possible. */
export function asRoot(command, purpose) {
  if (process.getuid() === 0) return command;
  const { error, status } = spawnSync('sudo', ['true'], { stdio: ['inherit', 2, 2] });
  if (status === 0) return ['sudo', ...command];
  throw new Failure(`Root is needed to ${purpose}, but sudo ${error ? 'is not installed' : 'refused'}.`);
}

/** Runs `work` while nothing else in this checkout holds the lock `name`. */
export async function exclusively(name, work) {
  mkdirSync(CACHE, { recursive: true });
  const lock = openSync(join(CACHE, `${name}.lock`), 'a');
  try {
    // The lock belongs to the open file, so it outlives the flock process. The wait must not block, since the holder
    // may be this very process.
    const [status] = await once(spawn('flock', ['3'], { stdio: ['ignore', 2, 2, lock] }), 'exit');
    if (status !== 0) throw new Failure(`Cannot take the lock ${name} in ${CACHE}.`);
    return await work();
  } finally {
    closeSync(lock);
  }
}

/** Runs a script's body with its arguments. The body returns the exit status, or nothing for success. */
export async function main(body) {
  try {
    process.exitCode = await body(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    say(error.message);
    process.exitCode = 1;
  }
}
