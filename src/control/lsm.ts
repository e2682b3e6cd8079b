/** Why BPF-LSM is off, and how to turn it on. */
import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { gunzipSync } from 'node:zlib';
import { type Canary, wasRejected } from '../model/canary';

const REJECTION_FIX = ["Upgrade AgentKnox, or boot an earlier kernel. The daemon's log has the verifier's words."];

export interface LsmSources {
  /** /sys/kernel/security/lsm. */
  active?: string;
  commandLine?: string;
  kernelConfig?: string;
}

function readIfAble(path: string, decode: (bytes: Buffer) => Buffer = (bytes) => bytes): string | undefined {
  try {
    return decode(readFileSync(path)).toString();
  } catch {
    return undefined;
  }
}

export function readLsmSources(): LsmSources {
  return {
    active: readIfAble('/sys/kernel/security/lsm'),
    commandLine: readIfAble('/proc/cmdline'),
    kernelConfig: readIfAble(`/boot/config-${release()}`) ?? readIfAble('/proc/config.gz', gunzipSync),
  };
}

/** The security modules in use, from the best source that could be read. */
function securityModules({ active, commandLine, kernelConfig }: LsmSources): string[] | undefined {
  const booted = [...(commandLine ?? '').matchAll(/(?:^|\s)lsm=(\S+)/g)].at(-1)?.[1];
  const list = active ?? booted ?? /^CONFIG_LSM="(.*)"$/m.exec(kernelConfig ?? '')?.[1];
  return list?.trim().split(',');
}

/** The steps that would give this host the `bpf-lsm` backend. */
export function lsmFix(sources: LsmSources): string[] {
  if (sources.kernelConfig !== undefined && !/^CONFIG_BPF_LSM=y$/m.test(sources.kernelConfig)) {
    return ["This kernel was built without CONFIG_BPF_LSM. Debian's and Ubuntu's own kernels have it."];
  }
  const modules = securityModules(sources);
  if (!modules) {
    return [
      'The list of security modules could not be read. Try again after:',
      '  sudo mount -t securityfs none /sys/kernel/security',
    ];
  }
  if (modules.includes('bpf')) {
    return [
      'bpf is among the security modules already, so something else refuses its programs: often a VM or container host.',
    ];
  }
  return [
    `Boot with this parameter: lsm=${[...modules, 'bpf'].join()}`,
    'With GRUB, add it to GRUB_CMDLINE_LINUX in /etc/default/grub, then: sudo update-grub && sudo reboot',
  ];
}

/** What would give this host a better backend than it has. Empty if nothing would. */
export function backendFix(canary: Canary): string[] {
  if (wasRejected(canary)) return REJECTION_FIX;
  return canary.passed ? [] : lsmFix(readLsmSources());
}
