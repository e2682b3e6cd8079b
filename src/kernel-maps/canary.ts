/** Finds out whether BPF-LSM really enforces here. The kernel's list of LSMs does not tell. */
import { closeSync, constants, openSync } from 'node:fs';
import type { NativeError } from '../../native/binding';
import type { Canary } from '../model/canary';
import { mapOf, word } from './bpf-map';
import { CANARY, loadPrograms, openObject } from './programs';

/** Attaches a program that refuses one open of this process's, and tries that open. */
export function tryCanary(): Canary {
  const object = openObject();
  try {
    for (const map of object.maps()) object.setMapCreated(map, map === 'canary');
    loadPrograms(object, [CANARY]);
    mapOf(object, 'canary').set(0, word(process.pid));
    const link = object.attach(CANARY);
    try {
      return isRefused()
        ? { passed: true, detail: 'an LSM program refused the canary open' }
        : { passed: false, detail: 'an LSM program attached but refused nothing: "bpf" is not among the active LSMs' };
    } finally {
      closeSync(link);
    }
  } catch (error) {
    const { message } = ((error as Error).cause ?? error) as NativeError;
    return { passed: false, detail: `an LSM program could not be used: ${message}` };
  } finally {
    object.close();
  }
}

function isRefused(): boolean {
  const flags = constants.O_RDONLY | constants.O_NOATIME;
  closeSync(openSync('/', flags));
  try {
    closeSync(openSync('/', flags | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
