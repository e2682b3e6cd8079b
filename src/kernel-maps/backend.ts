/** Chooses the best backend whose programs this kernel accepts, and loads them. */
import type { BpfObject, NativeError } from '../../native/binding';
import { type Canary, REJECTED } from '../model/canary';
import { type Backend, BACKENDS } from '../model/verdict';
import { tryCanary } from './canary';
import { prepareProbes } from './capture';
import { loadPrograms, openObject, programsFor } from './programs';

export interface LoadedBackend {
  backend: Backend;
  canary: Canary;
  object: BpfObject;
  programs: string[];
  /** All that the verifier said, if a better backend's canary passed and its programs were rejected nonetheless. */
  rejection?: string;
}

/** Readies an object that is about to be loaded. */
type Prepare = (object: BpfObject) => void;

function load(backend: Backend, canary: Canary, prepare?: Prepare): LoadedBackend {
  const object = openObject();
  try {
    const programs = programsFor(object, backend);
    prepare?.(object);
    prepareProbes(object);
    loadPrograms(object, programs);
    return { backend, canary, object, programs };
  } catch (error) {
    object.close();
    throw error;
  }
}

/** Attaches nothing. Only `auto` goes on to the next backend; one that was asked for by name loads or throws. */
export function loadBackend(wanted: 'auto' | Backend, prepare?: Prepare): LoadedBackend {
  if (wanted === 'fallback') return load(wanted, { passed: false, detail: 'the fallback was asked for' }, prepare);
  const details: string[] = [];
  let rejection: string | undefined;
  for (const backend of BACKENDS.filter((each) => each !== 'fallback')) {
    if (wanted !== 'auto' && wanted !== backend) continue;
    const { passed, detail } = tryCanary(backend);
    if (!passed) {
      if (wanted === backend) {
        throw new Error(`enforcerBackend is ${backend}, but ${detail}. "agentknox doctor" shows the fix`);
      }
      details.push(detail);
      continue;
    }
    try {
      return { ...load(backend, { passed, detail: [...details, detail].join('; ') }, prepare), rejection };
    } catch (error) {
      const { message, cause } = error as Error;
      const refusal = cause as NativeError | undefined;
      if (wanted === backend || refusal?.log === undefined) throw error;
      const program = /prog '(\w+)'.*failed/.exec(refusal.log)?.[1];
      details.push(`${REJECTED} ${backend}${program ? ` at ${program}` : ''}: ${refusal.message}`);
      rejection = rejection ? `${rejection}\n${message}` : message;
    }
  }
  return { ...load('fallback', { passed: false, detail: details.join('; ') }, prepare), rejection };
}

/** What a daemon would choose here. Throws if no backend's programs load. */
export function probeBackend(): Pick<LoadedBackend, 'backend' | 'canary'> {
  const { backend, canary, object } = loadBackend('auto');
  object.close();
  return { backend, canary };
}
