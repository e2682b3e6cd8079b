import { stopGate } from './gate';
import { removePins } from './pins';

export { probeBackend } from './backend';
export { cgroupRoot } from './cgroups';
export { type LoadedKernel, openKernel } from './kernel';

/** Removes whatever a daemon left enforcing for this state directory. */
export async function unloadKernel(stateDir: string): Promise<void> {
  await stopGate(stateDir);
  await removePins(stateDir);
}
