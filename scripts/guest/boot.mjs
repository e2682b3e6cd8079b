import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { installPackages, PACKAGES } from '../setup.mjs';
import { Failure } from '../shell.mjs';
import { writeInitramfs } from './initramfs.mjs';
import { guestKernel } from './kernel.mjs';

/** The guest reports every five seconds. This much silence is a hang, even on a busy host. */
const SILENCE_SECONDS = 120;

/** The guest's serial ports, which are QEMU's descriptors from 3 on. */
const PORTS = ['stdout', 'stderr', 'status'];

const KERNEL_PARAMETERS = [
  'console=ttyS0 loglevel=5 panic=-1 oops=panic',
  // A busy host makes the clocks look broken.
  'no_timer_check tsc=reliable',
  // With fixed addresses QEMU reuses the code that it has translated, which halves the cost of starting a program.
  'norandmaps mitigations=off',
  // Debian's kernels keep this ABI off unless asked.
  'syscall.x32=y',
];

/** Stock Ubuntu's security modules, which leave out `bpf`. */
const WITHOUT_BPF_LSM = 'lsm=landlock,lockdown,yama,integrity,apparmor';

/** Leaves out the features that are slower to emulate than to do without. */
const CPU = 'max,-la57,-erms,-fsrm,-avx,-avx2';

/**
 * The processors take turns. With a thread each, QEMU 7.2 can go on running the breakpoint that the kernel uses while it
 * patches its own code, and attaching to a tracepoint then panics the guest with "Oops: int3".
 */
const ACCELERATOR = 'tcg,thread=single';

/** The guest's clock advances one nanosecond for each instruction, however busy the host is. */
const COUNTING = ['-accel', 'tcg', '-smp', '1', '-icount', 'shift=0'];

const KERNEL_FAULT = /Kernel panic|\bBUG: (?!soft lockup|workqueue lockup)|\bOops\b|WARNING: CPU/;

/**
 * Boots `kernel` (a series) under software emulation, runs `command` there as root in `cwd`, and returns its status.
 * Throws, with the end of the guest's console, if the kernel faults or hangs or `timeout` seconds pass.
 */
export async function runInGuest(job) {
  installPackages(PACKAGES.guest);
  const kernel = await guestKernel(job.kernel);
  const directory = mkdtempSync(join(tmpdir(), 'agentknox-guest-'));
  const remove = () => rmSync(directory, { recursive: true, force: true });
  try {
    const args = qemuArguments(kernel.image, writeInitramfs(directory, kernel, job), job);
    // With this death signal, no guest outlives a runner that was killed.
    const qemu = spawn('setpriv', ['--pdeathsig', 'KILL', 'qemu-system-x86_64', ...args], {
      stdio: ['ignore', 'pipe', 'inherit', ...PORTS.map(() => 'pipe')],
    });
    qemu.stdio.at(-1).once('data', remove);
    return await supervise(qemu, job);
  } finally {
    remove();
  }
}

function qemuArguments(image, initramfs, { preempt, bpfLsm = true, cpus = 2, countInstructions }) {
  const parameters = [...KERNEL_PARAMETERS];
  if (preempt) parameters.push(`preempt=${preempt}`);
  if (!bpfLsm) parameters.push(WITHOUT_BPF_LSM);
  return [
    ['-nodefaults', '-no-reboot', '-display', 'none', '-serial', 'stdio'],
    countInstructions ? COUNTING : ['-accel', ACCELERATOR, '-smp', String(cpus)],
    ['-m', '3G'],
    ['-cpu', CPU],
    ['-kernel', image, '-initrd', initramfs, '-append', parameters.join(' ')],
    ['-virtfs', 'local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap'],
    ['-device', 'virtio-serial-pci'],
    PORTS.flatMap((name, index) => ['-chardev', `socket,id=${name},fd=${index + 3}`]),
    PORTS.flatMap((name) => ['-device', `virtserialport,chardev=${name},name=${name}`]),
  ].flat();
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
