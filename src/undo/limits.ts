export const MIB = 1024 * 1024;
export const DAY_MS = 24 * 3600_000;

export interface Limits {
  /** Of one file. Git's objects may be larger. */
  fileBytes: number;
  /** Of all of one user's stores. One workspace's files may take half of it. */
  storeBytes: number;
  /** How long a session is kept after its end. */
  ageMs: number;
  /** Files, links and folders in one workspace. */
  entries: number;
  /** How long one pass may spend on folders that it has never seen. */
  scanMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  fileBytes: 100 * MIB,
  storeBytes: 8192 * MIB,
  ageMs: 14 * DAY_MS,
  entries: 500_000,
  scanMs: 15_000,
};
