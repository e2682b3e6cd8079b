import pLimit from 'p-limit';
import { Piscina } from 'piscina';
import type { Log, PolicyPool } from '../actors/ports';
import { packagePath } from '../model/package-path';
import type { Resolution } from '../model/probes';
import type { PolicySet, Tables } from '../model/rule';
import type { ResolveRequest } from '../capture/tls/cache';
import type { TranscriptPorts } from '../sensors/transcripts/reader';
import type { Reply, Task } from './worker';

/** A second thread lets arming pass a long search for named files. It ends when idle, since each thread costs a heap. */
const THREADS = 2;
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
  compile(set: PolicySet, signatures: string[]): Promise<Tables>;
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
  let closed = false;

  async function dispatch(task: Task): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      if (closed) throw new Error('the policy pool is closed');
      try {
        return await threads.run(task, { signal: AbortSignal.timeout(deadlinesMs[task.kind]) });
      } catch (error) {
        if (closed || attempt === ATTEMPTS) throw error;
        log.warn({ task: task.kind, attempt, err: error }, 'replaced a policy worker that died or hung');
      }
    }
  }

  async function run<T>(task: Task): Promise<T> {
    const reply = await limit(dispatch, task);
    if ('failure' in reply) throw new Error(reply.failure);
    return reply.result as T;
  }

  return {
    compile: (set, signatures) => run({ kind: 'compile', set, signatures }),
    armedRules: (set, facts) => run({ kind: 'arm', set, facts }),
    tableGuard: (set, facts) => run({ kind: 'guard', set, facts }),
    decideMessages: (set, facts, messages) => run({ kind: 'judge', set, facts, messages }),
    readStore: (copy) => run({ kind: 'store', copy }),
    findNamedFiles: (set, facts) => run({ kind: 'findNamedFiles', set, facts }),
    resolve: (request) => run({ kind: 'resolve', request }),
    waiting: () => limit.pendingCount,
    close() {
      closed = true;
      return threads.destroy();
    },
  };
}
