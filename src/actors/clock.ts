/** The only source of time for the actors, so that a test can simulate it. */
export interface Clock {
  /** Unix time, in milliseconds. */
  now(): number;
  /** The clock that the kernel stamps events with. */
  monotonicNs(): number;
  /** Returns a function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
}

export function monotonicNs(): number {
  return Number(process.hrtime.bigint());
}

export const SYSTEM_CLOCK: Clock = {
  now: () => Date.now(),
  monotonicNs,
  after(delayMs, call) {
    const timer = setTimeout(call, delayMs);
    return () => clearTimeout(timer);
  },
};
