/** Finds out whether a kernel backend really enforces here. The kernel's list of LSMs does not tell. */
import { closeSync, constants, openSync } from 'node:fs';
import type { NativeError } from '../../native/binding';
import type { Canary } from '../model/canary';
import type { KernelBackend } from '../model/verdict';
import { mapOf, word } from './bpf-map';
import { attachPrograms, CANARIES, hasKprobes, loadPrograms, openObject } from './programs';

/** The kernel may skip a tracing program, so one open that passes proves nothing. */
const TRIES = 1000;

const WORDS: Record<KernelBackend, { program: string; whyIdle: string }> = {
  'bpf-lsm': { program: 'an LSM program', whyIdle: ': "bpf" is not among the active LSMs' },
  'bpf-trace': { program: 'a tracing program', whyIdle: '' },
};

/** Attaches programs that refuse one open of this process's, and tries that open. */
export function tryCanary(backend: KernelBackend): Canary {
  const { program, whyIdle } = WORDS[backend];
  const unusable = (cause: string): Canary => ({ passed: false, detail: `${program} could not be used: ${cause}` });
  if (backend === 'bpf-trace' && !hasKprobes()) return unusable('this kernel has no kprobes');
  const object = openObject();
  try {
    for (const map of object.maps()) object.setMapCreated(map, map === 'canary');
    loadPrograms(object, CANARIES[backend]);
    mapOf(object, 'canary').set(0, word(process.pid));
    const links = attachPrograms(object, CANARIES[backend]);
    try {
      return isRefused(backend === 'bpf-trace' ? TRIES : 1)
        ? { passed: true, detail: `${program} refused the canary open` }
        : { passed: false, detail: `${program} attached but refused nothing${whyIdle}` };
    } finally {
      links.forEach((link) => closeSync(link));
    }
  } catch (error) {
    return unusable((((error as Error).cause ?? error) as NativeError).message);
  } finally {
    object.close();
  }
}

function isRefused(tries: number): boolean {
  const flags = constants.O_RDONLY | constants.O_NOATIME;
  closeSync(openSync('/', flags));
  try {
    for (let left = tries; left > 0; left--) closeSync(openSync('/', flags | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
