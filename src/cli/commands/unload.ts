import { existsSync, rmSync } from 'node:fs';
import { loadConfig } from '../../daemon/config';
import { printable } from '../../model/printable';
import { journalIn } from '../../sessions/journal';
import { lockStateDir } from '../../daemon/state-lock';
import { unloadKernel } from '../../kernel-maps';
import { requirePrivileges } from '../privileges';

/** Removes the pinned programs and the gate of a daemon that has stopped. The log and the archive stay. */
export async function unload(flags: { config?: string; stateDir?: string }): Promise<number> {
  const { stateDir } = loadConfig({ file: flags.config, overrides: { stateDir: flags.stateDir } }).config;
  requirePrivileges('unload');
  if (existsSync(stateDir)) {
    const unlock = lockStateDir(stateDir);
    await unloadKernel(stateDir);
    rmSync(journalIn(stateDir), { recursive: true, force: true });
    unlock();
  }
  console.log(`Nothing is loaded for ${printable(stateDir)} now.`);
  return 0;
}
