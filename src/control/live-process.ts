import { readdirSync, readFileSync } from 'node:fs';

/** PF_EXITING, which the kernel sets before any exit hook runs. */
const EXITING = 0x4;

export interface LiveProcess {
  parent: number;
  /** Tells this process from a later one with the same pid. */
  started: string;
  /** Real, effective, saved and file-system. */
  uids: number[];
}

/** Undefined for a process that is gone or on its way out, and for a thread's id. */
export function liveProcess(pid: number): LiveProcess | undefined {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'latin1');
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The name in parentheses is the process's own choice and may hold anything. Field 3 follows it.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [, parent, , , , , flags] = fields.map(Number);
    const [uids, started] = [/\nUid:\t(.*)/.exec(status)?.[1], fields[19]];
    if (parent === undefined || flags === undefined || !uids || !started) return undefined;
    if (flags & EXITING || !status.includes(`\nTgid:\t${pid}\n`)) return undefined;
    return { parent, started, uids: uids.split('\t').map(Number) };
  } catch {
    return undefined;
  }
}

/** The process's id in each PID namespace that it is in, from this one inwards. */
function idsOf(pid: number): number[] {
  const ids = /\nNSpid:\t(.*)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1];
  return ids?.split('\t').map(Number) ?? [pid];
}

/** This namespace's id for what `parent` calls its child `pid`. Undefined if it is in another and has no such child. */
export function outerPidOfChild(parent: number, pid: number): number | undefined {
  try {
    const depth = idsOf(parent).length - 1;
    if (depth === 0) return pid;
    const children = readdirSync(`/proc/${parent}/task`).flatMap(
      (thread) => readFileSync(`/proc/${parent}/task/${thread}/children`, 'latin1').match(/\d+/g) ?? [],
    );
    return children.map(Number).find((child) => idsOf(child)[depth] === pid);
  } catch {
    return undefined;
  }
}
