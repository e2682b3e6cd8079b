import { setTimeout as pause } from 'node:timers/promises';

export const inGuest = process.env.AGENTKNOX_GUEST === '1';

/** How long anything may take before it counts as a hang. */
export const PATIENCE_MS = inGuest ? 480_000 : 60_000;

/** Resolves with the first truthy answer of `probe`. A function `what` is called only for the error. */
export async function until<T>(
  what: string | (() => string),
  probe: () => T | Promise<T>,
): Promise<Exclude<T, false | undefined | null>> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await probe();
    if (found) return found as Exclude<T, false | undefined | null>;
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${typeof what === 'string' ? what : what()}`);
    await pause(inGuest ? 40 : 5);
  }
}
