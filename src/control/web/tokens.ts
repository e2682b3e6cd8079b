import { randomBytes } from 'node:crypto';
import { sha256Hex } from '../../model/sha256';
import type { Caller } from '../access';

const LIFETIME_MS = 24 * 3600_000;
/** Past this many, a user's oldest token ends. */
const PER_USER = 32;

export interface Tokens {
  issue(caller: Caller): { token: string; expiresMs: number };
  /** Undefined for a token that is unknown or has expired. */
  holder(token: string): Caller | undefined;
}

export function createTokens(): Tokens {
  // Kept by digest, so the time that a look-up takes tells nothing about a token.
  const issued = new Map<string, { caller: Caller; expiresMs: number }>();
  return {
    issue(caller) {
      const own = [...issued].filter(([, entry]) => entry.caller.uid === caller.uid);
      for (const [key] of own.slice(0, 1 - PER_USER)) issued.delete(key);
      const [token, expiresMs] = [randomBytes(24).toString('base64url'), Date.now() + LIFETIME_MS];
      issued.set(sha256Hex(token), { caller, expiresMs });
      return { token, expiresMs };
    },
    holder(token) {
      const entry = issued.get(sha256Hex(token));
      return entry && entry.expiresMs > Date.now() ? entry.caller : undefined;
    },
  };
}
