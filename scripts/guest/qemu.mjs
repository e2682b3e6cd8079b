/** The emulated machine, as every kind of guest has it. */

const KERNEL_PARAMETERS = [
  'loglevel=5 panic=-1 oops=panic',
  // With fixed addresses QEMU reuses the code that it has translated, which halves the cost of starting a program.
  'norandmaps mitigations=off',
];

/** Stock Ubuntu's security modules, which leave out `bpf`. */
const WITHOUT_BPF_LSM = 'lsm=landlock,lockdown,yama,integrity,apparmor';

/** Each processor leaves out the features that are slower to emulate than to do without. */
const MACHINES = {
  amd64: {
    qemu: ['qemu-system-x86_64', '-cpu', 'max,-la57,-erms,-fsrm,-avx,-avx2'],
    // A busy host makes the clocks look broken. Debian's kernels keep the x32 ABI off unless asked.
    parameters: 'console=ttyS0 no_timer_check tsc=reliable syscall.x32=y',
  },
  arm64: {
    qemu: ['qemu-system-aarch64', '-machine', 'virt', '-cpu', 'cortex-a72'],
    parameters: 'console=ttyAMA0',
  },
};

/**
 * The processors take turns. With a thread each, QEMU 7.2 can go on running the breakpoint that the kernel uses while it
 * patches its own code, and attaching to a tracepoint then panics the guest with "Oops: int3".
 */
const ACCELERATOR = 'tcg,thread=single';

/** The guest's clock advances one nanosecond for each instruction, however busy the host is. */
const COUNTING = ['-accel', 'tcg', '-smp', '1', '-icount', 'shift=0'];

/** The command line that boots a kernel's image. The caller adds the console and the other devices. */
export function qemuCommand(image, initramfs, { arch, preempt, bpfLsm = true, cpus = 2, countInstructions }) {
  const parameters = [MACHINES[arch].parameters, ...KERNEL_PARAMETERS];
  if (preempt) parameters.push(`preempt=${preempt}`);
  if (!bpfLsm) parameters.push(WITHOUT_BPF_LSM);
  return [
    // With this death signal, no guest outlives a runner that was killed.
    ['setpriv', '--pdeathsig', 'KILL'],
    MACHINES[arch].qemu,
    ['-nodefaults', '-display', 'none', '-m', '3G'],
    countInstructions ? COUNTING : ['-accel', ACCELERATOR, '-smp', String(cpus)],
    ['-kernel', image, '-initrd', initramfs, '-append', parameters.join(' ')],
    ['-device', 'virtio-serial-pci'],
  ].flat();
}

/** Shows the guest a folder of the host's, read-only, as the 9p filesystem `tag`. */
export const sharing = (path, tag) => [
  '-virtfs',
  `local,path=${path.replaceAll(',', ',,')},mount_tag=${tag},security_model=none,readonly=on,multidevs=remap`,
];

/** Gives the guest a serial port called `name`, which is one of QEMU's descriptors. */
export const port = (name, fd) => [
  ...['-chardev', `socket,id=${name},fd=${fd}`],
  ...['-device', `virtserialport,chardev=${name},name=${name}`],
];
