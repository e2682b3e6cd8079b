/** What the pool's threads run. */
import type { SessionFacts } from '../model/operation';
import type { PolicySet } from '../model/rule';
import type { Message } from '../model/semantic';
import { armedRules, decideMessage, queryRules } from '../policy';
import { compile } from '../policy/compile';
import { compileTableGuard } from '../policy/compile/table-guard';
import { findNamedFiles } from '../policy/named-files';
import type { ResolveRequest } from '../capture/tls/cache';
import type { StoreCopy } from '../sensors/transcripts/store';

export type Task =
  | { kind: 'resolve'; request: ResolveRequest }
  | { kind: 'compile'; set: PolicySet; signatures: string[] }
  | { kind: 'store'; copy: StoreCopy }
  | { kind: 'judge'; set: PolicySet; facts: SessionFacts; messages: Message[] }
  | { kind: 'arm' | 'findNamedFiles' | 'guard'; set: PolicySet; facts: SessionFacts };

/** A task's own failure comes back as a value, so that the pool can tell it from a thread's and not retry it. */
export type Reply = { result: unknown } | { failure: string };

export default async function perform(task: Task): Promise<Reply> {
  try {
    // The x86 decoder takes a while to load, and most threads never need it.
    if (task.kind === 'resolve') return { result: (await import('../capture/tls/cache')).resolveFile(task.request) };
    if (task.kind === 'store')
      return { result: await (await import('../sensors/transcripts/store')).readStore(task.copy) };
    if (task.kind === 'judge')
      return { result: task.messages.map((said) => decideMessage(task.set, task.facts, said)) };
    if (task.kind === 'guard') return { result: compileTableGuard(task.set, queryRules(task.set, task.facts)) };
    if (task.kind === 'compile') return { result: compile(task.set, task.signatures) };
    return { result: await (task.kind === 'arm' ? armedRules : findNamedFiles)(task.set, task.facts) };
  } catch (error) {
    return { failure: (error as Error).message };
  }
}
