import { setImmediate } from 'node:timers/promises';

/** A clock for the actors that moves only when it is told to. */
export function simulatedClock() {
  const startMs = Date.UTC(2030, 0, 1);
  const timers = new Set<{ dueMs: number; call: () => void }>();
  let elapsedMs = 0;
  return {
    clock: {
      now: () => startMs + elapsedMs,
      monotonicNs: () => elapsedMs * 1e6,
      after(delayMs: number, call: () => void) {
        const timer = { dueMs: elapsedMs + delayMs, call };
        timers.add(timer);
        return () => void timers.delete(timer);
      },
    },
    timers,
    /** Runs each timer at its own time, with all the promises that it settles. */
    async pass(ms: number): Promise<void> {
      const untilMs = elapsedMs + ms;
      for (;;) {
        await setImmediate();
        const [next] = [...timers].sort((a, b) => a.dueMs - b.dueMs);
        if (!next || next.dueMs > untilMs) break;
        timers.delete(next);
        elapsedMs = next.dueMs;
        next.call();
      }
      elapsedMs = untilMs;
    },
  };
}
