import { readFileSync } from 'node:fs';
import type { Backend, KernelBackend } from '../../src/model/verdict';
import type { Mode } from './lab';
import { inGuest } from './until';

const MODULES = '/sys/kernel/security/lsm';
const hasBpfLsm = (): boolean => readFileSync(MODULES, 'utf8').split(',').includes('bpf');

/** What `enforcerBackend: auto` must choose where the tests run. */
export const backend: Backend = !inGuest ? 'fallback' : hasBpfLsm() ? 'bpf-lsm' : 'bpf-trace';

/** A column of the threat model. A test's title names it in square brackets. */
export type Column = KernelBackend | 'fallback run' | 'fallback detected';

/** The columns that can be tested here, each with the way to start its sessions. */
export const COLUMNS: { column: Column; mode: Mode }[] =
  backend === 'fallback'
    ? [
        { column: 'fallback run', mode: 'run' },
        { column: 'fallback detected', mode: 'detected' },
      ]
    : [{ column: backend, mode: 'detected' }];
