/** The parts of a lab's own enforcer, for tests that look at them or stop them. */
import { closeSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { native } from '../../native/binding';
import { word } from '../../src/kernel-maps/bpf-map';
import { MEMBER, SESSION } from '../../src/model/generated/bpf';
import type { Lab } from './lab';

/** The lab's running processes of that name: `gate` or `gate-watchdog`. Only the lab's own cgroup is searched. */
export function servicePids(lab: Lab, name: string): number[] {
  const pids = readFileSync(join(lab.site.cgroup, 'service/cgroup.procs'), 'utf8').split('\n').filter(Boolean);
  return pids.map(Number).filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/comm`, 'utf8') === `${name}\n`;
    } catch {
      return false;
    }
  });
}

/** The folders of pins, one for each layout, as the lab names them. */
export function pinFolders(lab: Lab): string[] {
  const pins = join(lab.stateDir, 'pins');
  const names = existsSync(lab.inside(pins)) ? readdirSync(lab.inside(pins)) : [];
  return names.filter((name) => name.startsWith('layout-')).map((name) => join(pins, name));
}

/** Clears an idle session's taint in the pinned map, for trials too many to ask the daemon after each. */
export function openTaint(lab: Lab, pid: number): { clear(): void; close(): void } {
  const [members, sessions] = ['members', 'sessions'].map((name) =>
    native.openPin(lab.inside(join(pinFolders(lab)[0], 'maps', name))),
  );
  const slot = word(native.lookup(members, word(pid))!.readUInt32LE(MEMBER.at.slot));
  closeSync(members);
  return {
    clear() {
      const session = native.lookup(sessions, slot)!;
      session.writeUInt32LE(0, SESSION.at.taint);
      native.update(sessions, slot, session);
    },
    close: () => closeSync(sessions),
  };
}

export function readRule(name: string, effect: string, path: string): object {
  return { name, effect, when: { system: { op: 'read', path } } };
}

/** Stalls one of the lab's services in a way that no signal but SIGKILL ends. */
export async function whileFrozen(lab: Lab, pid: number, during: () => Promise<void>): Promise<void> {
  const [service, frozen] = ['service', 'frozen'].map((name) => `${lab.site.cgroup}/${name}`);
  const members = (): string => readFileSync(`${frozen}/cgroup.procs`, 'utf8');
  mkdirSync(frozen, { recursive: true });
  writeFileSync(`${frozen}/cgroup.freeze`, '1');
  writeFileSync(`${frozen}/cgroup.procs`, String(pid));
  try {
    await during();
  } finally {
    if (members()) writeFileSync(`${service}/cgroup.procs`, String(pid));
  }
}
