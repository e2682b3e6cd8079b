import { growingCache } from '../../model/cache';
import type { KernelEvent } from '../../model/kernel';
import type { Observation, ProcessNode } from '../../model/session';

/** Twice the kernel's limit of processes in one session: only lost exits can fill it. */
const CAPACITY = 32_768;

/** One session's live processes, as its events tell of them. */
export class ProcessTree {
  private readonly nodes = growingCache<number, ProcessNode>(CAPACITY);

  /** Applies the event, and returns it with the program that its process was running. */
  observe(event: KernelEvent): Observation {
    const { pid, ppid } = event;
    const { exe = '', script } = this.nodes.get(event.type === 'fork' ? ppid : pid) ?? {};
    const by = script === undefined ? undefined : [exe, script];
    if (event.type === 'fork') {
      // The two rings are read in turn, so a child's exec can arrive before its fork.
      if (this.nodes.get(pid)?.ppid !== ppid) this.add({ pid, ppid, exe, script });
    } else if (event.type === 'end') {
      this.nodes.clear();
    } else if (event.type === 'operation') {
      const { action, resource, outcome, notes, runsWritten } = event;
      if (action === 'exit') this.nodes.delete(pid);
      else if (notes?.includes('script')) this.add({ pid, ppid, exe, script: resource });
      else if (action === 'exec' && runsWritten !== 'script' && outcome !== 'refused')
        this.add({ pid, ppid, exe: resource });
      if (action === 'exec') return { event, exe: resource, by: by ?? (exe ? [exe] : []) };
    }
    return { event, exe, by };
  }

  /** Records a process that was running before its session was adopted. */
  add(node: ProcessNode): void {
    this.nodes.set(node.pid, node);
  }

  node(pid: number): ProcessNode | undefined {
    return this.nodes.get(pid);
  }
}
