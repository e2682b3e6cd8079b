import pLimit from 'p-limit';
import { Piscina } from 'piscina';
import type { PolicyPool } from '../actors/ports';
import type { Log } from '../model/log';
import { packagePath } from '../model/package-path';
import type { Resolution } from '../model/probes';
import type { PolicySet, Tables } from '../model/rule';
import type { Misfit } from '../policy/compile/error';
import type { ResolveRequest } from '../capture/tls/cache';
import type { TranscriptPorts } from '../sensors/transcripts/reader';
import type { Evaluation, Reply, Task } from './worker';

/** Threads past the first start on demand and end when idle, since each costs a heap. */
const THREADS = 3;
/** Tasks that decide what a session may do. The others can take a minute, and must leave a thread for these. */
const URGENT: Task['kind'][] = ['arm', 'guard', 'judge'];
/** A new thread loads and compiles its code afresh, so one is kept through an agent's pauses. */
const IDLE_MS = 60_000;
const ATTEMPTS = 3;
const DEADLINES_MS: Record<Task['kind'], number> = {
  resolve: 60_000,
  arm: 20_000,
  guard: 20_000,
  judge: 20_000,
  store: 10_000,
  findNamedFiles: 60_000,
  compile: 120_000,
};

export interface Pool extends PolicyPool {
  compile(set: PolicySet, signatures: string[]): Promise<Tables | Misfit>;
  resolve(request: ResolveRequest): Promise<Resolution>;
  readStore: TranscriptPorts['readStore'];
  /** Tasks that no thread has taken yet. */
  waiting(): number;
  close(): Promise<void>;
}

export interface PoolOptions {
  log: Log;
  /** The worker's file. */
  filename?: string;
  /** How long a thread may work on a task before it counts as hung. */
  deadlinesMs?: Record<Task['kind'], number>;
}

/** A thread that dies or hangs is replaced and its task retried. A task rejects if it fails, or at its third thread. */
export function openPool({
  log,
  filename = packagePath('dist/worker.js'),
  deadlinesMs = DEADLINES_MS,
}: PoolOptions): Pool {
  const threads = new Piscina<Task, Reply>({ filename, minThreads: 1, maxThreads: THREADS, idleTimeout: IDLE_MS });
  threads.on('error', (error: Error) => log.warn({ err: error }, 'an idle policy worker died'));
  // Tasks queue here, so that a deadline counts work and not waiting.
  const limit = pLimit(THREADS);
  const slowLimit = pLimit(THREADS - 1);
  const setIds = new WeakMap<PolicySet, number>();
  let lastSetId = 0;
  let closed = false;

  async function dispatch(task: Task, set?: PolicySet): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      if (closed) throw new Error('the policy pool is closed');
      try {
        const signal = AbortSignal.timeout(deadlinesMs[task.kind]);
        const reply = await threads.run(task, { signal });
        return 'needsSet' in reply ? await threads.run({ ...task, set } as Task, { signal }) : reply;
      } catch (error) {
        if (closed || attempt === ATTEMPTS) throw error;
        log.warn({ task: task.kind, attempt, err: error }, 'replaced a policy worker that died or hung');
      }
    }
  }

  async function run<T>(task: Task, set?: PolicySet): Promise<T> {
    const queue = (): Promise<Reply> => limit(dispatch, task, set);
    const reply = await (URGENT.includes(task.kind) ? queue() : slowLimit(queue));
    if ('result' in reply) return reply.result as T;
    throw new Error('failure' in reply ? reply.failure : 'a policy worker did not keep its rules');
  }

  /** The set travels only to a thread that does not hold it yet. */
  function evaluate<T>(set: PolicySet, evaluation: Evaluation): Promise<T> {
    if (!setIds.has(set)) setIds.set(set, ++lastSetId);
    return run({ ...evaluation, setId: setIds.get(set)! }, set);
  }

  return {
    compile: (set, signatures) => run({ kind: 'compile', set, signatures }),
    armedRules: (set, facts) => evaluate(set, { kind: 'arm', facts }),
    tableGuard: (set, facts) => evaluate(set, { kind: 'guard', facts }),
    decideMessages: (set, facts, messages) => evaluate(set, { kind: 'judge', facts, messages }),
    readStore: (copy) => run({ kind: 'store', copy }),
    findNamedFiles: (set, facts, place) => evaluate(set, { kind: 'findNamedFiles', facts, place }),
    resolve: (request) => run({ kind: 'resolve', request }),
    waiting: () => limit.pendingCount + slowLimit.pendingCount,
    close() {
      closed = true;
      return threads.destroy();
    },
  };
}
