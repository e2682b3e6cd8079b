import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { writeAtomicSync } from '../model/atomic-write';
import { readCatalog, useCatalog } from './catalog';
import { agentSchema } from './definition';

const kept = z.object({ numbers: z.array(z.string()), added: z.record(z.string(), agentSchema) });

/**
 * Reads the agents for a daemon. Their numbers, and the last good content of each added file, are kept in its state
 * directory. `onFault` hears of a record that cannot be read or written, after which the files alone count.
 */
export function openCatalog(agentDir: string, stateDir: string, onFault: (error: unknown) => void): void {
  const path = join(stateDir, 'agents.json');
  function attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return void onFault(error);
    }
  }
  const earlier = existsSync(path) ? attempt(() => kept.parse(JSON.parse(readFileSync(path, 'utf8')))) : undefined;
  const { numbers, added } = useCatalog(readCatalog(agentDir, earlier));
  attempt(() => writeAtomicSync(path, JSON.stringify({ numbers, added })));
}
