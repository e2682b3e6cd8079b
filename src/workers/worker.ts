/** What the pool's threads run. */
import { LRUCache } from 'lru-cache';
import type { SessionFacts, Message } from '../model/operation';
import type { PolicySet } from '../model/rule';
import type { Place } from '../model/view';
import { armedRules, judgeMessage, queryRules } from '../policy';
import { tryCompile } from '../policy/compile';
import { compileTableGuard } from '../policy/compile/table-guard';
import { findNamedFiles } from '../policy/named-files';
import type { ResolveRequest } from '../capture/tls/cache';
import type { StoreCopy } from '../sensors/transcripts/store';

/** A question about one session, under one set of rules. */
export type Evaluation =
  | { kind: 'judge'; facts: SessionFacts; messages: Message[] }
  | { kind: 'findNamedFiles'; facts: SessionFacts; place: Place }
  | { kind: 'arm' | 'guard'; facts: SessionFacts };

export type Task =
  | { kind: 'resolve'; request: ResolveRequest }
  | { kind: 'compile'; set: PolicySet; signatures: string[] }
  | { kind: 'store'; copy: StoreCopy }
  | (Evaluation & { setId: number; set?: PolicySet });

/** A task's own failure comes back as a value, so that the pool can tell it from a thread's and not retry it. */
export type Reply = { result: unknown } | { failure: string } | { needsSet: true };

/** The set in force and the staged one, by id. */
const sets = new LRUCache<number, PolicySet>({ max: 2 });

export default async function perform(task: Task): Promise<Reply> {
  try {
    // The x86 decoder takes a while to load, and most threads never need it.
    if (task.kind === 'resolve') return { result: (await import('../capture/tls/cache')).resolveFile(task.request) };
    if (task.kind === 'store')
      return { result: await (await import('../sensors/transcripts/store')).readStore(task.copy) };
    if (task.kind === 'compile') return { result: tryCompile(task.set, task.signatures) };
    if (task.set) sets.set(task.setId, task.set);
    const [set, facts] = [sets.get(task.setId), task.facts];
    if (!set) return { needsSet: true };
    if (task.kind === 'judge') return { result: task.messages.map((said) => judgeMessage(set, facts, said)) };
    if (task.kind === 'guard') return { result: compileTableGuard(set, queryRules(set, facts)) };
    if (task.kind === 'findNamedFiles') return { result: findNamedFiles(set, facts, task.place) };
    return { result: armedRules(set, facts) };
  } catch (error) {
    return { failure: (error as Error).message };
  }
}
