import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { buildCross, HOST_ARCHITECTURE, isCross } from '../cross.mjs';
import { installPackages, PACKAGES } from '../setup.mjs';
import { Failure } from '../shell.mjs';
import { arm64System } from './arm64-system.mjs';
import { jobInitramfs } from './job.mjs';
import { guestKernel } from './kernel.mjs';
import { port, qemuCommand, sharing } from './qemu.mjs';

/** The guest reports every five seconds. This much silence is a hang, even on a busy host. */
const SILENCE_SECONDS = 120;

/** The guest's serial ports, which are QEMU's descriptors from 3 on. */
const PORTS = ['stdout', 'stderr', 'status'];

const KERNEL_FAULT = /Kernel panic|\bBUG: (?!soft lockup|workqueue lockup)|\bOops\b|WARNING: CPU/;

/**
 * Boots `kernel` (a series) for `arch` under software emulation, runs `command` there as root in `cwd`, and returns its
 * status. Throws, with the end of the guest's console, if the kernel faults or hangs or `timeout` seconds pass.
 */
export async function runInGuest({ arch = HOST_ARCHITECTURE, ...job }) {
  const cross = isCross(arch);
  installPackages([...PACKAGES.guest, ...(arch === 'arm64' ? PACKAGES.arm64Guest : [])]);
  if (cross) await buildCross();
  const system = cross ? await arm64System() : undefined;
  const kernel = await guestKernel(job.kernel, arch);
  const directory = mkdtempSync(join(tmpdir(), 'agentknox-guest-'));
  const remove = () => rmSync(directory, { recursive: true, force: true });
  try {
    const [program, ...args] = [
      ...qemuCommand(kernel.image, jobInitramfs(directory, kernel, { ...job, system }), { ...job, arch }),
      ...['-no-reboot', '-serial', 'stdio', ...sharing('/', 'root')],
      ...PORTS.flatMap((name, index) => port(name, index + 3)),
    ];
    const qemu = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit', ...PORTS.map(() => 'pipe')] });
    qemu.stdio.at(-1).once('data', remove);
    return await supervise(qemu, job);
  } finally {
    remove();
  }
}

async function supervise(qemu, { kernel, timeout, stdout = process.stdout, stderr = process.stderr }) {
  const [, serial, , jobOutput, jobErrors, reports] = qemu.stdio;
  jobOutput.pipe(stdout, { end: false });
  jobErrors.pipe(stderr, { end: false });

  let status;
  let problem;
  const stopAfter = (seconds, reason) =>
    setTimeout(() => {
      problem = reason;
      qemu.kill('SIGKILL');
    }, seconds * 1000).unref();
  const silence = stopAfter(SILENCE_SECONDS, `hung: it was silent for ${SILENCE_SECONDS} s`);
  if (timeout) stopAfter(timeout, `was stopped: the command took more than ${timeout} s`);
  createInterface(reports).on('line', (line) => {
    silence.refresh();
    if (line.startsWith('exit ')) status = Number(line.slice('exit '.length));
  });

  const [log] = await Promise.all([text(serial), once(qemu, 'close')]);
  const lines = log.split(/\r?\n/);
  const fault = lines.findIndex((line) => KERNEL_FAULT.test(line));
  if (fault >= 0) problem = 'had a kernel fault';
  if (status === undefined) problem ??= 'stopped before the command ended';
  if (!problem) return status;
  const excerpt = fault >= 0 ? lines.slice(Math.max(0, fault - 10), fault + 70) : lines.slice(-40);
  throw new Failure(`The ${kernel} guest ${problem}. Its console:\n${excerpt.join('\n')}`);
}
