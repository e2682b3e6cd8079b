/** Has the programs number processes as this process's PID namespace does, and leave alone those outside it. */
import { readFileSync, statSync } from 'node:fs';
import { type BpfObject, native } from '../../native/binding';
import { orUndefined } from '../model/or-undefined';
import { word } from './bpf-map';

const FIRST_PID_NAMESPACE = 0xeffffffc;
const LEARN_NESTING = 'learn_nesting';

/** The /proc of an outer namespace lists several ids for this process, and that of any other does not list it. */
function checkProc(): void {
  if (/^NSpid:\t\d+$/m.test(orUndefined(() => readFileSync('/proc/self/status', 'latin1')) ?? '')) return;
  throw new Error("/proc is not that of this PID namespace. Mount the namespace's own, as `unshare --mount-proc` does");
}

/** Call just before the object is loaded, and call the result just after. */
export function preparePids(object: BpfObject): () => void {
  checkProc();
  const { ino } = statSync('/proc/self/ns/pid');
  if (ino === FIRST_PID_NAMESPACE) return () => {};
  object.setInitialValue('.rodata.pids', word(ino));
  object.setAutoload(LEARN_NESTING, true);
  return () => void native.run(object.programFd(LEARN_NESTING), word(0));
}
