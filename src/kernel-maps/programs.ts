/** Opening the BPF object, choosing a backend's programs, and attaching them. */
import { closeSync, existsSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { type BpfObject, native, type NativeError } from '../../native/binding';
import { packagePath } from '../model/package-path';
import type { Backend } from '../model/verdict';
import { TRANSFERS } from './capture';
import { cgroupRoot } from './cgroups';
import { layoutDifferences } from './layout';
import { preparePids } from './pid-namespace';
import { REFUSED } from './reason-writer';

const BTF = '/sys/kernel/btf/vmlinux';
const FALLBACK_ONLY = ['on_return', 'on_call_begun', 'on_call_ended'];
/** Hooks that some kernels lack. */
const OPTIONAL = /^(tp_btf\/io_uring_|lsm\/file_truncate$)/;

export const CANARY = 'on_canary';

/** Throws if this host cannot load it, or if its types are not the ones that this code was built for. */
export function openObject(): BpfObject {
  if (!existsSync(BTF)) {
    throw new Error(`this kernel has no BTF (${BTF} is missing). Boot one built with CONFIG_DEBUG_INFO_BTF=y`);
  }
  const object = new native.BpfObject(packagePath('build/agentknox.bpf.o'));
  const differences = layoutDifferences(object);
  if (differences.length) {
    object.close();
    throw new Error(
      `the BPF object does not match this build; run "npm run generate" and "npm run build": ${differences.join('; ')}`,
    );
  }
  return object;
}

/** The programs that a backend loads. */
export function programsFor(object: BpfObject, backend: Backend): string[] {
  const sections = Object.entries(object.programs());
  const btfName = (section: string): string => section.replace('tp_btf/', 'btf_trace_').replace('lsm/', 'bpf_lsm_');
  const optional = sections.filter(([, section]) => OPTIONAL.test(section));
  const present = native.kernelNames(optional.map(([, section]) => btfName(section)));
  return sections
    .filter(([name]) => name !== CANARY && (backend === 'fallback' || !FALLBACK_ONLY.includes(name)))
    .filter(([, section]) => backend === 'bpf-lsm' || !section.startsWith('lsm/'))
    .filter(([, section]) => !OPTIONAL.test(section) || present.includes(btfName(section)))
    .map(([name]) => name);
}

/** Loads these programs alone. A refusal is thrown with its cause in the message. */
export function loadPrograms(object: BpfObject, names: string[]): void {
  for (const name of Object.keys(object.programs())) object.setAutoload(name, names.includes(name));
  const finishPids = preparePids(object);
  try {
    object.load();
    finishPids();
  } catch (error) {
    const { errno, message, log = '' } = error as NativeError;
    const cause =
      errno === constants.errno.EPERM && process.geteuid?.() !== 0
        ? 'Run it as root'
        : log.trim().split('\n').slice(-12).join('\n');
    throw new Error(`${message}. ${cause}`, { cause: error });
  }
}

/** Attaches those of the loaded programs that are hooks. Returns their links, by program. */
export function attachPrograms(object: BpfObject, names: string[]): Map<string, number> {
  const sections = object.programs();
  const links = new Map<string, number>();
  // At the root, so that a member that moves to another cgroup is still seen. Other processes pass untouched.
  const cgroup = openSync(cgroupRoot(), 'r');
  // Exit before fork before exec, so that no member is enrolled whose end could be missed.
  // The end of a call after its beginning, or a call would seem never to have begun.
  const order = (name: string): number => ['on_exit', 'on_new_task', 'on_exec', 'on_call_ended'].indexOf(name);
  try {
    for (const name of names.toSorted((a, b) => order(a) - order(b))) {
      const section = sections[name] ?? '';
      if (section.startsWith('cgroup')) links.set(name, object.attach(name, cgroup));
      else if (/^(lsm|tp_btf)\//.test(section) && ![TRANSFERS, REFUSED].includes(name))
        links.set(name, object.attach(name));
    }
  } catch (error) {
    for (const link of links.values()) closeSync(link);
    throw error;
  } finally {
    closeSync(cgroup);
  }
  return links;
}
