/** Gives a lab a BPF object that the kernel will not take, as a newer kernel might not take the real one. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import { execute } from './commands';
import type { Lab } from './lab';

const OBJECT = 'build/agentknox.bpf.o';

/** The programs in `section` then name a hook that no kernel has. The checkout's file stays as it is. */
export async function spoilProgram(lab: Lab, section: string): Promise<void> {
  const spoiled = join(lab.site.dir, 'spoiled.bpf.o');
  const whole = readFileSync(existsSync(spoiled) ? spoiled : packagePath(OBJECT), 'latin1');
  if (!whole.includes(`${section}\0`)) throw new Error(`no program is in ${section}`);
  writeFileSync(spoiled, whole.replaceAll(`${section}\0`, `${section.slice(0, -1)}_\0`), 'latin1');
  const mount = ['mount', '-n', '--bind', spoiled, join(lab.site.dir, 'product', OBJECT)];
  const { status, stderr } = await execute(lab, mount, { uid: 0 });
  if (status !== 0) throw new Error(stderr);
}
