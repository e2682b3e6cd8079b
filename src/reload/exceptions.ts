/** The host daemon's lasting exceptions: policy files in its state directory, which load before all others. */
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { exceptionFor } from '../history/exception';
import { writeAtomicSync } from '../model/atomic-write';
import type { Exception, Explanation } from '../model/history';
import type { Generations } from './generations';

/** They count towards the limit on rules, and must leave room for the administrator's own. */
const LIMIT = 256;

function folderIn(stateDir: string): string {
  return join(stateDir, 'exceptions');
}

/** Makes the folder, and returns it. */
export function openExceptions(stateDir: string): string {
  mkdirSync(folderIn(stateDir), { recursive: true, mode: 0o750 });
  return folderIn(stateDir);
}

/** Resolves once the exception is in force. If it cannot be loaded, nothing is left of it. */
export async function addException(
  stateDir: string,
  generations: Generations,
  explanation: Explanation,
): Promise<Exception> {
  const folder = folderIn(stateDir);
  const [inForce] = generations.live();
  if (!inForce || !generations.paths.includes(folder)) {
    throw new Error('a private daemon keeps no exceptions. Use --print, and add that to your --policy files');
  }
  const exception = exceptionFor(explanation, inForce.set);
  const file = join(folder, `${exception.name}.yaml`);
  if (!existsSync(file) && readdirSync(folder).length >= LIMIT) {
    throw new Error(`${folder} holds ${LIMIT} exceptions, which is the limit. Delete some, or change the rule`);
  }
  writeAtomicSync(file, exception.text, { mode: 0o640 });
  try {
    const { diagnostics } = await generations.reload();
    const faults = diagnostics.filter(({ severity, text }) => severity === 'error' && text.startsWith(file));
    if (faults[0]) throw new Error(`the exception cannot be loaded: ${faults[0].text}`);
    return { ...exception, file };
  } catch (error) {
    rmSync(file, { force: true });
    throw error;
  }
}
