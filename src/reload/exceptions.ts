/** Lasting exceptions: policy files that load before all others. The host daemon's are in its state directory. */
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { exceptionFor } from '../history/exception';
import { writeAtomicSync } from '../model/atomic-write';
import type { Exception, Explanation } from '../model/history';
import type { Generations } from './generations';

/** They count towards the limit on rules, and must leave room for the administrator's own. */
const LIMIT = 256;

/** Makes the host daemon's folder, and returns it. */
export function openExceptions(stateDir: string): string {
  const folder = join(stateDir, 'exceptions');
  mkdirSync(folder, { recursive: true, mode: 0o750 });
  return folder;
}

/** Writes the exception's file. `load` resolves to the errors of a load that includes it; if it has one, it is removed. */
export async function keepException(
  folder: string,
  exception: Exception,
  load: (file: string) => Promise<string[]>,
): Promise<Exception> {
  const file = join(folder, `${exception.name}.yaml`);
  if (!existsSync(file) && readdirSync(folder).length >= LIMIT) {
    throw new Error(`${folder} holds ${LIMIT} exceptions, which is the limit. Delete some, or change the rule`);
  }
  // The folder decides who may read it.
  writeAtomicSync(file, exception.text, { mode: 0o644 });
  try {
    const fault = (await load(file)).find((text) => text.startsWith(file));
    if (fault) throw new Error(`the exception cannot be loaded: ${fault}`);
    return { ...exception, file };
  } catch (error) {
    rmSync(file, { force: true });
    throw error;
  }
}

/** Resolves once the exception is in force. If it cannot be loaded, nothing is left of it. */
export async function addException(generations: Generations, explanation: Explanation): Promise<Exception> {
  const [inForce] = generations.live();
  if (!inForce || !generations.exceptionsDir) {
    throw new Error('this run keeps no exceptions. Use --print, and add that to your policies');
  }
  return keepException(generations.exceptionsDir, exceptionFor(explanation, inForce.set), async () => {
    const { diagnostics } = await generations.reload();
    return diagnostics.filter(({ severity }) => severity === 'error').map(({ text }) => text);
  });
}
