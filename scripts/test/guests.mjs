/** Which guests there are, and which test files each of them runs. */
import { basename } from 'node:path';

/** Every guest runs these. Its daemon loads every program. */
const EVERYWHERE = ['machine', 'main-job', 'racing-threads'];

/** These make sense on one backend only. */
const ONLY_ON = { 'next-backend': 'bpf-lsm', 'skipped-hooks': 'bpf-trace' };

/**
 * These are slow to emulate and prove no cell of the threat model. They run in the matrix, or when they or a kernel
 * are named. Those in `test/kernel` also run on the fallback, in the host suite.
 */
const SLOW = [
  'agent-processes',
  'container-agents',
  'containers',
  'grants',
  'next-backend',
  'ordinary-work',
  'pid-namespace',
  'private-daemon',
  'reasons',
  'secret-agents',
  'semantic-agent',
  'statecharts',
  'summary',
  'undo',
  'upgrade',
  'x32',
];

/**
 * The longest come first. A guest's share is the files that it names in `own`. A file that none of a backend's guests
 * names goes to the one that takes the `rest`. One processor is quicker to emulate, so only the tests of races between
 * processors get two. A guest with `only` is for the matrix, and runs just those files.
 */
export const GUESTS = [
  { kernel: '6.1', backend: 'bpf-lsm', cpus: 1, rest: true, own: [] },
  {
    kernel: '6.12',
    backend: 'bpf-lsm',
    cpus: 2,
    preempt: 'full',
    own: ['grants', 'container-agents', 'containers', 'next-backend', 'secret-agents', 'secrets', 'taint', 'undo'],
  },
  // Emulated, all cases take bpf-trace most of an hour, so the others are left to the matrix.
  {
    kernel: '6.12',
    backend: 'bpf-trace',
    cpus: 1,
    preempt: 'full',
    own: ['decisions', 'escape-routes', 'file-routes', 'network-routes', 'operations', 'skipped-hooks'],
  },
  { kernel: '7', backend: 'bpf-trace', cpus: 1, preempt: 'lazy', own: ['verifier'] },
  { kernel: '6.1', backend: 'bpf-trace', cpus: 1, own: [] },
  { kernel: '7', backend: 'bpf-lsm', cpus: 1, preempt: 'lazy', own: [] },
  { kernel: '7', backend: 'bpf-trace', cpus: 2, preempt: 'full', own: [], only: EVERYWHERE },
];

const nameOf = (path) => basename(path, '.test.ts');

function canRun({ backend, only }, name) {
  return (ONLY_ON[name] ?? backend) === backend && (only?.includes(name) ?? true);
}

function isShareOf(guest, name) {
  if (EVERYWHERE.includes(name) || guest.own.includes(name)) return true;
  const owned = GUESTS.some(({ backend, own }) => backend === guest.backend && own.includes(name));
  return guest.rest === true && !owned;
}

/**
 * The guests to boot, each with its `tests`. `kernel` and `no-bpf-lsm` choose guests. In the `matrix`, or if a kernel
 * is chosen, a guest runs all that it can. Otherwise it runs its share, less the slow files unless `files` names them.
 */
export function planGuests(tests, { files, matrix, kernel, 'no-bpf-lsm': traced }) {
  const backend = traced ? 'bpf-trace' : kernel && !matrix ? 'bpf-lsm' : undefined;
  const isChosen = (guest) => (kernel ?? guest.kernel) === guest.kernel && (backend ?? guest.backend) === guest.backend;
  const isWanted = (name) => files.length > 0 || !SLOW.includes(name);
  const runs = (guest, name) => canRun(guest, name) && (matrix || kernel || (isWanted(name) && isShareOf(guest, name)));
  const planned = GUESTS.filter((guest) => isChosen(guest) && (matrix || !guest.only))
    .map((guest) => ({ ...guest, tests: tests.filter((path) => runs(guest, nameOf(path))) }))
    .filter((guest) => guest.tests.length > 0);
  // The longest start first, so that no processor is idle for long at the end. In the matrix, that is bpf-trace.
  const length = (guest) => (guest.only ? 0 : guest.backend === 'bpf-trace' ? 2 : 1);
  return matrix ? planned.reverse().sort((a, b) => length(b) - length(a)) : planned;
}
