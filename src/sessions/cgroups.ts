/** `manageCgroup`: a cgroup for each session, for the administrator's own limits and accounting. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

/** A process can fork while its siblings are moved, so the members are listed again. */
const MOVE_ROUNDS = 8;
const REMOVE_ATTEMPTS = 100;
const REMOVE_PAUSE_MS = 20;

function cgroupIn(parent: string, sessionId: string): string {
  return join(parent, `session-${sessionId}`);
}

export function moveSession(parent: string, sessionId: string, members: () => number[]): void {
  const cgroup = cgroupIn(parent, sessionId);
  mkdirSync(cgroup, { recursive: true });
  const moved = new Set<number>();
  for (let round = 0; round < MOVE_ROUNDS; round++) {
    const pending = members().filter((pid) => !moved.has(pid));
    if (pending.length === 0) return;
    for (const pid of pending) {
      moved.add(pid);
      try {
        writeFileSync(join(cgroup, 'cgroup.procs'), String(pid));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      }
    }
  }
}

/** Retries, because the last member may still be exiting when its session ends, and no event says when it has left. */
export async function removeSessionCgroup(parent: string, sessionId: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await rmdir(cgroupIn(parent, sessionId));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'ENOENT') return;
      if (code !== 'EBUSY' || attempt === REMOVE_ATTEMPTS) throw error;
      await delay(REMOVE_PAUSE_MS);
    }
  }
}
