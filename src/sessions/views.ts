/** Each session's view of the files: that of the mount namespace where it began, which is how the kernel names them. */
import { closeSync, openSync, readlinkSync, statSync } from 'node:fs';
import type { LoadedKernel } from '../kernel-maps';
import type { SessionKey } from '../model/kernel';
import { orUndefined } from '../model/or-undefined';
import { OWN_VIEW, type View } from '../model/view';

const O_PATH = 0o10000000;

/** For a session that was gone before its namespace could be held. No file is found in it. */
const EMPTY_VIEW: View = '/proc/self/fd/none';

export interface Views {
  /** Good until `release`, also in the gate and in the pool's threads. */
  of: (session: SessionKey) => View;
  release(session: SessionKey): void;
}

interface Held {
  /** Keeps the mounts in place after a container has stopped, for the last read of its transcripts. */
  namespace: number;
  top: number;
}

const namespaceOf = (pid: number | 'self'): number | undefined =>
  orUndefined(() => statSync(`/proc/${pid}/ns/mnt`).ino);

/** The top of the process's mount namespace, which lies above its root if it is in a chroot. */
function openTop(pid: number): number {
  const root = openSync(`/proc/${pid}/root`, O_PATH);
  try {
    const link = `/proc/self/fd/${root}`;
    const depth = readlinkSync(link).split('/').filter(Boolean).length;
    return openSync(link + '/..'.repeat(depth), O_PATH);
  } finally {
    closeSync(root);
  }
}

function hold(pid: number): Held {
  const namespace = openSync(`/proc/${pid}/ns/mnt`, 'r');
  try {
    return { namespace, top: openTop(pid) };
  } catch (error) {
    closeSync(namespace);
    throw error;
  }
}

export function openViews(kernel: Pick<LoadedKernel, 'members' | 'mountNamespace'>): Views {
  const own = namespaceOf('self');
  const held = new Map<number, Held>();

  /** Through a member that is still in the first namespace or, if all have left it, in a copy of it. */
  function holdFor(session: SessionKey, first: number): Held | undefined {
    const members = kernel.members(session);
    for (const pid of [...members.filter((member) => namespaceOf(member) === first), ...members]) {
      const found = orUndefined(() => hold(pid));
      if (found) return found;
    }
    return undefined;
  }

  return {
    of(session): View {
      const first = kernel.mountNamespace(session);
      if (first === undefined || first === own) return OWN_VIEW;
      const found = held.get(session.serial) ?? holdFor(session, first);
      if (!found) return EMPTY_VIEW;
      held.set(session.serial, found);
      return `/proc/${process.pid}/fd/${found.top}`;
    },
    release({ serial }): void {
      const found = held.get(serial);
      held.delete(serial);
      if (found) [found.top, found.namespace].forEach((fd) => closeSync(fd));
    },
  };
}
