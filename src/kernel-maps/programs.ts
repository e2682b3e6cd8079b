/** Opening the BPF object, choosing a backend's programs, and attaching them. */
import { closeSync, existsSync, openSync } from 'node:fs';
import { constants, release } from 'node:os';
import { type BpfObject, native, type NativeError } from '../../native/binding';
import { orUndefined } from '../model/or-undefined';
import { packagePath } from '../model/package-path';
import type { Backend, KernelBackend } from '../model/verdict';
import { TRANSFERS } from './capture';
import { cgroupRoot } from './cgroups';
import { CHAIN_PARTS, isInChain } from './chains';
import { layoutDifferences } from './layout';
import { preparePids } from './pid-namespace';
import { REFUSED } from './reason-writer';

const BTF = '/sys/kernel/btf/vmlinux';
const FALLBACK_ONLY = ['on_return', 'on_call_begun', 'on_call_ended'];
/** Hooks that some kernels lack. */
const OPTIONAL = /^tp_btf\/io_uring_|file_truncate$/;
/** They stand in for tracepoints, which only Linux 7 and later can skip. */
const SPARES = ['on_missed_exit', 'on_missed_fork', 'on_missed_exec'];

export const hasKprobes = (): boolean => existsSync('/sys/bus/event_source/devices/kprobe');

export const CANARIES: Record<KernelBackend, string[]> = {
  'bpf-lsm': ['on_canary'],
  'bpf-trace': ['on_canary_probe', 'on_canary_trace'],
};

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

/** The one backend that a program is for, unless it is for all. */
function ownerOf(name: string, section: string): Backend | undefined {
  if (section.startsWith('lsm/')) return 'bpf-lsm';
  if (isInChain(name) || name.startsWith('on_chain_')) return 'bpf-trace';
  return FALLBACK_ONLY.includes(name) ? 'fallback' : undefined;
}

/** What the kernel's BTF calls the place where a section's program is attached. */
function btfName(section: string): string {
  const [kind = '', place] = section.split('/');
  return `${{ tp_btf: 'btf_trace_', lsm: 'bpf_lsm_' }[kind] ?? ''}${place}`;
}

/** The programs that a backend loads. */
export function programsFor(object: BpfObject, backend: Backend): string[] {
  const needsSpares = parseInt(release()) >= 7 && hasKprobes();
  const unused = [...Object.values(CANARIES).flat(), ...(needsSpares ? [] : SPARES)];
  const sections = Object.entries(object.programs()).filter(
    ([name, section]) => !unused.includes(name) && (ownerOf(name, section) ?? backend) === backend,
  );
  const optional = sections.filter(([, section]) => OPTIONAL.test(section));
  const present = native.kernelNames(optional.map(([, section]) => btfName(section)));
  return sections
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
  const last = [...CHAIN_PARTS, 'on_exit', 'on_new_task', 'on_exec', ...SPARES, 'on_call_ended'];
  const order = (name: string): number => last.findIndex((end) => name.endsWith(end));
  try {
    for (const name of names.toSorted((a, b) => order(a) - order(b))) {
      const section = sections[name] ?? '';
      if (section.startsWith('cgroup')) links.set(name, object.attach(name, cgroup));
      else if (section.startsWith('kprobe/')) {
        const attach = (): number => native.attachKprobe(object.programFd(name), btfName(section));
        // A kernel's compiler may have inlined or renamed a spare's function. The skips are counted all the same.
        const link = SPARES.includes(name) ? orUndefined(attach) : attach();
        if (link !== undefined) links.set(name, link);
      } else if (/^(lsm|tp_btf|fentry|fmod_ret)\//.test(section) && ![TRANSFERS, REFUSED].includes(name))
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
